"""The newest file behind each URL."""

import logging
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from sitemapsmith.commands.refresh.config import UrlSources

log = logging.getLogger(__name__)


def newest_files(
    urls: Sequence[UrlSources], pattern: str, *, git: bool
) -> Iterator[tuple[str, Path, datetime]]:
    """For each URL that has a dated file, the newest one and its time."""
    found = [(sources, [*sources.files, *_search(sources, pattern)]) for sources in urls]
    times = _times(list(chain.from_iterable(files for _, files in found)), git=git)
    for sources, files in found:
        if not files:
            log.warning("[%s] has no file that matches %s, so its date stays", sources.url, pattern)
        elif all(file in times for file in files):  # an undated one might be the newest
            newest = max(files, key=times.__getitem__)
            yield sources.url, newest, times[newest]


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


def _times(files: list[Path], *, git: bool) -> dict[Path, datetime]:
    times = {file: datetime.fromtimestamp(int(file.stat().st_mtime), UTC) for file in files}
    if git:
        from sitemapsmith.dating.git import read_history

        problems = set()
        for file, history in read_history(files).items():
            if history.edited:
                continue
            if history.changed:
                times[file] = history.changed
            else:
                del times[file]
                problems.add(history.problem)
        for problem in sorted(problems):
            log.warning("some dates stay as they are, because %s", problem)
    return times
