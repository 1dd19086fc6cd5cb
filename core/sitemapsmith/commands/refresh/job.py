"""Applies a configuration's dates to a sitemap, or to an index and its shards."""

import gzip
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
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
    wanted = {url_key(date.loc): date for date in _wanted_dates(ini.urls, settings)}
    old: dict[str, str] = {}
    outputs = dict(_edited(ini, {key: date.new for key, date in wanted.items()}, old))
    for loc in (date.loc for key, date in wanted.items() if key not in old):
        warn("url-unknown", f"[{loc}] matches no URL in {ini.input}; check its spelling")
    if not settings.dry_run:
        replace_together(outputs)
    return RefreshResult(
        dates=tuple(replace(wanted[key], old=old[key] or None) for key in wanted if key in old),
        written=tuple(path for path, data in outputs.items() if data),
    )


def _wanted_dates(urls: Sequence[UrlSources], settings: RefreshSettings) -> Iterator[RefreshedDate]:
    """The new date of each URL whose files all have one. Several sections may name one URL."""
    zone = None if settings.timezone is None else dates.zone(settings.timezone)
    views: dict[str, list[View]] = {}
    spellings: dict[str, str] = {}
    for each in urls:
        url = spellings.setdefault(url_key(each.url), each.url)
        views.setdefault(url, []).extend(map(View, [*each.files, *_search(each, settings.pattern)]))
    order = ("git", "mtime") if settings.git else ("mtime",)
    build = Build(fetch_history=settings.fetches_history)
    files = FileDates([view for some in views.values() for view in some], order, build, UTC)

    problems = set()
    for url, its_views in views.items():
        findings = {view.file: _date(view, files) for view in its_views}
        times = {file: moment(found.when) for file, found in findings.items() if found.when}
        gaps = {found.problem for found in findings.values() if not found.when}
        if not findings:
            problem = f"has no file that matches {settings.pattern}, so its date stays"
            warn("files-missing", f"[{url}] {problem}")
        # A file that git cannot date might be the newest. One that was only copied is not.
        elif not times or gaps - {COPIED}:
            problems |= gaps
        else:
            file = max(times, key=times.__getitem__)
            if (time := times[file].astimezone(zone)) > dates.now():
                warn("date-future", f"[{url}] gets a future date from {file}; check its clock")
            new = dates.w3c(time if settings.timestamps else time.date())
            yield RefreshedDate(loc=url, old=None, new=new, source=file)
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
        old.update(found := {key: when for key, when in sitemap.dates().items() if key in new})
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
            if (shard := _load(path)).kind == "sitemapindex":
                problem = f"{path}: an index lists this index; refresh it by itself"
                raise InputError(problem, code="index-nested")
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
