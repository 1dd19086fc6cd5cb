"""The guard against an input that came back short, which looks like a mass deletion."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from sitemapsmith.errors import InputError, PublishError
from sitemapsmith.messages import counted, quoted
from sitemapsmith.protocol import MAX_URLS
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.storage.stores import Store
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.writing.shards import Shard

log = logging.getLogger(__name__)

WARNING_PERCENT = 50
_MOST_NAMED = 3
_END_TAG = b"</url>"


def check_shrink(
    before: Mapping[str, int],
    after: Mapping[str, int],
    max_shrink: float | None,
    *,
    level: int = logging.WARNING,
) -> None:
    """Refuse to lose over `max_shrink` percent of the set or of a section. Without it, only warn.

    `before` and `after` give the number of URLs in each section.
    """
    losses = list(_losses(before, after, max_shrink))
    if not losses:
        return
    text = ", and ".join(losses[:_MOST_NAMED])
    if unnamed := len(losses[_MOST_NAMED:]):
        text += f", and likewise {counted(unnamed, 'more section')}"
    if max_shrink is None:
        log.log(level, "%s; to refuse such a run, pass %s", text, "`max_shrink`")
    else:
        raise PublishError(
            f"{text}, which is a loss of over {max_shrink:g}%; check the input, or raise "
            + "`max_shrink`"
            + ". Nothing was changed",
            code="set-shrinks",
        )


def check_against_published(
    published: PublishedSet, shards: Sequence[Shard], max_shrink: float | None, level: int
) -> None:
    """Apply `check_shrink` to the set that `shards` would replace, reading as little as may be."""
    after: Counter[str] = Counter()
    for shard in shards:
        after[shard.section] += shard.urls
    listed = {unquote(name): entry.digest for name, entry in published.listed().items()}
    places = {name: published.names.parse_shard(name) for name in listed}
    if not (listed and all(listed.values()) and all(places.values())):
        # Another tool's files, or one flat file, tell of no sections.
        total = published.count_urls(published.indexes) if published.indexes else 0
        check_shrink({"": total}, {"": after.total()}, max_shrink, level=level)
        return

    # A shard that changes counts as a full one, and is read only if that could matter.
    known = {shard.digest: shard.urls for shard in shards}
    before: Counter[str] = Counter()
    unread: dict[str, list[str]] = defaultdict(list)
    for name, place in places.items():
        if place and name in published.stamps:
            before[place[0]] += known.get(listed[name], MAX_URLS)
            if listed[name] not in known:
                unread[place[0]].append(name)

    def read(section: str) -> None:
        for name in unread.pop(section):
            before[section] += _urls_in(published.store, name) - MAX_URLS

    for section in list(unread):
        if _loses_too_much(before[section], after[section], max_shrink):
            read(section)
    if _loses_too_much(before.total(), after.total(), max_shrink):
        for section in list(unread):
            read(section)
    check_shrink(before, after, max_shrink, level=level)


def _urls_in(store: Store, name: str) -> int:
    """Count the end tags in one of our own shards, which is far quicker than parsing it."""
    urls, rest = 0, b""
    with suppress(InputError), store.open(name) as file, reading(name):
        content = unzipped(file)[1]
        while chunk := content.read(2**20):
            urls += (rest + chunk).count(_END_TAG)
            rest = chunk[1 - len(_END_TAG) :]
    return urls


def _loses_too_much(before: int, after: int, max_shrink: float | None) -> bool:
    return 100 * (before - after) > before * (WARNING_PERCENT if max_shrink is None else max_shrink)


def _losses(
    before: Mapping[str, int], after: Mapping[str, int], max_shrink: float | None
) -> Iterator[str]:
    parts = {"the set": (sum(before.values()), sum(after.values()))}
    if len(before.keys() | after.keys()) > 1:
        for section in sorted(before):
            name = f"section {quoted(section)}" if section else "the part without a section"
            parts[name] = before[section], after.get(section, 0)
    for name, (old, new) in parts.items():
        if _loses_too_much(old, new, max_shrink):
            yield f"{name} shrinks from {counted(old, 'URL')} to {new:,}"
