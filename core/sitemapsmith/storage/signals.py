"""What Ctrl-C and SIGTERM do to the command line. A program that calls the library keeps its own.

Until a run changes a published file, a signal raises `KeyboardInterrupt`, and the run cleans up.
After that, stopping would leave half of a set, so the run goes on to its end.
"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")
_REPEAT_SECONDS = 1.0


class _Handlers:
    """The signal handlers of one process."""

    def __init__(self) -> None:
        found = {n: signal.getsignal(n) for n in signal.Signals if n.name in _NAMES}
        # `nohup` and a shell's `&` tell a process to ignore a signal.
        self.original = {n: found[n] for n in found if found[n] not in (signal.SIG_IGN, None)}
        self.set_aside: dict[signal.Signals, Any] = {}  # the usual ones, while signals are held
        self.has_held_one = False
        self._interrupted_at: float | None = None

    def note(self, _number: int, _frame: FrameType | None) -> None:
        """Remember a signal for later."""
        self.has_held_one = True

    def interrupt(self, _number: int, frame: FrameType | None) -> None:
        """Do whatever Ctrl-C would do now: during requests, asyncio has a handler of its own."""
        now = time.monotonic()
        if self._interrupted_at and now - self._interrupted_at < _REPEAT_SECONDS:
            return  # `timeout` sends its signal twice, and the second would cut the clean-up short
        self._interrupted_at = now
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        if not callable(on_ctrl_c):
            raise KeyboardInterrupt
        on_ctrl_c(signal.SIGINT, frame)


_active: _Handlers | None = None


@contextmanager
def handled(*, then_ignored: bool = False) -> Iterator[None]:
    """Take SIGTERM and SIGHUP as Ctrl-C, and let `hold` work.

    `then_ignored` is for a process that exits next, so that a late signal leaves its exit code.
    """
    global _active  # noqa: PLW0603 - a process has one set of handlers
    if _active or not _is_main_thread():
        yield
        return
    handlers = _active = _Handlers()
    try:
        for number in handlers.original.keys() - {signal.SIGINT}:
            signal.signal(number, handlers.interrupt)
        yield
    finally:
        for number, original in handlers.original.items():
            signal.signal(number, signal.SIG_IGN if then_ignored else original)
        _active = None


def hold() -> None:
    """Let no signal stop the run from here on."""
    if _active and _is_main_thread():
        for number in _active.original:
            _active.set_aside.setdefault(number, signal.signal(number, _active.note))


def release() -> None:
    """Let signals stop the process again, and stop it now if one was held."""
    if _active:
        while _active.set_aside:
            signal.signal(*_active.set_aside.popitem())
        if _active.has_held_one:
            raise KeyboardInterrupt


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
