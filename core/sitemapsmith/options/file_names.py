"""The names and types of a set's files."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.messages import quoted

STYLESHEET_NAME = "sitemapsmith.css"
# The number of a section's first shard where its name has none, as in Yoast's post-sitemap.xml.
UNNUMBERED = -1

_FILE_NAME = re.compile(r"\w[\w.-]{0,99}\.xml")
_CONTENT_TYPES = {
    ".xml": "application/xml",
    ".gz": "application/gzip",
    ".txt": "text/plain; charset=utf-8",
    ".css": "text/css; charset=utf-8",
}


def content_type(name: str) -> str:
    """The `Content-Type` to serve a published file with."""
    return _CONTENT_TYPES.get(PurePath(name).suffix, "application/octet-stream")


@dataclass(frozen=True)
class Names:
    """Makes and recognises the names in one set of sitemaps."""

    index_name: str
    shard_name: str
    gzip: bool

    def __post_init__(self) -> None:
        if not _FILE_NAME.fullmatch(self.index_name.removesuffix(".gz")) or "--" in self.index_name:
            raise ConfigError(
                f"`index_name` {quoted(self.index_name)} must be a plain file name "
                "that ends in .xml or .xml.gz"
            )
        pattern = self.shard_name
        if (
            pattern.count("{n}") != 1
            or pattern.count("{section}") > 1
            or re.search(r"\}\d*\{", pattern)  # section 1 shard 10 would be section 11 shard 0
            or not _FILE_NAME.fullmatch(self._unsectioned.replace("{n}", "0"))
        ):
            raise ConfigError(
                f"`shard_name` {quoted(pattern)} must be a plain file name with {{n}} and "
                "optionally {section}, apart, such as s_{section}_{n}.xml"
            )
        if self.parse_shard(self.index(0)) or self.parse_shard(self.index(1)):
            raise ConfigError("`shard_name` also fits the index's name; change one of them")

    def index(self, number: int) -> str:
        """The name of the first index, or of a further one: `sitemap.2.xml`."""
        stem, xml, gz = self.index_name.rpartition(".xml")
        return f"{stem}.{number + 1}{xml}{gz}" if number else self.index_name

    def is_index(self, name: str) -> bool:
        """Whether `index` could have made this name."""
        stem, xml, gz = map(re.escape, self.index_name.rpartition(".xml"))
        return bool(re.fullmatch(rf"{stem}(\.\d+)?{xml}{gz}", name))

    def shard(self, section: str, number: int) -> str:
        """The name of a section's shard."""
        if section and "{section}" not in self.shard_name:
            raise EntryError(
                "section-invalid",
                f"section {quoted(section)} needs {{section}} in `shard_name`",
            )
        pattern = self.shard_name if section else self._unsectioned
        digits = "" if number == UNNUMBERED else number
        return pattern.format(section=section, n=digits) + (".gz" if self.gzip else "")

    def parse_shard(self, name: str) -> tuple[str, int] | None:
        """The section and number in a name that fits the pattern, gzipped or not."""
        for pattern in (self._unsectioned, self.shard_name):
            may_be_unnumbered = "{section}" in pattern and re.search(r"[a-z]\{n\}", pattern)
            digits = "(?P<n>[0-9]{0,9})" if may_be_unnumbered else "(?P<n>[0-9]{1,9})"
            regex = re.escape(pattern).replace(r"\{n\}", digits)
            regex = regex.replace(r"\{section\}", r"(?P<section>[\w-]+)")
            found = re.fullmatch(regex + r"(\.gz)?", name)
            if found and (found["n"] or not self.is_index(name)):
                return found.groupdict().get("section", ""), int(found["n"] or UNNUMBERED)
        return None

    @property
    def _unsectioned(self) -> str:
        """The pattern without the section and one separator beside it."""
        return re.sub(r"[-_.]\{section\}|\{section\}[-_.]?", "", self.shard_name, count=1)
