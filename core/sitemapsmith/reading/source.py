"""What every source gives the pipeline: batches of numbered, unchecked rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, TypeAlias

from sitemapsmith.errors import EntryError

BATCH_ROWS = 500


@dataclass(frozen=True, slots=True)
class Removal:
    """A row that marks its URL as deleted."""

    loc: object


@dataclass(frozen=True, slots=True)
class Remark:
    """Something to tell the user once, however many rows it is true of."""

    text: str


# A tuple holds an entry's fields in the order of `FIELDS`, and may stop early. A row that
# cannot be read is handed over as its error, so that the source can go on to the next.
Row: TypeAlias = tuple[Any, ...] | Removal | Remark | EntryError


@dataclass(frozen=True)
class Batch(ABC):
    """A few hundred rows. It pickles, so another process can check and write them."""

    place: str  # with a row's number, says where the row is: "urls.csv:" or "row "

    @abstractmethod
    def rows(self) -> Iterable[tuple[int, Row]]:
        """Each row with its number."""

    def columns(self) -> Sequence[Sequence[Any]] | None:
        """A column for each field, which is faster to check, if every row is an entry."""
        rows: list[Any] = [row for _, row in self.rows()]
        return list(zip_longest(*rows)) if set(map(type, rows)) == {tuple} else None


@dataclass(frozen=True)
class Rows(Batch):
    """Rows that have been read already."""

    numbered: Sequence[tuple[int, Row]]

    def rows(self) -> Iterable[tuple[int, Row]]:
        """Each row with its number."""
        return self.numbered


class Source(ABC):
    """A stream of entries that can say where each one came from."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Read the source from its start."""


def in_batches(place: str, rows: Iterable[tuple[int, Row]]) -> Iterator[Batch]:
    """Cut a stream of rows into batches."""
    rows = iter(rows)
    while batch := list(islice(rows, BATCH_ROWS)):
        yield Rows(place, batch)
