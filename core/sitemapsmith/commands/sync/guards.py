"""The reasons to stop a run that would lose URLs or files. `force` lifts them all."""

import logging
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

from sitemapsmith.commands.sync.ledger import Ledger, Slot
from sitemapsmith.options.sync import SyncSettings
from sitemapsmith.publishing.publisher import Publisher
from sitemapsmith.publishing.shrink import WARNING_PERCENT
from sitemapsmith.sitemaps.published import count_urls

log = logging.getLogger(__name__)


def doubts_about_index(
    settings: SyncSettings, ledger: Ledger, publisher: Publisher, hand_kept: Collection[str]
) -> Iterator[str]:
    """Compare the published index with the ledger, before any row is read."""
    slots, retired = {slot.name: slot for slot in ledger.slots()}, ledger.retired_files()
    for encoded, listed in sorted(publisher.listed().items()):
        name = unquote(encoded)
        slot = slots.get(name)
        if name in hand_kept or name in retired or name not in publisher.stamps:
            continue
        if slot is None and not publisher.is_ours(name):
            problem = f"the index lists {name}, which is neither a shard nor an extra sitemap"
            if ledger.is_new:
                yield (
                    f"{problem}; make "
                    + "`shard_name`"
                    + " fit it, or name it in "
                    + "`extra_sitemaps`"
                )
            log.warning("%s, so it leaves the index", problem)
        elif settings.relies_on_ledger and (
            slot is None or (slot.stamp is not None and listed.digest not in ("", slot.digest))
        ):
            yield (
                f"{name} was published by a run that {ledger.name} knows nothing of; sync all "
                "rows, or delete that ledger, which is then rebuilt from the published files"
            )


def doubts_about_flat_file(
    settings: SyncSettings, publisher: Publisher, rows: int
) -> Iterator[str]:
    """A flat sitemap that has the index's name holds URLs that no ledger knows."""
    index_name = settings.index_name
    urls = 0 if publisher.listed() else count_urls(publisher.store, [index_name])
    if urls > (0 if settings.relies_on_ledger else 2 * rows):
        yield (
            f"the index would replace {index_name}, which lists {urls:,} URLs itself; "
            f"to keep them, rename it {settings.names.shard(settings.section, 0)}"
        )


def doubts_about_removals(
    settings: SyncSettings, removed: int, before: int, rows: int
) -> Iterator[str]:
    """A query that comes back short looks like a mass deletion."""
    if removed and not rows:
        yield f"the input has no rows, so all {removed:,} URLs would be removed; check its source"
    if 100 * removed > before * max(WARNING_PERCENT, settings.max_shrink or 0):
        fix: str = "pass `partial` if it holds only changes"
        fix = "check the input" if settings.partial else fix
        yield f"the input would remove {removed:,} of {before:,} URLs; " + fix


def doubts_about_takeover(
    adopted: Sequence[Slot], ledger: Ledger, publisher: Publisher
) -> Iterator[str]:
    """A hand-kept file whose name fits the pattern looks like a section with no rows."""
    remaining = set(ledger.sections())
    foreign = [slot for slot in adopted if not publisher.is_ours(slot.name)]
    for slot in foreign:
        if slot.section not in remaining:
            yield (
                f"no row belongs in {slot.name}, so it would be deleted; if it is kept by hand, "
                "pass " + f"`extra_sitemaps='{slot.name}'`"
            )
    if foreign:
        names = ", ".join({slot.section: slot.name for slot in reversed(foreign)}.values())
        log.info("taking over %d files as shards, such as %s", len(foreign), names)
