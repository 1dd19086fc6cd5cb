"""Measures what a new set loses of the published one.

`count_losses` is exact, and reads both sets whole. `overestimate_losses` looks for a sample of the
old URLs in the new files, and adds a margin for chance. It is over ten times as fast, and on an
ordinary night it is enough to show that the run may go on.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import IO, Literal, NamedTuple, TypeAlias

from sitemapsmith.cleaning.dates import readable
from sitemapsmith.errors import InputError
from sitemapsmith.protocol import MAX_ENTRY_BYTES, MAX_NEWS
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.writing.shards import Shard

# The fields that a URL must not lose, each with bytes that show it in our own XML.
FIELD_TAGS = {
    "date": b"</lastmod>",
    "images": b"</image:loc></image:image>",
    "videos": b"<video:video><video:thumbnail_loc>",
    "hreflang links": b'<xhtml:link rel="alternate" hreflang="',
}
_NEWS_TAG = b"<news:news>"
_URL_START = b"<url><loc>"
_LOCS = re.compile(_URL_START + rb"([^<]*)")

_BLOCK_BYTES = 262_144
_SAMPLE_SIZE = 2_000
_LEAST_SAMPLE_A_FILE = 50
_EXAMPLES = 3

_FIND_FATES = """
    CREATE INDEX new_by_loc ON new (loc, fields);
    CREATE TABLE fates AS SELECT
        min(rowid) AS place, file, loc, fields, is_news,
        (SELECT max(fields) FROM new WHERE new.loc = old.loc) AS new_fields
    FROM old GROUP BY loc;
    CREATE INDEX alike ON fates (file, fields, is_news, new_fields, place);
"""
_COUNT_FATES = "SELECT file, fields, is_news, new_fields, count(*) FROM fates GROUP BY 1, 2, 3, 4"
_FIND_EXAMPLES = """
    SELECT loc FROM fates WHERE (file, fields, is_news, new_fields) IS (?, ?, ?, ?)
    ORDER BY place LIMIT ?
"""


class Subject(NamedTuple):
    """Some published URLs: the set's, a section's, a file's, or those that have a field."""

    kind: Literal["set", "section", "file", "field"]
    name: str = ""


@dataclass
class Loss:
    """How many URLs a subject has, and how many of them go or lose their field.

    URLs with a news block are meant to go, so they count only for a field. URLs that go count for
    no field. `is_foreign` says that some of the loss is in a file that Sitemapsmith did not write.
    """

    had: float = 0
    lost: float = 0
    is_foreign: bool = False
    examples: list[str] = field(default_factory=list)


Losses: TypeAlias = defaultdict[Subject, Loss]


@dataclass(frozen=True)
class Replacement:
    """The `old` sitemaps that a run replaces, the `new` ones, and those `kept` as they are."""

    published: PublishedSet
    old: Sequence[str]
    new: Sequence[Shard]
    kept: Sequence[Shard]

    def subjects(self, name: str) -> list[Subject]:
        """What the URLs of a published file count for."""
        subjects = [Subject("set"), Subject("file", name)]
        if place := self.published.names.parse_shard(name):
            subjects.append(Subject("section", place[0]))
        return subjects

    def open_new(self, shard: Shard) -> AbstractContextManager[IO[bytes]]:
        """Read a file of the new set."""
        store = self.published.store
        return store.open_staged(shard.staged) if shard.staged else store.open(shard.name)


def count_losses(replacement: Replacement) -> tuple[Losses, list[InputError]]:
    """The exact losses, and the errors of other tools' files that cannot be read to their end."""
    from sitemapsmith.storage.scratch import scratch_database

    published, errors = replacement.published, []
    names = [*replacement.old, *(shard.name for shard in replacement.kept)]
    schema = "CREATE TABLE old (file, loc, fields, is_news); CREATE TABLE new (loc, fields);"
    with scratch_database(schema) as db:
        for number, name in enumerate(names):
            try:
                with published.store.open(name) as file:
                    insert = f"INSERT INTO old VALUES ({number}, ?, ?, ?)"
                    db.executemany(insert, _entries(file, name))
            except InputError as error:
                if not published.marker_in(name):
                    errors.append(error)
        db.execute(
            "INSERT INTO new SELECT loc, fields FROM old WHERE file >= ?", (len(replacement.old),)
        )
        for shard in replacement.new:
            with replacement.open_new(shard) as file:
                rows = (entry[:2] for entry in _entries(file, shard.name))
                db.executemany("INSERT INTO new VALUES (?, ?)", rows)
        db.executescript(_FIND_FATES)

        losses: Losses = defaultdict(Loss)
        for number, fields, is_news, new_fields, urls in db.execute(_COUNT_FATES):
            for subject, is_lost in _fate(replacement, names[number], fields, is_news, new_fields):
                loss = losses[subject]
                loss.had += urls
                if is_lost:
                    loss.lost += urls
                    loss.is_foreign |= not published.marker_in(names[number])
                    wanted = _EXAMPLES - len(loss.examples)
                    found = db.execute(
                        _FIND_EXAMPLES, (number, fields, is_news, new_fields, wanted)
                    )
                    loss.examples += [loc for (loc,) in found]
    return losses, errors


def overestimate_losses(replacement: Replacement) -> Losses | None:
    """Losses that are at least as bad as the true ones, or None if a sample cannot tell."""
    published = replacement.published
    size = max(_SAMPLE_SIZE // len(replacement.old), _LEAST_SAMPLE_A_FILE)
    samples: list[_Sample] = []
    for name in replacement.old:
        if not published.marker_in(name):
            return None
        try:
            samples += _samples(published, name, size)
        except InputError:
            return None
    if not all(sample.entries for sample in samples):  # it is not laid out as we write it
        return None
    new_fields = _look_up({loc for sample in samples for loc in sample.entries}, replacement)

    losses: Losses = defaultdict(Loss)
    variances: defaultdict[Subject, float] = defaultdict(float)
    for sample in samples:
        fates = Counter((*entry, new_fields.get(loc)) for loc, entry in sample.entries.items())
        for fate, urls in fates.items():
            for subject, is_lost in _fate(replacement, sample.file, *fate):
                if (subject.name if subject.kind == "field" else "") in sample.speaks_for:
                    losses[subject].had += urls * sample.weight
                    losses[subject].lost += urls * sample.weight * is_lost
                    variances[subject] += urls * sample.weight * (sample.weight - 1) / 4
    for subject, variance in variances.items():
        losses[subject].lost += 3 * math.sqrt(variance)  # three standard deviations, at worst
    for shard in replacement.kept:
        for subject in replacement.subjects(shard.name):
            losses[subject].had += max(shard.urls - MAX_NEWS, 0)
    return losses


def _fate(
    replacement: Replacement, name: str, fields: int, is_news: bool, new_fields: int | None
) -> Iterator[tuple[Subject, bool]]:
    """Each subject that a published URL counts for, and whether it counts as lost there.

    `fields` has a bit for each of `FIELD_TAGS`. `new_fields` is None if the URL goes.
    """
    if not is_news:
        for subject in replacement.subjects(name):
            yield subject, new_fields is None
    if new_fields is not None:
        for bit, field_name in enumerate(FIELD_TAGS):
            if fields >> bit & 1:
                yield Subject("field", field_name), not new_fields >> bit & 1


def _bits(values: Iterable[object]) -> int:
    return sum(1 << bit for bit, value in enumerate(values) if value)


def _entries(file: IO[bytes], name: str) -> Iterator[tuple[str, int, bool]]:
    """The URLs of any tool's sitemap, each with its fields and whether it has a news block."""
    from sitemapsmith.sitemaps.raw_entries import normalised_locs
    from sitemapsmith.sitemaps.reader import SitemapReader

    for batch in filter(None, SitemapReader(file, name, on_stray=lambda _: None).batches()):
        for entry, loc in zip(batch, normalised_locs(batch), strict=True):
            more = entry.extensions
            fields = _bits([readable(entry.lastmod), *map(more.get, ("image", "video", "link"))])
            yield loc or entry.loc, fields, "news" in more


class _Sample(NamedTuple):
    """Some entries of one file, each of which stands for `weight` of its entries."""

    file: str
    entries: dict[bytes, tuple[int, bool]]  # as `_entries` gives them
    weight: float
    speaks_for: Collection[str]  # fields, and "" for the URLs themselves


def _samples(published: PublishedSet, name: str, size: int) -> Iterator[_Sample]:
    """An even sample of one of our files, and another for each field that few of its URLs have."""
    lines, weight, present = _draw(published, name, size)
    rare = {
        field_name
        for field_name in present
        if weight > 1 and 10 * sum(FIELD_TAGS[field_name] in line for line in lines) < len(lines)
    }
    yield _Sample(name, _parsed(lines), weight, {"", *present} - rare)
    for field_name in rare:
        lines, weight, _ = _draw(published, name, size, having=FIELD_TAGS[field_name])
        yield _Sample(name, _parsed(lines), weight, {field_name})


def _draw(
    published: PublishedSet, name: str, size: int, having: bytes = b""
) -> tuple[list[bytes], float, set[str]]:
    """About `size` random lines of a file, how many each stands for, and the file's fields."""
    chance = random.Random(name)  # seeded, so that a dry run draws what the real one will
    drawn: list[tuple[int, list[bytes]]] = []
    present: set[str] = set()
    total = 0
    with published.store.open(name) as file:
        for block in _blocks(file, name):
            present.update(f for f, tag in FIELD_TAGS.items() if f not in present and tag in block)
            lines = block.split(b"\n")
            if having:
                lines = [line for line in lines if having in line]
            if lines:
                total += len(lines)
                wanted = math.ceil(len(lines) * min(size / total, 1))
                drawn.append((len(lines), chance.sample(lines, wanted)))
    # Each block now gives its share of the whole, which was not known while it was read.
    weight = max(total / size, 1)
    sample = [
        line for lines, some in drawn for line in some[: int(lines / weight + chance.random())]
    ]
    return sample, weight, present


def _parsed(lines: Iterable[bytes]) -> dict[bytes, tuple[int, bool]]:
    return {
        found[1]: (_fields_in(line), _NEWS_TAG in line)
        for line in lines
        if (found := _LOCS.match(line))
    }


def _look_up(locs: Container[bytes], replacement: Replacement) -> dict[bytes, int]:
    """The fields that each of these URLs has in the new files, if it is there."""
    found = {}
    for shard in replacement.new:
        with replacement.open_new(shard) as file:
            for block in _blocks(file, shard.name):
                start = 0
                for loc in filter(locs.__contains__, _LOCS.findall(block)):
                    start = block.index(_URL_START + loc + b"<", start)
                    found[loc] = _fields_in(block[start : block.find(b"\n", start)])
    return found


def _fields_in(line: bytes) -> int:
    return _bits(tag in line for tag in FIELD_TAGS.values())


def _blocks(file: IO[bytes], name: str) -> Iterator[bytes]:
    """A file's XML in runs of whole lines. We write each entry on a line of its own."""
    with reading(name):
        content = unzipped(file)[1]
        while block := content.read(_BLOCK_BYTES):
            yield block + content.readline(MAX_ENTRY_BYTES)
