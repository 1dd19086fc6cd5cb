"""Runs the jobs of a file in order."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from sitemapsmith.commands.registry import Command, Refresh, Sync, Write
from sitemapsmith.commands.run.file import read_jobs
from sitemapsmith.errors import Failure, SitemapError, collected_warnings
from sitemapsmith.options.commands import RunSettings
from sitemapsmith.options.keywords import RunOptions
from sitemapsmith.storage import signals

# A dry run skips the others, which would send requests or read what a dry job did not write.
_IN_A_DRY_RUN = (Write, Sync, Refresh)


@dataclass(frozen=True, slots=True, kw_only=True)
class JobResult:
    """How one job went. `result` is its command's own, and `duration` is in seconds."""

    name: str
    command: str
    status: Literal["done", "failed", "skipped"]
    result: Any = None
    error: Failure | None = None
    warnings: tuple[Failure, ...] = ()
    duration: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """Every job that was asked for. `error` is that of the first one that failed."""

    ok: bool
    jobs: tuple[JobResult, ...]
    error: Failure | None


def run_jobs(
    jobs: str | Sequence[str] = (),
    *,
    progress: Callable[[JobResult, dict[str, Any]], object] | None = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Run the named jobs of a jobs file, or all, in the file's order.

    A mistake anywhere in the file raises `ConfigError` before any job runs. A job that fails is
    a result, and ends the run unless `keep_going` is set. `progress` is called after each job,
    with its result and its options.
    """
    settings = RunSettings(**options)
    overrides = {name: True for name in ("dry_run", "force") if settings.given.get(name)}
    wanted = [jobs] if isinstance(jobs, str) else jobs
    commands, senders = read_jobs(Path(settings.config), wanted, overrides)
    calls = {name: job.call for name, job in commands.items()}
    for path, names in senders.items():
        from sitemapsmith.commands.notify import Queue

        queue = Queue(path, len(names))
        calls |= {name: partial(queue.send, calls[name]) for name in names if name in calls}
    results = []
    first_error = None
    for name, job in commands.items():
        signals.release()  # the last job has ended well, so this is the time to stop
        if (first_error and not settings.keep_going) or (
            settings.dry_run and not isinstance(job, _IN_A_DRY_RUN)
        ):
            result = JobResult(name=name, command=job.name(), status="skipped")
        else:
            result = _run(name, job, calls[name])
        results.append(result)
        first_error = first_error or result.error
        if progress:
            progress(result, dict(job.given))
    return RunResult(ok=first_error is None, jobs=tuple(results), error=first_error)


def _run(name: str, job: Command, call: Callable[[], Any]) -> JobResult:
    started, result = time.monotonic(), None
    with collected_warnings() as warnings:
        try:
            error = job.failure(result := call())
        except (SitemapError, OSError) as raised:
            error = Failure.of(raised)
    return JobResult(
        name=name,
        command=job.name(),
        status="failed" if error else "done",
        result=result,
        error=error,
        warnings=tuple(warnings),
        duration=round(time.monotonic() - started, 3),
    )
