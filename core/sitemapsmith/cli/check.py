"""`sitemapsmith check`."""

from collections.abc import Iterator
from typing import Any

import click

import sitemapsmith
from sitemapsmith.cli import flags, output
from sitemapsmith.cli.console import Coloured
from sitemapsmith.options.check import CheckSettings


@click.command()
@click.argument("sitemap", nargs=-1, required=True)
@flags.of(CheckSettings)
def check(sitemap: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find what is wrong with a sitemap, and exit with 1 on an error.

    SITEMAP is a file, a built folder, a sitemap's URL, or a site's URL that ends in "/". Name
    several to check the hreflang links between their sites too.

    \b
    Example:
      sitemapsmith check public --strict --report report.html
    """
    label = "Reading"

    def note(urls: int, requested: int) -> None:
        nonlocal label
        label = f"{urls:,} URLs read" + (f", {requested:,} requested" if requested else "")

    with output.progress(lambda: (label, None)):
        result = sitemapsmith.check_sitemap(*sitemap, progress=note, **flags.given(options))
    output.report(result, summary(result, options), as_json=as_json)
    if not result.passed:
        raise click.exceptions.Exit(1)


def summary(result: "sitemapsmith.CheckResult", options: dict[str, Any]) -> Iterator[str]:
    """Each finding with its examples and its fix, and then the verdict."""
    for finding in result.findings:
        colour = "red" if finding.severity == "error" else "yellow"
        times = f" ({finding.count:,} times)" if finding.count > 1 else ""
        yield Coloured(f"{finding.severity} {finding.code}", colour, f": {finding.title}{times}")
        for example in finding.examples:
            yield f"  {example.file}:{example.line}: " + example.text
        yield f"  Fix: {finding.fix}"
        yield ""
    if not options.get("findings") and any(len(f.examples) < f.count for f in result.findings):
        yield "For every finding, pass `findings='FILE.csv'`."
    yield f"{result.verdict}. Checked {result.extent}."
