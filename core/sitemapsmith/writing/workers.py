"""Other processes that check rows, and later write shards and read them for the gate.

Batches are dealt to the workers in turn, never to whichever is free, so the same input always
gives the same files. Each worker fills its own shards and hands back only their records.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, cycle, zip_longest
from pathlib import Path
from typing import Any, TypeAlias

from sitemapsmith.entry import Records
from sitemapsmith.errors import PublishError
from sitemapsmith.inputs.source import Batch, Row, batched
from sitemapsmith.options.write import WriterSettings
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.spool import Part, Saved, load, save

_BATCHES_IN_A_TASK = 6  # of the spool
_TASKS_AHEAD = 4  # for each worker

_Checked: TypeAlias = tuple[list[tuple[Issue, Row]], list[Saved]]


class Workers:
    """Passes checked batches to `keep` and their bad rows to `report`, in the input's order."""

    def __init__(
        self,
        folder: Path,
        settings: WriterSettings,
        keep: Callable[[Saved], None],
        report: Callable[[Issue, Row], None],
    ) -> None:
        self._keep = keep
        self._report = report
        spawn = multiprocessing.get_context("spawn")  # a fork would copy the user's locks
        self._pools = [
            ProcessPoolExecutor(1, spawn, _start, (folder, settings)) for _ in range(settings.jobs)
        ]
        self._turns = cycle(self._pools)
        self._running: deque[Future[Any]] = deque()

    def check(self, batch: Batch, base_url: str) -> None:
        """Have a batch checked. Its outcome is passed on during a later call."""
        with _watching():
            self._submit(next(self._turns), _check, batch, base_url)
        self.collect(ahead=_TASKS_AHEAD)

    def collect(self, ahead: int = 0) -> None:
        """Pass on the outcomes of the batches, but for the last `ahead` of each worker."""
        with _watching():
            for issues, batches in self._results(ahead):
                for issue, row in issues:
                    self._report(issue, row)
                for batch in batches:
                    self._keep(batch)

    def write(self, batches: Iterable[list[Part]]) -> list[Shard]:
        """Have the spool's batches written, and list the shards roughly in their order."""
        tasks = sum(1 for _ in self.map(_write, batched(batches, _BATCHES_IN_A_TASK)))
        by_worker = self.map(_finish, range(min(tasks, len(self._pools))))
        return list(filter(None, chain.from_iterable(zip_longest(*by_worker))))

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """As Python's `map`, with the items dealt to the workers in turn, from the first."""
        with _watching():
            for pool, item in zip(cycle(self._pools), items):
                self._submit(pool, work, item)
                yield from self._results(_TASKS_AHEAD)
            yield from self._results(0)

    def close(self) -> None:
        """End the processes, so that none still writes when the staging folder goes."""
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def _submit(self, pool: ProcessPoolExecutor, work: Callable[..., Any], *given: object) -> None:
        with _ctrl_c_blocked():  # a pool's first task starts its process
            self._running.append(pool.submit(work, *given))

    def _results(self, ahead: int) -> Iterator[Any]:
        """Wait for the oldest tasks, until only `ahead` of them are left for each worker."""
        while len(self._running) > ahead * len(self._pools):
            yield self._running.popleft().result()


@contextmanager
def _watching() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise PublishError(
            "a worker process died, so nothing was published; check the memory, or use fewer "
            "`jobs`",
            code="worker-died",
        ) from None


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Block Ctrl-C. A new process inherits that, so it prints no traceback while it loads."""
    with ExitStack() as stack:
        if hasattr(signal, "pthread_sigmask"):  # not on Windows
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


class _Worker:
    """What a worker process keeps from task to task."""

    writer: ShardWriter
    intake: Intake
    checked: _Checked


def _start(folder: Path, settings: WriterSettings) -> None:
    def keep(records: Records) -> None:
        merge = _Worker.intake.merge if settings.dedupe else None
        _Worker.checked[1].append(save(records, folder, merge))

    def report(issue: Issue, row: Row) -> None:
        _Worker.checked[0].append((issue, row))

    _Worker.writer = ShardWriter(folder, settings)
    _Worker.intake = Intake(settings, keep, report)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _check(batch: Batch, base_url: str) -> _Checked:
    _Worker.checked = [], []
    if not _Worker.intake.cleaner.scope.base_url:
        _Worker.intake.cleaner.scope.settle(base_url)
    _Worker.intake.feed(batch)
    return _Worker.checked


def _write(batches: list[list[Part]]) -> None:
    for parts in batches:
        _Worker.writer.add(load(parts), parts[0].section)


def _finish(_number: int) -> list[Shard]:
    return _Worker.writer.close()
