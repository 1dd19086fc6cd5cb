"""Finds the file that a built page came from, without knowing its generator's settings.

Most sources say where their page is, by their own path or in their front matter. For the rest, a
permalink pattern has moved the page, whose URL then ends in the source's name or title. Where
several sources have that name, the page's text, language and date tell them apart.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.commands.scan.front_matter import read_front_matter, read_text
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import warn
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.html import Html

# In falling precedence, where two files could be one page's source.
_SUFFIXES = ("md", "markdown", "mdx", "rst", "adoc", "qmd", "ipynb", "org", "txt", "html", "htm")
_INDEXES = ("index", "_index", "readme")
_THEME_FOLDERS = {"_includes", "_layouts", "_templates"}
_DATE_OR_NUMBER = re.compile(r"(?:(\d{4}-\d\d-\d\d)|\d+)[-_.](?=.)")
_LANGUAGE = re.compile(r"([a-z]{2})(?:[-_](?:[a-z]{2}|\d{3}|han[st]|latn|cyrl))?", re.IGNORECASE)
_LISTING_FOLDERS = {"tag", "tags", "category", "categories", "author", "authors", "series", "page"}
_HIDING_KEYS = ("sitemap", "private", "noindex", "robots")
_MOST_NAMESAKES = 200
_FEW_WORDS = 2  # by which two sources may differ without the text telling them apart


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


class Match(NamedTuple):
    """A page's source, which is None if several files fit equally well, and its front matter."""

    path: Path | None = None
    meta: Mapping[str, Any] = {}


class _Signs(NamedTuple):
    """What a page has in common with a source, the weightiest first."""

    language: bool
    day: bool
    title: bool
    year: bool
    is_no_draft: bool


class Sources:
    """The files in `folders`, for the pages of `built`, whose files are `names`."""

    def __init__(self, folders: Sequence[Path], built: BuiltFolder, names: Sequence[str]) -> None:
        self._built = built
        self._pages = {_stem(name): name for name in names if is_html(name)}
        self._by_file_name: dict[str, SourceFile] = {}
        self._by_place: dict[str, SourceFile] = {}
        self._by_name: defaultdict[str, list[SourceFile]] = defaultdict(list)
        self._meta_of_folder = cache(self._read_meta_yml)
        self._has_own_page = cache(self._is_at_its_place)
        self._words_of = lru_cache(_MOST_NAMESAKES)(lambda path: _words(read_text(path)))

        files = {folder: _files_in(folder, built.path) for folder in folders}
        stems = [_stem(name) for names in files.values() for name in names if _is_text(name)]
        self._own_codes = _own_codes([*stems, *(folder.name for folder in folders)], self._pages)
        self.count = len(stems)

        texts: list[tuple[str, SourceFile]] = []
        for folder in folders:
            # Hugo's languages may each have a folder, such as content/de or content.de.
            language = folder.name.rpartition(".")[2]
            prefix = f"{language}/" if len(folders) > 1 and self._is_language(language) else ""
            for name in files[folder]:
                source = SourceFile(folder / name)
                self._by_file_name.setdefault(prefix + name, source)
                if _is_text(name):
                    inherited = self._meta_of_folder(folder, name.rpartition("/")[0])
                    source.meta, source.problem = read_front_matter(source.path, inherited)
                    texts.append((stem := _stem(prefix + name), source))
                    self._index(source, stem)
        for stem, source in texts:  # a generator need not heed `slug` or `url`
            self._by_place.setdefault(_as_index(stem), source)
        for _, source in texts:  # and Jekyll may serve the collection `_docs` at the top
            place = _route([source.language, *_public_steps(source)])
            if "date" not in source.meta and self._by_place.setdefault(place, source) is source:
                source.places = [*source.places, place]

    def find(self, name: str) -> Match:
        """The source of a built file."""
        if source := self._by_file_name.get(name):
            return _taken(source)
        return self._match(name) if is_html(name) else Match()

    def _read_meta_yml(self, top: Path, folder: str) -> Mapping[str, Any]:
        """What Material's `.meta.yml` files, from `top` down to a folder, say of its pages."""
        meta = self._meta_of_folder(top, folder.rpartition("/")[0]) if folder else {}
        if (file := top / folder / ".meta.yml").is_file():
            meta, problem = read_front_matter(file, meta)
            if problem:
                warn("front-matter-invalid", problem)
        return meta

    def _is_language(self, text: str) -> bool:
        return text in self._own_codes or _is_standard_code(text)

    def _index(self, source: SourceFile, stem: str) -> None:
        _describe(source, stem, self._is_language)
        for place in source.places:
            self._by_place.setdefault(place, source)
        route = "/" + _route([*source.folders, source.name])
        for name in {route, _letters(source.name), _letters(source.meta.get("title", ""))} - {""}:
            self._by_name[name].append(source)

    def _match(self, name: str) -> Match:
        """Choose between the source that names this page and those whose page is elsewhere."""
        stem = _stem(name)
        placed = self._by_place.get(stem) or self._by_place.get(stem.removesuffix("/index"))
        steps = [step for step in stem.split("/") if step != "index"]
        language = steps.pop(0) if steps and self._is_language(steps[0]) else ""
        namesakes = [
            source
            for source in self._namesakes(name, steps)
            if source is not placed
            and (placed is None or placed.path.suffix == source.path.suffix)
            and not (language and source.language not in ("", language))
        ]
        moved = [source for source in namesakes if not self._has_own_page(source)]
        if moved:
            html = self._built.html(name)
            moved = [source for source in moved if _may_fit(source, steps, language, html, placed)]
        if not moved:
            return _taken(placed) if placed else Match()
        # A moved source may have taken the place of a namesake, as in a site with versions.
        # That one's page is then elsewhere too.
        names = {(source.name, source.language) for source in moved}
        displaced = [s for s in namesakes if (s.name, s.language) in names and s not in moved]
        candidates = [*filter(None, [placed]), *moved, *displaced]
        if len(candidates) == 1:
            return _taken(candidates[0])
        closest = self._closest(candidates, html)
        signs = {source: _signs(source, steps, language, html) for source in closest}
        first, *rest = sorted(signs, key=signs.__getitem__, reverse=True)
        tied = [source for source in rest if signs[source] == signs[first]]
        match = Match() if tied else _taken(first)
        # In doubt, a hidden page stays hidden.
        doubtful = filter(None, [first, *tied, placed])
        hiding = {key: s.meta[key] for s in doubtful for key in _HIDING_KEYS if key in s.meta}
        return match._replace(meta=hiding | dict(match.meta))

    def _namesakes(self, name: str, steps: Sequence[str]) -> Iterable[SourceFile]:
        """The sources that have the page's path, or the last step of it as their name or title."""
        keys = ["/" + _route(steps)]
        if steps and not is_listing(name):
            keys += [_letters(steps[-1]), _letters(_DATE_OR_NUMBER.sub("", steps[-1], 1))]
        groups = (self._by_name.get(key, ()) for key in keys)
        return dict.fromkeys(s for group in groups if len(group) <= _MOST_NAMESAKES for s in group)

    def _closest(self, sources: list[SourceFile], html: Html) -> list[SourceFile]:
        """The sources whose words are nearest to the page's, give or take a few."""
        content = html.content
        shown = _words(" ".join([content.title, content.text, *content.links, *content.images]))
        distances = {source: len(shown ^ self._words_of(source.path)) for source in sources}
        least = min(distances.values())
        return [source for source in sources if distances[source] <= least + _FEW_WORDS]

    def _is_at_its_place(self, source: SourceFile) -> bool:
        """Whether there is a page, and not only a redirect, where a source says."""
        stems = (stem for place in source.places for stem in (place, f"{place}/index"))
        pages = (self._built.html(self._pages[stem]) for stem in stems if stem in self._pages)
        return any(not html.redirect for html in pages)


def _taken(source: SourceFile) -> Match:
    """The match for a source. Only now that it has a page do its faults matter."""
    if source.problem:
        warn("front-matter-invalid", source.problem)
    return Match(source.path, source.meta)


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
    """Fill in where a source's path and front matter put its page."""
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


def _may_fit(
    source: SourceFile, steps: Sequence[str], language: str, html: Html, placed: SourceFile | None
) -> bool:
    """Whether a source whose page has moved may be that of the page whose URL has these steps."""
    # A folder such as blog/ml/ may be a topic, and then the URL has it too.
    if source.language not in ("", *steps):
        spoken = language or html.language
        if spoken and spoken[:2] != source.language[:2]:
            return False
    return (
        _route(_public_steps(source)) == _route(steps)
        or _day(source) in "-".join(steps)
        or ("title" not in source.meta and "date" in source.meta)
        or (placed is not None and placed.meta.get("title") == source.meta.get("title"))
        or _shows_title(source, html)
    )


def _signs(source: SourceFile, steps: Sequence[str], language: str, html: Html) -> _Signs:
    """Compare a source with the page whose URL has these steps after that of its `language`."""
    return _Signs(
        language=f"{language or html.language or '?'}-".startswith(f"{source.language}-"),
        day=_day(source) in "-".join(steps),
        title=_shows_title(source, html),
        year=_day(source)[:4] in steps,
        is_no_draft=str(source.meta.get("draft")).lower() != "true",
    )


def _public_steps(source: SourceFile) -> list[str]:
    """A source's path without its language, and without a folder such as `_posts`."""
    return [step for step in (*source.folders, source.name) if not step.startswith("_")]


def _day(source: SourceFile) -> str:
    """The day on which a source was published, as it is written, or "????"."""
    written = source.meta.get("date", "????")
    return str(written.get("created") if isinstance(written, Mapping) else written)[:10]


def _shows_title(source: SourceFile, html: Html) -> bool:
    title = _letters(source.meta.get("title", ""))
    return bool(title) and (title in _letters(html.title) or title in _letters(html.heading))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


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
