"""Measures what a new set loses of the published one.

It draws an even sample of each old file's entries, and looks for those in the new files. A file
with no more entries than the sample takes is compared exactly.
"""

import math
import random
import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from io import BytesIO
from itertools import chain, compress
from typing import IO, Literal, NamedTuple, TypeAlias
from urllib.parse import quote

from sitemapsmith.cleaning.dates import readable
from sitemapsmith.errors import InputError
from sitemapsmith.protocol import MAX_ENTRY_BYTES, MAX_NEWS
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.raw_entries import RawEntry, normalised_locs
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.storage.stores import Store
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.writing.shards import Shard

# What shows a field in our own XML. Long texts are the quickest to search for.
_FIELDS = {
    "date": b"</lastmod>",
    "images": b"</image:loc></image:image>",
    "videos": b"</video:thumbnail_loc><video:title>",
    "hreflang links": b'<xhtml:link rel="alternate" hreflang="',
}
_NEWS = b"<news:news>"
_TAGS = (*_FIELDS.values(), _NEWS)
_ENTRY_START = b"<url><loc>"
_LOC = re.compile(_ENTRY_START + rb"([^<]*+).*+")  # skipping the line's rest saves a search
_BLOCK_BYTES = 131_072
_FEWEST_A_FILE = 50

_Tags: TypeAlias = frozenset[bytes]  # those of `_TAGS` that an entry has
_Entries: TypeAlias = dict[bytes, _Tags]  # by URL


class Subject(NamedTuple):
    """Some published URLs: the set's, a file's, those that have a field, or a section's."""

    kind: Literal["set", "file", "field", "section"]
    name: str = ""


@dataclass
class Loss:
    """How many URLs a subject has, and how many of them go or lose their field."""

    had: float = 0
    lost: float = 0
    seen: list[bytes] = field(default_factory=list)  # the lost URLs that were in the sample
    is_had_estimated: bool = False
    is_lost_estimated: bool = False
    is_foreign: bool = False  # whether any lost URL is in a file that Sitemapsmith did not write


class _Drawn(NamedTuple):
    entries: _Entries
    weight: float  # how many of the file's entries each stands for
    fields: set[str]  # that the file has anywhere
    error: InputError | None  # at which the reading ended


class _Sample(NamedTuple):
    file: str
    subjects: list[Subject]  # that it is a sample for
    entries: _Entries
    weight: float


class Measurement:
    """The `losses` if `new` files replace `old` ones, judged by about `size` of the old URLs.

    `errors` are those of other tools' files, whose URLs may then be lost unseen.
    """

    def __init__(
        self, published: PublishedSet, old: Sequence[str], new: Sequence[Shard], size: int
    ) -> None:
        self.losses: defaultdict[Subject, Loss] = defaultdict(Loss)
        self.errors: list[InputError] = []
        self._published = published
        self._draw = partial(_draw, published.store, max(size // len(old), _FEWEST_A_FILE))
        draws = zip(old, published.map(self._draw, old), strict=True)
        samples = [sample for name, drawn in draws for sample in self._samples(name, drawn)]
        find = partial(_find, published.store, {loc for s in samples for loc in s.entries})
        found = dict(chain.from_iterable(published.map(find, new)))
        for sample in samples:
            for subject in sample.subjects:
                self._count(subject, sample, found)

    def add_unread(self, shard: Shard) -> None:
        """Count the URLs of a shard that stays as it is, less as many as could be news."""
        for subject in self._subjects(shard.name):
            self.losses[subject].had += max(shard.urls - MAX_NEWS, 0)

    def _subjects(self, name: str) -> list[Subject]:
        """The set, the file and perhaps the section that a file's URLs are part of."""
        place = self._published.names.parse_shard(name)
        sections = [Subject("section", place[0])] if place else []
        return [Subject("set"), Subject("file", name), *sections]

    def _samples(self, name: str, drawn: _Drawn) -> Iterator[_Sample]:
        """A sample of a file, and another for each field that is too rare to show in that."""
        entries, weight, fields, error = drawn
        if error and not self._published.marker_in(name):
            self.errors.append(error)
        subjects = self._subjects(name)
        for field_name in fields:
            subject, tag = Subject("field", field_name), _FIELDS[field_name]
            if weight > 1 and 10 * sum(tag in tags for tags in entries.values()) < len(entries):
                rare = self._draw(name, having=tag)
                yield _Sample(name, [subject], rare.entries, rare.weight)
            else:
                subjects.append(subject)
        yield _Sample(name, subjects, entries, weight)

    def _count(self, subject: Subject, sample: _Sample, found: _Entries) -> None:
        """Add what a sample shows to a subject's loss. `found` are the URLs that stay."""
        if subject.kind == "field":  # a URL that goes does not count for its fields
            tag = _FIELDS[subject.name]
            had = [loc for loc, tags in sample.entries.items() if tag in tags and loc in found]
            lost = [loc for loc in had if tag not in found[loc]]
        else:
            lasting = self._meant_to_last(sample)
            had = list(sample.entries) if subject.kind == "section" else lasting
            lost = [loc for loc in lasting if loc not in found]

        loss = self.losses[subject]
        loss.had += len(had) * sample.weight
        loss.lost += len(lost) * sample.weight
        loss.seen += lost
        loss.is_foreign |= bool(lost) and not self._published.marker_in(sample.file)
        if had and sample.weight > 1:
            loss.is_lost_estimated = True
            loss.is_had_estimated |= subject.kind == "field" or len(had) < len(sample.entries)

    def _meant_to_last(self, sample: _Sample) -> list[bytes]:
        """A URL with a news block is meant to go.

        So are all the URLs of a feed, whose older articles have lost their news blocks. A feed is
        a named section in which at least a quarter of the URLs have one.
        """
        without_news = [loc for loc, tags in sample.entries.items() if _NEWS not in tags]
        is_in_section = any(kind == "section" and name for kind, name in sample.subjects)
        is_feed = is_in_section and 4 * len(without_news) <= 3 * len(sample.entries)
        return [] if is_feed else without_news


def _draw(store: Store, size: int, name: str, having: bytes = b"") -> _Drawn:
    """About `size` entries of a published file, of those that are `having` a tag."""
    chance = random.Random(name)  # seeded, so that a dry run draws what the real one will
    drawn, fields, total, failure = [], set(), 0, None
    try:
        with store.open(name) as file:
            for block in _blocks(file, name):
                fields |= {f for f, tag in _FIELDS.items() if f not in fields and tag in block}
                lines = BytesIO(block).readlines()  # twice as fast as `splitlines`
                if having:
                    lines = [line for line in lines if having in line]
                total += len(lines)
                wanted = math.ceil(len(lines) * size / max(total, size))
                drawn.append((len(lines), list(map(_parse, chance.sample(lines, wanted)))))
    except InputError as error:
        failure = error
    # Each block gives its share of the whole, which is known only now.
    rate = size / max(total, size)
    shares = (some[: int(count * rate + chance.random())] for count, some in drawn)
    entries = {loc: tags for some in shares for loc, tags in some if loc}
    return _Drawn(entries, total / len(entries) if rate < 1 and entries else 1, fields, failure)


def _find(store: Store, locs: Container[bytes], shard: Shard) -> list[tuple[bytes, _Tags]]:
    """Each of these URLs that a new shard has, with its tags there."""
    found = []
    with store.open_staged(shard.staged) if shard.staged else store.open(shard.name) as file:
        for block in _blocks(file, shard.name):
            start = 0
            for loc in filter(locs.__contains__, _LOC.findall(block)):
                start = block.index(_ENTRY_START + loc + b"<", start)
                found.append(_parse(block[start : block.find(b"\n", start)]))
    return found


def _parse(line: bytes) -> tuple[bytes, _Tags]:
    """The URL on a line, which is empty if there is none, and its tags."""
    loc = _LOC.match(line)
    tags = [tag for tag in _TAGS if line.find(tag) >= 0]  # on short bytes, `in` is far slower
    return loc[1] if loc else b"", _shared(frozenset(tags))


@cache
def _shared(tags: _Tags) -> _Tags:
    """One object for all the entries that have the same tags, to save memory."""
    return tags


def _blocks(file: IO[bytes], name: str) -> Iterator[bytes]:
    """A sitemap's entries in blocks, each entry on a line as we write it.

    Our own files are not parsed, which makes them about twenty times as fast to read.
    """
    with reading(name):
        head, content = unzipped(file)
        if b"<!-- sitemapsmith " in head and b"\n" + _ENTRY_START in head:
            while block := content.read(_BLOCK_BYTES):
                block += content.readline(MAX_ENTRY_BYTES)
                if (start := block.find(_ENTRY_START)) >= 0:
                    end = block.find(b"\n", block.rfind(_ENTRY_START)) + 1
                    yield block[start : end or None]  # without the file's first and last lines
            return
    for batch in filter(None, SitemapReader(content, name, on_stray=lambda _: None).batches()):
        yield b"".join(map(_as_line, batch, normalised_locs(batch)))


def _as_line(entry: RawEntry, loc: str) -> bytes:
    """As much of our line for an entry as the comparison looks at."""
    parts = map(entry.extensions.get, ("image", "video", "link", "news"))
    tags = compress(_TAGS, [readable(entry.lastmod), *parts])
    url = (loc or quote(entry.loc, safe="/:")).replace("&", "&amp;").encode()
    return b"".join([_ENTRY_START, url, b"</loc>", *tags, b"\n"])
