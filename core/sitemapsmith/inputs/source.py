"""What every source gives the pipeline: batches of numbered, unchecked rows."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, TypeAlias

from sitemapsmith.entry import FIELDS, Entry
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import counted

log = logging.getLogger(__name__)

BATCH_ROWS = 500
MOST_REMARKS = 100


@dataclass(frozen=True, slots=True)
class Removal:
    """A row that marks its URL as deleted."""

    loc: object


@dataclass(frozen=True, slots=True)
class Remark:
    """Something to tell the user once, however many rows it is true of."""

    text: str


class OmittedRow(Remark):
    """A row that is left out on purpose, and counted. `text` completes "left out 3 rows"."""


class ZoneDoubt(Remark):
    """Times with no zone may not be in UTC. A user who named another zone need not hear it."""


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
        """A column for each field, which is faster to check, if they can be had at once."""
        return None


@dataclass(frozen=True)
class Rows(Batch):
    """Rows that have been read already."""

    numbered: Sequence[tuple[int, Row]]

    def rows(self) -> Iterable[tuple[int, Row]]:
        """Each row with its number."""
        return self.numbered

    def columns(self) -> Sequence[Sequence[Any]] | None:
        """A column for each field, if every row is an entry."""
        rows: list[Any] = [row for _, row in self.numbered]
        return list(zip_longest(*rows)) if set(map(type, rows)) == {tuple} else None


class Source(ABC):
    """A stream of entries that can say where each one came from."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Read the source from its start."""

    def __iter__(self) -> Iterator[Entry]:
        """The entries with their values as the source holds them, to be checked when written."""
        said: set[Remark] = set()
        left_out: Counter[str] = Counter()
        for batch in self.batches():
            for number, row in batch.rows():
                if isinstance(row, tuple):
                    yield _entry(row)
                elif isinstance(row, EntryError):
                    raise EntryError(row.code, row.problem, f"{batch.place}{number}")
                elif isinstance(row, Removal):
                    left_out["marked as deleted"] += 1
                elif isinstance(row, OmittedRow):
                    left_out[row.text] += 1
                elif row not in said and len(said) < MOST_REMARKS:
                    said.add(row)
                    log.warning("%s", row.text)
        for reason, rows in left_out.items():
            log.warning("left out %s %s", counted(rows, "row"), reason)


def in_batches(place: str, rows: Iterable[tuple[int, Row]]) -> Iterator[Batch]:
    """Cut a stream of rows into batches."""
    rows = iter(rows)
    while batch := list(islice(rows, BATCH_ROWS)):
        yield Rows(place, batch)


def _entry(row: tuple[Any, ...]) -> Entry:
    values: list[Any] = [value.strip() if isinstance(value, str) else value for value in row]
    fields = zip(FIELDS[1:], values[1:], strict=False)
    return Entry(values[0], **{name: value for name, value in fields if value not in (None, "")})
