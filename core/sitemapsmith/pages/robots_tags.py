"""What a page's robots tags forbid, whether they stand in its HTML, a header or front matter."""

import re
from collections.abc import Iterable

# A directive takes its value along, so the "none" in `max-image-preview: none` is not one.
_DIRECTIVE = re.compile(r"[\w-]+(?:\s*:\s*[\w-]+)?")


def says_noindex(tags: Iterable[str]) -> bool:
    """Whether the page is kept out of search results."""
    return not _directives(tags).isdisjoint(("noindex", "none"))


def says_nofollow(tags: Iterable[str]) -> bool:
    """Whether none of the page's links may be followed."""
    return not _directives(tags).isdisjoint(("nofollow", "none"))


def _directives(tags: Iterable[str]) -> set[str]:
    return set(_DIRECTIVE.findall(",".join(tags).lower()))
