"""Rules about a set as a whole, answered by sorting on disk so that memory stays flat."""

import logging

from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.messages import counted, quoted

log = logging.getLogger(__name__)

MAX_INDEXES = 500  # that Google takes from one site
UNIFORM_SHARE = 0.9
UNIFORM_FEWEST = 10  # a handful of pages may well be from one day

# Each later entry of a URL, with its first. A feed is meant to repeat a sitemap's newest pages.
_DUPLICATES = """
WITH repeated AS (
    SELECT loc, min(rowid) AS first, file, line FROM urls WHERE file NOT IN feeds
    GROUP BY loc HAVING count(*) > 1
)
SELECT loc, urls.file, urls.line, repeated.file, repeated.line
FROM urls CROSS JOIN repeated USING (loc) WHERE urls.rowid > first AND urls.file NOT IN feeds
"""
# A pair of pages whose links all run in the same direction.
_ONE_WAY_LINKS = """
SELECT page, href, file, line FROM links
GROUP BY min(page, href), max(page, href) HAVING min(page < href) = max(page < href)
"""


def check_whole(audit: Audit, checked: CheckedSet, min_dated: float | None) -> None:
    """Look for repeated URLs, dates that are too few or all alike, and too many indexes."""
    for url, file, line, first_file, first_line in audit.db.execute(_DUPLICATES):
        first = f"{audit.files[first_file].name}:{first_line}"
        audit.note("url-duplicate", url, file, line, f"{quoted(url)} is also at {first}")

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
                audit.note_of_set("date-uniform", checked, message)

    indexes = [file for file in audit.files[checked.first_file :] if file.kind == "index"]
    if len(indexes) > MAX_INDEXES:
        message = f"the set has {len(indexes):,}"
        audit.findings.add("index-count", indexes[MAX_INDEXES].name, 1, message)


def check_hreflang(audit: Audit) -> None:
    """Find the links that are not returned, by pages of the sites whose sets were read whole."""
    scopes = [(checked.scope.base_url, checked.is_whole) for checked in audit.sets if checked.scope]
    sites = tuple(base_url for base_url, _ in scopes)
    partly_read = tuple(base_url for base_url, is_whole in scopes if not is_whole)
    for page, href, file, line in audit.db.execute(_ONE_WAY_LINKS):
        if href.startswith(sites) and not href.startswith(partly_read):
            message = f"{quoted(page)} links to {quoted(href)}, and no entry links back"
            audit.note("hreflang-one-way", page, file, line, message)
