"""Our `Sitemap:` lines in a robots.txt that is otherwise the user's."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sitemapsmith.cleaning.urls import folder_of, origin
from sitemapsmith.errors import ConfigError
from sitemapsmith.protocol import ROBOTS_SITEMAP_LINE
from sitemapsmith.publishing.result import PublishedFile
from sitemapsmith.storage.side_files import replacing
from sitemapsmith.storage.stores import Store, refuse_link_loop, writing_to

_NAME = "robots.txt"
_ROBOTS_LINE = re.compile(rb"^\W*(user-agent|disallow|allow|sitemap)\s*:", re.I | re.M)


class RobotsEdit:
    """A robots.txt that names `urls` and none of `gone`: the one at `path`, or else the store's."""

    def __init__(
        self, store: Store, path: str | None, urls: Sequence[str], gone: Collection[str]
    ) -> None:
        self._store = store
        self._path = Path(path) if path else None
        self._edit = partial(_with_sitemaps, urls=urls, gone=gone)
        old = _read(self._path) if self._path else _read_published(store, folder_of(urls[0]))
        self._data = self._edit(old)
        self._is_needed = self._data != old

    def result(self) -> PublishedFile:
        """What the edit does to the file."""
        size = len(self._data)
        return PublishedFile(
            name=str(self._path or _NAME),
            kind="robots",
            status="written" if self._is_needed else "kept",
            size=size,
            uncompressed_size=size,
        )

    @contextmanager
    def saved_afterwards(self, staging: Path, wait: float = 0) -> Iterator[None]:
        """Stage the file before the block, and put it in place after the files that it names."""
        if not self._is_needed:
            yield
        elif self._path:
            with replacing(self._path, wait) as file:
                file.write(self._edit(_read(self._path)))  # another set may just have added its own
                file.flush()
                yield
        else:
            (staged := staging / _NAME).write_bytes(self._data)
            self._store.flush(str(staged))
            yield
            self._store.put(str(staged), _NAME)
            self._store.flush()


def _read_published(store: Store, public_url: str) -> bytes:
    if public_url != origin(public_url):
        raise ConfigError(
            f"robots.txt counts only at {origin(public_url)}, not in {public_url}; "
            "name that file with `robots_file`",
            code="robots-misplaced",
        )
    if not store.describe(_NAME):
        return b""
    with store.open(_NAME) as file:
        return file.read()


def _read(path: Path) -> bytes:
    """A robots.txt, which may be missing. A slip must not add our line to an unrelated file."""
    with writing_to(path):
        refuse_link_loop(path)
        data = path.read_bytes() if path.exists() else b""
    if data.strip() and "robots" not in path.name.lower() and not _ROBOTS_LINE.search(data):
        problem = f"`robots_file` {path} is not a robots.txt; correct the path"
        raise ConfigError(problem, code="output-taken")
    return data


def _with_sitemaps(robots: bytes, urls: Sequence[str], gone: Collection[str]) -> bytes:
    """The file with one line for each of `urls` and none for `gone`. All other bytes stay."""
    kept, missing = [], list(urls)
    for line in robots.splitlines(keepends=True):
        found = ROBOTS_SITEMAP_LINE.match(line)
        url = found[1].decode(errors="replace") if found else ""
        if url in missing:
            missing.remove(url)
        if url not in gone:
            kept.append(line)
    newline = b"\r\n" if b"\r\n" in robots else b"\n"
    if missing and kept and not kept[-1].endswith((b"\n", b"\r")):
        kept.append(newline)
    return b"".join(kept + [f"Sitemap: {url}".encode() + newline for url in missing])
