"""`sitemapsmith sync`."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.messages import counted
from sitemapsmith.options.input import FileSettings, QuerySettings
from sitemapsmith.options.sync import SyncSettings

if TYPE_CHECKING:
    from sitemapsmith import SyncResult


@click.command()
@flags.destination("The folder of the index and shards.")
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@flags.of(QuerySettings, FileSettings, SyncSettings)
def sync(inputs: tuple[str, ...], destination: str, as_json: bool, **options: Any) -> None:
    """Keep sitemaps equal to changing rows, rewriting only the shards that change.

    INPUT is anything that write reads.

    \b
    Example:
      sitemapsmith sync -o public --ledger sitemap.db --base-url https://example.com/ \\
        --db postgresql+psycopg:///shop --query 'SELECT path, updated_at FROM products'
    """
    from sitemapsmith.inputs.choice import choose_source

    if options["compact"] and not (inputs or options["query"] or options.get("query_file")):
        inputs, options["partial"] = (os.devnull,), True
    source = choose_source(inputs, options)
    with output.reading_progress(source):
        result = sitemapsmith.sync_sitemaps(source, destination, **flags.given(options))
    lines = summary(result, options)
    output.report(result, lines, as_json=as_json, err=options["changes"] == "-")


def summary(result: "SyncResult", options: dict[str, Any]) -> Iterator[str]:
    """The lines for people."""
    counts = f"{result.added:,} added, {result.changed:,} changed, {result.removed:,} removed."
    if all(file.status == "kept" for file in result.files):
        skipped = f" Left out: {counted(result.skipped, 'invalid row')}." if result.skipped else ""
        yield f"{counts} Nothing to do: {counted(result.urls, 'URL')} up to date.{skipped}"
        return
    yield counts
    yield from output.published(result)
    if options.get("dry_run"):
        yield "This was a dry run: nothing was changed."
