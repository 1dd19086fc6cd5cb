"""Rules about a set as a whole, answered by sorting on disk so that memory stays flat."""

import logging

from sitemapsmith.commands.check.audit import Audit, CheckedSet, Listing
from sitemapsmith.messages import counted, quoted

log = logging.getLogger(__name__)

MAX_INDEXES = 500  # that Google takes from one site
UNIFORM_SHARE = 0.9
UNIFORM_FEWEST = 10  # a handful of pages may well be from one day

# Each later entry of a URL, with its first. A feed or a news sitemap is meant to repeat the newest
# pages, so only files with the same purpose are compared, and feeds not at all.
_DUPLICATES = """
WITH repeated AS (
    SELECT loc, purpose, min(number) AS first, file, line FROM urls CROSS JOIN purposes USING (file)
    WHERE purpose != 'feed' GROUP BY loc, purpose HAVING count(*) > 1
)
SELECT repeated.file, repeated.line, number, loc, urls.file, urls.line
FROM urls CROSS JOIN purposes USING (file) CROSS JOIN repeated USING (loc, purpose)
WHERE number > first ORDER BY number
"""
# The pairs of pages whose links all run in the same direction.
_ONE_WAY_LINKS = """
SELECT href, number, loc, file, line FROM links WHERE rowid IN (
    SELECT rowid FROM links
    GROUP BY min(loc, href), max(loc, href) HAVING min(loc < href) = max(loc < href)
)
"""
_OTHER_CODES = """
SELECT href, links.codes, own.codes, number, links.loc, file, line
FROM links CROSS JOIN own_codes AS own ON own.loc = href WHERE links.codes != own.codes
"""


def check_whole(audit: Audit, checked: CheckedSet, min_dated: float | None) -> None:
    """Look for repeated URLs, dates that are too few or all alike, and too many indexes."""
    for first_file, first_line, *columns in audit.db.execute(_DUPLICATES):
        listing, first = Listing(*columns), f"{audit.files[first_file].name}:{first_line}"
        audit.note("url-duplicate", listing, f"{quoted(listing.url)} is also at {first}")

    dated = checked.days.total()
    if min_dated and 100 * dated < min_dated * checked.urls:
        message = f"{dated:,} of {counted(checked.urls, 'URL')} have one, under {min_dated:g}%"
        audit.note_of_set("date-missing", checked, message)
    for day, urls in checked.days.most_common(1):
        if dated >= UNIFORM_FEWEST and urls >= UNIFORM_SHARE * dated:
            message = f"{urls:,} of {dated:,} dates are {day}"
            if checked.is_ours and checked.has_pages:
                log.info("%s", message)  # the plugins and `scan` give no page the build's date
            else:
                checked.has_uniform_dates = True
                audit.note_of_set("date-uniform", checked, message)

    indexes = [file for file in audit.files[checked.first_file :] if file.kind == "index"]
    if len(indexes) > MAX_INDEXES:
        message = f"the set has {len(indexes):,}"
        audit.findings.add("index-count", indexes[MAX_INDEXES].name, 1, message)


def check_hreflang(audit: Audit) -> None:
    """Find the links that are not returned, or that get a page's language wrong."""
    scopes = [(checked.scope.base_url, checked.is_whole) for checked in audit.sets if checked.scope]
    sites = tuple(base_url for base_url, _ in scopes)
    partly_read = tuple(base_url for base_url, is_whole in scopes if not is_whole)
    for href, number, url, file, line in audit.db.execute(_ONE_WAY_LINKS):
        if href.startswith(sites) and not href.startswith(partly_read):
            message = f"it links to {href}, and no entry links back"
            audit.findings.add(
                "hreflang-one-way", audit.files[file].name, line, message, url, number
            )
    for href, given, own, *columns in audit.db.execute(_OTHER_CODES):
        if given and set(given.split()).isdisjoint(own.split()):
            message = f"it calls {href} {quoted(given)}, but that page calls itself {quoted(own)}"
            audit.note("hreflang-mismatch", Listing(*columns), message)
