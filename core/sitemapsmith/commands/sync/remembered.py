"""The settings that a run takes from the last one: from the ledger, or from the published set."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import normalise, origin
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.options.sync import SyncSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.published import Published
from sitemapsmith.sitemaps.walk import walk
from sitemapsmith.storage.stores import Store

# A run that forgets one of these would move or rewrite every file.
_SHAPE = ("index_name", "shard_name", "gzip", "max_urls", "max_bytes", "stylesheet")
_ALWAYS_STORED = (*_SHAPE, "base_url", "public_url", "max_shards")
_STORED_IF_SET = ("styled", "acl", "cache_control")


def recall_settings(asked: SyncSettings, ledger: Ledger, store: Store) -> SyncSettings:
    """The given options over the last run's. If the files' shape changes, all are due."""
    if ledger.is_new:
        return SyncSettings(**(_of_published_set(asked, store) | asked.given))
    stored = json.loads(ledger.fact("settings") or "{}")
    settings, old = SyncSettings(**(stored | asked.given)), WriteSettings(**stored)
    moves = old.base_url and not old.base_url.startswith(settings.base_url or "")
    if moves and settings.relies_on_ledger:
        problem = f"the ledger's URLs lie under {old.base_url}; to change `base_url`"
        raise ConfigError(problem + ", sync all rows once", code="ledger-mismatch")
    is_on_old_site = (old.public_url or "").startswith(old.base_url or "")
    if moves and is_on_old_site and origin(settings.base_url or "") != origin(old.base_url or ""):
        # The sitemaps move with their site, unless the run says where they are.
        folder = str(old.public_url).removeprefix(str(old.base_url))
        moved = {"public_url": f"{settings.base_url}{folder}"}
        settings = SyncSettings(**(stored | moved | asked.given))
    if any(getattr(settings, name) != getattr(old, name) for name in (*_SHAPE, "styled")):
        ledger.db.execute("UPDATE shards SET stamp = NULL")
        if settings.index_name != old.index_name:  # the old index would go out of date
            ledger.retire(old.index_name)
    return settings


def remember_settings(settings: WriteSettings, base_url: str, ledger: Ledger) -> None:
    """Store the settings for the next run, with the base URL that was given or found."""
    values = {name: getattr(settings, name) for name in _ALWAYS_STORED} | {"base_url": base_url}
    values |= {name: value for name in _STORED_IF_SET if (value := getattr(settings, name))}
    ledger.note("settings", json.dumps(values))


def _of_published_set(asked: SyncSettings, store: Store) -> dict[str, Any]:
    """The compression and the address of the shards that a new ledger takes over."""
    published = PublishedSet(store, asked.names)
    shards = {name: entry for name, entry in published.listed().items() if _is_shard(name, asked)}
    if not shards:
        return {}
    found: dict[str, Any] = {"gzip": all(name.endswith(".gz") for name in shards)}
    files = walk(Published(store, published.indexes), report=lambda _: None)
    batches = (batch for file in files if not file.reader.is_index for batch in file.batches)
    first = next((entry.loc for batch in batches for entry in batch), "")
    folders = {entry.folder for entry in shards.values()}
    with suppress(EntryError):
        base_url = asked.base_url or origin(normalise(first))
        address = normalise(folders.pop())
        # A site that moves to another base URL does not leave its sitemaps at the old one.
        if not folders and address != base_url and normalise(first).startswith(base_url):
            found["public_url"] = address
    return found


def _is_shard(encoded_name: str, settings: WriteSettings) -> bool:
    return settings.names.parse_shard(unquote(encoded_name)) is not None
