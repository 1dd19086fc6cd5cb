"""Everything that goes wrong for a reason the user can fix."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from sitemapsmith.masking import masked
from sitemapsmith.messages import OPTION_MENTION, printable

MOST_WARNINGS_KEPT = 1_000


class SitemapError(Exception):
    """The root of all Sitemapsmith's errors. The message says where, what and how to fix it.

    `code` is a stable name for the cause. Each class has one for causes that need no other.
    """

    code = "failed"

    def __init__(self, *args: object, code: str = "") -> None:
        super().__init__(*args)
        self.code = code or self.code

    @property
    def option(self) -> str | None:
        """The option that would fix it, if there is one: the last that the message names."""
        names = [mention["name"] for mention in OPTION_MENTION.finditer(str(self))]
        return names[-1] if names else None

    def __str__(self) -> str:
        return masked(super().__str__())


class ConfigError(SitemapError, ValueError):
    """An option or a configuration file is wrong."""

    code = "config-invalid"


class InputError(SitemapError):
    """An input cannot be read, or cannot make a sitemap."""

    code = "input-invalid"


class EntryError(InputError, ValueError):
    """One entry breaks a rule of the protocol. `code` names the rule."""

    def __init__(self, code: str, problem: str, where: str = "") -> None:
        super().__init__(code, problem, where, code=code)
        self.problem = problem
        self.where = where

    @classmethod
    def of(cls, error: "EntryError", where: str) -> Self:
        """The same error, with the place of its row."""
        return cls(error.code, error.problem, where)

    def __str__(self) -> str:
        return masked(f"{printable(self.where)}: {self.problem}" if self.where else self.problem)


class FileError(InputError):
    """A file cannot be read, or not as what it should be. `code` names the reason."""

    def __init__(self, code: str, problem: str, name: str, line: int = 0) -> None:
        super().__init__(code, problem, name, line, code=code)
        self.problem = problem
        self.name = name
        self.line = line

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return masked(f"{printable(self.name)}{line}: {self.problem}")


class PublishError(SitemapError):
    """The destination is busy or cannot be written, or a guard kept the published files."""

    code = "publish-failed"


@dataclass(frozen=True, slots=True)
class Failure:
    """An error or a warning as a monitor gets it."""

    code: str
    message: str

    @classmethod
    def of(cls, error: SitemapError | OSError) -> Self:
        """Describe one of our errors, or one of the system's that nothing explained."""
        if isinstance(error, SitemapError):
            return cls(error.code, str(error))
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return cls("system-error", masked(message))


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.warnings: list[Failure] = []

    def emit(self, record: logging.LogRecord) -> None:
        if len(self.warnings) < MOST_WARNINGS_KEPT:
            self.warnings.append(Failure(getattr(record, "code", "warning"), record.getMessage()))


@contextmanager
def collected_warnings() -> Iterator[list[Failure]]:
    """A list that fills with the warnings that are logged during the block."""
    log, collector = logging.getLogger("sitemapsmith"), _WarningCollector()
    log.addHandler(collector)
    try:
        yield collector.warnings
    finally:
        log.removeHandler(collector)


@contextmanager
def as_config_error(prefix: str = "") -> Iterator[None]:
    """Blame the configuration when an option fails the check for an entry's value."""
    try:
        yield
    except EntryError as error:
        message = f"{prefix}: {error}" if prefix else str(error)
        raise ConfigError(message, code="option-invalid") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into one line that says what to install."""
    try:
        yield
    except ImportError as error:
        raise SitemapError(
            f"this needs the {extra} extra ({error}); "
            f"in a clone of Sitemapsmith, run: pip install '.[{extra}]'",
            code="extra-missing",
        ) from None
