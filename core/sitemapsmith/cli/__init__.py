"""The command line: it parses a command's flags, calls the command and prints the result."""

import functools
import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from sitemapsmith.cli.console import Console
from sitemapsmith.cli.flags import ClickCommand
from sitemapsmith.commands.registry import COMMANDS, Command
from sitemapsmith.commands.run.command import Run
from sitemapsmith.errors import ConfigError, Failure, SitemapError

if TYPE_CHECKING:
    from sitemapsmith.commands.run.runner import JobResult

ALL_COMMANDS = {**COMMANDS, Run.name(): Run}


class _Commands(click.Group):
    """Makes a command's flags when it is asked for, and gives all the same errors."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(ALL_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if command := ALL_COMMANDS.get(cmd_name):
            return ClickCommand(command, functools.partial(_call, command))
        return None

    def invoke(self, ctx: click.Context) -> Any:
        console = ctx.ensure_object(Console)
        console.as_json = "--json" in ctx.args  # even if the flags cannot be parsed
        try:
            with console.showing_log():
                return super().invoke(ctx)
        except (BrokenPipeError, click.exceptions.Exit):
            raise  # click ends quietly, as `| head` expects
        except (SitemapError, OSError) as error:
            failure = Failure.of(error)
            console.report_failure(failure)
            kind = click.UsageError if isinstance(error, ConfigError) else click.ClickException
            raise kind(console.shown(failure.message)) from error
        except click.UsageError as error:
            console.report_failure(Failure("option-invalid", error.format_message()))
            raise
        except KeyboardInterrupt:
            console.report_failure(Failure("interrupted", "the run was interrupted"))
            raise
        except Exception as error:
            console.report_failure(Failure("crashed", repr(error)))
            raise


def _call(kind: type[Command], *, json: bool, quiet: bool, verbose: bool, **flags: Any) -> None:
    """Run one command. Flags that were not given are left out, so that the defaults apply."""
    console = click.get_current_context().find_root().ensure_object(Console)
    console.quiet = quiet
    if quiet or verbose:
        logging.getLogger("sitemapsmith").setLevel(logging.DEBUG if verbose else logging.WARNING)
    values = {name: value for name, value in flags.items() if value not in (None, ())}
    if kind.prints_data:
        values.setdefault(kind.stdout_option, "-")
    console.stdout_has_data = kind.prints_data or values.get(kind.stdout_option) == "-"

    command = kind(**values)
    if isinstance(command, Run):
        console.flags_are_keys = True
        command.after_job = functools.partial(_show_job, console)
        result = command.call()
    else:
        with console.progress_bar(command.poll):
            result = command.call()

    failure = command.failure(result)
    if json:
        console.print_json(asdict(result))
    elif failure or not quiet:
        console.print(command.summary(result))
    if failure:
        raise click.exceptions.Exit(1)


def _show_job(console: Console, job: "JobResult", values: dict[str, Any]) -> None:
    """Print how one job of `run` went, as soon as it has ended."""
    if not console.as_json and (job.error or job.warnings or not console.quiet):
        duration = "" if job.status == "skipped" else f" in {job.duration:.1f} s"
        console.print([f"== {job.name} ({job.command}): {job.status}{duration}"])
        if job.result:
            console.print(COMMANDS[job.command](**values).summary(job.result))
    if job.error:
        console.say(f"Error: job {job.name}: {job.error.message}")


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="sitemapsmith")
def main() -> None:
    """Sitemaps with true dates, valid files and safe publishing."""
