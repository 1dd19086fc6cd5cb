"""What every source gives the pipeline: batches of numbered, unchecked rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from sitemapsmith.errors import EntryError

BATCH_ROWS = 2_000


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


class Batch(NamedTuple):
    """Some rows, each with its number. It pickles, so another process can check and write it."""

    place: str  # with a row's number, says where the row is: "urls.csv:" or "row "
    rows: Iterable[tuple[int, Row]]


class Source(ABC):
    """A stream of entries that can say where each one came from."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Read the source from its start."""


def in_batches(place: str, rows: Iterable[tuple[int, Row]]) -> Iterator[Batch]:
    """Cut a stream of rows into batches."""
    batch = []
    for row in rows:
        batch.append(row)
        if len(batch) == BATCH_ROWS:
            yield Batch(place, batch)
            batch = []
    if batch:
        yield Batch(place, batch)
