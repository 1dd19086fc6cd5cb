"""RSS 2.0 and Atom feeds, which search engines take as sitemaps: each item's link and date."""

import re
from contextlib import suppress
from datetime import UTC
from urllib.parse import urljoin

from lxml import etree

from sitemapsmith.cleaning.dates import w3c
from sitemapsmith.sitemaps.raw_entries import RawEntry, local_name, text_of

_DUBLIN_CORE_DATE = "{http://purl.org/dc/elements/1.1/}date"


def feed_entries(elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
    """The pages among a feed's children. An item need not have a link, and is then no page."""
    entries = []
    for element, line in zip(elements, lines, strict=True):
        if element.tag == "item":
            entries.append(RawEntry(line, _rss_link(element), _rss_date(element)))
        elif local_name(element) == "entry":
            date = _first(element, "{*}updated", "{*}modified", "{*}published")
            entries.append(RawEntry(line, _atom_link(element), date))
    return [entry for entry in entries if entry.loc]


def _first(item: etree._Element, *tags: str) -> str:
    """The text of the first of these tags that has any."""
    texts = (text_of(child) for tag in tags for child in item.iterchildren(tag))
    return next(filter(None, texts), "")


def _rss_link(item: etree._Element) -> str:
    if link := _first(item, "link"):
        return link
    # A guid is a permalink unless it says otherwise, which many that are not forget to do.
    guid = _first(item, "guid")
    is_link = re.match("https?://", guid) and item.find("guid[@isPermaLink='false']") is None
    return guid if is_link else ""


def _rss_date(item: etree._Element) -> str:
    """RSS spells dates as e-mail does. One that is not such a date stays as it is written."""
    from email.utils import parsedate_to_datetime  # which is slow to load, and rarely needed

    written = _first(item, "{*}updated", "pubDate", _DUBLIN_CORE_DATE)
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(written)
        # "-0000" is UTC. The year 0001, which stands for no date, would be taken for 2001.
        if (when.tzinfo or written.endswith("-0000")) and " 0001 " not in written:
            return w3c(when.replace(tzinfo=when.tzinfo or UTC))
    return written


def _atom_link(entry: etree._Element) -> str:
    for link in entry.iterchildren("{*}link"):
        if link.get("rel", "alternate") == "alternate" and (href := link.get("href", "").strip()):
            with suppress(ValueError):
                return urljoin(link.base, href) if link.base else href  # of any xml:base
            return href
    return ""
