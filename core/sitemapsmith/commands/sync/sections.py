"""Tells apart sections whose names differ, but give the same file names: C# and C++."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted
from sitemapsmith.options.sync import SyncSettings

_FACT = "section_names"


def refuse_namesake(settings: SyncSettings, ledger: Ledger) -> None:
    """Don't let a run for one section replace the URLs that were given under another name."""
    if not settings.section or settings.partial:
        return
    given = str(settings.given["section"])
    others = set(_stored(ledger).get(settings.section, ())) - {_spelling(given)}
    if others and settings.section in ledger.sections():
        raise ConfigError(
            f"`section='{given}'`" + f" has the same file names as {quoted(min(others))}, "
            "whose URLs it would replace; give it a name that differs in letters or digits",
            code="section-taken",
        )


def remember_names(
    settings: SyncSettings, ledger: Ledger, in_rows: Iterable[tuple[str, str]]
) -> None:
    """Store the names behind each section. `in_rows` pairs a section with a name that it had."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    if settings.relies_on_ledger:
        names.update((section, set(known)) for section, known in _stored(ledger).items())
    given = [(settings.section, str(settings.given["section"]))] if settings.section else in_rows
    for section, name in given:
        names[section].add(_spelling(name))
    present = {s: sorted(names[s]) for s in ledger.sections() if s and s in names}
    ledger.note(_FACT, json.dumps(present) if present else "")


def _stored(ledger: Ledger) -> dict[str, list[str]]:
    return dict(json.loads(ledger.fact(_FACT) or "{}"))


def _spelling(name: str) -> str:
    """A name apart from its letter case and what separates its words."""
    words = re.split(r"[\s/-]+", unicodedata.normalize("NFC", name).lower().removesuffix(".0"))
    return "-".join(filter(None, words))
