"""Shard writers in other processes.

Batches are dealt to the workers in turn, never to whichever is free, so the same input always
gives the same files. Each worker fills its own shards and hands back only their records.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain, cycle, zip_longest
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.entry import Record
from sitemapsmith.errors import PublishError
from sitemapsmith.inputs.source import Batch, Row
from sitemapsmith.options.write import WriterSettings
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.triage import Triage

_BATCHES_A_TASK = 8
_TASKS_AHEAD = 4  # for each worker

_Work: TypeAlias = Batch | Sequence[Record]
_Issues: TypeAlias = list[tuple[Issue, Row]]


class Workers:
    """Stands in for one `ShardWriter`, and can also take batches that are not checked yet."""

    def __init__(
        self, folder: Path, settings: WriterSettings, scope: Scope, triage: Triage
    ) -> None:
        self._scope = scope
        self._preview = Intake(settings, lambda _: None, lambda *_: None)
        self._triage = triage
        spawn = multiprocessing.get_context("spawn")  # a fork would copy the user's locks
        self._pools = [
            ProcessPoolExecutor(1, spawn, _start, (folder, settings)) for _ in range(settings.jobs)
        ]
        self._turns = cycle(self._pools)
        self._busy: set[ProcessPoolExecutor] = set()
        self._task: list[_Work] = []
        self._base_url = ""  # as far as it was known before this task's first row
        self._running: deque[Future[_Issues]] = deque()

    def add(self, records: Sequence[Record]) -> None:
        """Have records written."""
        if records:
            self._queue(records)

    def feed(self, batch: Batch) -> None:
        """Have a batch checked and written. Its bad rows are reported later, in order."""
        if not self._scope.base_url:  # all workers must adopt the same first URL's origin
            self._preview.feed(batch)
            if base_url := self._preview.cleaner.scope.base_url:
                self._scope.settle(base_url)
        self._queue(batch)

    def close(self) -> list[Shard]:
        """Wait for all shards, and list them roughly in the input's order."""
        with _watching():
            self._deal()
            closing = [pool.submit(_close) for pool in self._pools if pool in self._busy]
            self._collect(leave=0)
            turns = zip_longest(*(future.result() for future in closing))
            return list(filter(None, chain.from_iterable(turns)))

    def stop(self) -> None:
        """End the processes, so that none still writes when the staging folder goes."""
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def _queue(self, work: _Work) -> None:
        self._task.append(work)
        if len(self._task) == _BATCHES_A_TASK:
            with _watching():
                self._deal()
                self._collect(leave=_TASKS_AHEAD * len(self._pools))

    def _deal(self) -> None:
        pool = next(self._turns)
        self._busy.add(pool)
        with _ctrl_c_blocked():  # a pool's first task starts its process
            self._running.append(pool.submit(_work, self._task, self._base_url))
        self._task, self._base_url = [], self._scope.base_url

    def _collect(self, leave: int) -> None:
        while len(self._running) > leave:
            for issue, row in self._running.popleft().result():
                self._triage.report(issue, row)


@contextmanager
def _watching() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise PublishError(
            "a worker process died, so nothing was published; check the memory, or use fewer "
            + "`jobs`",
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
    issues: _Issues


def _start(folder: Path, settings: WriterSettings) -> None:
    _Worker.writer = ShardWriter(folder, settings)
    _Worker.intake = Intake(
        settings, _Worker.writer.add, lambda issue, row: _Worker.issues.append((issue, row))
    )
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(task: list[_Work], base_url: str) -> _Issues:
    _Worker.issues = []
    scope = _Worker.intake.cleaner.scope
    if base_url and not scope.base_url:
        scope.settle(base_url)
    for work in task:
        if isinstance(work, Batch):
            _Worker.intake.feed(work)
        else:
            _Worker.writer.add(work)
    return _Worker.issues


def _close() -> list[Shard]:
    return _Worker.writer.close()
