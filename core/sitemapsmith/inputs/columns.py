"""Which column holds which field, and which columns mark a row as no public page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sitemapsmith.cleaning.labels import clean_flag, is_missing
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import OmittedRow, Remark, Row
from sitemapsmith.messages import quoted

SAMPLE_ROWS = 50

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
_EXTENSION_NAMES = {
    "images": "images image",
    "videos": "videos video",
    "news": "news",
    "alternates": "alternates hreflang",
}

_TRUE = r"true|t|yes|y|1(\.0)?"
_FALSE = r"false|f|no|n|0(\.0)?"
_BAD_STATUS = r"(?!304)[345]\d\d(\.0| .*)?"  # 304 means that the page is there, unchanged
_UNPUBLISHED = "(auto-)?draft|pending|future|scheduled|unpublished|private|hidden|archived|trash"
_NOT_INDEXABLE = r"(no[nt]?|nicht|niet?|não)[ _-]?ind[ei].*"
# The columns that can mark a row as no public page, and the values with which they do.
_MARKS_BY_NAMES = {
    # A crawler writes the status 0 for no answer.
    "statuscode httpstatuscode httpstatus responsecode": rf"0(\.0| .*)?|{_BAD_STATUS}",
    "indexability indexable isindexable isindexablepage": f"{_NOT_INDEXABLE}|{_FALSE}",
    "contenttype mimetype": r"(image|font|audio|video)/.*|(text|application)/(css|.*script|font).*",
    "status poststatus state visibility": f"{_UNPUBLISHED}|trashed|deleted|{_BAD_STATUS}",
    # WooCommerce writes -1 for a draft.
    "published ispublished public ispublic listed": rf"{_FALSE}|-1(\.0)?",
    "draft isdraft private isprivate hidden ishidden archived isarchived noindex": _TRUE,
}
_MARKS = {name: values for names, values in _MARKS_BY_NAMES.items() for name in names.split()}
_DELETED = "marked as deleted"
_DELETED_NAMES = ("deleted", "isdeleted", "deletedat")
_KNOWN = {*" ".join((_PLAIN_NAMES | _EXTENSION_NAMES).values()).split(), *_MARKS, *_DELETED_NAMES}

# What the columns of a crawler's export hold, by which they are found in any language.
_CRAWLER_VALUES = {
    "contenttype": r"(text|application|image|font|audio|video)/.+",
    "statuscode": r"0|20\d|30\d|4[0-5]\d|50\d",
    "indexability": rf"(?i)ind[ei]\w+|{_NOT_INDEXABLE}",
}
_IMAGE_NAME = r"image|img|thumb|photo|picture|logo"
_IMAGE_URL = r"(?i)\.(jpe?g|png|gif|webp|avif|svg)(\?|$)"


class _Look(IntEnum):
    """How much a cell looks like a page's URL."""

    EMPTY = 0
    TEXT = 1  # Berlin, or 42
    SLUG = 2  # about-us
    PATH = 3  # jobs/1, or about.html
    URL = 4  # https://example.com/jobs/1, or /jobs/1


class Columns:
    """Turns rows with the given column names into entries.

    `nested` says that cells can hold lists and objects, and so extensions. `found` has the
    positions of columns that were found by their values, under the names that they stand for.
    """

    def __init__(
        self, names: Iterable[object], *, nested: bool, found: Mapping[str, int] | None = None
    ) -> None:
        self.names = [str(name).strip() for name in names]
        self._keys = keys = list(map(_key, self.names))
        # `sitemapsmith list` ends each row with its file, and writes extensions as JSON.
        self.is_listing = keys[:1] == ["loc"] and keys[-1] == "file"
        self._nested = nested or self.is_listing

        self.url_candidates = self._named(_PLAIN_NAMES["loc"])
        self.positions: dict[str, int] = {}
        for field, aliases in (_PLAIN_NAMES | (_EXTENSION_NAMES if self._nested else {})).items():
            if named := self._named(aliases):
                self.positions[field] = named[0]
        self.positions |= {key: keys.index(key) for key in keys if _is_mark(key)}
        self.positions |= found or {}
        self.marks = {key: at for key, at in self.positions.items() if _is_mark(key)}
        self.problem = self._problem()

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

    @property
    def is_guessed(self) -> bool:
        """Whether the URL's column was found by its values alone."""
        return self.positions["loc"] not in self.url_candidates

    def remarks(self, source: str) -> list[Remark]:
        """What to tell the user about how the columns of `source` were read."""
        remarks = []
        if self.is_guessed:
            column = quoted(self.names[self.positions["loc"]])
            text = f"{source}: took the URLs from the column {column}"
            remarks.append(Remark(text, code="column-guessed"))
        if self.ignored:
            text = f"{source}: ignored the columns {', '.join(map(quoted, self.ignored))}"
            remarks.append(Remark(text, code="columns-ignored"))
        return remarks

    def may_need(self, name: object) -> bool:
        """Whether a column with this name is worth reading, before any row has been seen."""
        return _key(name) in _KNOWN or not self.url_candidates

    def fitted(self, sample: Sequence[Sequence[object]]) -> "Columns":
        """Where the names leave doubt about the URL's column, let these rows settle it."""
        if not sample:
            return self
        looks = {at: _typical_look(_texts(sample, at)) for at in self.url_candidates}
        best = max(looks.values(), default=_Look.TEXT)
        likely = [at for at, look in looks.items() if look == best]
        if "loc" in self._keys or "url" in self._keys:  # these give way only to plain evidence
            is_wrong = looks[self.url_candidates[0]] == _Look.TEXT and best >= _Look.PATH
            return self._with(likely[:1]) if is_wrong else self
        if best == _Look.TEXT and (guessed := self._guessed(sample)):
            return guessed
        return self._with(likely[:1] if best >= _Look.PATH else likely)

    def loc(self, cells: Sequence[str]) -> str:
        """The URL's cell, or "" if the row stops before it."""
        at = self.positions["loc"]
        return cells[at] if at < len(cells) else ""

    def row(self, cells: Sequence[object]) -> Row:
        """The entry in one row's cells, or why it holds none."""
        for mark, at in self.marks.items():
            if verdict := _verdict(mark, self.names[at], str(cells[at])):
                loc = cells[self.positions["loc"]]
                return OmittedRow(verdict, loc=loc) if isinstance(verdict, str) else verdict
        row: Row = self._pick((*cells, None))  # a field at -1 gets the None
        return row

    def rows(self, table: Sequence[Sequence[Any]]) -> list[Row]:
        """The same for many rows that are given as columns."""
        rows: list[Row] = list(zip(*self._in_order(table), strict=True))
        for number in self._marked(table):
            rows[number] = self.row([column[number] for column in table])
        return rows

    def fields(self, table: Sequence[Sequence[Any]]) -> list[Sequence[Any]] | None:
        """A column for each field, if every row is an entry."""
        return None if self._marked(table) else self._in_order(table)

    def _in_order(self, table: Sequence[Sequence[Any]]) -> list[Sequence[Any]]:
        return [table[at] if at >= 0 else [None] * len(table[0]) for at in self._order]

    def _marked(self, table: Sequence[Sequence[Any]]) -> set[int]:
        """The numbers of the rows that are no entry."""
        numbers: set[int] = set()
        for mark, at in self.marks.items():
            texts = list(map(str, table[at]))
            if marking := {text for text in set(texts) if _verdict(mark, self.names[at], text)}:
                numbers.update(number for number, text in enumerate(texts) if text in marking)
        return numbers

    def _named(self, aliases: str) -> list[int]:
        return [self._keys.index(alias) for alias in aliases.split() if alias in self._keys]

    def _guessed(self, sample: Sequence[Sequence[object]]) -> "Columns | None":
        """Take the one column that holds URLs, whatever its name."""
        filled = {at: texts for at in range(len(self.names)) if (texts := _texts(sample, at))}
        with_urls = [
            at
            for at, texts in filled.items()
            if at not in self.positions.values()
            and _typical_look(texts) == _Look.URL
            and not re.search(_IMAGE_NAME, self._keys[at])
        ]
        # A crawler's export starts with the page, and goes on to its canonical link and others.
        marks = _crawler_columns(filled)
        return self._with(with_urls[:1] if marks else with_urls, **marks) if with_urls else None

    def _with(self, url_columns: list[int], **marks: int) -> "Columns":
        """The same names, with the URL in one of these columns. More than one is a problem."""
        found = {"loc": url_columns[0], **marks} if url_columns else {}
        columns = Columns(self.names, nested=self._nested, found=found)
        if len(url_columns) > 1:
            either = " or ".join(quoted(self.names[at]) for at in url_columns)
            columns.problem = f"the URL could be in {either}; rename the right one to loc"
        return columns

    def _problem(self) -> str:
        if "loc" not in self.positions:
            found = ", ".join(map(quoted, self.names[:12])) or "no fields"
            return f"nothing is named loc or url among {found}; rename the URL column"
        for at in self.positions.values():
            if self._keys[at] and self._keys.count(self._keys[at]) > 1:
                return f"two columns are named {quoted(self.names[at])}; rename or remove one"
        return ""


@lru_cache(maxsize=1_024)
def _verdict(mark: str, column: str, value: str) -> str | EntryError | None:
    """Why a row with this value in a column that marks rows is no entry, if it is none."""
    value = value.strip()
    if mark in _MARKS:
        reason = f"that the column {quoted(column)} marks as no public page"
        return reason if re.fullmatch(_MARKS[mark], value, re.IGNORECASE) else None
    if is_missing(value):
        return None
    if mark == "deletedat":  # a column that cannot be null holds zeros
        return None if re.fullmatch(r"(?i)[0:. TZ-]+|false|f|no", value) else _DELETED
    try:
        return _DELETED if clean_flag(value, "deleted", "row-invalid") else None
    except EntryError as error:
        return error


def _key(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def _is_mark(key: str) -> bool:
    return key in _MARKS or key in _DELETED_NAMES


def _texts(sample: Sequence[Sequence[object]], at: int) -> list[str]:
    """The values in one column of the sample, without the missing ones."""
    texts = (str(cells[at]).strip() for cells in sample if at < len(cells))
    return [text for text in texts if not is_missing(text)]


def _crawler_columns(columns: Mapping[int, list[str]]) -> dict[str, int]:
    """Only a table with a column of content types is taken for a crawler's export."""
    found: dict[str, int] = {}
    for mark, pattern in _CRAWLER_VALUES.items():
        for at, texts in columns.items():
            if all(re.fullmatch(pattern, text) for text in texts):
                found.setdefault(mark, at)
    return found if "contenttype" in found else {}


def _typical_look(texts: list[str]) -> _Look:
    """The middle one of the cells' looks, so that a few bad rows change nothing."""
    if texts and all(re.search(_IMAGE_URL, text) for text in texts):
        return _Look.TEXT  # such as the `url` of a table of photos that was joined to the pages
    return sorted(map(_look, texts))[len(texts) // 2] if texts else _Look.EMPTY


def _look(text: str) -> _Look:
    if text.lower().startswith(("http://", "https://", "/", "./")):
        return _Look.URL
    if re.fullmatch(r"\S*/\S*|\S+\.[a-z]{3,4}", text):
        return _Look.PATH
    return _Look.SLUG if text.islower() and " " not in text else _Look.TEXT
