"""What a run takes from the last one: its settings, and the names of its sections."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sitemapsmith.cleaning.urls import normalise, origin
from sitemapsmith.commands.sync.hand_kept import Extra
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import quoted
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.storage.stores import Folder, Store

# A run that forgets one of these would move or rewrite every file.
_SHAPE = ("index_name", "shard_name", "gzip", "max_urls", "max_bytes", "stylesheet", "styled")
_STORED = (*_SHAPE, "base_url", "public_url", "max_shards", "acl", "cache_control")


def recall_settings(asked: SyncSettings, ledger: Ledger, store: Store) -> SyncSettings:
    """The given options over the last run's. If the files' shape changes, all are due."""
    if ledger.is_new:
        return SyncSettings(**(_of_published_set(asked, store) | asked.given))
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


def recall_extras(settings: SyncSettings, ledger: Ledger, published: PublishedSet) -> list[Extra]:
    """The hand-kept files that this run names, or else those of the last run."""
    if "extra_sitemaps" in settings.given:
        return [Extra.given(file, published) for file in settings.extra_sitemaps if file]
    places = json.loads(ledger.fact("extra_sitemaps") or "[]")
    return [Extra.recalled(place, published) for place in places]


def remember_settings(
    settings: WriteSettings, base_url: str, extras: Sequence[Extra], ledger: Ledger
) -> bool:
    """Store what the next run takes from this one, and say whether any of it has changed."""
    values = {name: getattr(settings, name) for name in _STORED} | {"base_url": base_url}
    has_new_values = ledger.note("settings", json.dumps(values))
    has_new_extras = ledger.note("extra_sitemaps", json.dumps([extra.place for extra in extras]))
    return has_new_values or has_new_extras


def _of_published_set(asked: SyncSettings, store: Store) -> dict[str, Any]:
    """The compression and the address of the shards that a new ledger takes over."""
    published = PublishedSet(store, asked.names)
    shards = {
        name: listed
        for name, listed in published.listed.items()
        if asked.names.parse_shard(name) and name in published.stamps
    }
    if not shards:
        return {}
    found: dict[str, Any] = {"gzip": all(name.endswith(".gz") for name in shards)}
    folders, name = {listed.folder for listed in shards.values()}, min(shards)
    with suppress(InputError), store.open(name) as file:
        page = normalise(next((entry.loc for entry in SitemapReader(file, name)), ""))
        base_url, address = asked.base_url or origin(page), normalise(folders.pop())
        # A site that moves to another base URL does not leave its sitemaps at the old one.
        if not folders and address != base_url and page.startswith(base_url):
            found["public_url"] = address
    return found


def refuse_namesake(settings: SyncSettings, ledger: Ledger) -> None:
    """Don't let the section C# replace the URLs of C++, whose files have the same names."""
    if not settings.section or settings.partial:
        return
    given = str(settings.given["section"])
    others = set(_section_names(ledger).get(settings.section, ())) - {_spelling(given)}
    if others and settings.section in ledger.sections():
        raise ConfigError(
            f"`section='{given}'` has the same file names as {quoted(min(others))}, "
            "whose URLs it would replace; give it a name that differs in letters or digits",
            code="section-taken",
        )


def remember_section_names(
    settings: SyncSettings, ledger: Ledger, in_rows: Iterable[tuple[str, str]]
) -> None:
    """Store the names behind each section. `in_rows` pairs a section with a name that it had."""
    names: defaultdict[str, set[str]] = defaultdict(set)
    if settings.relies_on_ledger:
        names.update((section, set(known)) for section, known in _section_names(ledger).items())
    given = [(settings.section, str(settings.given["section"]))] if settings.section else in_rows
    for section, name in given:
        names[section].add(_spelling(name))
    present = {s: sorted(names[s]) for s in ledger.sections() if s and s in names}
    ledger.note("section_names", json.dumps(present) if present else "")


def _section_names(ledger: Ledger) -> dict[str, list[str]]:
    return dict(json.loads(ledger.fact("section_names") or "{}"))


def _spelling(name: str) -> str:
    """A name apart from its letter case and what separates its words."""
    words = re.split(r"[\s/-]+", unicodedata.normalize("NFC", name).lower().removesuffix(".0"))
    return "-".join(filter(None, words))
