"""Files that a build leaves among its pages, and that nobody would search for."""

import re
from pathlib import Path

from sitemapsmith.pages.html import Html

EMPTY_LISTING = "it is an empty listing"
# The top of a site or of a language. Deeper down, a page called 500 is about that number.
TOP = r"(?:[a-z]{2}(?:[-_][A-Za-z]{2,4})?/)?"

_STATUS = r"(?:40[0-58]|41[0-4]|42[29]|451|50[0-5x]|[45]xx)"
_ENDING = r"(?:/index)?\.html?"
# A host may look for the 404 page in any folder. 200.html answers every path of an app.
_STATUS_PAGE = re.compile(rf"(?:{TOP}(?:{_STATUS}|200)|.*/404){_ENDING}")
_OTHER_NUMBER = re.compile(r"(?!200)[1-36-9]\d\d(?:\.html?)?")
# What Next.js, React Router, Angular and Gatsby write for hosts and service workers.
_FRAMEWORK_FALLBACK = re.compile(
    rf"{TOP}(?:_not-found|_error|_global-error|__spa-fallback|index\.csr"
    rf"|offline-plugin-app-shell-fallback){_ENDING}"
)
# A real page may have one of these names too, but it has more to say.
_LIKELY_FALLBACK = re.compile(
    rf"{TOP}(?:(?:page[-_])?not[-_]?found|missing|fallback|offline|error"
    rf"|(?:_?errors?|error[-_]pages)[-_/]?{_STATUS}){_ENDING}"
)
_LONGEST_ERROR_TEXT = 40  # words
_SPHINX_PAGE = re.compile(
    r"(|.*?/)(?:(?:genindex(?:-[^/]+)?|search|[a-z]+-(?:modindex|routingtable))(?:/index)?\.html"
    r"|_(?:modules|static|downloads)/.*)"
)
_SPHINX_MARKS = (".buildinfo", "searchindex.js", "_static/documentation_options.js")
_LISTING = re.compile(rf"{TOP}(?:tags|categories|authors|archives|series)(?:/index)?\.html?")
_STATEMENT = r"\{%[-+]?\s*(?:block|extends|include|import|from|macro|set|assign|if|for)\s"
_LONGEST_TEMPLATE = 100_000
_CODE = re.compile(rb"<(?:pre|code)[\s>]")
_TEMPLATE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{[%#{]")
_TEMPLATE_TAG = re.compile(_STATEMENT.encode() + rb"|\{\{-?\s*[\w.$][^{};\n]{0,200}\}\}")
_TEMPLATE_TITLE = re.compile(rf"{_STATEMENT}.*\{{%[-+]?\s*end", re.DOTALL)


def why_no_page(folder: Path, name: str, html: Html) -> str:
    """Why the file `name` in a built folder is no real page, or "" if it is one."""
    if _is_error_page(folder, name, html):
        return "it is an error page"
    if (found := _SPHINX_PAGE.fullmatch(name)) and _is_sphinx_build(folder / found[1]):
        return "Sphinx generated it"
    if _is_template(html):
        return "it is a raw template"
    if _LISTING.fullmatch(name) and _shows_only_a_heading(html):
        return EMPTY_LISTING
    return ""


def _is_error_page(folder: Path, name: str, html: Html) -> bool:
    """Whether a host serves the file for an error, or for a path that it does not know."""
    if _STATUS_PAGE.fullmatch(name):
        return not _has_numbered_pages((folder / re.sub(f"{_ENDING}$", "", name)).parent)
    if _LIKELY_FALLBACK.fullmatch(name):
        return len(html.content.text.split()) <= _LONGEST_ERROR_TEXT
    return bool(_FRAMEWORK_FALLBACK.fullmatch(name))


def _has_numbered_pages(folder: Path) -> bool:
    """Whether 500 is just one number among others, as on a site of comics or of status codes."""
    return folder.is_dir() and any(_OTHER_NUMBER.fullmatch(file.name) for file in folder.iterdir())


def _is_sphinx_build(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in _SPHINX_MARKS)


def _is_template(html: Html) -> bool:
    """A page about templates has their tags too, but it has a title or shows them as code."""
    if _TEMPLATE_START.match(data := html.data):
        return True
    if len(data) > _LONGEST_TEMPLATE or html.is_ordinary:
        return False
    if html.title and not _TEMPLATE_TITLE.search(html.title[:500]):
        return False
    return bool(_TEMPLATE_TAG.search(data)) and not _CODE.search(data)


def _shows_only_a_heading(html: Html) -> bool:
    _, text, links, images = html.content
    leads_on = any(not link.startswith("#") for link in links)
    return not (leads_on or images) and "".join(text.split()) == "".join(html.heading.split())
