"""The options as typed keyword arguments, for editors and type checkers.

`python -m tests.reference` writes this file from the `Settings` classes. Change those instead.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import tzinfo
from typing import Literal, Required, TypedDict

from sitemapsmith.entry import Change, Number, PathName, When


class WriteOptions(TypedDict, total=False):
    """The keywords of `WriteSettings`."""

    base_url: str | None
    public_url: str | None
    changefreq: str | None
    priority: Number | None
    timezone: str | tzinfo | None
    date_format: str | None
    expire_news: bool | None
    gzip: bool | None
    max_urls: int | None
    max_bytes: int | None
    max_shards: int | None
    index_name: str | None
    shard_name: str | None
    stylesheet: str | None
    styled: bool | None
    robots: bool | None
    robots_file: PathName | None
    max_shrink: float | None
    force: bool | None
    dry_run: bool | None
    wait: float | None
    no_overlap: bool | None
    acl: str | None
    cache_control: str | None


class RowOptions(WriteOptions, total=False):
    """The keywords of `RowSettings`."""

    skip_invalid: bool | None
    rejects: PathName | None


class WriterOptions(RowOptions, total=False):
    """The keywords of `WriterSettings`."""

    dedupe: bool | None
    jobs: int | None


class RetryOptions(TypedDict, total=False):
    """The keywords of `RetrySettings`."""

    timeout: float | None
    retries: int | None


class WebOptions(RetryOptions, total=False):
    """The keywords of `WebSettings`."""

    concurrency: int | None
    rate: float | None
    headers: Mapping[str, str] | Sequence[str] | None
    auth: str | None


class FileOptions(WebOptions, total=False):
    """The keywords of `FileSettings`."""

    format: Literal["list", "csv", "tsv", "json", "jsonl", "sitemap"] | None
    delimiter: str | None
    encoding: str | None
    columns: Sequence[str] | None
    sheet: str | int | None


class SyncOptions(RowOptions, total=False):
    """The keywords of `SyncSettings`."""

    ledger: Required[PathName]
    partial: bool | None
    section: str | int | None
    changes: PathName | None
    append_changes: bool | None
    extra_sitemaps: PathName | Sequence[PathName] | None
    follow: Mapping[str, str | Sequence[str]] | None
    compact: bool | None


class HistoryOptions(TypedDict, total=False):
    """The keywords of `HistorySettings`."""

    fetch_history: bool | None


class PageOptions(WriteOptions, total=False):
    """The keywords of `PageSettings`."""

    exclude: Sequence[str] | None
    rules: Mapping[str, Mapping[str, object]] | None
    images: bool | None
    date_sources: Collection[str] | None
    date_only: bool | None
    track: PathName | None
    selector: str | None


class SiteOptions(PageOptions, HistoryOptions, total=False):
    """The keywords of `SiteSettings`."""

    include: Sequence[str] | None
    flat: Literal["auto", "all", "listed"] | None
    extra_sitemaps: Sequence[str] | None
    min_dated: float | None


class ScanOptions(SiteOptions, total=False):
    """The keywords of `ScanSettings`."""

    source_dir: PathName | Sequence[PathName] | None
    project: PathName | None
    drop_html: bool | None


class CrawlOptions(PageOptions, WebOptions, total=False):
    """The keywords of `CrawlSettings`."""

    max_pages: int | None
    max_depth: int | None
    trap_limit: int | None
    ignore_robots: bool | None
    documents: bool | None
    no_priority: bool | None
    rewrite_to: str | None
    inventory: PathName | None
    compare: PathName | None
    cache: PathName | None
    resume: bool | None
    render: bool | None
    browser: PathName | None
    progress: Callable[[int, int], object] | None


class RefreshOptions(HistoryOptions, total=False):
    """The keywords of `RefreshSettings`."""

    pattern: str | None
    timestamps: bool | None
    timezone: str | tzinfo | None
    git: bool | None
    encoding: str | None
    dry_run: bool | None


class ReadOptions(WebOptions, total=False):
    """The keywords of `ReadSettings`."""

    since: When | None
    keep_going: bool | None
    public_url: str | None


class ListOptions(ReadOptions, total=False):
    """The keywords of `ListSettings`."""

    format: Literal["txt", "csv", "jsonl"] | None


class CheckOptions(WebOptions, total=False):
    """The keywords of `CheckSettings`."""

    base_url: str | None
    public_url: str | None
    strict: bool | None
    ignore: Collection[str] | None
    min_dated: float | None
    live: bool | None
    sample: int | None
    track: PathName | None
    selector: str | None
    findings: PathName | None
    report: PathName | None


class DiffOptions(WebOptions, total=False):
    """The keywords of `DiffSettings`."""

    changes: PathName | Callable[[Change], object] | None
    fields: bool | None
    public_url: str | None


class NotifyOptions(RetryOptions, total=False):
    """The keywords of `NotifySettings`."""

    key: str | None
    key_location: str | None
    write_key: PathName | None
    endpoint: str | None
    unsent: PathName | None
    dry_run: bool | None


class RunOptions(TypedDict, total=False):
    """The keywords of `RunSettings`."""

    config: PathName | None
    keep_going: bool | None
    dry_run: bool | None
    force: bool | None
