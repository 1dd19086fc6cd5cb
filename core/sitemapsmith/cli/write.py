"""`sitemapsmith write`."""

from collections.abc import Iterable
from typing import Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.options.input import FileSettings, QuerySettings
from sitemapsmith.options.write import WriterSettings


@click.command()
@flags.destination('A folder, or one file: *.xml, *.xml.gz, *.txt or "-".')
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@flags.of(QuerySettings, FileSettings, WriterSettings)
def write(inputs: tuple[str, ...], destination: str, as_json: bool, **options: Any) -> None:
    """Write sitemaps from URL lists, tables, other sitemaps or a database.

    INPUT is a list of URLs, CSV, TSV, JSON, Parquet or a workbook; "-" is stdin. It may also be
    a sitemap or a feed, as a file, a folder or a URL.

    \b
    Example:
      sitemapsmith write urls.csv -o public --base-url https://example.com/ --gzip
    """
    from sitemapsmith.inputs.choice import choose_source

    source = choose_source(inputs, options)
    with output.reading_progress(source):
        result = sitemapsmith.write_sitemaps(source, destination, **flags.given(options))
    output.report(result, summary(result, options), as_json=as_json, err=destination == "-")


def summary(result: "sitemapsmith.WriteResult", options: dict[str, Any]) -> Iterable[str]:
    """A line for each file, the totals, and the URL to submit."""
    yield from output.published(result)
    if options.get("dry_run"):
        yield "This was a dry run: nothing was changed."
