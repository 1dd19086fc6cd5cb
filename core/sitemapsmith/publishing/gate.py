"""The gate: the reasons for which a run stops before it changes a published file."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from sitemapsmith.errors import PublishError
from sitemapsmith.messages import counted, printable, quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.losses import (
    Loss,
    Losses,
    Replacement,
    Subject,
    count_losses,
    overestimate_losses,
)
from sitemapsmith.publishing.predecessor import Predecessor

SET_PERCENT = 25
HALF = 50
ALLOWANCE = 10  # in our own files, a loss of this many URLs never stops a run
_MOST_REASONS_SHOWN = 4


class Reason(NamedTuple):
    """What a run would lose, and how to avoid that. `is_shrinkage` if `max_shrink` governs it."""

    text: str
    is_shrinkage: bool = False


def stop_for(reasons: Iterable[Reason], settings: WriteSettings) -> None:
    """Raise `PublishError` if there is a reason, unless the run is forced."""
    found = [] if settings.force else list(reasons)
    if not found:
        return
    lines = [reason.text for reason in found[:_MOST_REASONS_SHOWN]]
    if unnamed := len(found) - len(lines):
        lines.append(f"and there {'is' if unnamed == 1 else 'are'} {unnamed:,} more like these")
    shrinks = any(reason.is_shrinkage for reason in found)
    ways_on = ["pass `force` once"] if "force" in settings.offered() else []
    ways_on += ["raise `max_shrink`"] if shrinks else []
    lines.append(f"Nothing was changed. If this is what you want, {', or '.join(ways_on)}")
    raise PublishError("\n".join(lines), code="set-shrinks" if shrinks else "would-lose")


def lost_urls(
    replacement: Replacement, settings: WriteSettings, is_dropped: Callable[[str], bool]
) -> list[Reason]:
    """Compare the URLs. A file that `is_dropped` may be hand-kept, so it is also judged alone."""

    def is_too_much(subject: Subject, loss: Loss) -> bool:
        percent: float = HALF
        if subject.kind in ("set", "section"):
            default = SET_PERCENT if subject.kind == "set" else HALF
            percent = default if settings.max_shrink is None else settings.max_shrink
        elif settings.is_built_site or (subject.kind == "file" and not is_dropped(subject.name)):
            return False
        allowance = 0 if loss.is_foreign else ALLOWANCE
        return loss.lost > allowance and 100 * loss.lost > percent * loss.had

    def too_much(losses: Losses) -> dict[Subject, Loss]:
        return {subject: loss for subject, loss in losses.items() if is_too_much(subject, loss)}

    if not replacement.old:
        return []
    estimate = overestimate_losses(replacement)
    if estimate is not None and not too_much(estimate):
        return []
    losses, errors = count_losses(replacement)
    reasons = [Reason(f"a file that would be replaced cannot be read: {error}") for error in errors]
    found = too_much(losses)
    whole = found.get(Subject("set"))
    for subject in sorted(found, key=_order):
        if subject.kind != "section" or found[subject] != whole:  # which would say the same twice
            text = _describe(subject, found[subject])
            reasons.append(Reason(text, is_shrinkage=subject.kind in ("set", "section")))
    return reasons


def skipped_rows(skipped: int, accepted: int) -> Iterator[Reason]:
    """Most rows being bad points to a wrong option or a wrong input, and not to a few slips."""
    if skipped > max(accepted, ALLOWANCE):
        yield Reason(
            f"{skipped:,} of the {skipped + accepted:,} rows are invalid and would be skipped; "
            "check the input and `base_url`"
        )


def lost_files(old: Predecessor) -> Iterator[Reason]:
    """What engines know of another tool's set, and would no longer find after a takeover."""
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


def moved_index(old_folders: Collection[str], new_folder: str) -> Iterator[Reason]:
    """An index that names its shards at a wrong address takes all of them from the engines."""
    absolute = sorted(folder for folder in old_folders if "://" in folder)
    if absolute and _address(new_folder) not in map(_address, absolute):
        yield Reason(
            f"the index would name its shards under {new_folder}, and not under "
            f"{printable(absolute[0])} as it does now; check `base_url` and `public_url`"
        )


def _address(folder: str) -> tuple[str, str]:
    """A folder's host and path. A move from http to https changes neither."""
    host, _, path = folder.partition("://")[2].partition("/")
    return host.lower(), unquote(path)


def _order(subject: Subject) -> tuple[int, str]:
    return ["set", "file", "field", "section"].index(subject.kind), subject.name


def _describe(subject: Subject, loss: Loss) -> str:
    lost, urls = f"{loss.lost:,.0f}", counted(int(loss.had), "URL")
    examples = ", ".join(map(quoted, loss.examples))
    match subject:
        case ("set", _):
            return f"the published set would lose {lost} of its {urls}, such as {examples}"
        case ("section", name):
            section = f"section {quoted(name)}" if name else "the part without a section"
            return f"{section} would lose {lost} of its {urls}, such as {examples}"
        case ("field", name):
            return f"{lost} of {urls} would lose their {name}, such as {examples}"
        case _:
            return (
                f"{subject.name} would be dropped, and with it {lost} of its {urls}, such as "
                f"{examples}; make `shard_name` fit it or, if it is kept by hand, give sync "
                f"`extra_sitemaps='{subject.name}'`"
            )
