"""A folder of built HTML: which file a URL serves, and which URL a file has."""

import io
import json
import logging
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import origin, path_reference, rejoined
from sitemapsmith.errors import InputError
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import MAX_PARSED_BYTES, Html
from sitemapsmith.pages.non_pages import why_no_page
from sitemapsmith.pages.page import Page
from sitemapsmith.web.robots import Robots, robots_to_apply

log = logging.getLogger(__name__)

_INDEXES = ("index.html", "index.htm")
_LEAVES_FOLDER = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(?:^|[/\\])\.\.(?:[/\\]|$)")
_DOUBLED_SLASH = re.compile(r"(?<=[^:/])//+")


class BuiltFolder:
    """The files served at `base_url`, a normalised folder URL.

    A file's name is its path in the folder, with forward slashes.
    """

    def __init__(self, path: Path, base_url: str, *, drop_html: bool = False) -> None:
        self.path = path
        self.base_url = base_url
        self.drop_html = drop_html
        self.deployment: BuiltFolder | None = None  # the whole site, if this is one version of it
        self._html = lru_cache(1)(_read)  # `scan` looks at a page just before the site reads it
        # Crawlers read a robots.txt only at a host's root.
        self.robots_file = (
            path / "robots.txt" if base_url and base_url == origin(base_url) else None
        )

    def names(self) -> Iterator[str]:
        """Every file that is not hidden. A linked folder counts unless it repeats another."""
        walked = [self.path.resolve()]
        folders = [""]
        for folder in folders:  # which grows as it is read
            for entry in _entries(f"{self.path}/{folder}"):
                if entry.is_file():
                    yield folder + entry.name
                elif entry.is_dir():
                    if entry.is_symlink():
                        target = Path(entry).resolve()
                        if any(_overlap(target, other) for other in walked):
                            continue
                        walked.append(target)
                    folders.append(f"{folder}{entry.name}/")

    def robots(self, file: str | os.PathLike[str] | None = None) -> Robots | None:
        """The site's robots.txt, or the one in `file`, unless it blocks every page."""
        path = Path(file) if file else self.robots_file
        urls = (self.url(name) for name in self.names() if is_html(name))
        return robots_to_apply(path, self.base_url, urls) if path else None

    def url(self, name: str) -> str:
        """A file's URL. That of `index.html` is its folder's."""
        folder, slash, file = name.rpartition("/")
        if file in _INDEXES:
            name = folder + slash
        elif self.drop_html:
            name = name.removesuffix(".html")
        return self.base_url + path_reference(name)

    def holds(self, url: str) -> bool:
        """Whether a normalised URL lies in the folder, whether or not it has a file."""
        return (url + "/").startswith(self.base_url)

    def find(self, url: str) -> Path | None:
        """The file that a static host serves for a normalised URL, if there is one."""
        return self.path / name if (name := self.find_name(url)) else None

    def find_name(self, url: str) -> str:
        """The name of that file, or ""."""
        if not self.holds(url):
            return ""
        name = unquote(url.partition("?")[0][len(self.base_url) :], errors="surrogateescape")
        if _LEAVES_FOLDER.search(name):
            return ""
        is_folder = not name or name.endswith("/")
        files = [] if is_folder else [name, f"{name}.html"]
        files += [name + index if is_folder else f"{name}/{index}" for index in _INDEXES]
        # Unlike Path.is_file, this takes a name too long for the file system as no file.
        return next((file for file in files if os.path.isfile(f"{self.path}/{file}")), "")  # noqa: PTH113

    def pages(self) -> Iterator[tuple[Page, Html]]:
        """Each HTML file as a page whose directives have been read, with its HTML."""
        for name in filter(is_html, self.names()):
            page = self.page(name)
            yield page, self.read(page)

    def page(self, name: str) -> Page:
        """The page for one file, of which nothing has been read yet."""
        return Page(self.url(name), name=name, file=self.path / name)

    def html(self, name: str) -> Html:
        """A file's HTML."""
        return self._html(f"{self.path}/{name}", self.url(name), None)

    def read(self, page: Page, selector: Selector | None = None) -> Html:
        """Read a page's file, and take its directives."""
        html = self._html(str(page.file or ""), page.url, selector)
        if not html.data or html.data.isspace():
            page.left_out = page.left_out or "it is empty"
        page.read_directives(html)
        if name := self.name_of(page.file):
            page.unless_included = why_no_page(self.path, name, html) or page.unless_included
        if page.canonical and page.canonical != page.url:
            self._settle_canonical(page, page.canonical)
        return html

    def _settle_canonical(self, page: Page, canonical: str) -> None:
        """Keep a canonical link that differs from a page's URL only if it leads to another page."""
        canonical, site = mended(canonical), self.deployment or self
        if self.find(canonical) == page.file:
            # The page knows best how its URL is spelled: with index.html, or without .html.
            if canonical.startswith(self.base_url):
                page.url = canonical
            page.canonical = page.url
        elif site.holds(canonical) and not site._leads_to_other_page(canonical, page.file):
            log.debug("%s: its canonical link, %s, leads to no other page", page.url, canonical)
            page.canonical = None

    def _leads_to_other_page(self, url: str, file: Path | None) -> bool:
        """Whether a URL has a file that does not just redirect to `file`."""
        if target := self.find(url):
            return file not in map(self.find, _read(str(target), url, None).refresh_targets)
        return False

    def name_of(self, file: Path | None) -> str:
        """A file's name, or "" if it is not in the folder."""
        depth = len(self.path.parts)
        return (
            "/".join(file.parts[depth:]) if file and file.parts[:depth] == self.path.parts else ""
        )


def default_version(root: BuiltFolder) -> BuiltFolder | None:
    """The default version's folder, at its canonical URL, if `root` is a mike deployment."""
    try:
        versions = {
            root.url(f"{name}/index.html"): entry["version"]
            for entry in json.loads((root.path / "versions.json").read_bytes())
            for name in (entry["version"], *entry["aliases"])
        }
    except (OSError, ValueError, TypeError, KeyError):  # other tools have files of that name
        return None
    if not versions:
        return None
    default = versions.get(root.read(root.page("index.html")).redirect or root.url("latest/"))
    if default is None or not (root.path / default).is_dir():
        problem = f"{root.path / 'versions.json'} names no default version; run `mike set-default`"
        raise InputError(problem, code="no-default-version")
    # With canonical_version, its pages are canonical under an alias. That is a copy of the
    # version's folder or a link to it, unless it holds only redirects.
    home = root.page(f"{default}/index.html")
    canonical = root.read(home).canonical or home.url
    if home.canonical and canonical in versions and (alias := root.find(canonical)):
        version = BuiltFolder(alias.parent, canonical, drop_html=root.drop_html)
    else:
        version = BuiltFolder(root.path / default, root.url(home.name), drop_html=root.drop_html)
    version.deployment, version.robots_file = root, root.robots_file
    return version


def _entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """What a folder holds, without what is hidden and links that lead nowhere."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise _unreadable(folder, error) from None
    for entry in entries:
        is_dead = entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110
        if not (entry.name.startswith(".") or entry.name == "node_modules" or is_dead):
            yield entry


def _read(path: str, url: str, selector: Selector | None) -> Html:
    """A file's HTML, up to one byte past the limit, so that the parser can tell it was cut."""
    try:
        with io.FileIO(path) as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, MAX_PARSED_BYTES + 1))
    except OSError as error:
        if os.path.isfile(path):  # noqa: PTH113
            raise _unreadable(path, error) from None
        data = b""  # MkDocs writes no file for an empty page
    return Html(data, url, selector=selector)


def _unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {error.strerror}", code="file-unreadable")


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def mended(url: str) -> str:
    """A file's URL without the marks of a badly joined base and path, such as a doubled slash."""
    url = rejoined(url)
    return _DOUBLED_SLASH.sub("/", url) if url.count("//") > 1 else url


def is_html(name: str) -> bool:
    """Whether a file's name says that it is HTML."""
    return name.lower().endswith((".html", ".htm"))
