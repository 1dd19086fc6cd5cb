"""`sitemapsmith list`."""

import sys
from collections.abc import Iterator
from typing import Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.messages import counted
from sitemapsmith.options.list import ListSettings


@click.command()
@click.argument("where")
@flags.destination("The file to write, in place of stdout.", required=False)
@flags.of(ListSettings)
def list(where: str, destination: str | None, as_json: bool, **options: Any) -> None:
    """Print the entries of anyone's sitemaps, as they are written.

    WHERE is a file, a folder, a sitemap's URL, or a site's URL that ends in "/". The summary goes
    to stderr.

    \b
    Example:
      sitemapsmith list https://example.com/ --format csv > urls.csv
    """
    target = sys.stdout.buffer if destination is None or destination == "-" else destination
    result = sitemapsmith.list_sitemap(where, target, **flags.given(options))
    sys.stdout.flush()
    output.report(result, summary(result, options), as_json=as_json, err=True)


def summary(result: "sitemapsmith.ListResult", options: dict[str, Any]) -> Iterator[str]:
    """How much was listed, and what was not."""
    yield f"{counted(result.urls, 'URL')} in {counted(result.files, 'file')}."
    if result.old_shards:
        yield f"Skipped {counted(result.old_shards, 'older shard')}."
    elif options.get("since"):
        yield "`since` skipped nothing: it skips whole shards, not URLs."
    if result.errors:
        yield f"The list is incomplete: it went past {counted(len(result.errors), 'fault')}."
