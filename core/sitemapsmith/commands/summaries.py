"""What each command tells people of its result, line by line."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapsmith.messages import counted, file_size
from sitemapsmith.options.commands import (
    CheckSettings,
    CrawlSettings,
    DiffSettings,
    ListSettings,
    NotifySettings,
    RefreshSettings,
    ScanSettings,
    SyncSettings,
)
from sitemapsmith.options.write import WriteSettings

if TYPE_CHECKING:
    from sitemapsmith.commands.check.findings import CheckResult
    from sitemapsmith.commands.crawl.result import CrawlResult
    from sitemapsmith.commands.diff import DiffResult
    from sitemapsmith.commands.list import ListResult
    from sitemapsmith.commands.notify import NotifyResult
    from sitemapsmith.commands.refresh.job import RefreshResult
    from sitemapsmith.commands.scan.job import ScanResult
    from sitemapsmith.commands.sync.job import SyncResult
    from sitemapsmith.publishing.result import PublishedFile, WriteResult

_MOST_FILES_SHOWN = 12
_MOST_URLS_SHOWN = 10


def write(settings: WriteSettings, result: "WriteResult") -> Iterator[str]:
    """A line for each file, the totals, and the URL to submit."""
    yield from _file_lines(result.files)
    totals = tally([file.status for file in result.files], "written", "kept", "removed")
    yield f"{counted(result.urls, 'URL')}{_not_published(result)}. Files: {totals}."
    yield from (f"Submit {url}" for url in result.submit)
    if settings.dry_run:
        yield "This was a dry run: nothing was changed."


def sync(settings: SyncSettings, result: "SyncResult") -> Iterator[str]:
    """The changes, and the files if any had to be written."""
    counts = f"{result.added:,} added, {result.changed:,} changed, {result.removed:,} removed."
    if all(file.status == "kept" for file in result.files):
        urls = counted(result.urls, "URL")
        yield f"{counts} Nothing to do: {urls} up to date{_not_published(result)}."
    else:
        yield counts
        yield from write(settings, result)


def scan(settings: ScanSettings, result: "ScanResult") -> Iterator[str]:
    """The pages that were left out or got no date, and the files."""
    if result.left_out:
        yield f"{counted(result.left_out, 'page')} left out:"
        yield from (f"  {omission}" for omission in result.omissions)
    if result.undated:
        yield f"{counted(result.undated, 'page')} listed with no date; `verbose` says why."
    yield from write(settings, result)


def crawl(settings: CrawlSettings, result: "CrawlResult") -> Iterator[str]:
    """The URLs by their class, the comparison if there was one, and the files."""
    yield f"Found {counted(sum(result.classes.values()), 'URL')} from {result.scope}"
    yield from (f"{number:>9,} {kind}" for kind, number in result.classes.items() if number)
    if result.stopped_early:
        yield f"The crawl stopped early, {result.stopped_early}."
    if result.orphans is not None and result.unlisted is not None:
        yield f"{counted(len(result.orphans), 'orphan')}: in the sitemap, but linked from nowhere"
        yield from _first_urls(result.orphans)
        yield f"{len(result.unlisted):,} unlisted: indexable, but not in the sitemap"
        yield from _first_urls(result.unlisted)
    if result.files:
        yield from write(settings, result)


def refresh(settings: RefreshSettings, result: "RefreshResult") -> Iterator[str]:
    """A line for each URL that was dated, and for each file."""
    for date in result.dates:
        move = f"{date.old or 'none'} -> {date.new}"
        if date.old == date.new:
            move = f"{date.new} (unchanged)"
        yield f"{date.loc}  {move}  {date.source}"
    for path in result.written:
        yield f"{'Would write' if settings.dry_run else 'Wrote'} {path}"
    if not result.written:
        yield "Nothing to do."


def listing(settings: ListSettings, result: "ListResult") -> Iterator[str]:
    """How much was listed, and what was not."""
    yield f"{counted(result.urls, 'URL')} in {counted(result.files, 'file')}."
    if result.old_shards:
        yield f"Skipped {counted(result.old_shards, 'older shard')}."
    elif settings.since:
        yield "`since` skipped nothing: it skips whole shards, not URLs."
    if result.errors:
        yield f"The list is incomplete: it went past {counted(len(result.errors), 'fault')}."


def check(settings: CheckSettings, result: "CheckResult") -> Iterator[str]:
    """Each finding with its examples and its fix, and then the verdict."""
    for finding in result.findings:
        times = f" ({finding.count:,} times)" if finding.count > 1 else ""
        yield f"{finding.severity} {finding.code}: {finding.title}{times}"
        for example in finding.examples:
            yield f"  {example.file}:{example.line}: {example.text}"
        yield f"  Fix: {finding.fix}"
        yield ""
    if not settings.findings and any(len(f.examples) < f.count for f in result.findings):
        yield "For every finding, pass `findings='FILE.csv'`."
    if result.date_verdict:
        yield result.date_verdict
    yield f"{result.verdict}. Checked {result.extent}."


def diff(settings: DiffSettings, result: "DiffResult") -> Iterator[str]:
    """How many URLs were of each kind."""
    kinds = ["added", "changed", "removed", "unchanged", *(["skipped"] if result.skipped else [])]
    yield ", ".join(f"{getattr(result, kind):,} {kind}" for kind in kinds) + "."
    if result.fields:
        counts = ", ".join(f"{field} {count:,}" for field, count in result.fields.items())
        yield f"Changes by field: {counts}."


def notify(settings: NotifySettings, result: "NotifyResult") -> Iterator[str]:
    """The key file, the answer to each batch, and the total."""
    if result.key_file:
        verb = "Would write" if settings.dry_run else "Wrote"
        yield f"{verb} {result.key_file}. Publish it, and pass `key='{result.key_file.stem}'`"
    for batch in result.batches:
        yield f"{batch.host}: {counted(len(batch.urls), 'URL')}: {batch.explanation}"
        if not batch.accepted:
            yield from _first_urls(batch.urls)
    total = counted(result.urls, "URL")
    if result.urls and settings.dry_run:
        yield f"{total}. Nothing was sent."
    elif result.urls:
        rest = f" The rest are in {settings.unsent}." if settings.unsent and not result.ok else ""
        yield f"{result.accepted:,} of {total} accepted.{rest}"
    elif not result.key_file:
        yield "There are no changes to send."


def reading(inputs: Sequence[str], bytes_read: int) -> tuple[str, float | None]:
    """How much of some input files has been read, in words and as a fraction."""
    paths = list(map(Path, inputs))
    total = sum(path.stat().st_size for path in paths) if all(map(Path.is_file, paths)) else 0
    if not total:
        return "Reading", None
    return f"{file_size(bytes_read)} of {file_size(total)}", bytes_read / total


def tally(statuses: Sequence[str], *order: str) -> str:
    """How often each status occurs, such as "2 written, 1 kept"."""
    return ", ".join(f"{statuses.count(each):,} {each}" for each in order if each in statuses)


def _not_published(result: "WriteResult") -> str:
    counts = (
        (result.skipped, "invalid row", "left out"),
        (result.dropped, "bad value", "left out"),
        (result.duplicates, "duplicate", "merged"),
    )
    return "".join(f", {counted(number, noun)} {fate}" for number, noun, fate in counts if number)


def _file_lines(files: Sequence["PublishedFile"]) -> Iterator[str]:
    """Of many files, those that were written matter most, and of those the first and last."""
    for status in ("kept", "removed"):
        if len(files) > _MOST_FILES_SHOWN:
            files = [file for file in files if file.status != status]
    width = max((len(file.name) for file in files), default=0)
    if len(files) > _MOST_FILES_SHOWN:
        yield from (_file_line(file, width) for file in files[:3])
        yield f"... and {len(files) - 5:,} more"
        files = files[-2:]
    yield from (_file_line(file, width) for file in files)


def _file_line(file: "PublishedFile", width: int) -> str:
    line = f"{file.status:8}{file.name:{width}}"
    if file.urls:
        urls = counted(file.urls, "shard" if file.kind == "index" else "URL")
        line += f"  {urls:>11}  {file_size(file.size):>8}  {file.lastmod or ''}"
    return line.rstrip()


def _first_urls(urls: Sequence[str]) -> Iterator[str]:
    yield from (f"  {url}" for url in urls[:_MOST_URLS_SHOWN])
    if (more := len(urls) - _MOST_URLS_SHOWN) > 0:
        yield f"  ... and {more:,} more, which `json` lists"
