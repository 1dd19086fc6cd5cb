"""The gate: the reasons for which a run stops before it changes a published file.

A plugin or `scan` follows the built pages, so only a `max_shrink` that is set can stop it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from sitemapsmith.errors import PublishError
from sitemapsmith.messages import counted, printable, quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.losses import Loss, Measurement, Subject
from sitemapsmith.publishing.predecessor import Predecessor
from sitemapsmith.writing.shards import Shard

_ALLOWANCE = 10  # in our own files, a loss of this many URLs never stops a run
_PERCENT = {"set": 25, "file": 50, "field": 50, "section": 50}  # how much each subject may lose
_GOVERNED_BY_MAX_SHRINK = ("set", "section")
_WHOLE_SET = Subject("set")
_SMALL_SAMPLE, _LARGE_SAMPLE = 600, 25_000
_MOST_REASONS_SHOWN = 4


class Reason(NamedTuple):
    """What a run would lose. `is_shrinkage` says that `max_shrink` could allow it."""

    text: str
    is_shrinkage: bool = False


def stop_for(reasons: Iterable[Reason], settings: WriteSettings) -> None:
    """Raise `PublishError` if there is a reason, unless the run is forced."""
    found = [] if settings.force else list(reasons)
    if not found:
        return
    lines = [reason.text for reason in found[:_MOST_REASONS_SHOWN]]
    if unnamed := len(found) - len(lines):
        lines.append(f"and {unnamed:,} more like these")
    shrinks = any(reason.is_shrinkage for reason in found)
    ways_on = ["pass `force` once"] if "force" in settings.offered() else []
    ways_on += ["raise `max_shrink`"] if shrinks else []
    lines.append(f"Nothing was changed. If this is what you want, {', or '.join(ways_on)}")
    raise PublishError("\n".join(lines), code="set-shrinks" if shrinks else "would-lose")


def reasons_against(
    old: Predecessor,
    shards: Sequence[Shard],
    settings: WriteSettings,
    public_url: str,
    skipped: int,
    accepted: int,
) -> Iterator[Reason]:
    """All that speaks against replacing `old` by `shards`, whose index names `public_url`."""
    if not settings.is_built_site:
        if skipped > max(accepted, _ALLOWANCE):
            yield Reason(
                f"{skipped:,} of the {skipped + accepted:,} rows are invalid and would be skipped; "
                "check the input and `base_url`"
            )
        yield from _lost_addresses(old, public_url)
        yield from _left_behind(old, shards)
    if not settings.is_built_site or settings.max_shrink is not None:
        yield from _lost_urls(old, shards, settings)


def is_too_much(lost: int, had: int, settings: WriteSettings) -> bool:
    """Whether a set of ours may not lose this many URLs."""
    return lost > _ALLOWANCE and _is_over(_limit("set", settings), Loss(had, lost))


def _limit(kind: str, settings: WriteSettings) -> float:
    if kind in _GOVERNED_BY_MAX_SHRINK and settings.max_shrink is not None:
        return settings.max_shrink
    return math.inf if settings.is_built_site else _PERCENT[kind]


def _lost_addresses(old: Predecessor, public_url: str) -> Iterator[Reason]:
    """Engines find the set by the URLs of its index and its shards."""
    folders = sorted(folder for folder in old.folders if "://" in folder)
    if folders and _host_and_path(public_url) not in map(_host_and_path, folders):
        yield Reason(
            f"the index would name its shards under {public_url}, and not under "
            f"{printable(folders[0])} as it does now; check `base_url` and `public_url`"
        )
    for name in old.abandoned:
        yield Reason(
            f"{name} would be deleted, though engines may know the set by that name; "
            f"to keep it, pass `index_name='{name}'`"
        )
    if old.elsewhere:
        yield Reason(
            f"the index would no longer list {counted(len(old.elsewhere), 'file')} that the "
            f"destination does not hold, such as {quoted(old.elsewhere[0])}; "
            "to leave that index alone, pass another `index_name`"
        )


def _left_behind(old: Predecessor, shards: Sequence[Shard]) -> Iterator[Reason]:
    """An index under another name that has mostly the same URLs is this set's old self."""
    urls = sum(shard.urls for shard in shards)
    for index, sitemaps in old.other_sets().items():
        loss = Measurement(old.published, sitemaps, shards, _SMALL_SAMPLE).losses[_WHOLE_SET]
        in_both = loss.had - loss.lost
        if 2 * in_both > max(loss.had, urls):
            yield Reason(
                f"{index} lists most of these URLs already, and would never be updated again; "
                f"to replace it, pass `index_name='{index}'`, and `shard_name` to keep its "
                "shards' names"
            )


def _host_and_path(url: str) -> tuple[str, str]:
    host, _, path = url.partition("://")[2].partition("/")
    return host.lower(), unquote(path)


def _lost_urls(
    old: Predecessor, shards: Sequence[Shard], settings: WriteSettings
) -> Iterator[Reason]:
    """A small sample of the files that change clears most runs. Only a large one stops a run."""
    changed = old.changed_sitemaps()
    kept = [shard for shard in shards if shard.name in old.kept]
    new = [shard for shard in shards if shard.name not in old.kept]
    if not changed:
        return

    def limit(subject: Subject) -> float:
        is_exempt = subject.kind == "file" and not old.is_dropped(subject.name)
        return math.inf if is_exempt else _limit(subject.kind, settings)

    # The lower the limit, the more URLs it takes to tell that a loss is well below it.
    size = _SMALL_SAMPLE
    if (percent := _limit("set", settings)) < _PERCENT["set"]:
        size = round(min(size * _PERCENT["set"] / (percent or 0.01), _LARGE_SAMPLE))
    small = Measurement(old.published, changed, new, size)
    for shard in kept:
        small.add_unread(shard)
    is_in_doubt = any(
        _is_over(limit(subject) / 2, loss) and (loss.lost > _ALLOWANCE or loss.is_foreign)
        for subject, loss in small.losses.items()
    )
    if not (is_in_doubt or small.errors):
        return

    everything = [*changed, *(shard.name for shard in kept)]
    large = Measurement(old.published, everything, shards, _LARGE_SAMPLE)
    for error in large.errors:
        yield Reason(f"a file that would be replaced cannot be read: {error}")
    too_great = {
        subject: loss
        for subject, loss in large.losses.items()
        if _is_over(limit(subject), loss) and (len(loss.seen) > _ALLOWANCE or loss.is_foreign)
    }
    for subject in sorted(too_great, key=lambda it: (list(_PERCENT).index(it.kind), it.name)):
        loss = too_great[subject]
        is_only_section = subject.kind == "section" and loss == too_great.get(_WHOLE_SET)
        if not is_only_section:
            yield Reason(_describe(subject, loss), subject.kind in _GOVERNED_BY_MAX_SHRINK)


def _is_over(percent: float, loss: Loss) -> bool:
    return 100 * loss.lost > percent * loss.had


def _about(estimate: float) -> str:
    three_digits = float(f"{estimate:.3g}")
    return f"about {three_digits:,.0f}"


def _describe(subject: Subject, loss: Loss) -> str:
    lost = _about(loss.lost) if loss.is_lost_estimated else f"{loss.lost:,.0f}"
    urls = f"{_about(loss.had)} URLs" if loss.is_had_estimated else counted(round(loss.had), "URL")
    its_urls = urls if loss.is_had_estimated else f"its {urls}"
    locs = (loc.decode(errors="replace").replace("&amp;", "&") for loc in sorted(loss.seen)[:3])
    examples = ", ".join(map(quoted, locs))
    match subject:
        case ("set", _):
            return f"the published set would lose {lost} of {its_urls}, such as {examples}"
        case ("section", name):
            section = f"section {quoted(name)}" if name else "the part without a section"
            return f"{section} would lose {lost} of {its_urls}, such as {examples}"
        case ("field", name):
            return f"{lost} of {urls} would lose their {name}, such as {examples}"
        case _:
            return (
                f"{subject.name} would be dropped, and with it {lost} of {its_urls}, such as "
                f"{examples}; make `shard_name` fit it or, if it is kept by hand, give sync "
                f"`extra_sitemaps='{subject.name}'`"
            )
