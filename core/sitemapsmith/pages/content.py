"""The part of the HTML reader that tells a page's main content from what its theme adds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted, warn

# Where the main content is, by the first of these that matches.
_MAIN = (
    "main",
    "[role=main]",
    "article:not(article *, nav *)",
    ":is(#content, #main):not(nav *)",
    "body",
)

_NOT_CONTENT = """:is(
    script, style, noscript, footer, button, svg, body > header,
    aside:not(article *, section *, [role=note]),
    [role]:is([role=navigation], [role=search], [role=banner], [role=contentinfo]),
    [itemprop=dateModified],
    [class]:is(
        .headerlink, .md-sidebar, .md-content__button, .md-source-file, .md-source-date, .lastmod,
        [class*=last-updated], [class*=lastUpdated], [class*=last-modified],
        [class*=git-revision-date], .md-feedback
    )
)"""

# A line such as "Last updated: 1 May 2024", and the words without which there is none.
_STAMP_WORDS = ("update", "modified", "edited", "generated")
_STAMP = re.compile(
    r"(?:this )?(?:page )?(?:was )?"
    r"(?:last (?:updated?|modified|edited)|(?:updated|modified|generated)(?::| on | at ))"
    r".{0,40}(?:\b(?:19|20)\d\d\b|\d\d?[./-]\d\d?[./-]\d\d|\bago\b|today|yesterday).{0,40}",
    re.IGNORECASE,
)
_LONGEST_STAMP = 200  # in characters, with room to spare
_MOST_NESTED = 100
_TAG = re.compile("<[^<>]*>")


class Content(NamedTuple):
    """A page's main content, with its links and images as they are written."""

    title: str
    text: str
    links: list[str]
    images: list[str]


class Selector:
    """The user's CSS selector for the main content. Some pages may lack it, but not all."""

    def __init__(self, css: str) -> None:
        try:
            LexborHTMLParser("").css(css)
        except SelectolaxError:
            raise ConfigError(
                f'selector {quoted(css)} is not CSS; write one such as "div.content"',
                code="option-invalid",
            ) from None
        self._css = css
        self._outcomes: set[bool] = set()

    def find(self, tree: LexborHTMLParser) -> list[LexborNode]:
        """The elements of one page that match."""
        found = _select(tree, self._css)
        self._outcomes.add(bool(found))
        return found

    def warn_if_never_found(self) -> None:
        """Call it after the last page."""
        if self._outcomes == {False}:
            warn(
                "selector-unmatched",
                f"`selector` {quoted(self._css)} matches nothing on any page, so the usual "
                "elements counted as the main content; correct it or remove it",
            )


def main_content(tree: LexborHTMLParser, selector: Selector | None) -> Content:
    """The content in the elements that match `selector`, or else in the usual ones."""
    title = tree.css_first("head > title")
    roots = selector.find(tree) if selector else []
    roots = roots or next(filter(None, (_select(tree, css) for css in _MAIN)), [])
    return Content(
        title.text() if title else "",
        "".join(map(_prune, roots)),
        [
            link.attrs.sget("href" if link.tag == "a" else "src")
            for root in roots
            for link in root.css("a[href], :is(iframe, video, audio, source)[src]")
        ],
        [source for root in roots for source in _image_sources(root)],
    )


def rough_text(html: str) -> str:
    """All that stands between tags, in a tenth of the time that finding the main content takes."""
    return unescape(_TAG.sub("\n", html))


def _select(scope: LexborHTMLParser | LexborNode, css: str) -> list[LexborNode]:
    """The elements that match. One that holds very many others stands for them all.

    Each is read with all that it holds, so unclosed tags would otherwise take quadratic time.
    """
    found = scope.css(css)
    if len(found) <= _MOST_NESTED:
        return found
    kept, covered = [], set[int]()
    for node in found:
        if node.mem_id not in covered:
            kept.append(node)
            if len(inner := node.css(css)) > _MOST_NESTED:
                covered.update(each.mem_id for each in inner)
    return kept


def _prune(root: LexborNode) -> str:
    """Remove from an element what is not content, and return the text that is left."""

    def remove(nodes: Iterable[LexborNode]) -> None:
        for node in nodes:
            if node.mem_id != root.mem_id:
                node.decompose(recursive=False)

    remove(root.css("nav"))  # first, as menus are most of a large site's every page
    remove(root.css(_NOT_CONTENT))
    text = root.text().lower()
    if any(word in text for word in _STAMP_WORDS):
        remove(_stamps(root.css("p, div, span, small, em, li, time")))
    # White space doesn't count, so mark the places where it has a meaning.
    for node in _select(root, "pre"):
        node.insert_after(_indentation(node.text()))
    for node in root.css("td, th"):
        node.insert_after("|")
    return root.text(separator="\n")


def _stamps(nodes: Sequence[LexborNode]) -> Iterator[LexborNode]:
    """Those that are a stamp, innermost first. What holds a longer text is not even read."""
    too_long: set[int] = set()
    for node in reversed(nodes):
        if node.mem_id in too_long:
            continue
        text = " ".join(node.text().split())
        if len(text) > _LONGEST_STAMP:
            outer = node.parent
            while outer and outer.mem_id not in too_long:
                too_long.add(outer.mem_id)
                outer = outer.parent
        elif _STAMP.fullmatch(text):
            yield node


def _indentation(code: str) -> str:
    lines = filter(str.strip, code.split("\n"))
    return ",".join(str(len(line) - len(line.lstrip())) for line in lines)


def _image_sources(root: LexborNode) -> Iterator[str]:
    for image in root.css("img:not(.twemoji, .emoji)"):
        # A lazy loader keeps a placeholder in src.
        if source := image.attrs.get("data-src") or image.attrs.get("src"):
            yield source
