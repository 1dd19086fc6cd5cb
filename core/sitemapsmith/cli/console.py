"""All that the command line prints goes through here, so that no name can steer a terminal."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import click

from sitemapsmith.cli.flags import with_flags
from sitemapsmith.commands.registry import Progress
from sitemapsmith.errors import Failure, collected_warnings
from sitemapsmith.masking import masked
from sitemapsmith.messages import printable

_FINDING = re.compile(r"^(error|warning) [a-z-]+(?=: )")
_COLOURS = {"error": "red", "warning": "yellow"}
_FLAGS_OF_RUN = ("force", "json", "verbose")  # what a job's message means as a flag of `run`
# The values in JSON that are our own words. All others may be the user's, and stay as they are.
_MESSAGE_KEYS = ("message", "explanation", "fix", "stopped_early", "errors")


class Console(logging.Handler):
    """The terminal during one command. As a handler, it prints the library's log."""

    def __init__(self) -> None:
        super().__init__()
        self.quiet = False
        self.as_json = False
        self.stdout_has_data = False  # if so, summaries go to standard error
        self.flags_are_keys = False  # in a jobs file, where an option is not spelled as a flag
        self._warnings: list[Failure] = []
        self._started = time.monotonic()

    @contextmanager
    def showing_log(self) -> Iterator[None]:
        """Print the library's log, and keep its warnings for the JSON."""
        log = logging.getLogger("sitemapsmith")
        log.addHandler(self)
        log.setLevel(logging.INFO)
        try:
            with collected_warnings() as self._warnings:
                yield
        finally:
            log.removeHandler(self)
            log.setLevel(logging.NOTSET)

    def emit(self, record: logging.LogRecord) -> None:
        """Print one message of the log."""
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        self.say(prefix + record.getMessage())

    def say(self, message: str) -> None:
        """Print a message, which may have several lines, on standard error."""
        # A progress bar swaps in its own sys.stderr, to keep messages above itself.
        click.echo(self.shown(message), file=sys.stderr)

    def shown(self, message: str) -> str:
        """A message with its options as flags, and its control characters escaped."""
        return "\n".join(map(printable, self._worded(message).split("\n")))

    def print(self, lines: Iterable[str]) -> None:
        """Print a summary for people, with the label of each finding in colour."""
        for line in lines:
            text = _FINDING.sub(_coloured, printable(self._worded(line)))
            click.echo(text, err=self.stdout_has_data)

    def print_json(self, fields: dict[str, Any]) -> None:
        """Print one object for a program, with the warnings and the seconds taken so far."""
        import json

        # The result of `check` has the number of its findings that are warnings.
        key = "other_warnings" if "warnings" in fields else "warnings"
        fields[key] = list(map(asdict, self._warnings))
        fields["duration"] = round(time.monotonic() - self._started, 3)
        click.echo(json.dumps(self._worded_json(fields), default=str), err=self.stdout_has_data)

    def report_failure(self, failure: Failure) -> None:
        """Give a program that asked for JSON the error. Click prints it for people."""
        if self.as_json:
            self.print_json({"error": asdict(failure)})

    @contextmanager
    def progress_bar(self, poll: Callable[[], Progress]) -> Iterator[None]:
        """On a terminal, show a bar that follows `poll`, unless data goes to the same one."""
        shares_terminal = self.stdout_has_data and sys.stdout.isatty()
        if self.quiet or shares_terminal or not sys.stderr.isatty():
            yield
            return
        import rich.console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        def render() -> Table:
            label, done = poll()
            row = Table.grid(padding=(0, 1))
            row.add_row(ProgressBar(None if done is None else 1, done or 0, width=30), Text(label))
            return row

        console = rich.console.Console(stderr=True)
        with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False):
            yield

    def _worded(self, message: str) -> str:
        return masked(with_flags(message, only=_FLAGS_OF_RUN if self.flags_are_keys else None))

    def _worded_json(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._worded_json(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._worded_json(item, key) for item in value]
        if not isinstance(value, str):
            return value
        return self._worded(value) if key in _MESSAGE_KEYS else masked(value)


def _coloured(label: re.Match[str]) -> str:
    return click.style(label[0], fg=_COLOURS[label[1]], bold=True)
