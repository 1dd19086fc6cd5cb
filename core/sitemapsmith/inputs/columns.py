"""Which column holds which field, by the names that exports give them."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sitemapsmith.cleaning.labels import clean_flag, is_missing
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import OmittedRow, Removal, Row
from sitemapsmith.messages import quoted

SAMPLE_ROWS = 50
NO_PAGE = OmittedRow("whose status code or indexability says that they are no page")

# Names are compared without case, spaces or punctuation. Of two columns, the earlier name wins.
_PLAIN_NAMES = {
    "loc": "loc url urls address pageurl fullurl absoluteurl permalink link uri href location "
    "path page",
    "lastmod": "lastmod lastmodified lastmodifieddate lastmodification modified modifiedat "
    "modifiedon modifieddate datemodified updated updatedat updatedon updateddate dateupdated "
    "lastupdated lastupdate lastchanged changed changedat mtime date",
    "changefreq": "changefreq changefrequency frequency freq",
    "priority": "priority prio",
    "section": "section",
}
# These hold no field, but can mark a row as one that must not be listed.
_MARK_NAMES = {
    "deleted": "deleted isdeleted deletedat",
    "status": "statuscode httpstatuscode httpstatus responsecode",
    "indexability": "indexability indexable isindexable isindexablepage",
}
_EXTENSION_NAMES = {
    "images": "images image",
    "videos": "videos video",
    "news": "news",
    "alternates": "alternates hreflang",
}
_KNOWN = " ".join((_PLAIN_NAMES | _MARK_NAMES | _EXTENSION_NAMES).values()).split()
_NO_DATE = re.compile(r"[0:. TZ-]+|false|f|no", re.IGNORECASE)
# A crawler writes 0 for no answer. 304 means that the page is there, unchanged.
_BAD_STATUS = re.compile(r"(0|(?!304)[345]\d\d)(\.0| .*)?")
_NOT_INDEXABLE = re.compile(r"no[nt]?[ _-]?index.*|false|f|no|n|0(\.0)?", re.IGNORECASE)


class _Look(IntEnum):
    """How much a cell looks like a URL."""

    EMPTY = 0
    TEXT = 1  # Berlin, or 42
    SLUG = 2  # about-us
    PATH = 3  # jobs/1, or about.html
    URL = 4  # https://example.com/jobs/1, or /jobs/1


def is_known(name: object) -> bool:
    """Whether a column with this name can matter, so that it is worth reading."""
    return _key(name) in _KNOWN


class Columns:
    """Maps rows with the given column names to entries.

    `nested` says that cells can hold lists and objects, and so extensions. `loc` is the position
    of the URL, where that is not to be told from the names.
    """

    def __init__(self, names: Iterable[object], *, nested: bool, loc: int | None = None) -> None:
        self.names = [str(name).strip() for name in names]
        self._keys = keys = list(map(_key, self.names))
        # `sitemapsmith list` ends each row with its file, and writes extensions as JSON.
        self.is_listing = keys[:1] == ["loc"] and keys[-1] == "file"
        self._nested = nested or self.is_listing
        known = _PLAIN_NAMES | _MARK_NAMES | (_EXTENSION_NAMES if self._nested else {})
        found = {
            field: [keys.index(alias) for alias in aliases.split() if alias in keys]
            for field, aliases in known.items()
        }
        self.url_candidates = found["loc"] if loc is None else [loc]
        found["loc"] = self.url_candidates
        self.positions = {field: places[0] for field, places in found.items() if places}
        self.problem = self._problem()
        self.marks = {mark: at for mark, at in self.positions.items() if mark in _MARK_NAMES}

        # Where each field is, in the order of `FIELDS`, or -1.
        self._order = [self.positions.get(field, -1) for field in FIELDS]
        while len(self._order) > 2 and self._order[-1] == -1:
            self._order.pop()
        self._pick = itemgetter(*self._order)

    @property
    def ignored(self) -> list[str]:
        """The names of the columns that hold nothing of use."""
        names = self.names[:-1] if self.is_listing else self.names
        return [name for at, name in enumerate(names) if name and at not in self.positions.values()]

    def fitted(self, sample: Sequence[Sequence[object]]) -> "Columns":
        """Where several columns could be the URL, take the one that holds URLs in these rows."""
        if len(self.url_candidates) < 2 or not sample:
            return self
        looks = {
            at: _typical_look(cells[at] for cells in sample if at < len(cells))
            for at in self.url_candidates
        }
        first, best = self.url_candidates[0], max(looks, key=looks.__getitem__)
        if self._keys[first] in ("loc", "url"):  # such a name gives way only to plain evidence
            loc = best if looks[first] == _Look.TEXT and looks[best] >= _Look.PATH else first
            return _with_url_at(tuple(self.names), self._nested, loc)
        is_only_slug = looks[best] == _Look.SLUG and list(looks.values()).count(_Look.SLUG) == 1
        is_clear = looks[best] >= _Look.PATH or is_only_slug
        return _with_url_at(tuple(self.names), self._nested, best if is_clear else None)

    def loc(self, cells: Sequence[str]) -> str:
        """The URL's cell, or "" if the row stops before it."""
        at = self.positions["loc"]
        return cells[at] if at < len(cells) else ""

    def row(self, cells: Sequence[object]) -> Row:
        """The entry in one row's cells, or why it holds none."""
        if self.marks and (marked := self._marked(cells)):
            return marked
        row: Row = self._pick((*cells, None))  # a field at -1 gets the None
        return row

    def fields(self, table: Sequence[Sequence[Any]]) -> list[Sequence[Any]] | None:
        """The same for many rows that are given as columns, if every row is an entry."""
        if self.marks and any(map(self._marked, zip(*table, strict=True))):
            return None
        return [table[at] if at >= 0 else [""] * len(table[0]) for at in self._order]

    def _problem(self) -> str:
        if "loc" not in self.positions:
            found = ", ".join(map(quoted, self.names[:12])) or "no fields"
            return f"nothing is named loc or url among {found}; rename the URL column"
        for at in self.positions.values():
            if self._keys.count(self._keys[at]) > 1:
                return f"two columns are named {quoted(self.names[at])}; rename or remove one"
        return ""

    def _marked(self, cells: Sequence[object]) -> Row | None:
        marks = {mark: str(cells[at]).strip() for mark, at in self.marks.items()}
        try:
            if self._is_deleted(marks.get("deleted", "")):
                return Removal(cells[self.positions["loc"]])
        except EntryError as error:
            return error
        is_broken = _BAD_STATUS.fullmatch(marks.get("status", ""))
        if is_broken or _NOT_INDEXABLE.fullmatch(marks.get("indexability", "")):
            return NO_PAGE
        return None

    def _is_deleted(self, mark: str) -> bool:
        if is_missing(mark):
            return False
        if self._keys[self.marks["deleted"]] == "deletedat":
            return not _NO_DATE.fullmatch(mark)  # a column that cannot be null holds zeros
        return clean_flag(mark, "deleted", "row-invalid")


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _typical_look(cells: Iterable[object]) -> _Look:
    """The middle one of the cells' looks, so that a few bad rows change nothing."""
    looks = sorted(_look(str(cell).strip()) for cell in cells if not is_missing(cell))
    return looks[len(looks) // 2] if looks else _Look.EMPTY


def _look(text: str) -> _Look:
    if text.lower().startswith(("http://", "https://", "/", "./")):
        return _Look.URL
    if re.fullmatch(r"\S*/\S*|\S+\.[a-z]{3,4}", text):
        return _Look.PATH
    return _Look.SLUG if text.islower() and " " not in text else _Look.TEXT


@lru_cache(maxsize=256)  # JSON Lines ask for each row
def _with_url_at(names: tuple[str, ...], nested: bool, loc: int | None) -> Columns:
    columns = Columns(names, nested=nested, loc=loc)
    if loc is None:
        either = " or ".join(quoted(names[at]) for at in columns.url_candidates)
        columns.problem = f"the URL could be in {either}; rename the right one to loc"
    return columns
