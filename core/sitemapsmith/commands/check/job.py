"""The `check` job: each file of a set, then the pages that it lists and the set as a whole."""

import os
from collections.abc import Callable
from typing import Unpack

from sitemapsmith.commands.check.audit import SCHEMA, Audit, CheckedSet
from sitemapsmith.commands.check.files import check_files
from sitemapsmith.commands.check.findings import CheckResult, Findings, exporting
from sitemapsmith.commands.check.pages import check_folder
from sitemapsmith.commands.check.report import REPORT_START, count_by_folder, write_report
from sitemapsmith.commands.check.whole import check_hreflang, check_whole
from sitemapsmith.errors import InputError
from sitemapsmith.options.commands import CheckSettings
from sitemapsmith.options.keywords import CheckOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.local import Disk
from sitemapsmith.sitemaps.place import Place
from sitemapsmith.sitemaps.walk import locate
from sitemapsmith.storage.scratch import scratch_database
from sitemapsmith.storage.side_files import check_side_file


def check_sitemap(
    sitemap: str | os.PathLike[str],
    *more: str | os.PathLike[str],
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
    targets = list(dict.fromkeys((sitemap, *more)))
    if settings.report:  # a bad path is refused now, and not after a long check
        check_side_file(settings.report, "report", REPORT_START)
    web = settings.given_for(WebSettings)
    places = [
        locate(target, base_url=settings.base_url, public_url=settings.public_url, **web)
        for target in targets
    ]
    with (
        exporting(settings.findings, [*targets, settings.report]) as export,
        scratch_database(SCHEMA) as db,
    ):
        audit = Audit(
            settings, Findings(settings.ignore, export), db, progress or (lambda *_: None)
        )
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
    checked = audit.start_set(place)
    try:
        check_files(audit, checked)
    except InputError as error:
        if not one_of_many:
            raise
        audit.findings.add("sitemap-missing", str(place), 1, str(error))
    if len(audit.files) == checked.first_file:
        return None
    if isinstance(place, Disk) and place.path.is_dir():
        check_folder(audit, checked, place)
    check_whole(audit, checked)
    if audit.settings.report:
        checked.folders = count_by_folder(audit, with_host=one_of_many)
    return checked


def _result(audit: Audit) -> CheckResult:
    errors, warnings = audit.findings.total("error"), audit.findings.total("warning")
    dates = audit.dates
    return CheckResult(
        passed=not (errors or (audit.settings.strict and warnings)),
        errors=errors,
        warnings=warnings,
        urls=audit.urls,
        pages=audit.pages,
        requested=audit.requested,
        clean_urls=audit.urls - audit.findings.count_faulty(),
        dates_tested=dates.tested,
        dates_held=dates.held,
        unstable_pages=dates.unstable,
        date_verdict=f"{dates.judgement()[1]}. {dates.evidence()}" if audit.settings.live else "",
        findings=audit.findings.grouped(),
        files=tuple(audit.files),
    )
