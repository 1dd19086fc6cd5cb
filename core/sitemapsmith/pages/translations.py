"""The hreflang links between the translations of a page."""

import logging
from collections.abc import Collection, Iterable, Mapping

from sitemapsmith.cleaning.locales import known_hreflang
from sitemapsmith.messages import quoted
from sitemapsmith.pages.page import Page

log = logging.getLogger(__name__)


def relate_translations(versions: Mapping[str, Page], default: str) -> None:
    """Make the versions of one page, by language, each other's `alternates`."""
    links = {language: page.url for language, page in versions.items()}
    if default in links:
        links["x-default"] = links[default]
    for page in versions.values():
        page.alternates = links


def link_translations(listed: Collection[Page]) -> None:
    """Reduce each page's `alternates` to sets that search engines accept.

    Every page of a set is listed, and names all of the set, itself included. `x-default` is the
    page that they name as such, or else the one nearest the top of the site. A page with
    `fixed_alternates` only loses the codes that are not valid.
    """
    stated = _valid_alternates(listed)
    sets: dict[str, dict[str, str]] = {}
    for url in sorted(stated):
        if url in sets:
            continue
        mutual = [
            other
            for other in stated[url].values()
            if other not in sets and url in stated.get(other, {}).values()
        ]
        members = dict.fromkeys([url, *mutual])
        links: dict[str, str] = {}
        for member in members:
            for code, other in stated[member].items():
                if other in members:
                    links.setdefault(code, other)
        if len(set(links.values())) > 1:
            links.setdefault("x-default", min(links.values(), key=_nearest_the_top))
            sets.update((member, dict(sorted(links.items()))) for member in links.values())
    for page in listed:
        page.alternates = (stated if page.fixed_alternates else sets).get(page.url, {})


def _nearest_the_top(url: str) -> tuple[int, int, str]:
    """The default language has no folder of its own, though its slug may be the longer one."""
    return url.rstrip("/").count("/"), len(url), url


def _valid_alternates(pages: Iterable[Page]) -> dict[str, dict[str, str]]:
    """By URL, each page's alternates with a valid code. The log names each other code once."""
    valid: dict[str, dict[str, str]] = {}
    unknown: dict[str, str] = {}
    for page in pages:
        for code, url in page.alternates.items():
            links = valid.setdefault(page.url, {})
            if known := known_hreflang(code):
                links[known] = url
            else:
                unknown.setdefault(code, url)
    for code, url in unknown.items():
        log.info(
            "search engines do not know the hreflang %s, so pages such as %s are not linked as "
            "translations; give that language a code such as de, pt-BR or zh-Hant",
            quoted(code),
            url,
        )
    return valid
