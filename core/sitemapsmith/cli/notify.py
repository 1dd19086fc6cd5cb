"""`sitemapsmith notify`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.messages import counted
from sitemapsmith.options.notify import NotifySettings

if TYPE_CHECKING:
    from sitemapsmith.commands.notify import NotifyResult

_MOST_URLS_SHOWN = 10


@click.command()
@click.argument("changes", required=False)
@flags.of(NotifySettings)
def notify(as_json: bool, **options: Any) -> None:
    """Tell search engines which URLs changed, through IndexNow.

    CHANGES is what `sync --changes` or `diff` wrote; "-" is stdin.

    \b
    Example:
      sitemapsmith notify --write-key public
      sitemapsmith notify changes.jsonl --key 5f1c0e7a9b2d4c68
    """
    if options["changes"] is None and options["write_key"] is None:
        raise click.UsageError('Give CHANGES ("-" for stdin), or --write-key to make a key file.')
    result = sitemapsmith.notify_indexnow(**flags.given(options))
    output.report(result, summary(result, options), as_json=as_json)
    if not result.ok:
        raise click.exceptions.Exit(1)


def examples(urls: Sequence[str]) -> Iterator[str]:
    """The first few URLs, indented."""
    yield from (f"  {url}" for url in urls[:_MOST_URLS_SHOWN])
    if (more := len(urls) - _MOST_URLS_SHOWN) > 0:
        yield f"  ... and {more:,} more, which --json lists"


def summary(result: "NotifyResult", options: dict[str, Any]) -> Iterator[str]:
    """The lines for people."""
    if result.key_file:
        verb = "Would write" if options.get("dry_run") else "Wrote"
        yield f"{verb} {result.key_file}. Publish it, and pass --key {result.key_file.stem}"
    for batch in result.batches:
        yield f"{batch.host}: {counted(len(batch.urls), 'URL')}: " + batch.explanation
        if not batch.accepted:
            yield from examples(batch.urls)
    if result.key_file and not result.urls:
        return
    if not result.urls:
        yield "There are no changes to send."
    elif options.get("dry_run"):
        yield f"{counted(result.urls, 'URL')}. Nothing was sent."
    else:
        rest = f" The rest are in {options['unsent']}." if options.get("unsent") else ""
        total = counted(result.urls, "URL")
        yield f"{result.accepted:,} of {total} accepted.{'' if result.ok else rest}"
