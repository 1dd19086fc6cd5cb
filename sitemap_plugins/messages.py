"""The core's messages, in a generator's log and in the words of its configuration."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from sitemapsmith.errors import SitemapError
from sitemapsmith.messages import counted
from sitemapsmith.publishing.result import WriteResult

Log: TypeAlias = "logging.Logger | logging.LoggerAdapter[Any]"
Note: TypeAlias = Callable[[str], object]


class _Relay(logging.Handler):
    def __init__(self, log: Log, least: int, note: Note | None) -> None:
        super().__init__()
        self._log = log
        self._least = least
        self._note = note

    def emit(self, record: logging.LogRecord) -> None:
        text = f"sitemapsmith: {record.getMessage()}"
        if self._note and record.levelno == logging.INFO:
            self._note(text)
        else:
            self._log.log(max(record.levelno, self._least), "%s", text)


@contextmanager
def relayed(
    log: Log, failure: type[BaseException], *, verbose: int, note: Note | None = None
) -> Iterator[None]:
    """Send the core's log to `log`, with details at the level `verbose`, and raise `failure`.

    `note` takes the lines at the level INFO, for a generator whose log hides them by default.
    """
    core, relay = logging.getLogger("sitemapsmith"), _Relay(log, verbose, note)
    level, propagate = core.level, core.propagate
    core.addHandler(relay)
    core.setLevel(logging.DEBUG if log.isEnabledFor(verbose) else logging.INFO)
    core.propagate = False
    try:
        yield
    except (SitemapError, OSError) as error:
        raise failure(f"sitemapsmith: {error}") from None
    finally:
        core.removeHandler(relay)
        core.setLevel(level)
        core.propagate = propagate


def summary(result: WriteResult) -> str:
    """The one line that a build logs."""
    return f"sitemapsmith: listed {counted(result.urls, 'URL')} in {', '.join(result.submit)}"
