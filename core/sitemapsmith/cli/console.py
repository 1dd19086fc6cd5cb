"""All that the command line prints goes through here, so that no name can steer a terminal."""

import logging
import re
import sys
import time
from collections.abc import Iterable
from typing import Any, Self

import click

from sitemapsmith.messages import OPTION_MENTION, printable

# The flags that are not named as their options. One that is given once for each item is singular.
_RENAMED = {
    "destination": "output",
    "headers": "header",
    "rules": "rule",
    "extra_sitemaps": "extra_sitemap",
}


def as_flag(name: str) -> str:
    """An option's flag."""
    return "--" + _RENAMED.get(name, name).replace("_", "-")


def negated(flag: str) -> str:
    """The flag that turns a switch off."""
    return flag.replace("--", "--no-", 1)


def _spelled_as_flag(mention: re.Match[str]) -> str:
    flag, value = as_flag(mention["name"]), mention["value"]
    if value == "False":
        return negated(flag)
    return flag if value in (None, "True") else f"{flag} {value[1:-1]}"


class Coloured(str):
    """A line that starts with a coloured label."""

    def __new__(cls, label: str, colour: str, rest: str) -> Self:
        """Escape the texts now, since the colour's own codes must stay as they are."""
        styled = click.style(printable(label), fg=colour, bold=True)
        return super().__new__(cls, styled + printable(rest))


class Console(logging.Handler):
    """The terminal during one command. As a handler, it prints the library's log."""

    def __init__(self) -> None:
        super().__init__()
        self.quiet = False
        self.has_warned = False
        self.as_json = False
        self.stdout_has_data = False
        self.spells_flags = True
        self._started = time.monotonic()

    @classmethod
    def current(cls) -> Self:
        """The running command's."""
        return click.get_current_context().find_root().ensure_object(cls)

    def emit(self, record: logging.LogRecord) -> None:
        """Print one message of the log."""
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        self.has_warned |= bool(prefix)
        self.say(prefix + record.getMessage())

    def say(self, message: str) -> None:
        """Print a message, which may have several lines, on standard error."""
        # A progress bar swaps in its own sys.stderr, to keep messages above itself.
        click.echo(self.shown(message), file=sys.stderr)

    def shown(self, message: str) -> str:
        """A message with its options as flags, and its control characters escaped."""
        return "\n".join(map(printable, self._worded(message).split("\n")))

    def print(self, lines: Iterable[str], *, err: bool = False) -> None:
        """Print a summary for people."""
        for line in lines:
            text = line if isinstance(line, Coloured) else printable(self._worded(line))
            click.echo(text, err=err)

    def print_json(self, fields: dict[str, Any], *, err: bool) -> None:
        """Print one object for a program, with the seconds that the command has taken."""
        import json

        fields = {**fields, "duration": round(time.monotonic() - self._started, 3)}
        click.echo(json.dumps(self._worded(fields), default=str), err=err)

    def _worded(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._worded(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._worded, value))
        if isinstance(value, str) and self.spells_flags:
            return OPTION_MENTION.sub(_spelled_as_flag, value)
        return value
