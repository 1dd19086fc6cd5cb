"""The HTML report, for people who will not read a sitemap: one page that has no script.

It is built as a tree, so that text from the sitemap stays text.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from lxml import etree
from lxml.builder import E

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import now
from sitemapsmith.cleaning.urls import absolute_url, folder_of, origin
from sitemapsmith.commands.check.audit import MOST_IN_REPORT, Audit, CheckedSet
from sitemapsmith.commands.check.findings import CheckedFile, CheckResult, Example, Finding
from sitemapsmith.masking import MASK
from sitemapsmith.messages import counted, file_size, printable
from sitemapsmith.storage.side_files import side_file

FIRST_FIXES = 3
MOST_FILES = 500
MOST_FOLDERS = 8

REPORT_START = b"<!DOCTYPE html>\n<!-- sitemapsmith report -->\n"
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


def count_by_folder(audit: Audit, *, with_host: bool) -> list[tuple[str, int]]:
    """The largest folders among a set's URLs."""
    [(total, *ends)] = audit.db.execute("SELECT count(*), min(loc), max(loc) FROM urls")
    if not total:
        return []
    root = folder_of(os.path.commonprefix(ends))  # noqa: RUF071 - by character is meant
    rows = audit.db.execute(_FOLDERS, {"start": len(root) + 1, "most": MOST_FOLDERS})
    start = root.partition("://")[2] if with_host else "/" + root.removeprefix(origin(root))
    folders = [(start + folder, urls) for folder, urls in rows]
    others = total - sum(urls for _, urls in folders)
    return [*folders, ("All others", others)] if others else folders


def write_report(path: str, result: CheckResult, audit: Audit) -> None:
    """Write the page. Its size does not grow with the number of URLs."""
    target = printable(", ".join(str(checked.place) for checked in audit.sets))
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.meta(name="robots", content="noindex"),
        E.meta(
            {"http-equiv": "Content-Security-Policy"},
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        E.title(f"Sitemap check: {target}"),
        E.style(Path(__file__).with_name("report.css").read_text("utf-8")),
    )
    findings = sorted(result.findings, key=_urgency)
    main = E.main(
        E.header(
            E.h1("Sitemap check"),
            E.p(target),
            _faint(f"{result.verdict}. Checked {result.extent} on {now():%Y-%m-%d at %H:%M} UTC."),
        ),
        _share_card(result, audit),
        _dates_card(audit),
        _first_fixes(findings),
        _chart("Page ages, according to the sitemap", _ages(audit.sets)),
        _chart("URLs by folder", [row for checked in audit.sets for row in checked.folders]),
        *(_finding(finding, audit) for finding in findings),
        E.section(E.h2("Files"), *_files(result.files)),
    )
    page = E.html(head, E.body(main), lang="en")
    with side_file(path, "report", REPORT_START) as file:
        file.write(REPORT_START + etree.tostring(page, method="html", encoding="utf-8") + b"\n")


def _urgency(finding: Finding) -> tuple[bool, bool, int]:
    """The order of findings: errors of whole files, other errors, date warnings, and the rest."""
    if finding.severity == "error":
        return False, finding.examples[0].url is not None, -finding.count
    return True, not finding.code.startswith("date-"), -finding.count


def _share_card(result: CheckResult, audit: Audit) -> etree._Element:
    """The share of URLs with no finding. If only a sample was requested, it is the sample's."""
    total, clean = result.urls, result.clean_urls
    detail = f"{clean:,} of {counted(total, 'URL')}."
    if audit.sampled:
        total = len(audit.sampled)
        clean = total - audit.count_faulty(audit.sampled)
        detail = f"{clean:,} of a sample of {total:,}, out of {counted(result.urls, 'URL')}."
    if not (result.requested or result.pages):
        detail += " Only the sitemap was checked, and not the pages."
    tone = "error" if result.errors else "warning" if result.warnings else "good"
    if not total:
        return _card(tone, "No URL could be read", "The findings below say why.")
    per_mille = 1_000 * clean // total  # rounded down, so that 100% means all
    return _card(tone, f"{per_mille / 10:g}% of the URLs have no finding", detail)


def _dates_card(audit: Audit) -> etree._Element:
    dates = audit.dates
    if not audit.settings.live:
        return _card("", "The dates are untested", "Only a check of the live pages tests them.")
    why = "Search engines ignore a site's dates once these prove false."
    return _card(*dates.judgement(), f"{dates.evidence()} {why}")


def _card(tone: str, headline: str, detail: str) -> etree._Element:
    return E.section({"class": f"card half {tone}"}, E.h2(headline), E.p(detail))


def _first_fixes(findings: Sequence[Finding]) -> etree._Element:
    """The most urgent findings with their fixes, and a link to each of the others."""
    items = [
        E.li(
            {"class": finding.severity},
            E.a(finding.title, href=f"#{finding.code}"),
            " ",
            _badge(finding),
            E.p(finding.fix) if rank < FIRST_FIXES else "",
        )
        for rank, finding in enumerate(findings)
    ]
    body = E.ol(*items) if items else E.p("Nothing was found.")
    return E.section({"class": "fixes"}, E.h2("What to fix first"), body)


def _finding(finding: Finding, audit: Audit) -> etree._Element:
    examples = audit.examples[finding.code]
    details = E.details(
        {"open": ""},
        E.summary(E.h2(finding.title), " ", _badge(finding)),
        E.p(E.b("Fix: "), finding.fix, " ", E.code({"class": "faint"}, finding.code)),
        E.ol(*map(_example, examples)),
    )
    if len(examples) == MOST_IN_REPORT < finding.count:
        where = "A check that is given a findings file lists them all there"
        if audit.settings.findings:
            where = f"{printable(Path(audit.settings.findings).name)} lists them all"
        details.append(E.p(f"There are {finding.count - len(examples):,} more. {where}."))
    return E.section({"class": f"finding {finding.severity}", "id": finding.code}, details)


def _badge(finding: Finding) -> etree._Element:
    return E.b({"class": "badge"}, counted(finding.count, finding.severity))


def _example(example: Example) -> etree._Element:
    """The page comes first, as a link if it is a URL on the web."""
    page: etree._Element | str = example.url or ""
    message = example.message.replace("`", "")
    if example.url and MASK not in example.url and (href := absolute_url(example.url)):
        page = E.a(example.url, href=href, rel="noreferrer")
        message = message.replace(f'"{example.url}"', "it")
    place = E.span({"class": "faint"}, f"({example.file}, line {example.line:,})")
    return E.li(page, E.p(message, " ", place))


def _faint(text: str) -> etree._Element:
    return E.p({"class": "faint"}, text)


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
        yield _faint(f"There are {len(checked) - MOST_FILES:,} more. The JSON result has them all.")


def _file(file: CheckedFile, name: str) -> etree._Element:
    fill = max(file.urls / protocol.MAX_URLS, file.size / protocol.MAX_BYTES)
    return E.tr(
        E.td(E.code(name), E.span({"class": "faint"}, " index" if file.kind == "index" else "")),
        _number(f"{file.urls:,}"),
        _number(file_size(file.size)),
        E.td({"class": "error" if fill > 1 else ""}, _bar(fill)),
        E.td({"data-label": "Newest"}, file.lastmod or "none"),
        E.td({"data-label": "In the index"}, file.index_lastmod or "none"),
    )


def _bar(share: float) -> etree._Element:
    width = f"max(2px, {min(share, 1):.1%})" if share else "0"
    return E.div({"class": "track", "title": f"{share:.0%}"}, E.div(style=f"width: {width}"))


def _number(text: str) -> etree._Element:
    return E.td({"class": "number"}, text)
