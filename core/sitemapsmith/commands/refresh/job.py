"""Applies a configuration's dates to a sitemap, or to an index and its shards."""

import gzip
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning import dates
from sitemapsmith.commands.refresh.config import Config, UrlSources, read_config
from sitemapsmith.dating.file_dates import COPIED, FileDates, Finding, moment, report_gap
from sitemapsmith.errors import InputError
from sitemapsmith.messages import quoted, warn
from sitemapsmith.options.commands import RefreshSettings
from sitemapsmith.options.keywords import RefreshOptions
from sitemapsmith.pages.page import Build, View
from sitemapsmith.sitemaps.editor import HandKeptSitemap, url_key
from sitemapsmith.sitemaps.local import listed_files
from sitemapsmith.storage.side_files import replace_together
from sitemapsmith.storage.streams import reading, unzipped


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshedDate:
    """A URL's date before and after, and the file that decided it."""

    loc: str
    old: str | None
    new: str
    source: Path


@dataclass(frozen=True, slots=True, kw_only=True)
class RefreshResult:
    """Every URL that was dated, and the files that were replaced, or would be in a dry run."""

    dates: tuple[RefreshedDate, ...]
    written: tuple[Path, ...]


def refresh_sitemap(
    config: str | os.PathLike[str],
    **options: Unpack[RefreshOptions],
) -> RefreshResult:
    """Date the URLs that an INI file names by their newest files, and change no other byte.

    Dates are days in local time, unless `timestamps` or `timezone` says otherwise. A committed
    file that has not been edited since has the date of its last commit.
    """
    settings = RefreshSettings(**options)
    ini = read_config(Path(config), settings.encoding)
    wanted = _wanted_dates(ini, settings)
    old: dict[str, str] = {}
    outputs = dict(_edited(ini, {key: date.new for key, date in wanted.items()}, old))
    refreshed = []
    for key, date in wanted.items():
        if key in old:
            refreshed.append(replace(date, old=old[key] or None))
        else:
            warn("url-unknown", f"[{date.loc}] matches no URL in {ini.input}; check its spelling")
    if not settings.dry_run:
        replace_together(outputs)
    written = tuple(path for path, data in outputs.items() if data)
    return RefreshResult(dates=tuple(refreshed), written=written)


def _wanted_dates(config: Config, settings: RefreshSettings) -> dict[str, RefreshedDate]:
    """Each URL's new date, by `url_key`. Where two sections name one URL, the newer wins."""
    zone = None if settings.timezone is None else dates.zone(settings.timezone)
    wanted: dict[str, RefreshedDate] = {}
    times: dict[str, datetime] = {}
    for url, file, time in _newest_files(config.urls, settings):
        if time > dates.now():
            warn("date-future", f"[{url}] gets a future date from {file}; check that file's clock")
        key, local = url_key(url), time.astimezone(zone)
        if time >= times.get(key, time):
            new = dates.w3c(local if settings.timestamps else local.date())
            wanted[key], times[key] = RefreshedDate(loc=url, old=None, new=new, source=file), time
    return wanted


def _newest_files(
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
    problems = set()
    for url, views in found:
        findings = {view.file: _date(view, files) for view in views}
        times = {file: moment(each.when) for file, each in findings.items() if each.when}
        gaps = {each.problem for each in findings.values() if not each.when}
        if not views:
            warn("files-missing", f"[{url}] has no file that matches {pattern}, so its date stays")
        # A file that git cannot date might be the newest. One that was only copied is not.
        elif times and gaps <= {COPIED}:
            newest = max(times, key=times.__getitem__)
            yield url, newest, times[newest]
        else:
            problems |= gaps
    for problem in sorted(problems - {""}):
        report_gap("some dates stay as they are", problem)


def _date(view: View, files: FileDates) -> Finding:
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


def _edited(
    config: Config, new: dict[str, str], old: dict[str, str]
) -> Iterator[tuple[Path, bytes | None]]:
    """Each output with its new bytes, the index last. Fills `old` with the dates replaced."""

    def redate(sitemap: HandKeptSitemap) -> bool:
        found = {key: lastmod for key, lastmod in sitemap.dates().items() if key in new}
        old.update(found)
        sitemap.set_dates(new)
        return bool(found)

    top = _load(config.input)
    if top.kind != "sitemapindex":
        redate(top)
    else:
        shard_dates = {}
        locs = [loc for loc, _ in top.entries]
        for loc, path in zip(locs, listed_files(config.input, locs), strict=True):
            if path is None:
                warn("shard-missing", f"{quoted(loc)} is not beside the index, so it is left alone")
                continue
            shard = _load(path)
            if shard.kind == "sitemapindex":
                raise InputError(
                    f"{path}: an index lists this index; refresh it by itself", code="index-nested"
                )
            if redate(shard):
                shard_dates[url_key(loc)] = dates.not_after(shard.newest(), dates.now())
            target = config.output.parent / path.relative_to(config.input.parent)
            yield target, _new_bytes(target, shard)
        top.set_dates(shard_dates)
    yield config.output, _new_bytes(config.output, top)


def _new_bytes(path: Path, sitemap: HandKeptSitemap) -> bytes | None:
    """What to write, or None if the file holds that XML already."""
    if path.is_file():
        with reading(str(path)), path.open("rb") as file:
            if unzipped(file)[1].read(len(sitemap.data) + 1) == sitemap.data:
                return None
    return gzip.compress(sitemap.data, mtime=0) if path.suffix == ".gz" else sitemap.data


def _load(path: Path) -> HandKeptSitemap:
    with reading(str(path)), path.open("rb") as file:
        return HandKeptSitemap(file, str(path))
