"""Everything that goes wrong for a reason the user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from sitemapsmith.phrases import printable


class SitemapError(Exception):
    """The root of all Sitemapsmith's errors. The message says where, what and how to fix it."""


class ConfigError(SitemapError, ValueError):
    """An option or a configuration file is wrong."""


class InputError(SitemapError):
    """An input cannot be read, or cannot make a sitemap."""


class EntryError(InputError, ValueError):
    """One entry breaks a rule of the protocol. `code` names the rule."""

    def __init__(self, code: str, problem: str, where: str = "") -> None:
        super().__init__(code, problem, where)
        self.code = code
        self.problem = problem
        self.where = where

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}" if self.where else self.problem


class FileError(InputError):
    """A file cannot be read, or not as what it should be. `code` names the reason."""

    def __init__(self, code: str, problem: str, name: str, line: int = 0) -> None:
        super().__init__(code, problem, name, line)
        self.code = code
        self.problem = problem
        self.name = name
        self.line = line

    def __str__(self) -> str:
        return f"{self.name}{f':{self.line}' if self.line else ''}: {self.problem}"


class PublishError(SitemapError):
    """The destination is busy or cannot be written, or a guard kept the published files."""


def quoted(value: object) -> str:
    """Show a user's value in a message: short, and with no raw control characters."""
    text = str(value)
    if len(text) > 120:
        text = text[:117] + "..."
    return f'"{printable(text)}"'


@contextmanager
def as_config_error(prefix: str = "") -> Iterator[None]:
    """Blame the configuration when an option fails the check for an entry's value."""
    try:
        yield
    except EntryError as error:
        raise ConfigError(f"{prefix}: {error}" if prefix else str(error)) from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into one line that says what to install."""
    try:
        yield
    except ImportError as error:
        raise SitemapError(
            f"this needs the {extra} extra ({error}); "
            f"in a clone of Sitemapsmith, run: pip install '.[{extra}]'"
        ) from None
