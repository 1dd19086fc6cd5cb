"""`sitemapsmith write`."""

from typing import Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output


@click.command()
@flags.destination('A folder, or one file: *.xml, *.xml.gz, *.txt or "-".')
@flags.base_url
@flags.rows
@flags.defaults
@flags.files
@flags.robots
@flags.switch("--dedupe", "Keep only the first entry for each URL.")
@flags.value("--jobs", "N", "Processes to write with. [1]", int)
@flags.as_json
def write(destination: str, as_json: bool, **options: Any) -> None:
    """Write sitemaps from URL lists, tables, other sitemaps or a database.

    INPUT is a list of URLs, CSV, TSV, JSON Lines or a sitemap, gzipped or not; "-" is stdin.

    \b
    Example:
      sitemapsmith write urls.csv -o public --base-url https://example.com/ --gzip
    """
    source = flags.take_source(options)
    with output.reading_progress(source):
        result = sitemapsmith.write_sitemaps(source, destination, **flags.given(options))
    output.report(result, output.published(result), as_json=as_json, err=destination == "-")
