"""The one publisher: makes staged shards the live set without ever breaking it.

A run is planned in full and passes the gate before anything changes. Then the order is the
guarantee: changed shards go in, the index last, and only then are stale files deleted. So after a
kill the index names only whole files that exist.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from lxml import etree

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.errors import InputError
from sitemapsmith.messages import warn
from sitemapsmith.options.file_names import STYLESHEET_NAME
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.destination import warn_of_unused_options
from sitemapsmith.publishing.gate import reasons_against, stop_for
from sitemapsmith.publishing.index import extra_url, next_date, stage_indexes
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


class Publisher(PublishedSet):
    """Replaces a published set by the files that wait in `staging`."""

    def __init__(self, store: Store, staging: Path, settings: WriteSettings) -> None:
        super().__init__(store, settings.names)
        self.staging = staging
        self._settings = settings
        self._plan: list[tuple[Shard, PublishedFile]] = []  # in the order in which they go in

    def publish(
        self,
        shards: Sequence[Shard],
        base_url: str,
        *,
        skipped: int = 0,
        duplicates: int = 0,
        accepted: int | None = None,
        hand_kept: Collection[str] = (),
        adopted: Collection[str] = (),
        beside: Sequence[Shard] = (),
        index_copy: str = "",
        extra_sitemaps: Sequence[str] = (),
        closing_comment: str = "",
        is_approved: bool = False,
        commit: Callable[[], None] = lambda: None,
    ) -> WriteResult:
        """Publish named shards under an index.

        `skipped` counts the bad rows, and `accepted` the others if they are not the shards' URLs
        and their `duplicates`. `Predecessor` explains `hand_kept` and `adopted`. The index doesn't
        list the files `beside` it. `index_copy` is a second name for it, `extra_sitemaps` are other
        sitemaps' URLs for it to list, and `closing_comment` follows its end tag. A set that
        `is_approved` has passed the gate before. `commit` is called just before the first change.
        """
        settings, public_url = self._settings, self._begin(shards, base_url, is_flat=False)
        dated = self._add_shards(shards)
        for file in beside:
            self._add(file, "sitemap", self.has(file))
        extra_urls = [extra_url(given, base_url) for given in extra_sitemaps]
        closing = _comment(closing_comment)
        indexes = stage_indexes(dated, public_url, settings, self.staging, extra_urls, closing)
        if index_copy:
            data, first = Path(str(indexes[0].staged)).read_bytes(), indexes[0]
            copy = stage(data, self.staging, index_copy, urls=first.urls, lastmod=first.newest)
            self._add(copy, "index", self.has(copy))
        for index in reversed(indexes):
            self._add(index, "index", self.has(index))

        old = self._predecessor(adopted=adopted, hand_kept=hand_kept)
        urls = sum(shard.urls for shard in shards)
        if not is_approved:
            accepted = urls + duplicates if accepted is None else accepted
            stop_for(
                reasons_against(old, shards, settings, public_url, skipped, accepted), settings
            )
        submit = tuple(public_url + path_reference(index.name) for index in indexes)
        files = self._apply(old, submit, commit)
        return WriteResult(
            urls=urls, files=files, submit=submit, skipped=skipped, duplicates=duplicates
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
        settings, public_url = self._settings, self._begin(files, base_url, is_flat=True)
        flat = self._followed_by(files[0], _comment(closing_comment))
        self._add(flat, "sitemap", self.has(flat))
        old, accepted = self._predecessor(flat_name=flat.name), flat.urls + duplicates
        stop_for(reasons_against(old, [flat], settings, public_url, skipped, accepted), settings)
        submit = (public_url + path_reference(flat.name),)
        published = self._apply(old, submit, commit=lambda: None)
        return WriteResult(
            urls=flat.urls, files=published, submit=submit, skipped=skipped, duplicates=duplicates
        )

    def _begin(self, shards: Sequence[Shard], base_url: str, *, is_flat: bool) -> str:
        """Plan what comes before the sitemaps, and return the URL that they are served under."""
        if not (shards and base_url):
            problem = "there are no URLs to write, so the published files were kept"
            raise InputError(problem, code="no-urls")
        warn_of_unused_options(self.store, self._settings, is_flat=is_flat)
        if self._settings.styled:  # never deleted, since every styled set in the folder uses it
            css = Path(__file__).with_name(STYLESHEET_NAME).read_bytes()
            file = stage(css, self.staging, STYLESHEET_NAME)
            self._add(file, "stylesheet", self.has(file))
        return self._settings.public_url or base_url

    def _add(self, file: Shard, kind: FileKind, is_kept: bool) -> None:
        published = PublishedFile(
            name=file.name,
            kind=kind,
            status="kept" if is_kept else "written",
            urls=file.urls,
            size=file.size,
            uncompressed_size=file.uncompressed_size,
            lastmod=file.newest or None,
        )
        self._plan.append((file, published))

    def _add_shards(self, shards: Sequence[Shard]) -> list[Shard]:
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

    def _predecessor(self, **details: Any) -> Predecessor:
        planned = {f.name: f.status == "kept" for _, f in self._plan if f.kind != "stylesheet"}
        old = Predecessor(self, planned, takes_over=not self._settings.is_built_site, **details)
        old.refuse_taken_names()
        return old

    def _apply(
        self, old: Predecessor, submit: Sequence[str], commit: Callable[[], None]
    ) -> tuple[PublishedFile, ...]:
        settings, files = self._settings, [published for _, published in self._plan]
        with writing_to(self.store):
            robots = None
            if settings.robots or settings.robots_file:
                earlier = {
                    url + path_reference(name) for url in old.folders for name in old.indexes
                }
                robots = RobotsEdit(self.store, settings.robots_file, submit, earlier - {*submit})
                files.append(robots.result())
            if not settings.dry_run:
                wait = settings.wait
                with robots.saved_afterwards(self.staging, wait) if robots else nullcontext():
                    self._put_changed(commit)
                for name in old.stale:
                    self.store.remove(name)
        for name in old.stale:
            kind: FileKind = "index" if old.is_index(name) else "sitemap"
            files.append(PublishedFile(name=name, kind=kind, status="removed"))
        return tuple(files)

    def _put_changed(self, commit: Callable[[], None]) -> None:
        changed = [(shard.staged, file) for shard, file in self._plan if file.status == "written"]
        for staged, _ in changed:
            self.store.flush(staged)
        self.store.begin_changes()
        commit()
        for staged, file in changed:
            if file.kind == "index":  # a power cut must not keep the index and lose its shards
                self.store.flush()
            self.store.put(str(staged), file.name)
        self.store.flush()


def _comment(text: str) -> bytes:
    return etree.tostring(etree.Comment(f" {text} ")) + b"\n" if text else b""
