"""The HTML report: one page with no script and no link out, built as a tree so text stays text."""

import os
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from importlib.resources import files
from pathlib import Path

from lxml import etree
from lxml.builder import E

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import now
from sitemapsmith.cleaning.urls import origin
from sitemapsmith.commands.check.audit import CheckedSet
from sitemapsmith.commands.check.findings import CheckedFile, CheckResult, Finding
from sitemapsmith.commands.check.pages import common_folder
from sitemapsmith.messages import file_size, printable
from sitemapsmith.options.check import CheckSettings
from sitemapsmith.storage.side_files import check_side_file, side_file

MOST_FILES = 500
MOST_FOLDERS = 8

_START = b"<!DOCTYPE html>\n<!-- sitemapsmith report -->\n"
_AGES = {
    "0 to 1 day": 1,
    "2 to 7 days": 7,
    "8 to 31 days": 31,
    "1 to 3 months": 92,
    "3 to 12 months": 366,
    "1 to 3 years": 1_096,
    "3 to 10 years": 3_653,
    "Older": date.max.toordinal(),
}
# A URL counts for the first folder below the common one, unless it is that folder's own page.
_FOLDERS = """
SELECT CASE instr(path, '/') WHEN length(path) THEN '' ELSE substr(path, 1, instr(path, '/')) END,
    count(*)
FROM (SELECT substr(loc, :start, instr(loc || '?', '?') - :start) AS path FROM urls)
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT :most
"""


def check_report_path(path: str | os.PathLike[str]) -> None:
    """Fail before a long check, and never replace a page or a sitemap with a report."""
    if not (folder := Path(path).parent).is_dir():
        raise CheckSettings.report.error(f"{path}: the folder {folder} does not exist")
    check_side_file(path, "report", _START)


def count_by_folder(db: sqlite3.Connection, *, with_host: bool) -> list[tuple[str, int]]:
    """The largest folders among a set's URLs."""
    root = common_folder(db)
    if not root:
        return []
    rows = db.execute(_FOLDERS, {"start": len(root) + 1, "most": MOST_FOLDERS}).fetchall()
    start = root.partition("://")[2] if with_host else "/" + root.removeprefix(origin(root))
    folders = [(start + folder, urls) for folder, urls in rows]
    [(total,)] = db.execute("SELECT max(rowid) FROM urls")
    others = total - sum(urls for _, urls in folders)
    return [*folders, ("All others", others)] if others else folders


def write_report(
    path: str | os.PathLike[str], target: str, result: CheckResult, sets: Sequence[CheckedSet]
) -> None:
    """Write the page. Its size does not grow with the number of URLs."""
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.meta(name="robots", content="noindex"),
        E.meta(
            {"http-equiv": "Content-Security-Policy"},
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        E.title(f"Sitemap check: {printable(target)}"),
        E.style(files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    findings = [_finding(finding) for finding in result.findings] or [E.p("None.")]
    main = E.main(
        _verdict(printable(target), result),
        E.section(E.h2("Findings"), *findings),
        _chart("Page ages", _ages(sets)),
        _chart("URLs by folder", [row for checked in sets for row in checked.folders]),
        E.section(E.h2("Files"), *_files(result.files)),
    )
    page = E.html(head, E.body(main), lang="en")
    with side_file(path, "report", _START) as file:
        file.write(_START + etree.tostring(page, method="html", encoding="utf-8") + b"\n")


def _verdict(target: str, result: CheckResult) -> etree._Element:
    tone = "error" if not result.passed else "warning" if result.warnings else "good"
    return E.header(
        {"class": tone},
        E.h1(result.verdict),
        E.p(E.code(target)),
        E.p({"class": "faint"}, f"Checked {result.extent} on {now():%Y-%m-%d at %H:%M} UTC."),
    )


def _finding(finding: Finding) -> etree._Element:
    examples = [
        E.li(E.code({"class": "faint"}, f"{example.file}:{example.line}"), " ", example.text)
        for example in finding.examples
    ]
    return E.details(
        {"class": finding.severity, **({"open": ""} if finding.severity == "error" else {})},
        E.summary(
            E.b(finding.severity.title()),
            f" {finding.title} ",
            E.code({"class": "faint"}, f"{finding.code} \N{MULTIPLICATION SIGN}{finding.count:,}"),
        ),
        E.ul(*examples),
        E.p(E.b("Fix: "), finding.fix),
    )


def _ages(sets: Sequence[CheckedSet]) -> list[tuple[str, int]]:
    today, limits = now().date(), list(_AGES.values())
    counts = [0] * len(limits)
    for day, urls in (pair for checked in sets for pair in checked.days.items()):
        counts[bisect_left(limits, (today - date.fromisoformat(day)).days)] += urls
    undated = sum(checked.urls for checked in sets) - sum(counts)
    return [*zip(_AGES, counts, strict=True), ("No usable date", undated)]


def _chart(title: str, rows: Sequence[tuple[str, int]]) -> etree._Element:
    most = max((number for _, number in rows), default=0) or 1
    bars = (E.tr(E.td(label), E.td(_bar(n / most)), _number(f"{n:,}")) for label, n in rows)
    return E.section({"class": "half"}, E.h2(title), E.table({"class": "chart"}, *bars))


def _files(checked: Sequence[CheckedFile]) -> Iterator[etree._Element]:
    shown = checked[:MOST_FILES]
    shared = os.path.commonprefix([file.name for file in shown])  # noqa: RUF071 - or of URLs
    start = max(shared.rfind("/"), shared.rfind(os.sep)) + 1
    heads = E.tr(
        E.th("File"),
        E.th({"class": "number"}, "Entries"),
        E.th({"class": "number"}, "Size"),
        *map(E.th, ("Fill", "Newest date", "Date in the index")),
    )
    rows = (_file(file, file.name[start:] or file.name) for file in shown)
    yield E.table({"class": "files"}, E.thead(heads), E.tbody(*rows))
    if len(checked) > MOST_FILES:
        yield E.p({"class": "faint"}, f"And {len(checked) - MOST_FILES:,} more, as the JSON lists.")


def _file(file: CheckedFile, name: str) -> etree._Element:
    fill = max(file.urls / protocol.MAX_URLS, file.size / protocol.MAX_BYTES)
    size = file_size(file.size)
    return E.tr(
        E.td(E.code(name), E.span({"class": "faint"}, " index" if file.kind == "index" else "")),
        _number(f"{file.urls:,}"),
        _number(size),
        E.td({"class": "error" if fill > 1 else ""}, _bar(fill)),
        E.td({"data-label": "Newest"}, file.lastmod or "none"),
        E.td({"data-label": "In the index"}, file.index_lastmod or "none"),
    )


def _bar(share: float) -> etree._Element:
    width = f"max(2px, {min(share, 1):.1%})" if share else "0"
    return E.div({"class": "track", "title": f"{share:.0%}"}, E.div(style=f"width: {width}"))


def _number(text: str) -> etree._Element:
    return E.td({"class": "number"}, text)
