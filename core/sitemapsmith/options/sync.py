"""The options of `sync`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sitemapsmith.errors import as_config_error
from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, FILES, SWITCH, Kind, checked_later
from sitemapsmith.options.write import RowSettings


def _followers(value: Any) -> Mapping[str, Sequence[str]]:
    return {
        section: [pages] if isinstance(pages, str) else list(pages)
        for section, pages in dict(value).items()
    }


_FOLLOW = Kind(
    "a mapping from sections to pages",
    _followers,
    "Mapping[str, str | Sequence[str]]",
    {"type": "object"},
    "SECTION=URL",
    repeatable=True,
)


class SyncSettings(RowSettings):
    """Of `sync` and `SitemapUpdater`."""

    ledger = Option(
        FILE,
        "The file, or object in a private bucket, that remembers each URL's shard.",
        required=True,
        secret=True,
    )
    partial = Option(
        SWITCH, "The input holds only changes; a deleted column marks removals.", False
    )
    section = Option(
        checked_later("str | int", {"type": ["string", "integer"]}, "NAME"),
        "The input is this section; leave the others alone.",
        "",
    )
    changes = Option(FILE, 'List the changes here as JSON Lines ("-" for stdout).')
    append_changes = Option(SWITCH, "Add to the change list instead of replacing it.", False)
    extra_sitemaps = Option(FILES, "List this hand-kept sitemap in the index.", ())
    follow = Option(_FOLLOW, "Date this page now when the section gains or loses a URL.", {})
    compact = Option(SWITCH, "Repack sparse shards. It needs no input.", False)

    def check(self) -> None:
        """Bring the section into its final form."""
        from sitemapsmith.cleaning.labels import clean_section

        super().check()
        with as_config_error("`section`"):
            self.section = clean_section(self.section)
        if "section" in self.given and not self.section:
            raise SyncSettings.section.error("is empty; name a section, or leave it out")

    @property
    def relies_on_ledger(self) -> bool:
        """Whether the run keeps URLs that it has no rows for."""
        return self.partial or bool(self.section)
