"""A set on disk. Nothing outside an index's folder is opened, and no request is made."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

from sitemapsmith.cleaning.urls import absolute_url, folder_of, origin, path_reference
from sitemapsmith.errors import InputError
from sitemapsmith.messages import quoted
from sitemapsmith.sitemaps.place import USUAL_NAMES, Member, Place, without_flat_twins
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.web.robots import Robots

_MOST_SAMPLED = 100  # URLs, to tell where a folder is served
_MOST_FOLDERS = 16  # that are tried of one URL's path
_HOST_FIRST = re.compile(r"[\w-]+(\.[\w-]+)+(?<!\.xml)(?<!\.txt)(?<!\.gz)(/|$)")
_CLIMBS_OR_LEAVES = re.compile(r"(?:^|[/\\])\.\.(?:[/\\]|$)|^(?!https?:)[a-z][a-z0-9+.-]*:", re.I)
_is_file = os.path.isfile  # unlike Path.is_file, it takes a name that is too long as no file


class Disk(Place):
    """A file, whose `stream` may be open already, or a folder that is served at `public_url`."""

    def __init__(
        self, path: Path, stream: IO[bytes] | None = None, public_url: str | None = None
    ) -> None:
        self.path = path
        self._stream = stream
        self._folder = path if path.is_dir() else path.parent
        self.public_url = public_url

    def __str__(self) -> str:
        return str(self.path)

    def roots(self) -> list[Member]:
        """The file, or else the folder's usual sitemap and those that its robots.txt names."""
        if not self.path.exists():
            hint = "; start a URL with https://" if _HOST_FIRST.match(self.path.as_posix()) else ""
            raise self._not_found(f"there is no such file or folder{hint}")
        if not self.path.is_dir():
            return [self._root(self.path)]
        named = (_inside(self.path, url.removeprefix(origin(url))) for url in self.announced(""))
        paths = self._usual() + [path for path in named if path and _is_file(path)]
        paths = paths or sorted(filter(_is_index, self.path.glob("*.xml")))
        if not paths:
            raise self._not_found("the folder has no sitemap.xml; name the sitemap's file")
        return without_flat_twins([self._root(path) for path in paths])

    def children(self, index: Member, shards: Sequence[RawEntry]) -> Iterator[Member]:
        """The local copies of what an index lists."""
        path = Path(index.name)
        urls = {shard.loc: absolute_url(shard.loc) or shard.loc for shard in shards}
        home = folder_of(index.url) or _address_of(path, list(urls.values()))
        root_url = index.root_url or home + path_reference(path.name)
        files = self._files(path, home, urls)
        claims = Counter([path, *files.values()])
        for shard in shards:
            file = files[shard.loc]
            name = key = url = urls[shard.loc]
            if file and "?" in url and claims[file] > 1:  # only the query tells the shards apart
                file = _inside(file.parent, quote(file.name + url[url.index("?") :]))
            refusal = None
            if file and _is_file(file):
                name, key = str(file), os.path.realpath(file)
            else:
                refusal = self._refusal(shard.loc, file)
            yield index.child(shard, name, key, url=url, root_url=root_url, refusal=refusal)

    @contextmanager
    def open(self, member: Member, max_bytes: int) -> Iterator[tuple[Member, IO[bytes]]]:
        """The file, open."""
        if self._stream and not member.indexes:
            yield member, self._stream
            return
        try:
            file = Path(member.name).open("rb")  # noqa: SIM115 - only the opening is caught
        except OSError as error:
            problem = f"{quoted(member.name)} cannot be read: {error.strerror}"
            raise member.fault("file-unreadable", problem) from None
        with file:
            yield replace(member, gzipped=file.peek(2).startswith(b"\x1f\x8b")), file

    def announced(self, site: str) -> list[str]:
        """What the robots.txt in the folder names."""
        return Robots.from_file(self._folder / "robots.txt", url="").sitemaps

    def _files(self, index: Path, home: str, urls: dict[str, str]) -> dict[str, Path | None]:
        """Where each listed file belongs, unless that is outside the folder served at `home`.

        `urls` has each `<loc>` with its normalised form.
        """
        return {
            loc: _inside(index.parent, url.removeprefix(home))
            if url.startswith(home) and not _CLIMBS_OR_LEAVES.search(unquote(loc))
            else None
            for loc, url in urls.items()
        }

    def _refusal(self, loc: str, file: Path | None) -> tuple[str, str]:
        if file:
            return "shard-missing", f"{quoted(loc)} is listed, but there is no file {quoted(file)}"
        return "shard-outside", f"{quoted(loc)} is outside the index's folder, so it is not read"

    def _not_found(self, problem: str) -> InputError:
        return InputError(f"{self.path}: {problem}", code="sitemap-missing")

    def _usual(self) -> list[Path]:
        """The first file with a usual name, and any further indexes: `sitemap.2.xml`."""
        for name in USUAL_NAMES:
            paths = [self.path / name]
            while paths[-1].is_file():
                paths.append(self.path / name.replace(".", f".{len(paths) + 1}.", 1))
            if len(paths) > 1:
                return paths[:-1]
        return []

    def _root(self, path: Path) -> Member:
        url = ""
        if self.public_url and path.parent == self._folder:
            url = self.public_url + path_reference(path.name)
        return Member(str(path), os.path.realpath(path), url, url, may_be_list=path == self.path)


class Copies(Disk):
    """A file given as input. Its shards may be downloads from many folders, gathered beside it."""

    def roots(self) -> list[Member]:
        """The file, which may be a pipe."""
        return [self._root(self.path)]

    def _files(self, index: Path, home: str, urls: dict[str, str]) -> dict[str, Path | None]:
        """A file in the wrong folder counts too, unless its name also fits another URL."""
        copies = {loc: _ending_like(index, loc) for loc in urls}
        claims = Counter([*copies.values(), index, *map(index.parent.joinpath, USUAL_NAMES)])
        unique = {loc: copy for loc, copy in copies.items() if copy and claims[copy] == 1}
        return super()._files(index, home, urls) | unique

    def _refusal(self, loc: str, file: Path | None) -> tuple[str, str]:
        return "shard-missing", f"{quoted(loc)} is not beside the index; put a copy there"


def listed_files(index: Path, locs: Sequence[str]) -> list[Path | None]:
    """The file that a walk would read for each URL in an index, if there is one."""
    place = Copies(index)
    shards = place.children(place.roots()[0], [RawEntry(0, loc) for loc in locs]) if locs else ()
    return [None if shard.refusal else Path(shard.name) for shard in shards]


def likely_addresses(
    urls: Sequence[str], has_file: Callable[[str, str], object]
) -> list[tuple[str, int]]:
    """The URLs at which a folder may be served, each with its votes, the most likely first.

    `has_file(base, url)` says whether the folder would hold `url` if it were served at `base`.
    An even sample of `urls` votes, and the shorter address wins a tie.
    """
    votes: Counter[str] = Counter()
    for url in urls[:: len(urls) // _MOST_SAMPLED + 1]:
        steps = folder_of(url).split("/")[:-1]  # "https:", "", the host, and each folder
        bases = ("/".join(steps[:end]) + "/" for end in range(3, len(steps) + 1))
        votes.update(base for base in islice(bases, _MOST_FOLDERS) if has_file(base, url))
    return sorted(votes.items(), key=lambda vote: (-vote[1], len(vote[0])))


def _address_of(index: Path, urls: Sequence[str]) -> str:
    """The URL of an index's folder. If none of its shards is there, they should be beside it."""

    def has_file(base: str, url: str) -> bool:
        file = _inside(index.parent, url.removeprefix(base))
        return file is not None and file != index and _is_file(file)

    found = likely_addresses(urls, has_file)
    return found[0][0] if found else min(map(folder_of, urls), key=len)


def _ending_like(index: Path, url: str) -> Path | None:
    """The file at or below an index's folder whose path is the longest ending of a URL's."""
    steps = re.split("[?#]", url)[0].split("/")[-_MOST_FOLDERS:]
    paths = (_inside(index.parent, "/".join(steps[start:])) for start in range(len(steps)))
    return next((path for path in paths if path and _is_file(path)), None)


def _inside(folder: Path, reference: str) -> Path | None:
    """The path of a relative URL, unless it or a link leads out of the folder."""
    path = folder / unquote(reference.partition("?")[0], errors="surrogateescape")
    with suppress(OSError, ValueError):
        if Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
            return path
    return None


def _is_index(path: Path) -> bool:
    with suppress(InputError, OSError), path.open("rb") as file:
        return SitemapReader(file, str(path)).is_index
    return False
