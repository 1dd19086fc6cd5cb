"""Whether a page's text comes from its sources. If it does not, they cannot date it.

This one test needs no knowledge of macros, shortcodes, hooks or data files.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from sitemapsmith.dating.views import words
from sitemapsmith.pages.page import Page, View

_HANDFUL = 20  # fewer words than this that are in none of a page's sources decide nothing
_REACH = 2_000  # characters of a source that may lie between two lines of its page


def lines_not_in(source: str, text: str) -> str:
    """A text less the lines that a source has in the same order.

    Of most pages this leaves next to nothing, in far less time than comparing words takes.
    """
    left, position = [], 0
    for line in filter(None, text.split("\n")):
        found = source.find(line, position, position + len(line) + _REACH)
        if found < 0:
            left.append(line)
        else:
            position = found + len(line)
    return "\n".join(left)


class Origins:
    """Tests the pages of one site."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages

    def comes_from(self, page: Page, included: Iterable[View]) -> bool:
        """Whether a page's source and includes have at least half of its particular words."""
        if page.shows or page.named_sources or _is_handful(page.not_in_source):
            return True
        includes = "\n".join(view.read() for view in included)
        rest = lines_not_in(includes, page.not_in_source)
        if _is_handful(rest):
            return True
        shown = words(page.text)
        foreign = words(rest) - words(includes) - words(page.views[0].read() if page.source else "")
        # The lines of a code sample may be numbered.
        foreign = {w for w in foreign if not (w.isdecimal() and str(int(w[-9:]) + 1) in shown)}
        if len(foreign) < _HANDFUL:
            return True
        particular = len(foreign - self._common_words)
        return particular < _HANDFUL or 2 * particular <= len(shown - self._common_words)

    @cached_property
    def _common_words(self) -> set[str]:
        """The words that half of the pages have, which may be the theme's."""
        texts = [page.text for page in self._pages if page.text]
        counts = Counter(word for text in texts for word in words(text))
        return {word for word, count in counts.items() if count >= max(3, len(texts) / 2)}


def _is_handful(text: str) -> bool:
    return len(words(text)) < _HANDFUL
