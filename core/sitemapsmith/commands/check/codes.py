"""Every finding's code, with its severity, its meaning and its fix.

An error makes search engines refuse a file or drop an entry. A warning is about something that they
accept but may distrust, or that only the site's owner can judge.
"""

from typing import Literal, NamedTuple, TypeAlias

Severity: TypeAlias = Literal["error", "warning"]


class Meaning(NamedTuple):
    """What a code means."""

    severity: Severity
    title: str
    fix: str


_ERRORS = {
    "file-unreadable": ("The file cannot be read", "Write or upload the file again."),
    "file-unsafe": (
        "The file is unsafe to read",
        "Remove what the message names, and find out where the file came from.",
    ),
    "file-encoding": ("The file is not UTF-8", "Save it as UTF-8, and declare it so."),
    "file-empty": ("The file lists nothing", "Give it an entry, or remove it from the set."),
    "file-size": ("The file is over 52,428,800 bytes", "Split it, and list the parts in an index."),
    "file-count": ("The file has over 50,000 entries", "Split it, and list the parts in an index."),
    "not-a-sitemap": (
        "The file is not a sitemap",
        'Put a sitemap there. If you meant a whole site, end its URL with "/".',
    ),
    "xml-malformed": ("The XML is not well-formed", "Write the file with an XML library."),
    "xml-namespace": (
        "An element is in the wrong namespace",
        "Declare the namespace exactly as the message spells it.",
    ),
    "xml-structure": (
        "An element is where none may be",
        "Give each <url> or <sitemap> one <loc>, and put nothing else in the root.",
    ),
    "element-repeated": ("An extension has a field twice", "Keep one of them."),
    "sitemap-missing": ("One of the sets cannot be found", "Correct its path or its URL."),
    "sitemap-blocked": ("robots.txt blocks the sitemap itself", "Allow its path in robots.txt."),
    "index-nested": ("An index lists an index", "List the shards, or submit both indexes."),
    "index-loop": ("An index leads back to itself", "Remove the entry."),
    "shard-missing": ("A listed file is not there", "Publish the file, or remove the entry."),
    "shard-outside": (
        "A listed file is outside the set, and was not read",
        "Keep shards at or below the index's folder.",
    ),
    "url-missing": ("An entry has no URL", "Give it a <loc>."),
    "url-invalid": ("A URL is not an absolute http(s) URL", "Write it in full, from https://."),
    "url-length": ("A URL is too long or too short", "Keep it to 12 to 2,047 characters."),
    "url-encoding": (
        "A URL is not percent-encoded",
        "Encode spaces, [, ], |, a bare % and all non-ASCII.",
    ),
    "url-out-of-scope": (
        "A URL is outside the site",
        "Keep to one scheme, host and port, at or below the base URL.",
    ),
    "date-invalid": ("A date is not a W3C date", "Write 2026-05-01 or 2026-05-01T12:00:00Z."),
    "date-missing": (
        "Too few URLs have a date",
        "Give the pages their dates. In a shallow clone, fetch the history before the build.",
    ),
    "changefreq-invalid": (
        "A changefreq is unknown",
        "Write always, hourly, daily, weekly, monthly, yearly or never, in lower case.",
    ),
    "priority-invalid": ("A priority is not valid", "Write a plain decimal from 0.0 to 1.0."),
    "image-count": ("A URL has over 1,000 images", "List only the 1,000 that matter most."),
    "video-invalid": ("A video breaks a rule", "Correct the field that the message names."),
    "news-invalid": ("A news entry breaks a rule", "Correct the field that the message names."),
    "news-count": ("A file has over 1,000 news entries", "Split it, or drop the old articles."),
    "hreflang-invalid": (
        "An hreflang link is not understood",
        'Use rel="alternate", and each code once, such as de, en-GB, zh-Hant or x-default.',
    ),
    "page-missing": (
        "A listed page is not in the folder",
        "Build it or drop it. If a program serves it, check the sitemap's file, not the folder.",
    ),
    "page-broken": ("A listed page does not load", "Repair it, or drop it from the sitemap."),
    "page-noindex": ("A listed page is noindex", "Drop it from the sitemap, or drop the noindex."),
    "page-blocked": ("robots.txt blocks a listed page", "Allow it, or drop it from the sitemap."),
    "robots-unreadable": (
        "robots.txt fails, so engines crawl nothing",
        "Make it answer with 200 or 404.",
    ),
}
_WARNINGS = {
    "file-name": ("The file's name does not fit its content", "Rename it to fit what it holds."),
    "xml-leading-space": (
        "There is space before the XML declaration",
        "Remove it: strict parsers refuse the file.",
    ),
    "element-unknown": (
        "An element or attribute is not in the protocol",
        "Correct its name, or remove it.",
    ),
    "element-order": ("Elements are out of order", "Put them in the order of the message."),
    "element-retired": ("An element is no longer used", "Remove it: Google ignores it."),
    "index-count": ("There are over 500 indexes", "Put more shards in each: Google takes 500."),
    "shard-repeated": ("A file is listed twice", "List it once."),
    "shard-location": ("A shard is not at or below its index's folder", "Move either of them."),
    "sitemap-location": (
        "A file lists URLs outside its own folder",
        "Name the sitemap in the site's robots.txt, or move it up to the site's root.",
    ),
    "url-spelling": ("A URL is not in its plain form", "Write it as the message does."),
    "url-double-encoded": ("A URL seems to be escaped twice", "Escape it once."),
    "url-badly-joined": (
        "A URL has a doubled slash, or the site's address twice",
        "Correct the base URL in the settings of the program that writes the sitemap.",
    ),
    "url-signed": (
        "A URL has a signature that expires",
        "List a public URL that stays valid.",
    ),
    "url-duplicate": ("A URL is listed more than once", "List it once."),
    "date-future": ("A date is in the future", "Give the time of the last real change, or none."),
    "date-too-old": (
        "A date is before 1970, or a placeholder",
        "Give the time of the page's last change, or none: Google takes no earlier date.",
    ),
    "date-uniform": (
        "Nearly all dates are the same day",
        "Give each page the date of its own last change, or none; not the date of the build.",
    ),
    "date-mismatch": (
        "A page contradicts its date in the sitemap",
        "Take lastmod from the same record as the date that the page gives.",
    ),
    "date-bumped": (
        "A date moved although the page did not change",
        "Move lastmod only when the page's main content changes, and not with each build.",
    ),
    "date-stale": (
        "A page changed although its date did not move",
        "Move lastmod whenever the page's main content changes.",
    ),
    "date-index-stale": (
        "A shard is newer than its date in the index",
        "Move the index's date whenever the shard changes, or engines may not fetch it again.",
    ),
    "video-title": ("A video's title is over 100 characters", "Shorten it to fit the schema."),
    "video-expired": ("A video has expired", "Remove it, or correct its expiration_date."),
    "video-location": (
        "A video's content_loc seems to be a page",
        "Name the video's own file there, or its embedded player in player_loc.",
    ),
    "news-old": ("A news entry is over two days old", "Remove its <news:news>; the URL may stay."),
    "hreflang-missing": ("An alternate link has no hreflang", "Give it the page's language."),
    "hreflang-no-self": ("A page's hreflang links omit the page", "Add a link to the page itself."),
    "hreflang-one-way": (
        "An hreflang link is not returned",
        "List every version, each with links to all: engines ignore a one-way pair.",
    ),
    "hreflang-mismatch": (
        "An hreflang link gives a page another language than the page gives itself",
        "Use the same code for a page in every entry that links to it.",
    ),
    "page-redirect": ("A listed page redirects", "List the URL that it leads to."),
    "page-canonical": ("A listed page's canonical URL is another", "List the canonical URL."),
    "page-unwanted": ("A listed page is not one to index", "Drop it from the sitemap."),
    "page-unlisted": ("An indexable page is not listed", "List it, or mark it noindex."),
    "page-unchecked": ("Listed pages were not requested", "Remove the cause, and check again."),
    "folder-unchecked": (
        "The folder's pages were not compared with the sitemap",
        "Correct the sitemap or the base URL. If a program serves the pages, name the sitemap's "
        "file, not the folder.",
    ),
    "robots-relative": ("robots.txt names a sitemap by its path", "Write its URL in full."),
}

CODES = {
    **{code: Meaning("error", *texts) for code, texts in _ERRORS.items()},
    **{code: Meaning("warning", *texts) for code, texts in _WARNINGS.items()},
}
