"""`sitemapsmith scan`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.messages import counted
from sitemapsmith.options.scan import ScanSettings

if TYPE_CHECKING:
    from sitemapsmith.commands.scan.job import ScanResult


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@flags.destination('Another folder, or one file: *.xml, *.xml.gz, *.txt or "-".', required=False)
@flags.of(ScanSettings)
def scan(folder: Path, destination: str | None, as_json: bool, **options: Any) -> None:
    """Write sitemaps for a folder of built or hand-written HTML.

    \b
    Example:
      sitemapsmith scan public --base-url https://example.com/ --source-dir content
    """
    result = sitemapsmith.scan_folder(folder, destination, **flags.given(options))
    output.report(result, summary(result, options), as_json=as_json, err=destination == "-")


def summary(result: "ScanResult", options: dict[str, Any]) -> Iterator[str]:
    """The lines for people."""
    if result.left_out:
        yield f"{counted(result.left_out, 'page')} left out:"
        yield from (f"  {omission}" for omission in result.omissions)
    if result.undated:
        yield f"{counted(result.undated, 'page')} listed with no date; --verbose says why."
    yield from output.published(result)
