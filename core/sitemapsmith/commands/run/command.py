"""The declaration of `run`. It is not in the registry, since it reads that."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from sitemapsmith.commands import summaries
from sitemapsmith.commands.registry import Command
from sitemapsmith.errors import Failure
from sitemapsmith.options.base import Option
from sitemapsmith.options.commands import RunSettings
from sitemapsmith.options.kinds import TEXTS

if TYPE_CHECKING:
    from sitemapsmith.commands.run.runner import RunResult


class Run(Command, RunSettings):
    """Run the jobs in sitemapsmith.toml, or only those that are named.

    A job is any other command, with that command's options as its keys.

    Example:
      sitemapsmith run de fr --keep-going
    """

    jobs = Option(TEXTS, "The jobs to run, if not all.", ())
    after_job: Callable[..., object] | None = None

    def call(self) -> Any:
        """Call `run_jobs`."""
        from sitemapsmith.commands.run.runner import run_jobs

        return run_jobs(self.jobs, progress=self.after_job, **self.given_for(RunSettings))

    def failure(self, result: "RunResult") -> Failure | None:
        """A run fails with the first job that does."""
        return result.error

    def summary(self, result: "RunResult") -> Iterator[str]:
        """How many jobs ended in each way."""
        ends = summaries.tally([job.status for job in result.jobs], "done", "failed", "skipped")
        dry = " This was a dry run: nothing was changed or sent." if self.dry_run else ""
        yield f"Jobs: {ends}.{dry}"
