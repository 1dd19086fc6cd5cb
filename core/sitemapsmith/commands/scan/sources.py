"""Finds the file that a built page came from, without knowing its generator's settings.

Most sources say where their page is, by their own path or in their front matter. For the rest, a
permalink pattern has moved the page. Its URL still ends in the source's name, and the page shows
the source's title.
"""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.commands.scan.front_matter import read_front_matter
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.html import Html

log = logging.getLogger(__name__)

# In falling precedence, where two files could be one page's source.
_SUFFIXES = ("md", "markdown", "mdx", "rst", "adoc", "qmd", "ipynb", "org", "txt", "html", "htm")
_INDEXES = ("index", "_index", "readme")
_THEME_FOLDERS = {"_includes", "_layouts", "_templates"}
_DATE_OR_NUMBER = re.compile(r"(?:(\d{4}-\d\d-\d\d)|\d+)[-_.](?=.)")
_LANGUAGE = re.compile(r"([a-z]{2})(?:[-_](?:[a-z]{2}|\d{3}|han[st]|latn|cyrl))?", re.IGNORECASE)
_LISTING_FOLDERS = {"tag", "tags", "category", "categories", "author", "authors", "series", "page"}
_MOST_NAMESAKES = 200


@dataclass(eq=False, slots=True)
class SourceFile:
    """A source file. All but its `path` and `meta` is in lower case, as URLs are compared."""

    path: Path
    meta: dict[str, Any] = field(default_factory=dict)
    problem: str = ""  # with its front matter
    language: str = ""
    folders: Sequence[str] = ()  # without the language's, and without a bundle's own
    name: str = ""  # its slug, or its file's or bundle's name without a date or number before it
    places: Sequence[str] = ()  # where it says that its page is, with no suffix


class _Fit(NamedTuple):
    """The signs that a file is a page's source, the weightiest first."""

    is_plausible: bool
    has_language: bool
    has_route: bool  # the URL has all of its path, apart from a language and `_posts` or the like
    has_day: bool
    has_title: bool
    shared_folders: int
    has_year: bool
    is_no_draft: bool


class Sources:
    """The files in `folders`, for the pages of `built`, whose files are `names`."""

    def __init__(self, folders: Sequence[Path], built: BuiltFolder, names: Sequence[str]) -> None:
        self._built = built
        self._pages = {_stem(name): name for name in names if is_html(name)}
        self._by_file_name: dict[str, SourceFile] = {}
        self._by_place: dict[str, SourceFile] = {}
        self._by_route: defaultdict[str, list[SourceFile]] = defaultdict(list)
        self._by_name: defaultdict[str, list[SourceFile]] = defaultdict(list)
        self._is_placed = cache(self._has_own_page)

        files = {folder: _files_in(folder, built.path) for folder in folders}
        stems = [_stem(name) for names in files.values() for name in names if _is_text(name)]
        self._own_codes = _own_codes([*stems, *(folder.name for folder in folders)], self._pages)

        texts: list[tuple[str, SourceFile]] = []
        for folder in folders:
            # Hugo's languages may each have a folder, such as content/de or content.de.
            language = folder.name.rpartition(".")[2]
            prefix = f"{language}/" if len(folders) > 1 and self._is_language(language) else ""
            for name in files[folder]:
                source = SourceFile(folder / name)
                name = prefix + name
                self._by_file_name.setdefault(name, source)
                if _is_text(name):
                    self._index(source, _stem(name))
                    texts.append((_stem(name), source))
        self.texts = [source.path for _, source in texts]
        for stem, source in texts:  # a generator need not heed `slug` or `url`
            self._by_place.setdefault(_as_index(stem), source)

    def find(self, name: str) -> SourceFile | None:
        """The source of a built file, if it is clear which that is."""
        source = self._by_file_name.get(name)
        if source is None and is_html(name):
            stem = _stem(name)
            source = self._by_place.get(stem) or self._by_place.get(stem.removesuffix("/index"))
            source = source or self._likeliest(name)
        if source and source.problem:
            log.warning("%s", source.problem)
        return source

    def _is_language(self, text: str) -> bool:
        return text in self._own_codes or _is_standard_code(text)

    def _index(self, source: SourceFile, stem: str) -> None:
        _describe(source, stem, self._is_language)
        for place in source.places:
            self._by_place.setdefault(place, source)
        self._by_route[_route([*source.folders, source.name])].append(source)
        for name in {_letters(source.name), _letters(source.meta.get("title", ""))} - {""}:
            self._by_name[name].append(source)

    def _likeliest(self, name: str) -> SourceFile | None:
        """Of the sources whose own page is not where they say, the one that fits this page best."""
        steps = [step for step in _stem(name).split("/") if step != "index"]
        language = steps.pop(0) if steps and self._is_language(steps[0]) else ""
        route = _route(steps)
        namesakes = self._by_route.get(route, [])
        if steps and not is_listing(name):
            last = _DATE_OR_NUMBER.sub("", steps[-1], 1)
            for spelling in {_letters(steps[-1]), _letters(last)}:
                others = self._by_name.get(spelling, [])
                namesakes = namesakes + (others if len(others) <= _MOST_NAMESAKES else [])
        candidates = [
            source
            for source in dict.fromkeys(namesakes)
            if not (language and source.language not in ("", language))
            and not self._is_placed(source)
        ]
        if not candidates:
            return None
        html = self._built.read(self._built.page(name))
        fits = {source: _fit(source, steps, language, html) for source in candidates}
        first, *rest = sorted(fits, key=fits.__getitem__, reverse=True)
        is_clear = not (rest and fits[rest[0]] == fits[first])
        return first if is_clear and fits[first].is_plausible else None

    def _has_own_page(self, source: SourceFile) -> bool:
        """Whether there is a page, and not only a redirect, where a source says."""
        stems = (stem for place in source.places for stem in (place, f"{place}/index"))
        pages = (self._built.page(self._pages[stem]) for stem in stems if stem in self._pages)
        return any(not self._built.read(page).redirect for page in pages)


def is_listing(name: str) -> bool:
    """Whether a page's folders say that it lists others, and so needs no source."""
    return not _LISTING_FOLDERS.isdisjoint(name.lower().split("/")[:-1])


def _files_in(folder: Path, output: Path) -> list[str]:
    """The names in a source folder, less the build's `output` if that is inside it."""
    built = os.path.relpath(output.resolve(), folder.resolve()).replace(os.sep, "/")
    names = (name for name in BuiltFolder(folder, "").names() if not name.startswith(f"{built}/"))
    return sorted(names, key=_precedence)


def _is_text(name: str) -> bool:
    return _suffix(name) in _SUFFIXES and _THEME_FOLDERS.isdisjoint(name.split("/"))


def _own_codes(sources: Iterable[str], pages: Iterable[str]) -> set[str]:
    """A site's names for its languages, which need be no standard's: `gr`, `cn` or `fil`.

    Such a name ends the sources' stems, as in `about.gr`, and has moved to the start of the pages'.
    """
    paths = [page.split("/") for page in pages]
    moved = {steps[0] for steps in paths if len(steps) > 1}
    stayed = {_suffix(step) for steps in paths for step in steps if "." in step}
    return {_suffix(stem) for stem in sources if "." in stem} & (moved - stayed)


def _describe(source: SourceFile, stem: str, is_language: Callable[[str], bool]) -> None:
    """Fill in what a source's path and front matter say."""
    try:
        source.meta = read_front_matter(source.path)
    except FileError as error:
        source.problem = str(error)
    *folders, file = stem.split("/")
    plain, _, suffix = file.rpartition(".")
    if plain and is_language(suffix):
        file, source.language = plain, suffix
    elif language := next(filter(is_language, folders), None):
        folders.remove(language)
        source.language = language
    is_bundle = file in _INDEXES
    if is_bundle:
        file = folders.pop() if folders else ""
    if (prefix := _DATE_OR_NUMBER.match(file)) and prefix[1]:
        source.meta.setdefault("date", prefix[1])
    slug = _comparable(str(source.meta.get("slug", ""))).strip("/")
    source.folders, source.name = folders, slug or (file[prefix.end() :] if prefix else file)

    stated = _comparable(str(source.meta.get("url") or source.meta.get("permalink") or ""))
    if stated and ":" not in stated:  # a colon is in another site's URL, or in a pattern
        # Hugo puts a relative URL under the language.
        place = _route(["" if stated.startswith("/") else source.language, *stated.split("/")])
        source.places = [re.sub(r"\.html?$", "", place) or "index"]
        return
    usual = _route([source.language, *folders, slug or file, "index" if is_bundle else ""])
    is_plain = not slug and not (source.language and source.language not in stem.split("/"))
    places = [_as_index(stem)] if is_plain else [usual]
    # Jekyll serves the collection `_docs` at docs/.
    source.places = [*places, *(p.removeprefix("_") for p in places if p.startswith("_"))]


def _fit(source: SourceFile, steps: Sequence[str], language: str, html: Html) -> _Fit:
    """How well a source fits the page whose URL has these steps after that of its `language`."""
    title = _letters(source.meta.get("title", ""))
    has_title = bool(title) and title in _letters(html.title + html.heading)
    day = str(source.meta.get("date", "none"))[:10]
    has_day = day in "-".join(steps)
    own_steps = [step for step in (*source.folders, source.name) if not step.startswith("_")]
    has_route = _route(own_steps) == _route(steps)
    spoken = language or html.language
    # A folder such as blog/ml/ may be a topic, and then the URL has it too.
    is_foreign = spoken[:2] != source.language[:2] and source.language not in ("", *steps)
    is_untitled_post = not title and "date" in source.meta
    has_sign = has_title or has_day or has_route or is_untitled_post
    return _Fit(
        is_plausible=has_sign and not (spoken and is_foreign),
        has_language=f"{spoken}-".startswith(f"{source.language}-") and bool(spoken),
        has_route=has_route,
        has_day=has_day,
        has_title=has_title,
        shared_folders=len({folder.lstrip("_") for folder in source.folders}.intersection(steps)),
        has_year=day[:4] in steps,
        is_no_draft=str(source.meta.get("draft")).lower() != "true",
    )


def _is_standard_code(text: str) -> bool:
    try:
        return bool((code := _LANGUAGE.fullmatch(text)) and clean_hreflang(code[1]))
    except EntryError:
        return False


def _precedence(name: str) -> tuple[bool, int]:
    """A README is its folder's page only if no other file is."""
    suffix = _suffix(name)
    return _stem(name).endswith("readme"), _SUFFIXES.index(suffix) if suffix in _SUFFIXES else 0


def _suffix(name: str) -> str:
    return name.rpartition(".")[2]


def _stem(name: str) -> str:
    return _comparable(name.rpartition(".")[0])


def _as_index(stem: str) -> str:
    folder, slash, file = stem.rpartition("/")
    return f"{folder}{slash}index" if file in _INDEXES else stem


def _route(steps: Sequence[str]) -> str:
    return "/".join(filter(None, steps))


def _comparable(path: str) -> str:
    """Hugo and others serve `My Notes.md` at `my-notes/`."""
    return unicodedata.normalize("NFC", path).lower().replace(" ", "-")


def _letters(text: object) -> str:
    """What is left of a title in a URL, or once its quotes and dashes are typeset."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(text).lower())))
