"""What a sitemap says about one URL: as users give it, and once it has been checked."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from datetime import date, timedelta
from decimal import Decimal
from operator import attrgetter
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias


class UrlObject(Protocol):
    """A URL of pydantic, yarl, httpx or the like."""

    @property
    def scheme(self) -> str | None:
        """Such as "https"."""


class LazyText(Protocol):
    """A string that is worked out when it is used, such as Django's `reverse_lazy` gives."""

    def casefold(self) -> str:
        """It has the methods of a string."""


PathName: TypeAlias = str | os.PathLike[str]
Location: TypeAlias = str | PurePath | UrlObject | LazyText
When: TypeAlias = date | str
Number: TypeAlias = float | Decimal | str


@dataclass(frozen=True, slots=True, kw_only=True)
class Video:
    """A video on a page. It needs `content_loc` or `player_loc`.

    `restriction` (countries) and `platform` have one key, "allow" or "deny":
    `restriction={"allow": ["IE", "GB"]}`.
    """

    thumbnail_loc: str
    title: str
    description: str
    content_loc: str | None = None
    player_loc: str | None = None
    duration: int | timedelta | None = None
    expiration_date: When | None = None
    rating: Number | None = None
    view_count: int | None = None
    publication_date: When | None = None
    tags: Sequence[str] = ()
    family_friendly: bool | None = None
    restriction: Mapping[str, Sequence[str]] | None = None
    requires_subscription: bool | None = None
    uploader: str | None = None
    uploader_info: str | None = None
    platform: Mapping[str, Sequence[str]] | None = None
    live: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class News:
    """A news article. `name` and `language` are its publication's."""

    name: str
    language: str
    publication_date: When
    title: str


@dataclass(slots=True)
class Entry:
    """One URL and what is known about it. Values are checked when it is written.

    `loc` is absolute, or relative to the base URL. Each `section` has its own shards.
    `alternates` maps hreflang codes to URLs, and should include the page itself.
    """

    loc: Location
    _: KW_ONLY
    lastmod: When | None = None
    changefreq: str | None = None
    priority: Number | None = None
    section: str | int | None = None
    images: Sequence[Location] = ()
    videos: Sequence[Video] = ()
    news: News | None = None
    alternates: Mapping[str, Location] | None = None


# Entries that we hand to the user hold narrower types than those that we accept. Only type checkers
# see these classes, so that an entry that was read still equals one that was made by hand.
if TYPE_CHECKING:

    class SourceEntry(Entry):
        """An entry from a file or a query. Its other values are as the source holds them."""

        loc: str

    class ReadVideo(Video):
        """A video from a sitemap."""

        duration: int | None
        expiration_date: date | None
        rating: float | None
        publication_date: date | None

    class ReadNews(News):
        """A news article from a sitemap."""

        publication_date: date

    class ReadEntry(Entry):
        """An entry from a sitemap, with its dates and numbers parsed."""

        loc: str
        lastmod: date | None
        priority: float | None
        images: Sequence[str]
        videos: Sequence[ReadVideo]
        news: ReadNews | None
        alternates: Mapping[str, str] | None

else:
    SourceEntry, ReadVideo, ReadNews, ReadEntry = Entry, Video, News, Entry


FIELDS = tuple(field.name for field in fields(Entry))
entry_fields = attrgetter(*FIELDS)


class Change(NamedTuple):
    """A URL that was added, changed or removed. A removed one has the last date it had."""

    change: Literal["added", "changed", "removed"]
    loc: str
    lastmod: str | None

    def to_json(self) -> str:
        """One line of a change list, without its line end. Dumping a dict is much slower."""
        loc, lastmod = json.dumps(self.loc), json.dumps(self.lastmod) if self.lastmod else "null"
        return f'{{"change": "{self.change}", "loc": {loc}, "lastmod": {lastmod}}}'


# A checked video or article has only the fields that were given, in the schema's order.
Fields: TypeAlias = dict[str, Any]
# A checked entry: its values as they will be published, in the order of `FIELDS`.
Record: TypeAlias = tuple[
    str, str, str, str, str, Sequence[str], Sequence[Fields], Fields | None, dict[str, str]
]
ABSENT: Record = ("", "", "", "", "", (), (), None, {})  # what stands for no value in each field


class Records(NamedTuple):
    """Checked entries as a column for each field, so that most work is one call for them all.

    A column may be empty if no entry has a value for it.
    """

    locs: Sequence[str] = ()
    lastmods: Sequence[str] = ()
    changefreqs: Sequence[str] = ()
    priorities: Sequence[str] = ()
    sections: Sequence[str] = ()
    images: Sequence[Sequence[str]] = ()
    videos: Sequence[Sequence[Fields]] = ()
    news: Sequence[Fields | None] = ()
    alternates: Sequence[dict[str, str]] = ()

    @classmethod
    def of(cls, rows: Iterable[Record]) -> "Records":
        """These records."""
        return cls(*[column if any(column) else () for column in zip(*rows, strict=True)])

    def columns(self) -> list[Sequence[Any]]:
        """The columns, each with a value for every record."""
        return [c or [absent] * len(self.locs) for c, absent in zip(self, ABSENT, strict=True)]

    def rows(self) -> Iterator[Record]:
        """Each record."""
        return zip(*self.columns(), strict=True)

    def part(self, start: int, stop: int | None = None) -> "Records":
        """A slice of the records."""
        return Records._make(column[start:stop] for column in self)

    def has_extensions(self) -> bool:
        """Whether any record has an image, a video, an article or an hreflang link."""
        return any(map(any, self[5:]))
