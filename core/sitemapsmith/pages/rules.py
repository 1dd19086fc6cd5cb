"""Decides which pages belong in a sitemap, and says why the others do not."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import unquote

from sitemapsmith.cleaning.labels import clean_changefreq, clean_priority, clean_section
from sitemapsmith.cleaning.urls import rejoined
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import quoted
from sitemapsmith.pages.non_pages import EMPTY_LISTING, TOP
from sitemapsmith.pages.page import Page
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.web.robots import Robots

_NOT_FOUND = re.compile(rf"{TOP}404(?:\.html?|/|/index\.html)?")
_HOME = re.compile(rf"{TOP}(?:index\.html?)?")
_OWNERSHIP_PROOF = re.compile(r"(?:google|yandex_)[0-9a-f]{16}\.html")


class Omission(NamedTuple):
    """Why a page is not listed.

    `include` overrules the kind "optional". A "duplicate" is only a copy of another page, and
    nobody has asked to hide it.
    """

    kind: Literal["excluded", "blocked", "optional", "noindex", "redirect", "duplicate"]
    reason: str
    cause: str = ""  # the reason without its URL, if it names one


@dataclass(frozen=True, slots=True)
class LeftOut:
    """How many pages were left out for one reason, and the URL of one of them."""

    reason: str
    pages: int
    example: str

    def __str__(self) -> str:
        others = f" and {self.pages - 1:,} more" if self.pages > 1 else ""
        return f"{self.example}{others} ({self.reason})"


def by_cause(left_out: Mapping[Page, Omission]) -> tuple[LeftOut, ...]:
    """The omissions in groups, the largest first."""
    urls: defaultdict[str, list[str]] = defaultdict(list)
    for page, omission in left_out.items():
        urls[omission.cause or omission.reason].append(page.url)
    groups = (LeftOut(cause, len(found), min(found)) for cause, found in urls.items())
    return tuple(sorted(groups, key=lambda group: (-group.pages, group.reason)))


# What a rule or front matter may set on a page, each with its check.
LABELS: dict[str, Callable[[object], str]] = {
    "section": clean_section,
    "priority": clean_priority,
    "changefreq": clean_changefreq,
}


class Globs:
    """Patterns as in .gitignore. The last one that matches any name of a page decides."""

    def __init__(self, patterns: str | Iterable[str], option: str) -> None:
        lines = [patterns] if isinstance(patterns, str) else patterns
        self._patterns = [line for line in lines if line.strip() and not line.startswith("#")]
        if not self._patterns:
            return
        from pathspec import GitIgnoreSpec  # which is slow to import

        try:
            self._spec = GitIgnoreSpec.from_lines(self._patterns)
        except (ValueError, re.error) as error:
            problem = f"{option}: {error}; write patterns as in .gitignore"
            raise ConfigError(problem, code="option-invalid") from None
        for line, pattern in zip(self._patterns, self._spec.patterns, strict=True):
            if pattern.include is None:  # git drops such a line without a word
                fix = 'close its "["' if "[" in line else "the home page goes by its file's name"
                problem = f"{option}: the pattern {quoted(line)} matches nothing; {fix}"
                raise ConfigError(problem, code="option-invalid")

    def match(self, *names: str) -> bool:
        """Whether the patterns match the page that has these names."""
        if not self._patterns:
            return False
        verdicts = (self._spec.check_file(name) for name in names if name)
        decisive = max(
            ((v.index, v.include) for v in verdicts if v.index is not None), default=None
        )
        return bool(decisive and decisive[1])


class Inclusion:
    """Decides which pages are listed, for the site at `base_url`, a normalised folder URL."""

    def __init__(
        self,
        base_url: str,
        exclude: str | Iterable[str] = (),
        *,
        include: Globs | None = None,
        robots: Robots | None = None,
    ) -> None:
        self._base_url = base_url
        self._include = include
        self._robots = robots
        self._exclude = Globs(exclude, "exclude")

    def path(self, url: str) -> str:
        """A URL as globs see it: relative to the base URL, and decoded."""
        return unquote(url.removeprefix(self._base_url))

    def excludes(self, url: str, name: str = "") -> bool:
        """Whether an `exclude` glob matches a URL, or the name of its file."""
        return self._exclude.match(self.path(url), name)

    def why_never_listed(self, url: str) -> str:
        """Why no sitemap of the site may hold a URL, not even a theme's, or "" if one may."""
        if not url.startswith(self._base_url):
            return f"it is outside {self._base_url}"
        if len(url) > MAX_LOC_LENGTH:
            return f"its URL has over {MAX_LOC_LENGTH:,} characters"
        if rejoined(url) != url:
            return "its URL has a doubled slash, or the site's address twice"
        if _NOT_FOUND.fullmatch(self.path(url)):
            return "it is the 404 page"
        return ""

    def omission(self, page: Page) -> Omission | None:
        """Why a page is not listed, or None if it is."""
        path = self.path(page.url)
        if reason := page.left_out or self.why_never_listed(page.url):
            return Omission("excluded", reason)
        if _OWNERSHIP_PROOF.fullmatch(path):
            return Omission("excluded", "it only proves who owns the site")
        if self._exclude.match(path, page.name):
            return Omission("excluded", "an exclude pattern matches it")
        if page.redirect:
            return Omission("redirect", f"it redirects to {page.redirect}", "it redirects")
        if page.noindex:
            return Omission("noindex", "it is marked noindex")
        if self._robots and self._robots.blocks(page.url):
            return Omission("blocked", "robots.txt disallows it")
        reason = EMPTY_LISTING if self._is_empty_listing(page, path) else page.unless_included
        if reason and not (self._include and self._include.match(path, page.name)):
            return Omission("optional", reason)
        if page.canonical and unquote(page.canonical) != unquote(page.url):
            reason = f"its canonical URL is {page.canonical}"
            return Omission("duplicate", reason, "another URL is canonical")
        return Omission("duplicate", "it is an untranslated copy") if page.is_untranslated else None

    def _is_empty_listing(self, page: Page, path: str) -> bool:
        """Whether a listing shows nothing, or only hidden pages. A home page is listed even so."""
        is_section = page.source and page.generator_date  # which may have a text of its own
        if not page.is_listing or is_section or _HOME.fullmatch(path):
            return False
        return all(why and why.kind != "duplicate" for why in map(self.omission, page.shows))
