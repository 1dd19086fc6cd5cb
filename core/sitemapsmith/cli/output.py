"""Summaries and progress bars."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitemapsmith.cli.console import Console
from sitemapsmith.messages import counted, file_size

if TYPE_CHECKING:
    from sitemapsmith.inputs.source import Source
    from sitemapsmith.publishing.result import PublishedFile, WriteResult

_MOST_FILES_SHOWN = 12


def report(result: Any, lines: Iterable[str], *, as_json: bool, err: bool = False) -> None:
    """Print a result as `lines` for people, or as one JSON object."""
    console = Console.current()
    has_failed = not (getattr(result, "passed", True) and getattr(result, "ok", True))
    if as_json:
        console.print_json(asdict(result), err=err)
    elif has_failed or not console.quiet:
        console.print(lines, err=err)


def published(result: "WriteResult") -> Iterator[str]:
    """A line for each file, the totals, and the URL to submit."""
    files = result.files
    for status in ("kept", "removed"):  # the totals still count them
        if len(files) > _MOST_FILES_SHOWN:
            files = tuple(file for file in files if file.status != status)
    width = max((len(file.name) for file in files), default=0)
    if len(files) > _MOST_FILES_SHOWN:
        yield from (_file_line(file, width) for file in files[:3])
        yield f"... and {len(files) - 5:,} more"
        files = files[-2:]
    yield from (_file_line(file, width) for file in files)

    statuses = [file.status for file in result.files]
    totals = [f"{statuses.count(s):,} {s}" for s in ("written", "kept", "removed") if s in statuses]
    left_out = [
        f", {counted(number, noun)} left out"
        for number, noun in (
            (result.skipped, "invalid row"),
            (result.dropped, "bad extension"),
            (result.duplicates, "duplicate"),
        )
        if number
    ]
    yield f"{counted(result.urls, 'URL')}{''.join(left_out)}. Files: {', '.join(totals)}."
    yield from (f"Submit {url}" for url in result.submit)


@contextmanager
def progress(poll: Callable[[], tuple[str, float | None]]) -> Iterator[None]:
    """On a terminal, show a bar that asks `poll` for a label and the fraction done, if known."""
    if Console.current().quiet or not sys.stderr.isatty():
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


@contextmanager
def reading_progress(source: "Source") -> Iterator[None]:
    """Show how much of the input has been read."""
    from sitemapsmith.inputs.files import Files

    paths = [Path(path) for path in source.paths] if isinstance(source, Files) else []
    total = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else 0

    def poll() -> tuple[str, float | None]:
        if isinstance(source, Files) and total:
            return (
                f"{file_size(source.bytes_read)} of {file_size(total)}",
                source.bytes_read / total,
            )
        return "Reading", None

    with progress(poll):
        yield


def _file_line(file: "PublishedFile", width: int) -> str:
    line = f"{file.status:8}{file.name:{width}}"
    if file.urls:
        urls = counted(file.urls, "shard" if file.kind == "index" else "URL")
        line += f"  {urls:>11}  {file_size(file.size):>8}  {file.lastmod or ''}"
    return line.rstrip()
