"""Rules about a set as a whole, answered by sorting on disk so that memory stays flat."""

import json
import logging
from operator import itemgetter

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
# All the versions of a page should have the same links. This gives each page, and two words for
# each of its links to one that has other links or none: the URL, and any number in `links`.
_ODD_LINKS = """
SELECT number, loc, file, line, (
    SELECT group_concat(link.value || ' ' || ifnull(other.number, ''), ' ')
    FROM json_each(page.hrefs) AS link LEFT JOIN links AS other ON other.loc = link.value
    WHERE link.value != page.loc AND link.value BETWEEN ? AND ?
        AND (other.codes, other.hrefs) IS NOT (page.codes, page.hrefs)
) FROM links AS page
"""


def check_whole(audit: Audit, checked: CheckedSet) -> None:
    """Look for repeated URLs, dates that are too few or all alike, and too many indexes."""
    for first_file, first_line, *columns in audit.db.execute(_DUPLICATES):
        listing, first = Listing(*columns), f"{audit.files[first_file].name}:{first_line}"
        audit.note("url-duplicate", listing, f"{quoted(listing.url)} is also at {first}")

    dated, min_dated = checked.days.total(), audit.settings.min_dated
    if min_dated and 100 * dated < min_dated * checked.urls:
        message = f"{dated:,} of {counted(checked.urls, 'URL')} have one, under {min_dated:g}%"
        audit.note_of_set("date-missing", message)
    for day, urls in checked.days.most_common(1):
        if dated >= UNIFORM_FEWEST and urls >= UNIFORM_SHARE * dated:
            message = f"{urls:,} of {dated:,} dates are {day}"
            if checked.is_ours and checked.has_pages:
                log.info("%s", message)  # the plugins and `scan` give no page the build's date
            else:
                audit.dates.are_uniform = True
                audit.note_of_set("date-uniform", message)

    indexes = [file for file in audit.files[checked.first_file :] if file.kind == "index"]
    if len(indexes) > MAX_INDEXES:
        message = f"the set has {len(indexes):,}"
        audit.add("index-count", indexes[MAX_INDEXES].name, 1, message)


def check_hreflang(audit: Audit) -> None:
    """Find the links that are not returned, or that get a page's language wrong."""
    sites = tuple(filter(None, (checked.scope.base_url for checked in audit.sets)))
    unread = (checked.scope.base_url for checked in audit.sets if not checked.is_whole)
    partly_read = tuple(filter(None, unread))
    audit.db.execute("CREATE INDEX links_by_loc ON links (loc)")
    # These bounds only spare us the links to other sites. No URL holds "\x7f".
    rows = audit.db.execute(_ODD_LINKS, (min(sites, default=""), max(sites, default="") + "\x7f"))
    for number, url, file, line, odd_links in filter(itemgetter(-1), rows):
        name, one_way, words = audit.files[file].name, [], odd_links.split(" ")
        for href, other in dict(zip(words[::2], words[1::2], strict=True)).items():
            if other and url in (theirs := _codes_by_url(audit, int(other))):
                given, own = _codes_by_url(audit, number)[href], theirs.get(href)
                if given and own and set(given).isdisjoint(own):
                    message = f"it calls {href} {given[0]}, but that page calls itself {own[0]}"
                    audit.add("hreflang-mismatch", name, line, message, url=url, number=number)
            elif href.startswith(sites) and not href.startswith(partly_read):
                one_way.append(f"it links to {href}, which has no link back")
        audit.add("hreflang-one-way", name, line, *one_way, url=url, number=number)


def _codes_by_url(audit: Audit, number: int) -> dict[str, list[str]]:
    """The languages that an entry's links give to each URL."""
    [row] = audit.db.execute("SELECT codes, hrefs FROM links WHERE number = ?", (number,))
    found: dict[str, list[str]] = {}
    for code, href in zip(*map(json.loads, row), strict=True):
        found.setdefault(href, []).extend([] if code == "x-default" else [quoted(code)])
    return found
