"""Runs the jobs of a file in order."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sitemapsmith.commands.run.commands import COMMANDS
from sitemapsmith.commands.run.file import Job, checked_jobs, read_tables
from sitemapsmith.errors import ConfigError, Failure, SitemapError
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.run import JOBS_FILE, RunSettings
from sitemapsmith.storage import signals


@dataclass(frozen=True, slots=True, kw_only=True)
class JobResult:
    """How one job went. `result` is its command's own, and `duration` is in seconds."""

    name: str
    command: str
    status: Literal["done", "failed", "skipped"]
    result: Any = None
    error: Failure | None = None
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
    config: str | os.PathLike[str] = JOBS_FILE,
    keep_going: bool = False,
    dry_run: bool = False,
    progress: Callable[[JobResult, dict[str, Any]], object] | None = None,
) -> RunResult:
    """Run the named jobs of a jobs file, or all, in the file's order.

    A mistake anywhere in the file raises `ConfigError` before any job runs. A job that fails is
    a result, and ends the run unless `keep_going` is set. `progress` is called after each job,
    with its result and its options. While the jobs run, the process works in the file's folder.
    """
    settings = RunSettings(config=config, keep_going=keep_going, dry_run=dry_run)
    path = Path(settings.config)
    tables = read_tables(path)
    wanted = [jobs] if isinstance(jobs, str) else jobs
    for name in set(wanted).difference(tables):
        advice = did_you_mean(name, tables) or f"; it has {', '.join(tables)}"
        raise ConfigError(f"{path} has no job {quoted(name)}{advice}", code="jobs-invalid")

    results: list[JobResult] = []
    first_error = None
    with chdir(path.parent):
        for job in checked_jobs(path, tables, wanted or tables):
            signals.release()  # the last job has ended well, so this is the time to stop
            values = _for_dry_run(job) if settings.dry_run else dict(job.values)
            if values is None or (first_error and not settings.keep_going):
                result = JobResult(name=job.name, command=job.command, status="skipped")
            else:
                result = _run(job, values)
            results.append(result)
            first_error = first_error or result.error
            if progress:
                progress(result, values or {})
    return RunResult(ok=first_error is None, jobs=tuple(results), error=first_error)


def _for_dry_run(job: Job) -> dict[str, Any] | None:
    """The others would send requests, or read what the dry jobs before them did not write."""
    if job.command not in ("write", "sync", "refresh"):
        return None
    return {**job.values, "dry_run": True}


def _run(job: Job, values: dict[str, Any]) -> JobResult:
    started, result, error = time.monotonic(), None, None
    try:
        result = COMMANDS[job.command].call(values)
    except (SitemapError, OSError) as raised:
        error = Failure.of(raised)
    else:
        if job.command == "check" and not result.passed:
            error = Failure("check-failed", result.verdict)
        elif job.command == "notify" and not result.ok:
            error = Failure("not-accepted", "some URLs were not accepted")
    return JobResult(
        name=job.name,
        command=job.command,
        status="failed" if error else "done",
        result=result,
        error=error,
        duration=round(time.monotonic() - started, 3),
    )
