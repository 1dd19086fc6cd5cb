"""The newest file behind each URL."""

import logging
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from sitemapsmith.commands.refresh.config import UrlSources
from sitemapsmith.dating.file_dates import Dated, FileDates, Undated, moment
from sitemapsmith.dating.history import report_problem
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.refresh import RefreshSettings
from sitemapsmith.pages.page import Build, View

log = logging.getLogger(__name__)


def newest_files(
    urls: Sequence[UrlSources], settings: RefreshSettings
) -> Iterator[tuple[str, Path, datetime]]:
    """For each URL whose files all have a date, the newest one and its time."""
    pattern = settings.pattern
    found = [(each.url, list(map(View, [*each.files, *_search(each, pattern)]))) for each in urls]
    files = FileDates(
        [view for _, views in found for view in views],
        ("git", "mtime") if settings.git else ("mtime",),
        Build(fetch_history=settings.fetches_history),
        UTC,
    )
    gaps: list[Undated] = []
    for url, views in found:
        findings = {view.file: _date(view, files) for view in views}
        times = {file: moment(f.when) for file, f in findings.items() if isinstance(f, Dated)}
        undated = [f for f in findings.values() if isinstance(f, Undated)]
        if not views:
            warn("files-missing", f"[{url}] has no file that matches {pattern}, so its date stays")
        # A file that git cannot date might be the newest. One that was only copied is not.
        elif times and all(each.is_copy for each in undated):
            newest = max(times, key=times.__getitem__)
            yield url, newest, times[newest]
        else:
            gaps += undated
    for problem in sorted({gap.problem for gap in gaps} - {""}):
        report_problem(problem, f"some dates stay as they are, because {problem}")
    if copies := sum(gap.is_copy for gap in gaps):
        log.info(
            f"some dates stay as they are, because the times of {counted(copies, 'file')} fall in "
            "one minute, as in a fresh copy"
        )


def _date(view: View, files: FileDates) -> Dated | Undated:
    history = files.histories.get(view)
    return files.by_git(view) if history and not history.edited else files.by_mtime(view)


def _search(sources: UrlSources, pattern: str) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    excluded = {path.resolve() for path in sources.excluded}
    for top in sources.directories:
        if not excluded.isdisjoint([top.resolve(), *top.resolve().parents]):
            continue
        for folder, folders, names in os.walk(top, onerror=fail):
            real = Path(folder).resolve()
            folders[:] = sorted(name for name in folders if real / name not in excluded)
            for name in sorted(names):
                path = Path(folder, name)
                wanted = fnmatchcase(name.lower(), pattern.lower()) and real / name not in excluded
                if wanted and path.is_file():
                    yield path
