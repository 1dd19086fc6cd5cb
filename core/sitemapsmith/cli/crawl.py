"""`sitemapsmith crawl`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.cli.notify import examples
from sitemapsmith.messages import counted
from sitemapsmith.options.crawl import CrawlSettings

if TYPE_CHECKING:
    from sitemapsmith.commands.crawl.result import CrawlResult


@click.command()
@click.argument("url")
@flags.destination('A folder, or one file: *.xml, *.xml.gz, *.txt or "-".', required=False)
@flags.of(CrawlSettings)
def crawl(url: str, destination: str | None, as_json: bool, **options: Any) -> None:
    """Write sitemaps for a live site, by following its links.

    The crawl stays on URL's origin and under its folder. It needs the web extra.

    \b
    Example:
      sitemapsmith crawl https://example.com/ -o public --inventory urls.csv
      sitemapsmith crawl https://example.com/ --compare https://example.com/sitemap.xml
    """
    if destination is None and options["compare"] is None:
        raise click.UsageError("Give -o to write a sitemap, or --compare to examine one.")
    state: tuple[str, float | None] = ("Connecting", None)

    def note(done: int, waiting: int) -> None:
        nonlocal state
        state = f"{done:,} requested, {waiting:,} waiting", done / (done + waiting)

    with output.progress(lambda: state):
        result = sitemapsmith.crawl_site(url, destination, progress=note, **flags.given(options))
    output.report(result, summary(result, options), as_json=as_json, err=destination == "-")


def summary(result: "CrawlResult", options: dict[str, Any]) -> Iterator[str]:
    """The lines for people."""
    yield f"Found {counted(sum(result.classes.values()), 'URL')} from {result.scope}"
    yield from (f"{number:>9,} {kind}" for kind, number in result.classes.items() if number)
    if result.stopped_early:
        yield "The crawl stopped early, " + result.stopped_early + "."
    if result.orphans is not None and result.unlisted is not None:
        orphans, unlisted = counted(len(result.orphans), "orphan"), f"{len(result.unlisted):,}"
        yield f"{orphans}: in the sitemap, but linked from nowhere"
        yield from examples(result.orphans)
        yield f"{unlisted} unlisted: indexable, but not in the sitemap"
        yield from examples(result.unlisted)
    if result.files:
        yield from output.published(result)
