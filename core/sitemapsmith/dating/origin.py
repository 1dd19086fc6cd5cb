"""Whether a page's text comes from its sources. If it does not, they cannot date it.

This one test needs no knowledge of macros, shortcodes, hooks or data files.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from sitemapsmith.dating.views import words
from sitemapsmith.pages.page import Page, View

_HANDFUL = 20  # fewer words than this that are in none of a page's sources decide nothing
_MOST_SEARCHED = 50_000  # characters, since each line of a page is looked for in all of them


def is_plainly_from(text: str, source: str) -> bool:
    """Whether a text has only a handful of words that a source lacks. This settles most pages."""
    searched = source[:_MOST_SEARCHED]
    unmatched = [line for line in set(text.split("\n")) if line not in searched]
    return len(words(" ".join(unmatched))) < _HANDFUL


class Origins:
    """Tests the pages of one site."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages

    def comes_from(self, page: Page, views: Iterable[View | None]) -> bool:
        """Whether these views have at least half of the words that are particular to a page."""
        if page.is_from_source or page.shows or page.named_sources:  # these account for its text
            return True
        shown = words(page.text)
        foreign = shown
        for view in views:
            if view and len(foreign) >= _HANDFUL:
                foreign = foreign - words(view.read())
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
