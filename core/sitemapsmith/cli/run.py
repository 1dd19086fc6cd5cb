"""`sitemapsmith run`."""

import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from sitemapsmith.cli import flags, output
from sitemapsmith.cli.console import Console
from sitemapsmith.options.run import RunSettings

if TYPE_CHECKING:
    from sitemapsmith.commands.run.runner import JobResult, RunResult


@click.command()
@click.argument("jobs", metavar="[JOB]...", nargs=-1)
@flags.of(RunSettings)
def run(jobs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run the jobs in sitemapsmith.toml, or only those that are named.

    A job is any other command, with that command's options as its keys.

    \b
    Example:
      sitemapsmith run de fr --keep-going
    """
    from sitemapsmith.commands.run.runner import run_jobs

    console = Console.current()
    console.spells_flags = False  # what the jobs say is about their keys

    def show(job: "JobResult", values: dict[str, Any]) -> None:
        if not as_json and (job.error or console.has_warned or not console.quiet):
            console.print(_job_lines(job, values))
        console.has_warned = False
        if job.error:
            console.say(f"Error: job {job.name}: {job.error.message}")

    result = run_jobs(jobs, progress=show, **flags.given(options))
    output.report(result, summary(result, options), as_json=as_json)
    if not result.ok:
        raise click.exceptions.Exit(1)


def summary(result: "RunResult", options: dict[str, Any]) -> Iterator[str]:
    """The lines for people."""
    statuses = [job.status for job in result.jobs]
    counts = [f"{statuses.count(s)} {s}" for s in ("done", "failed", "skipped") if s in statuses]
    dry = " This was a dry run: nothing was changed or sent." if options.get("dry_run") else ""
    yield f"Jobs: {', '.join(counts)}.{dry}"


def _job_lines(job: "JobResult", values: dict[str, Any]) -> Iterator[str]:
    duration = "" if job.status == "skipped" else f" in {job.duration:.1f} s"
    yield f"== {job.name} ({job.command}): {job.status}{duration}"
    if job.result:
        command = importlib.import_module(f"{__package__}.{job.command}")
        yield from command.summary(job.result, values)
