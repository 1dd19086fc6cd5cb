"""Divides the ledger's URLs into shards, and stages only those that are due."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain

from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.commands.sync.ledger import END, Ledger, Slot
from sitemapsmith.errors import ConfigError
from sitemapsmith.options.file_names import UNNUMBERED
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.publisher import Publisher
from sitemapsmith.writing.shards import Shard, ShardWriter


class Packer:
    """Packs one run's shards."""

    def __init__(self, ledger: Ledger, publisher: Publisher, settings: WriteSettings) -> None:
        self._ledger = ledger
        self._publisher = publisher
        self._settings = settings
        self._retired = ledger.retired_files()
        self._writer = ShardWriter(publisher.staging, settings)
        self._staged: dict[str, str | None] = {}

    def pack(self, *, compact: bool) -> list[Shard]:
        """Stage what is due, bring the ledger's shards up to date, and return the whole set."""
        sections: dict[str, list[Slot]] = defaultdict(list)
        for slot in self._checked_slots():
            sections[slot.section].append(slot)
        slots = [
            slot
            for section in self._ledger.sections()
            for slot in self._pack_section(section, sections[section], compact)
        ]
        self._ledger.save_slots(slots)
        return [
            Shard(
                name=slot.name,
                section=slot.section,
                urls=slot.urls,
                size=slot.size,
                uncompressed_size=slot.uncompressed_size,
                digest=slot.digest,
                newest=slot.newest,
                staged=self._staged.get(slot.name),
            )
            for slot in sorted(slots, key=lambda slot: (slot.section, slot.number))
        ]

    def _checked_slots(self) -> Iterator[Slot]:
        """The shards, made due if their file was touched, and named as the settings say."""
        names, slots = self._settings.names, self._ledger.slots()
        for slot in slots:
            parsed = names.parse_shard(slot.name)
            place = parsed and (clean_section(parsed[0]), parsed[1])
            if place != (slot.section, slot.number) or slot.name.endswith(".gz") != names.gzip:
                if self._publisher.is_anothers(names.shard(slot.section, slot.number)):
                    taken = [other.number for other in slots if other.section == slot.section]
                    slot.number = next(self._free_numbers(slot.section, taken))
                slot.name, slot.stamp = names.shard(slot.section, slot.number), None
            if slot.name in self._publisher.hand_kept:
                raise ConfigError(
                    f"`extra_sitemaps='{slot.name}'` is a shard in the ledger; rename the file, "
                    "or delete the ledger, which is then rebuilt without it",
                    code="ledger-mismatch",
                )
            if slot.stamp != self._publisher.stamps.get(slot.name):
                slot.stamp = None
            yield slot

    def _pack_section(self, section: str, slots: list[Slot], compact: bool) -> list[Slot]:
        numbers = self._free_numbers(section, [slot.number for slot in slots])
        if not slots:
            slots = [self._slot(section, 0, next(numbers))]
        packed = self._rewrite(slots, numbers)
        if compact and (sparse := self._sparse(packed)):
            packed = self._merge(packed, sparse, numbers)
        return packed

    def _rewrite(self, slots: list[Slot], numbers: Iterator[int]) -> list[Slot]:
        """Stage a section's due shards. The last goes last, since the others spill into it."""
        *earlier, last = slots
        packed = []
        for slot, following in zip(earlier, slots[1:], strict=True):
            if slot.stamp is not None:
                packed.append(slot)
            elif shards := self._write(slot, following.first_position):
                packed.append(self._filled(slot, shards[0]))
                if shards[1:]:
                    cut = self._position_after(packed[-1])
                    self._ledger.move_to_end(slot.section, cut, following.first_position)
                    last.stamp = None
        return packed + (self._write_tail(last, numbers) if last.stamp is None else [last])

    def _write_tail(self, slot: Slot, numbers: Iterator[int]) -> list[Slot]:
        """Stage everything from a slot to the section's end, in as many shards as it takes."""
        packed: list[Slot] = []
        for shard in self._write(slot, END):
            if packed:
                slot = self._slot(slot.section, self._position_after(packed[-1]), next(numbers))
            packed.append(self._filled(slot, shard))
        return packed

    def _sparse(self, slots: list[Slot]) -> list[Slot]:
        """The fewest shards whose repacking saves as many files as repacking all would."""

        def room(slot: Slot) -> Fraction:
            by_urls = Fraction(slot.urls, self._settings.max_urls)
            return 1 - max(by_urls, Fraction(slot.uncompressed_size, self._settings.max_bytes))

        spare = int(sum(map(room, slots)))
        chosen, freed = [slots[-1]], room(slots[-1])
        for slot in sorted(slots[:-1], key=room, reverse=True):
            if freed < spare:
                chosen.append(slot)
                freed += room(slot)
        return chosen if spare else []

    def _merge(self, slots: list[Slot], sparse: list[Slot], numbers: Iterator[int]) -> list[Slot]:
        """Move the URLs of sparse shards to the end, and pack them under the same numbers."""
        section, end = slots[0].section, self._ledger.last_position(slots[0].section) + 1
        reused = sorted(slot.number for slot in sparse)
        stops = [slot.first_position for slot in slots[1:]] + [end]
        kept = []
        for slot, stop in zip(slots, stops, strict=True):
            if slot.number in reused:
                self._ledger.move_to_end(section, slot.first_position, stop, after=end)
            else:
                kept.append(slot)
        numbers = chain(reused, numbers)
        return kept + self._write_tail(self._slot(section, end, next(numbers)), numbers)

    def _write(self, slot: Slot, stop: int) -> list[Shard]:
        for records in self._ledger.records(slot.section, slot.first_position, stop):
            self._writer.add(records)
        return self._writer.close()

    def _filled(self, slot: Slot, shard: Shard) -> Slot:
        self._staged[slot.name] = shard.staged
        return replace(
            slot,
            urls=shard.urls,
            size=shard.size,
            uncompressed_size=shard.uncompressed_size,
            digest=shard.digest,
            newest=shard.newest,
        )

    def _slot(self, section: str, first_position: int, number: int) -> Slot:
        return Slot(section, first_position, number, self._settings.names.shard(section, number))

    def _position_after(self, slot: Slot) -> int:
        return self._ledger.position_after(slot.section, slot.first_position, slot.urls)

    def _free_numbers(self, section: str, taken: list[int]) -> Iterator[int]:
        start = max(taken) + 1 if taken else UNNUMBERED
        return self._publisher.free_numbers(section, start, self._must_keep)

    def _must_keep(self, name: str) -> bool:
        """Whether a shard of this name would overwrite a file of the user's."""
        exists = name in self._publisher.stamps and name not in self._retired
        return name in self._publisher.hand_kept or (exists and not self._publisher.is_ours(name))
