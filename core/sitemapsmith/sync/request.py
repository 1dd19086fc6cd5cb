"""What the user asked of a run, and what the ledger remembers for them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sitemapsmith.errors import ConfigError
from sitemapsmith.sync.following import Follow
from sitemapsmith.sync.ledger import Ledger
from sitemapsmith.writing.options import Settings, WriteOptions

# A run that forgets one of these would move or rewrite every file.
_SHAPE = ("index_name", "shard_name", "gzip", "max_urls", "max_bytes", "stylesheet")
_REMEMBERED = (*_SHAPE, "base_url", "public_url", "max_shards")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `sync_sitemaps`."""

    destination: str | os.PathLike[str]
    ledger: str | os.PathLike[str]
    options: WriteOptions
    partial: bool
    section: str = ""
    changes: str | os.PathLike[str] | None
    extra_sitemaps: Sequence[str | os.PathLike[str]]
    follow: Follow
    compact: bool = False
    force: bool
    dry_run: bool = False

    @property
    def relies_on_ledger(self) -> bool:
        """Whether the run keeps URLs that it has no rows for."""
        return self.partial or bool(self.section)


def recall_settings(request: Request, ledger: Ledger) -> Settings:
    """The request's options over the last run's. If the files' shape changes, all are due."""
    stored: dict[str, Any] = json.loads(ledger.fact("settings") or "{}")
    given: dict[str, Any] = {
        name: value for name, value in request.options.items() if value is not None
    }
    settings, old = Settings(**(stored | given)), Settings(**stored)
    if (
        request.relies_on_ledger
        and old.base_url
        and not old.base_url.startswith(settings.base_url or "")
    ):
        raise ConfigError(
            f"the ledger's URLs lie under {old.base_url}; to change --base-url, sync all rows once"
        )
    if stored and any(getattr(settings, name) != getattr(old, name) for name in _SHAPE):
        ledger.db.execute("UPDATE shards SET stamp = NULL")
        if settings.index_name != old.index_name:  # it would name shards that are not its own
            ledger.retire(old.index_name)
    return settings


def remember_settings(settings: Settings, base_url: str, ledger: Ledger) -> None:
    """Store the settings for the next run, with the base URL that was given or found."""
    values = {name: getattr(settings, name) for name in _REMEMBERED} | {"base_url": base_url}
    ledger.note("settings", json.dumps(values))
