"""Divides the ledger's URLs into shards, and stages only those that are due."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from fractions import Fraction
from itertools import chain, pairwise, repeat

from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.commands.sync.ledger import END, Ledger, Slot
from sitemapsmith.errors import ConfigError
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.options.file_names import UNNUMBERED
from sitemapsmith.publishing.publisher import Publisher
from sitemapsmith.writing.shards import ShardWriter

_Names = Iterator[tuple[int, str]]  # each with its number


class Packer:
    """Packs one run's shards."""

    def __init__(self, ledger: Ledger, publisher: Publisher, settings: SyncSettings) -> None:
        self._ledger = ledger
        self._publisher = publisher
        self._settings = settings
        self._writer = ShardWriter(publisher.staging, settings)

    def pack(self, grown: Iterable[str]) -> list[Slot]:
        """Stage what is due and return the whole set. The `grown` sections may be new."""
        sections: dict[str, list[Slot]] = defaultdict(list)
        for slot in self._ledger.slots():
            sections[slot.section].append(slot)
        slots = []
        for section in sorted({*sections, *grown}):
            free = self._free_names(section, sections[section])
            checked = [self._checked(slot, free) for slot in sections[section]]
            packed = self._rewrite(section, checked, free)
            if self._settings.compact and (sparse := self._sparse(packed)):
                packed = self._repack(packed, sparse, free)
            slots += sorted(packed, key=lambda slot: slot.number)
        self._ledger.save_slots(slots)
        return slots

    def _free_names(self, section: str, slots: list[Slot]) -> _Names:
        """For further shards. None replaces a file of the user's."""
        published = self._publisher
        highest = max((slot.number for slot in slots), default=UNNUMBERED - 1)
        for number, name in published.free_names(section):
            is_users = name in published.stamps and not published.is_the_sets(name)
            if number > highest and not (is_users or name in published.hand_kept):
                yield number, name

    def _checked(self, slot: Slot, free: _Names) -> Slot:
        """The shard, named as the settings say, and due if its file was touched."""
        names, publisher = self._settings.names, self._publisher
        parsed = names.parse_shard(slot.name)
        place = parsed and (clean_section(parsed[0]), parsed[1])
        if place != (slot.section, slot.number) or slot.name.endswith(".gz") != names.gzip:
            name = names.shard(slot.section, slot.number)
            number, name = next(free) if publisher.is_anothers(name) else (slot.number, name)
            slot = replace(slot, number=number, name=name, stamp=None)
        if slot.name in publisher.hand_kept:
            raise ConfigError(
                f"`extra_sitemaps='{slot.name}'` is a shard in the ledger; rename the file, "
                "or delete the ledger, which is then rebuilt without it",
                code="ledger-mismatch",
            )
        return slot if slot.stamp == publisher.stamps.get(slot.name) else replace(slot, stamp=None)

    def _rewrite(self, section: str, slots: list[Slot], free: _Names) -> list[Slot]:
        """Stage a section's due shards. The last goes last, since the others spill into it."""
        if not slots:
            return self._write(section, 0, END, free)
        packed, last = [], slots[-1]
        for slot, following in pairwise(slots):
            if slot.stamp is not None:
                packed.append(slot)
                continue
            start, stop = slot.first_position, following.first_position
            written = self._write(section, start, stop, repeat((slot.number, slot.name)))
            packed += written[:1]
            if len(written) > 1:
                self._ledger.move_to_end(section, written[1].first_position, stop)
                last = replace(last, stamp=None)
        if last.stamp is not None:
            return [*packed, last]
        free = chain([(last.number, last.name)], free)
        return packed + self._write(section, last.first_position, END, free)

    def _sparse(self, slots: list[Slot]) -> list[Slot]:
        """The fewest shards whose repacking saves as many files as repacking all would."""

        def room(slot: Slot) -> Fraction:
            by_urls = Fraction(slot.urls, self._settings.max_urls)
            return 1 - max(by_urls, Fraction(slot.uncompressed_size, self._settings.max_bytes))

        spare, chosen = int(sum(map(room, slots))), slots[-1:]
        freed = sum(map(room, chosen))
        for slot in sorted(slots[:-1], key=room, reverse=True):
            if freed < spare:
                chosen.append(slot)
                freed += room(slot)
        return chosen if spare else []

    def _repack(self, slots: list[Slot], sparse: list[Slot], free: _Names) -> list[Slot]:
        """Move the URLs of sparse shards to the end, and pack them under the same names."""
        section = slots[0].section
        end = self._ledger.last_position(section) + 1
        stops = [slot.first_position for slot in slots[1:]] + [end]
        names = {slot.number: slot.name for slot in sparse}
        for slot, stop in zip(slots, stops, strict=True):
            if slot.number in names:
                self._ledger.move_to_end(section, slot.first_position, stop, after=end)
        kept = [slot for slot in slots if slot.number not in names]
        return kept + self._write(section, end, END, chain(sorted(names.items()), free))

    def _write(self, section: str, start: int, stop: int, names: _Names) -> list[Slot]:
        """Stage a range of positions in as many shards as it takes, each with the next name."""
        for records in self._ledger.records(section, start, stop):
            self._writer.add(records)
        slots = []
        for shard, (number, name) in zip(self._writer.close(), names, strict=False):
            figures = asdict(replace(shard, section=section, name=name))
            slots.append(Slot(**figures, first_position=start, number=number))
            start = self._ledger.position_after(section, start, shard.urls)
        return slots
