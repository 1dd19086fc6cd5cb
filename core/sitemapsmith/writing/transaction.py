"""The life cycle of every writer: open, take rows, then publish all of them or none."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import TracebackType
from typing import Generic, Self, TypeVar

from sitemapsmith.errors import SitemapError
from sitemapsmith.inputs.source import BATCH_ROWS, Row
from sitemapsmith.writing.intake import Intake

Result = TypeVar("Result")


class Transaction(ABC, Generic[Result]):
    """Takes rows inside one `with` block, and publishes them if the block ends without an error.

    It may be passed from one thread to another, but not used by two at once.
    """

    _intake: Intake
    _resources: ExitStack | None = None  # while it is open
    _was_entered = False
    _result: Result | None = None

    @abstractmethod
    def _open(self, resources: ExitStack) -> Intake:
        """Claim the destination, and return the intake that takes the rows."""

    @abstractmethod
    def _publish(self) -> Result:
        """Publish the rows that the intake has passed on."""

    def __enter__(self) -> Self:
        if self._was_entered:
            raise _misuse(f"a {type(self).__name__} can be used only once; make a new one")
        with ExitStack() as resources:
            self._intake = self._open(resources)
            self._resources = resources.pop_all()
        self._was_entered = True
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            with self._all_or_nothing():
                self._intake.flush()
                self._result = self._publish()
        self._close(error)

    @property
    def result(self) -> Result:
        """What was published, once the `with` block has ended."""
        if self._result is None:
            raise _misuse("there is no result until the with block has ended without an error")
        return self._result

    def _take(self, row: Row) -> None:
        """Take one row. If it is bad, the caller may catch the `EntryError` and go on."""
        if self._resources is None:
            raise self._not_open()
        self._intake.take(row)
        if len(self._intake.held) >= BATCH_ROWS:
            with self._all_or_nothing():
                self._intake.flush()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Close on any error. Rows are lost then, so a caller who catches it must not publish."""
        if self._resources is None:
            raise self._not_open()
        try:
            yield
        except BaseException as error:
            self._close(error)
            raise

    def _not_open(self) -> SitemapError:
        return _misuse(f"the {type(self).__name__} failed, or is used outside its with block")

    def _close(self, error: BaseException | None) -> None:
        resources, self._resources = self._resources, None
        if resources:
            resources.__exit__(type(error) if error else None, error, None)


def _misuse(problem: str) -> SitemapError:
    return SitemapError(problem, code="misuse")
