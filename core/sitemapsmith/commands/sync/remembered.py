"""What a run takes from the last one: its settings, and the names of its sections."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from sitemapsmith.cleaning.urls import origin
from sitemapsmith.commands.sync.adoption import published_options
from sitemapsmith.commands.sync.hand_kept import Extra
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.storage.stores import Folder, Store

# A run that forgets one of these would move or rewrite every file.
_SHAPE = ("index_name", "shard_name", "gzip", "max_urls", "max_bytes", "stylesheet", "styled")
_STORED = (*_SHAPE, "base_url", "public_url", "max_shards", "acl", "cache_control")


def recall_settings(asked: SyncSettings, ledger: Ledger, store: Store) -> SyncSettings:
    """The given options over the last run's. If the files' shape changes, all are due."""
    if ledger.is_new:
        return SyncSettings(**(published_options(asked, store) | asked.given))
    stored = json.loads(ledger.fact("settings") or "{}")
    old = WriteSettings(**stored)
    if asked.styled or asked.stylesheet:  # either replaces the other
        stored |= {"styled": None, "stylesheet": None}
    if isinstance(store, Folder):  # only a run that gives these should be told that they are unused
        stored |= {"acl": None, "cache_control": None}
    settings = SyncSettings(**(stored | asked.given))
    if old.base_url and settings.base_url and not old.base_url.startswith(settings.base_url):
        if settings.relies_on_ledger:
            problem = f"the ledger's URLs lie under {old.base_url}"
            raise ConfigError(
                f"{problem}; to change `base_url`, sync all rows once", code="ledger-mismatch"
            )
        # Sitemaps on the old site move to the new one, unless the run says where they are.
        is_new_site = origin(settings.base_url) != origin(old.base_url)
        if is_new_site and old.public_url and old.public_url.startswith(old.base_url):
            stored["public_url"] = settings.base_url + old.public_url.removeprefix(old.base_url)
            settings = SyncSettings(**(stored | asked.given))
    if any(getattr(settings, name) != getattr(old, name) for name in _SHAPE):
        ledger.db.execute("UPDATE shards SET stamp = NULL")
        if settings.index_name != old.index_name:  # the old index would go out of date
            ledger.retire(old.index_name)
    return settings


def remember_settings(
    settings: WriteSettings, base_url: str, extras: Sequence[Extra], ledger: Ledger
) -> bool:
    """Store what the next run takes from this one, and say whether any of it has changed."""
    values = {name: getattr(settings, name) for name in _STORED} | {"base_url": base_url}
    has_new_values = ledger.note("settings", json.dumps(values))
    has_new_extras = ledger.note("extra_sitemaps", json.dumps([extra.place for extra in extras]))
    return has_new_values or has_new_extras


def refuse_namesake(settings: SyncSettings, ledger: Ledger) -> None:
    """Don't let the section C# replace the URLs of C++, whose files have the same names."""
    given = str(settings.given.get("section", ""))
    others = set(_section_names(ledger).get(str(settings.section), ())) - {_spelling(given)}
    if others and not settings.partial:
        raise ConfigError(
            f"`section='{given}'` has the same file names as {quoted(min(others))}, "
            "whose URLs it would replace; give it a name that differs in letters or digits",
            code="section-taken",
        )


def remember_section_names(
    settings: SyncSettings, ledger: Ledger, in_rows: Iterable[tuple[str, str]]
) -> None:
    """Store the names behind each section. `in_rows` pairs a section with a name that it had."""
    names = _section_names(ledger) if settings.relies_on_ledger else {}
    given = [(settings.section, str(settings.given["section"]))] if settings.section else in_rows
    for section, name in given:
        names[section] = sorted({*names.get(section, ()), _spelling(name)})
    present = {section: names[section] for section in names.keys() & ledger.sections()}
    ledger.note("section_names", json.dumps(present, sort_keys=True))


def _section_names(ledger: Ledger) -> dict[str, list[str]]:
    return dict(json.loads(ledger.fact("section_names") or "{}"))


def _spelling(name: str) -> str:
    """A name apart from its letter case and what separates its words."""
    words = re.split(r"[\s/-]+", unicodedata.normalize("NFC", name).lower().removesuffix(".0"))
    return "-".join(filter(None, words))
