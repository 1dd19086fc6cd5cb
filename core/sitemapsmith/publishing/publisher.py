"""The one publisher: makes staged shards the live set without ever breaking it.

A run is planned in full and passes the gate before anything changes. Then the order is the
guarantee: changed shards go in, the index last, and only then are stale files deleted. So after a
kill the index names only whole files that exist.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import warn
from sitemapsmith.options.file_names import STYLESHEET_NAME
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing import gate
from sitemapsmith.publishing.destination import warn_of_unused_options
from sitemapsmith.publishing.index import extra_url, next_date, stage_indexes
from sitemapsmith.publishing.losses import Replacement
from sitemapsmith.publishing.predecessor import Predecessor
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.publishing.result import FileKind, PublishedFile, WriteResult
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.storage.stores import Store, temporary_folder, writing_to
from sitemapsmith.storage.streams import unzipped
from sitemapsmith.writing.shards import Shard, stage


@contextmanager
def publishing(store: Store, settings: WriteSettings) -> Iterator["Publisher"]:
    """Claim a store for one run. Whatever is not published when the block ends is discarded.

    A dry run writes nothing to the store, not even a lock.
    """
    with ExitStack() as stack:
        with writing_to(store):
            claim = store.claim(settings.wait, must_lock=settings.wait > 0)
            staging = stack.enter_context(temporary_folder() if settings.dry_run else claim)
            publisher = Publisher(store, staging, settings)
        yield publisher


class _Planned(NamedTuple):
    file: Shard
    kind: FileKind
    is_kept: bool

    def result(self) -> PublishedFile:
        return PublishedFile(
            name=self.file.name,
            kind=self.kind,
            status="kept" if self.is_kept else "written",
            urls=self.file.urls,
            size=self.file.size,
            uncompressed_size=self.file.uncompressed_size,
            lastmod=self.file.newest or None,
        )


class Publisher(PublishedSet):
    """Replaces a published set by the files that wait in `staging`."""

    def __init__(self, store: Store, staging: Path, settings: WriteSettings) -> None:
        super().__init__(store, settings.names)
        self.staging = staging
        self._settings = settings
        self._plan: dict[str, _Planned] = {}  # in the order in which the files go in

    def publish(
        self,
        shards: Sequence[Shard],
        base_url: str,
        *,
        skipped: int = 0,
        duplicates: int = 0,
        accepted: int | None = None,
        hand_kept: Sequence[Shard] = (),
        beside: Sequence[Shard] = (),
        adopted: Collection[str] = (),
        index_copy: str = "",
        extra_sitemaps: Sequence[str] = (),
        closing_comment: str = "",
        is_approved: bool = False,
        commit: Callable[[], None] | None = None,
    ) -> WriteResult:
        """Publish named shards under an index.

        `skipped` counts the bad rows. `accepted` counts the others, if they are not the shards'
        URLs and their `duplicates`. The index lists the user's `hand_kept` files too, but not
        those `beside` it. `adopted` names files that are the set's to replace or delete, though
        they lack our marker. `index_copy` is a second name for the index, `extra_sitemaps` are
        other sitemaps' URLs for it to list, and `closing_comment` follows its end tag.
        `is_approved` says that this very set has passed the gate before. `commit` is called once
        nothing can refuse the run, just before the first change.
        """
        listed, settings = [*shards, *hand_kept], self._settings
        if not (listed and base_url):
            raise _no_urls()
        warn_of_unused_options(self.store, settings, is_flat=False)
        public_url = settings.public_url or base_url
        self._plan_stylesheet()
        dated = self._plan_shards(listed)
        for file in beside:
            self._add(file, "sitemap")
        extra_urls = [extra_url(given, base_url) for given in extra_sitemaps]
        closing = _comment(closing_comment)
        indexes = stage_indexes(dated, public_url, settings, self.staging, extra_urls, closing)
        if index_copy:
            data, first = Path(str(indexes[0].staged)).read_bytes(), indexes[0]
            copy = stage(data, self.staging, index_copy, urls=first.urls, lastmod=first.newest)
            self._add(copy, "index")
        for index in reversed(indexes):
            self._add(index, "index")

        old = self._predecessor(adopted=adopted)
        urls = sum(shard.urls for shard in listed)
        if not is_approved:
            rows = urls + duplicates if accepted is None else accepted
            # The user's own edits to a hand-kept file are no loss.
            edited = {file.name for file in hand_kept}.intersection(self.listed())
            gate.stop_for(self._reasons(old, listed, skipped, rows, public_url, edited), settings)
        submit = [public_url + path_reference(index.name) for index in indexes]
        files = self._apply(old, submit, commit)
        return WriteResult(
            urls=urls, files=files, submit=tuple(submit), skipped=skipped, duplicates=duplicates
        )

    def publish_flat(
        self,
        files: Sequence[Shard],
        base_url: str,
        *,
        skipped: int = 0,
        duplicates: int = 0,
        closing_comment: str = "",
    ) -> WriteResult:
        """Publish the one file, if any, of a flat destination."""
        if not files:
            raise _no_urls()
        warn_of_unused_options(self.store, self._settings, is_flat=True)
        flat = self._followed_by(files[0], _comment(closing_comment))
        self._plan_stylesheet()
        self._add(flat, "sitemap")
        old = self._predecessor(flat.name)
        gate.stop_for(self._reasons(old, [flat], skipped, flat.urls + duplicates), self._settings)
        submit = [(self._settings.public_url or base_url) + path_reference(flat.name)]
        return WriteResult(
            urls=flat.urls,
            files=self._apply(old, submit),
            submit=tuple(submit),
            skipped=skipped,
            duplicates=duplicates,
        )

    def _add(self, file: Shard, kind: FileKind, is_kept: bool | None = None) -> None:
        self._plan[file.name] = _Planned(file, kind, self.has(file) if is_kept is None else is_kept)

    def _plan_stylesheet(self) -> None:
        """It is never deleted, since every styled set in the folder uses it."""
        if self._settings.styled:
            css = Path(__file__).with_name(STYLESHEET_NAME).read_bytes()
            self._add(stage(css, self.staging, STYLESHEET_NAME), "stylesheet")

    def _plan_shards(self, shards: Sequence[Shard]) -> list[Shard]:
        """Give each shard its date in the index. A site's build never depends on the one before."""
        remembers = not self._settings.is_built_site
        now, before, dated = dates.now(), self.listed(), []
        for error in self.index_errors if remembers else ():
            warn("index-damaged", f"the published index cannot be read, so its dates go: {error}")
        for shard in shards:
            kept, lastmod = self.has(shard), dates.not_after(shard.newest, now)
            if remembers:
                exists = shard.name in self.stamps
                lastmod = next_date(shard, before.get(shard.name), now, kept=kept, exists=exists)
            dated.append(replace(shard, newest=lastmod))
            self._add(dated[-1], "sitemap", kept)
        return dated

    def _followed_by(self, flat: Shard, comment: bytes) -> Shard:
        """A flat file with a comment at its end, if it is XML and has the room."""
        fits = flat.uncompressed_size + len(comment) <= self._settings.max_bytes
        if not (comment and fits and flat.name.endswith((".xml", ".xml.gz"))):
            return flat
        with Path(str(flat.staged)).open("rb") as file:
            data = unzipped(file)[1].read() + comment
        return stage(data, self.staging, flat.name, urls=flat.urls, lastmod=flat.newest)

    def _predecessor(self, flat_name: str = "", adopted: Collection[str] = ()) -> Predecessor:
        """What the plan replaces. Some files are never replaced, not even by force."""
        planned = {name: p.is_kept for name, p in self._plan.items() if p.kind != "stylesheet"}
        takes_over = not self._settings.is_built_site
        old = Predecessor(
            self, planned, flat_name=flat_name, adopted=adopted, takes_over=takes_over
        )
        for name in old.overwritten:
            if name in old.roots and self.is_shard(name):
                problem = f"{name} is a shard of another set ({self.marker_in(name)})"
                raise ConfigError(f"{problem}; choose another name", code="name-taken")
            if self.kind_of(name) == "other" and not old.is_damaged(name):
                problem = f"{name} is not a sitemap, so it is not replaced"
                raise ConfigError(f"{problem}; move it, or write elsewhere", code="output-taken")
        return old

    def _reasons(
        self,
        old: Predecessor,
        shards: Sequence[Shard],
        skipped: int,
        accepted: int,
        public_url: str = "",
        ignored: Collection[str] = (),
    ) -> Iterator[gate.Reason]:
        """All that the gate holds against the plan."""
        settings = self._settings
        if settings.is_built_site and settings.max_shrink is None:
            return
        if not settings.is_built_site:
            yield from gate.skipped_rows(skipped, accepted)
            yield from gate.lost_files(old)
            if public_url:
                yield from gate.moved_index(old.folders, public_url)
        kept = {shard.name: shard for shard in shards if self._plan[shard.name].is_kept}
        published = old.sitemaps(listed_only=settings.is_built_site)
        replacement = Replacement(
            self,
            old=[name for name in published if name not in kept and name not in ignored],
            new=[shard for shard in shards if shard.name not in kept],
            kept=list(kept.values()),
        )
        yield from gate.lost_urls(replacement, settings, old.is_dropped)

    def _apply(
        self, old: Predecessor, submit: Sequence[str], commit: Callable[[], None] | None = None
    ) -> tuple[PublishedFile, ...]:
        settings = self._settings
        files = [planned.result() for planned in self._plan.values()]
        with writing_to(self.store):
            robots = None
            if settings.robots or settings.robots_file:
                withdrawn = old.index_urls().difference(submit)
                robots = RobotsEdit(self.store, settings.robots_file, submit, withdrawn)
                files.append(robots.result())
            for name in old.stale:
                kind: FileKind = "index" if old.is_index(name) else "sitemap"
                files.append(PublishedFile(name=name, kind=kind, status="removed"))
            if not settings.dry_run:
                with ExitStack() as stack:
                    if robots:
                        stack.enter_context(robots.saved_afterwards(self.staging, settings.wait))
                    self._put_changed(commit)
                for name in old.stale:
                    self.store.remove(name)
        return tuple(files)

    def _put_changed(self, commit: Callable[[], None] | None) -> None:
        changed = [planned for planned in self._plan.values() if not planned.is_kept]
        for file, _, _ in changed:
            self.store.flush(file.staged)
        self.store.begin_changes()
        if commit:
            commit()
        for file, kind, _ in changed:
            if kind == "index":  # a power cut must not keep the index and lose its shards
                self.store.flush()
            self.store.put(str(file.staged), file.name)
        self.store.flush()


def _no_urls() -> InputError:
    problem = "there are no URLs to write, so the published files were kept"
    return InputError(problem, code="no-urls")


def _comment(text: str) -> bytes:
    return etree.tostring(etree.Comment(f" {text} ")) + b"\n" if text else b""
