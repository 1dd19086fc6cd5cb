"""The `check` job: each file of a set, then the pages that it lists and the set as a whole."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.audit import SCHEMA, Audit, CheckedSet
from sitemapsmith.commands.check.codes import CODES
from sitemapsmith.commands.check.files import SetChecker
from sitemapsmith.commands.check.findings import CheckResult, Example, Finding
from sitemapsmith.commands.check.pages import check_folder
from sitemapsmith.commands.check.report import REPORT_START, count_by_folder, write_report
from sitemapsmith.commands.check.whole import check_hreflang, check_whole
from sitemapsmith.entry import PathName
from sitemapsmith.errors import InputError
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.commands import CheckSettings
from sitemapsmith.options.keywords import CheckOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.local import Disk
from sitemapsmith.sitemaps.place import Place
from sitemapsmith.sitemaps.walk import locate
from sitemapsmith.storage.scratch import scratch_database
from sitemapsmith.storage.side_files import check_side_file, side_file
from sitemapsmith.storage.spreadsheet import csv_lines

MOST_EXAMPLES = 5  # of one code, in the result

_COLUMNS = ("code", "severity", "url", "file", "line", "message")  # of the findings file


def check_sitemap(
    sitemap: PathName,
    *more: PathName,
    progress: Callable[[int, int], object] | None = None,
    **options: Unpack[CheckOptions],
) -> CheckResult:
    """Check a file, a built folder, a sitemap's URL or a site's, and every file that it lists.

    Faults are findings in the result. Only a lone set that cannot be found raises `InputError`.
    Given `more` sets, it checks each, and the hreflang links between them. `strict` fails on
    warnings too, and `ignore` drops codes. `live` requests the listed pages, or a `sample` of
    them, and tests their dates. `track` names a file in which it records them for the next check.
    `findings` names a file to get every finding, and `report` an HTML file. `progress` is called
    with the number of URLs read and the number of pages requested.
    """
    settings = CheckSettings(**options)
    for code in sorted(set(settings.ignore) - CODES.keys()):
        raise CheckSettings.ignore.error(f"{quoted(code)} is not a code{did_you_mean(code, CODES)}")
    targets = list(dict.fromkeys((sitemap, *more)))
    if settings.report:  # a bad path is refused now, and not after a long check
        check_side_file(settings.report, "report", REPORT_START)
    web = settings.given_for(WebSettings)
    places = [
        locate(target, base_url=settings.base_url, public_url=settings.public_url, **web)
        for target in targets
    ]
    with (
        _exporting(settings.findings, [*targets, settings.report]) as export,
        scratch_database(SCHEMA) as db,
    ):
        audit = Audit(settings, db, export, progress or (lambda *_: None))
        if settings.live:  # its imports are slow
            from sitemapsmith.commands.check.dates import DateTests
            from sitemapsmith.commands.check.live import check_live

            dates = DateTests(audit)
        for place in places:
            checked = _check_set(audit, place, one_of_many=len(places) > 1)
            if checked and settings.live:
                check_live(audit, checked, dates)
        if settings.live:
            dates.save()
        check_hreflang(audit)
    result = _result(audit)
    if settings.report:
        write_report(settings.report, result, audit)
    return result


def _check_set(audit: Audit, place: Place, *, one_of_many: bool) -> CheckedSet | None:
    """Check a set without requesting its pages. Gives None if none of its files could be opened."""
    audit.db.executescript("DELETE FROM urls; DELETE FROM served")
    checked = CheckedSet(place, Scope(audit.settings.base_url), first_file=len(audit.files))
    audit.sets.append(checked)
    try:
        SetChecker(audit, checked).run()
    except InputError as error:
        if not one_of_many:
            raise
        audit.add("sitemap-missing", str(place), 1, str(error))
    if len(audit.files) == checked.first_file:
        return None
    if isinstance(place, Disk) and place.path.is_dir():
        check_folder(audit, checked, place)
    check_whole(audit, checked)
    if audit.settings.report:
        checked.folders = count_by_folder(audit, with_host=one_of_many)
    return checked


def _result(audit: Audit) -> CheckResult:
    errors, warnings = audit.total("error"), audit.total("warning")
    dates = audit.dates
    return CheckResult(
        passed=not (errors or (audit.settings.strict and warnings)),
        errors=errors,
        warnings=warnings,
        urls=audit.urls,
        pages=audit.pages,
        requested=audit.requested,
        clean_urls=audit.urls - audit.count_faulty(),
        dates_tested=dates.tested,
        dates_held=dates.held,
        unstable_pages=dates.unstable,
        date_verdict=f"{dates.judgement()[1]}. {dates.evidence()}" if audit.settings.live else "",
        findings=tuple(_finding(audit, code) for code in CODES if code in audit.counts),
        files=tuple(audit.files),
    )


def _finding(audit: Audit, code: str) -> Finding:
    examples = tuple(audit.examples[code][:MOST_EXAMPLES])
    place: dict[str, Any] = {"file": examples[0].file, "line": examples[0].line}
    meaning = CODES[code]._asdict()
    return Finding(code=code, count=audit.counts[code], examples=examples, **meaning, **place)


@contextmanager
def _exporting(
    path: str | None, inputs: Sequence[PathName | None]
) -> Iterator[Callable[[str, Example], object] | None]:
    """A function that adds a finding to the file, if there is one. Ctrl-C keeps what was found."""
    if path is None:
        yield None
        return
    header, interrupt = csv_lines([_COLUMNS]) if path.lower().endswith(".csv") else b"", None

    def export(code: str, example: Example) -> None:
        row = (code, CODES[code].severity, example.url, example.file, example.line, example.message)
        if header:
            file.write(csv_lines([row]))
        else:
            file.write(f"{json.dumps(dict(zip(_COLUMNS, row, strict=True)))}\n".encode())

    with side_file(path, "findings", header or b'{"code"', others=inputs) as file:
        try:
            file.write(header)
            yield export
        except KeyboardInterrupt as caught:
            interrupt = caught
    if interrupt:
        raise interrupt
