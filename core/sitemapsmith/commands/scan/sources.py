"""Finds the file that a built page came from, without knowing its generator's settings.

Most sources say where their page is, by their own path or in their front matter. For the rest, a
permalink pattern has moved the page, whose URL then ends in the source's name or title. Where
several sources have that name, the page's language, date and title may tell them apart.

Paths, names and URLs are compared in lower case and without their suffix.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sitemapsmith.cleaning.locales import known_hreflang
from sitemapsmith.commands.scan.front_matter import read_front_matter
from sitemapsmith.messages import warn
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.html import Html

# In falling precedence, where two files could be one page's source.
_SUFFIXES = ("md", "markdown", "mdx", "rst", "adoc", "qmd", "ipynb", "org", "txt", "html", "htm")
_INDEXES = ("index", "_index", "readme")
_THEME_FOLDERS = {"_includes", "_layouts", "_templates"}
_DATE_OR_NUMBER = re.compile(r"^(?:(\d{4}-\d\d-\d\d)|\d+)[-_.](?=.)")
_LANGUAGE = re.compile(r"([a-z]{2})(?:[-_](?:[a-z]{2}|\d{3}|han[st]|latn|cyrl))?", re.IGNORECASE)
LISTING_FOLDER = re.compile(r"(?:^|/)(?:tags?|category|categories|authors?|series)/", re.IGNORECASE)
LATER_PAGE = re.compile(r"\bpage/?\d+\b")  # of a listing
_HIDING_KEYS = ("sitemap", "private", "noindex", "robots")
_MOST_NAMESAKES = 200


class _Source:
    """The source at `path`, and what its `stem` and its front matter say of its page."""

    def __init__(
        self, path: Path, stem: str, inherited: Mapping[str, Any], own_codes: set[str]
    ) -> None:
        self.path = path
        self.meta, self.problem = read_front_matter(path, inherited)
        *folders, file = stem.split("/")
        self.own_place = _route(*folders, "index" if file in _INDEXES else file)

        plain, _, code = file.rpartition(".")
        if ends_in_code := bool(plain) and _is_language(code, own_codes):
            file = plain
        elif code := next((name for name in folders if _is_language(name, own_codes)), ""):
            folders.remove(code)
        self.language = code
        index = "index" if file in _INDEXES else ""
        if index:  # a folder's page goes by the name of that folder
            file = folders.pop() if folders else ""
        if (prefix := _DATE_OR_NUMBER.match(file)) and prefix[1]:
            self.meta.setdefault("date", prefix[1])
        slug = _comparable(self.meta.get("slug", "")).strip("/")
        self.name = slug or _DATE_OR_NUMBER.sub("", file)
        self.route = _route(*folders, self.name)
        # Jekyll leaves a folder such as `_posts` out of the URL.
        self.public_route = _route(*(s for s in (*folders, self.name) if not s.startswith("_")))

        stated = _comparable(self.meta.get("url") or self.meta.get("permalink") or "")
        if stated and ":" not in stated:  # a colon is in another site's URL, or in a pattern
            # Hugo puts a relative URL under the language.
            place = _route("" if stated.startswith("/") else code, *stated.split("/"))
            self.places = [re.sub(r"\.html?$", "", place) or "index"]
        else:
            is_moved = slug or ends_in_code
            place = _route(code, *folders, slug or file, index) if is_moved else self.own_place
            self.places = [place, place.removeprefix("_")]  # Jekyll serves `_docs` at docs/

    def is_dated_in(self, steps: Sequence[str]) -> bool:
        """Whether the steps of a URL hold the day on which this source was published."""
        written = self.meta.get("date")
        day = written.get("created") if isinstance(written, Mapping) else written
        return bool(day) and str(day)[:10] in "-".join(steps)

    def is_titled_as(self, html: Html) -> bool:
        """Whether a page shows this source's title."""
        title = _letters(self.meta.get("title", ""))
        return bool(title) and (title in _letters(html.title) or title in _letters(html.heading))

    def may_be_in(self, language: str, steps: Sequence[str]) -> bool:
        """Whether it fits a page's language. A folder such as blog/ml/ may be only a topic."""
        return self.language in ("", *steps) or language[:2] in ("", self.language[:2])


class Sources:
    """The files in `folders`, for the pages of `built`, whose files are `names`."""

    def __init__(self, folders: Sequence[Path], built: BuiltFolder, names: Iterable[str]) -> None:
        self._built = built
        self._pages = {_stem(name): name for name in names if is_html(name)}
        self._meta_of_folder = cache(self._read_meta_yml)
        self._has_own_page = cache(self._is_at_its_place)
        files = [(folder, name) for folder in folders for name in _files_in(folder, built.path)]
        stems = [*(_stem(name) for _, name in files if _is_text(name)), *(f.name for f in folders)]
        self._own_codes = _own_codes(stems, self._pages)

        self._by_file_name: dict[str, Path] = {}  # as a file that is only copied keeps its name
        self._by_path: dict[Path, _Source] = {}
        for folder, name in files:
            # Hugo's languages may each have a folder, such as content/de or content.de.
            code = _suffix(folder.name)
            prefix = f"{code}/" if len(folders) > 1 and _is_language(code, self._own_codes) else ""
            self._by_file_name.setdefault(prefix + name, path := folder / name)
            if _is_text(name):
                inherited = self._meta_of_folder(folder, name.rpartition("/")[0])
                source = _Source(path, _stem(prefix + name), inherited, self._own_codes)
                self._by_path[path] = source

        self._by_place: dict[str, _Source] = {}
        self._by_name: defaultdict[str, list[_Source]] = defaultdict(list)
        for source in self._by_path.values():
            for place in source.places:
                self._by_place.setdefault(place, source)
            title = _letters(source.meta.get("title", ""))
            for key in {f"/{source.route}", _letters(source.name), title} - {""}:
                self._by_name[key].append(source)
        for source in self._by_path.values():  # a generator need not heed `slug` or `url`
            self._by_place.setdefault(source.own_place, source)
        for source in self._by_path.values():  # and Jekyll may serve `_docs` at the top
            place = _route(source.language, source.public_route)
            if "date" not in source.meta and self._by_place.setdefault(place, source) is source:
                source.places.append(place)

    def find(self, name: str) -> tuple[Path | None, Mapping[str, Any]]:
        """A built file's source, unless several fit equally well, and its front matter."""
        path, stem = self._by_file_name.get(name), _stem(name)
        if path in self._by_path:
            best = doubtful = [self._by_path[path]]
        elif path or not is_html(name):
            return path, {}
        else:
            placed = self._by_place.get(stem) or self._by_place.get(stem.removesuffix("/index"))
            best = self._best_fits(name, placed)
            doubtful = [*best, placed] if placed else best
        # In doubt, a hidden page stays hidden.
        hiding = {key: s.meta[key] for s in doubtful for key in _HIDING_KEYS if key in s.meta}
        if len(best) != 1:
            return None, hiding
        if best[0].problem:  # which matters only now that the source has a page
            warn("front-matter-invalid", best[0].problem)
        return best[0].path, hiding | best[0].meta

    def _best_fits(self, name: str, placed: _Source | None) -> list[_Source]:
        """Choose between the source that names a page and those whose page has moved."""
        steps = [step for step in _stem(name).split("/") if step != "index"]
        language = steps.pop(0) if steps and _is_language(steps[0], self._own_codes) else ""
        namesakes = [
            source
            for source in self._namesakes(steps, by_last_step=not needs_no_source(name))
            if source is not placed
            and (placed is None or placed.path.suffix == source.path.suffix)
            and not (language and source.language not in ("", language))
        ]
        candidates = [placed] if placed else []
        if all(map(self._has_own_page, namesakes)):
            return candidates
        html = self._built.html(name)
        language = language or html.language
        moved = [
            source
            for source in namesakes
            if not self._has_own_page(source) and source.may_be_in(language, steps)
            if source.public_route == _route(*steps)
            or source.is_dated_in(steps)
            or ("title" not in source.meta and "date" in source.meta)
            or (placed and placed.meta.get("title") == source.meta.get("title"))
            or source.is_titled_as(html)
        ]
        # A moved source may have taken the place of a namesake, as in a site with versions.
        names = {(source.name, source.language) for source in moved}
        candidates += (source for source in namesakes if (source.name, source.language) in names)
        if len(candidates) <= 1:
            return candidates
        signs = {
            source: (
                f"{language or '?'}-".startswith(f"{source.language}-"),
                source.is_dated_in(steps),
                source.is_titled_as(html),
            )
            for source in candidates
        }
        strongest = max(signs.values())
        return [source for source in signs if signs[source] == strongest]

    def _namesakes(self, steps: Sequence[str], *, by_last_step: bool) -> Iterable[_Source]:
        """The sources that have a page's path, or the last step of it as their name or title."""
        keys = [f"/{_route(*steps)}"]
        if steps and by_last_step:
            keys += [_letters(steps[-1]), _letters(_DATE_OR_NUMBER.sub("", steps[-1]))]
        groups = (self._by_name.get(key, ()) for key in keys)
        return dict.fromkeys(s for group in groups if len(group) <= _MOST_NAMESAKES for s in group)

    def _is_at_its_place(self, source: _Source) -> bool:
        """Whether there is a page, and not only a redirect, where a source says."""
        stems = {stem for place in source.places for stem in (place, f"{place}/index")}
        pages = (self._built.html(self._pages[stem]) for stem in stems if stem in self._pages)
        return any(not html.redirect for html in pages)

    def _read_meta_yml(self, top: Path, folder: str) -> Mapping[str, Any]:
        """What Material's `.meta.yml` files, from `top` down to a folder, say of its pages."""
        meta = self._meta_of_folder(top, folder.rpartition("/")[0]) if folder else {}
        if (file := top / folder / ".meta.yml").is_file():
            meta, problem = read_front_matter(file, meta)
            if problem:
                warn("front-matter-invalid", problem)
        return meta


def needs_no_source(name: str) -> bool:
    """Whether a page's name says that a generator made it to list others."""
    return bool(LISTING_FOLDER.search(name) or LATER_PAGE.search(name))


def _files_in(folder: Path, output: Path) -> list[str]:
    """The names in a source folder by precedence, less the build's `output` if that is in it."""

    def precedence(name: str) -> tuple[bool, int]:
        """A README is its folder's page only if no other file is."""
        rank = _SUFFIXES.index(_suffix(name)) if _is_text(name) else 0
        return _stem(name).endswith("readme"), rank

    built = os.path.relpath(output.resolve(), folder.resolve()).replace(os.sep, "/")
    names = (name for name in BuiltFolder(folder, "").names() if not name.startswith(f"{built}/"))
    return sorted(names, key=precedence)


def _is_text(name: str) -> bool:
    return _suffix(name) in _SUFFIXES and _THEME_FOLDERS.isdisjoint(name.split("/"))


def _own_codes(sources: Iterable[str], pages: Iterable[str]) -> set[str]:
    """A site's own names for its languages, which need not be standard codes.

    Such a name ends the sources' stems, as in `about.gr`, and has moved to the start of the pages'.
    """
    paths = [page.split("/") for page in pages]
    moved = {steps[0] for steps in paths if len(steps) > 1}
    stayed = {_suffix(step) for steps in paths for step in steps if "." in step}
    return {_suffix(stem) for stem in sources if "." in stem} & (moved - stayed)


def _is_language(text: str, own_codes: set[str]) -> bool:
    code = _LANGUAGE.fullmatch(text)
    return text in own_codes or bool(code and known_hreflang(code[1]))


def _suffix(name: str) -> str:
    return name.rpartition(".")[2]


def _stem(name: str) -> str:
    return _comparable(name.rpartition(".")[0])


def _route(*steps: str) -> str:
    return "/".join(filter(None, steps))


def _comparable(path: object) -> str:
    """Hugo and others serve `My Notes.md` at `my-notes/`."""
    return unicodedata.normalize("NFC", str(path)).lower().replace(" ", "-")


def _letters(text: object) -> str:
    """What is left of a title in a URL, or once its quotes and dashes are typeset."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(text).lower())))
