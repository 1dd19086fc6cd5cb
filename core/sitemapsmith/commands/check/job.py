"""The `check` job: each file of a set, then the pages that it lists and the set as a whole."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Unpack

from sitemapsmith.cleaning.urls import folder_url
from sitemapsmith.commands.check.audit import SCHEMA, Audit, CheckedSet
from sitemapsmith.commands.check.files import check_files
from sitemapsmith.commands.check.findings import CheckResult, DateTally, Findings, exporting
from sitemapsmith.commands.check.pages import check_folder
from sitemapsmith.commands.check.report import check_report_path, count_by_folder, write_report
from sitemapsmith.commands.check.whole import check_hreflang, check_whole
from sitemapsmith.errors import InputError
from sitemapsmith.options.check import CheckSettings
from sitemapsmith.options.keywords import CheckOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.local import Disk
from sitemapsmith.sitemaps.walk import locate
from sitemapsmith.storage.scratch import scratch_database
from sitemapsmith.storage.side_files import check_side_file

if TYPE_CHECKING:
    from sitemapsmith.commands.check.dates import DateTests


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
    web = settings.given_for(WebSettings)
    targets = list(dict.fromkeys((sitemap, *more)))
    if settings.report:
        check_report_path(settings.report)
    base_url = folder_url(settings.base_url, "base_url") if settings.base_url else None
    places = [
        locate(target, base_url=base_url, public_url=settings.public_url, **web)
        for target in targets
    ]
    with (
        exporting(settings.findings, [*targets, settings.report]) as export,
        scratch_database(SCHEMA) as db,
    ):
        audit = Audit(Findings(settings.ignore, export), db, progress or (lambda *_: None))
        dates = _date_tests(audit, settings) if settings.live else None
        for place in places:
            checked = audit.start_set(place, base_url)
            _check_set(audit, checked, dates, settings, one_of_many=len(places) > 1)
        check_hreflang(audit)
        if dates:
            dates.save()
    tally = dates.tally if dates else None
    result = _result(audit, tally, settings.strict)
    if settings.report:
        write_report(settings.report, result, audit, tally, settings.findings)
    return result


def _date_tests(audit: Audit, settings: CheckSettings) -> "DateTests":
    from sitemapsmith.commands.check.dates import TRACK_START, DateTests

    if settings.track:
        check_side_file(settings.track, "track", TRACK_START, [settings.report, settings.findings])
    return DateTests(audit, settings.track, settings.selector)


def _check_set(
    audit: Audit,
    checked: CheckedSet,
    dates: "DateTests | None",
    settings: CheckSettings,
    *,
    one_of_many: bool,
) -> None:
    place, base_url = checked.place, checked.scope.base_url if checked.scope else None
    try:
        check_files(audit, checked)
    except InputError as error:
        if not one_of_many:
            raise
        audit.findings.add("sitemap-missing", str(place), 1, str(error))
    if len(audit.files) == checked.first_file:  # none could be opened
        return
    if isinstance(place, Disk) and place.path.is_dir():
        check_folder(audit, checked, place, base_url)
    check_whole(audit, checked, settings.min_dated)
    if dates:
        from sitemapsmith.commands.check.live import check_live

        check_live(audit, checked, dates, settings.sample, **settings.given_for(WebSettings))
    if settings.report:
        checked.folders = count_by_folder(audit, with_host=one_of_many)


def _result(audit: Audit, tally: DateTally | None, strict: bool) -> CheckResult:
    errors, warnings = audit.findings.total("error"), audit.findings.total("warning")
    dates = tally or DateTally()
    return CheckResult(
        passed=not (errors or (strict and warnings)),
        errors=errors,
        warnings=warnings,
        urls=audit.urls,
        pages=audit.pages,
        requested=audit.requested,
        clean_urls=audit.urls - audit.findings.count_faulty(),
        dates_tested=dates.tested,
        dates_held=dates.held,
        unstable_pages=dates.unstable,
        date_verdict=f"{tally.judgement()[1]}. {tally.evidence()}" if tally else "",
        findings=audit.findings.grouped(),
        files=tuple(audit.files),
    )
