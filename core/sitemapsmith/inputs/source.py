"""What every source gives the pipeline: batches of numbered, unchecked rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, TypeAlias, TypeVar

from sitemapsmith.entry import FIELDS, SourceEntry
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import counted, printable, warn

BATCH_ROWS = 500
_MOST_REMARKS = 100
_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Remark:
    """A warning about the input. It is given once, however many rows it is true of."""

    text: str
    code: str = "input-altered"


@dataclass(frozen=True, slots=True)
class OmittedRow(Remark):
    """A row that is left out on purpose, or that takes its URL out in a partial sync.

    `text` completes "left out 3 rows".
    """

    loc: object = None


class ZoneDoubt(Remark):
    """Times with no zone may not be in UTC, so a run stops unless it was given `timezone`."""


class Remarks:
    """Gives each of a run's remarks once, and counts the rows that are left out."""

    def __init__(self) -> None:
        self._given: set[Remark] = set()
        self._left_out: Counter[str] = Counter()

    def note(self, remark: Remark) -> None:
        """Count an omitted row, or warn of any other remark if it is new."""
        if isinstance(remark, OmittedRow):
            self._left_out[remark.text] += 1
        elif remark not in self._given and len(self._given) < _MOST_REMARKS:
            self._given.add(remark)
            warn(remark.code, printable(remark.text))

    def finish(self) -> None:
        """Say how many rows were left out, and why."""
        for reason, rows in self._left_out.items():
            warn("rows-left-out", f"left out {counted(rows, 'row')} {reason}")


# A tuple holds an entry's fields in the order of `FIELDS`, and may stop early. A row that
# cannot be read is handed over as its error, so that the source can go on to the next.
Row: TypeAlias = tuple[Any, ...] | Remark | EntryError
# A row's number, or a name for it such as "Product 17".
Position: TypeAlias = int | str


@dataclass(eq=False, repr=False)
class Batch(ABC):
    """A few hundred rows. It pickles, so another process can check and write them."""

    place: str  # with a row's number, says where the row is: "urls.csv:" or "row "

    @abstractmethod
    def rows(self) -> Iterable[tuple[Position, Row]]:
        """Each row with its number."""

    def columns(self) -> Sequence[Sequence[Any]] | None:
        """A column for each field, which is faster to check, if every row is an entry."""
        rows: list[Any] = [row for _, row in self.rows()]
        return list(zip_longest(*rows)) if set(map(type, rows)) == {tuple} else None

    def remarks(self) -> Iterable[Remark]:
        """What to say about the batch as a whole. Earlier batches may have said the same."""
        return ()


@dataclass(eq=False, repr=False)
class Rows(Batch):
    """Rows that have been read already."""

    numbered: Sequence[tuple[Position, Row]]

    def rows(self) -> Iterable[tuple[Position, Row]]:
        """Each row with its number."""
        return self.numbered


class Source(ABC):
    """A stream of entries that can say where each one came from."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Read the source from its start."""

    def __iter__(self) -> Iterator[SourceEntry]:
        """The entries with their values as the source holds them, to be checked when written."""
        remarks = Remarks()
        for batch in self.batches():
            for remark in batch.remarks():
                remarks.note(remark)
            for position, row in batch.rows():
                if isinstance(row, tuple):
                    yield _entry(row)
                elif isinstance(row, EntryError):
                    raise EntryError.of(row, f"{batch.place}{position}")
                else:
                    remarks.note(row)
        remarks.finish()


def batched(items: Iterable[_Item], size: int = BATCH_ROWS) -> Iterator[list[_Item]]:
    """Cut a stream into lists of `size` items. The last may be shorter."""
    rest = iter(items)
    while some := list(islice(rest, size)):
        yield some


def in_batches(place: str, rows: Iterable[tuple[Position, Row]]) -> Iterator[Batch]:
    """Cut a stream of rows into batches."""
    return (Rows(place, some) for some in batched(rows))


def notice(*remarks: Remark) -> Batch:
    """A batch that holds only remarks."""
    return Rows("", list(enumerate(remarks)))


def _entry(row: tuple[Any, ...]) -> SourceEntry:
    loc, *values = (value.strip() if isinstance(value, str) else value for value in row)
    fields = zip(FIELDS[1:], values, strict=False)
    given: dict[str, Any] = {name: value for name, value in fields if value not in (None, "")}
    return SourceEntry("" if loc is None else str(loc), **given)
