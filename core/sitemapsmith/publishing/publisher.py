"""The one publisher: makes staged shards the live set without ever breaking it.

The order is the guarantee. Everything is staged and flushed first, so a failure changes
nothing. Then changed shards go in, the index last, and only then are stale files deleted, so
after a kill the index names only whole files that exist.
"""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from lxml import etree

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.options.file_names import STYLESHEET_NAME
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.index import extra_url, next_date, stage_indexes
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.publishing.result import FileKind, PublishedFile, WriteResult
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.publishing.shrink import check_against_published, check_shrink
from sitemapsmith.storage.stores import Store, temporary_folder, writing_to
from sitemapsmith.storage.streams import unzipped
from sitemapsmith.writing.shards import Shard, stage

log = logging.getLogger(__name__)

NO_URLS = "there are no URLs to write, so the published files were kept"


@contextmanager
def publishing(
    store: Store, settings: WriteSettings, *, dry_run: bool = False
) -> Iterator["Publisher"]:
    """Claim a store for one run. Whatever is not published when the block ends is discarded.

    A dry run writes nothing to the store, not even a lock.
    """
    dry_run = dry_run or settings.dry_run
    with ExitStack() as stack:
        with writing_to(store):
            claim = temporary_folder() if dry_run else store.claim(settings.wait)
            publisher = Publisher(store, stack.enter_context(claim), settings, dry_run)
        yield publisher


class Publisher(PublishedSet):
    """Replaces a published set by the files that wait in `staging`."""

    def __init__(self, store: Store, staging: Path, settings: WriteSettings, dry_run: bool) -> None:
        super().__init__(store, settings.names)
        self.staging = staging
        self._settings = settings
        self._dry_run = dry_run
        self._changed: list[tuple[Shard, FileKind]] = []  # in the order in which they go in
        self._files: list[PublishedFile] = []

    def publish(
        self,
        shards: Sequence[Shard],
        base_url: str,
        *,
        beside: Sequence[Shard] = (),
        adopted: Collection[str] = (),
        remember: bool = True,
        index_copy: str = "",
        extra_sitemaps: Sequence[str] = (),
        closing_comment: str = "",
        shrink_checked: bool = False,
        skipped: int = 0,
        duplicates: int = 0,
    ) -> WriteResult:
        """Publish named shards under an index.

        `beside` are files that the index doesn't list. `adopted` names shards that may be
        deleted though they lack our marker. Without `remember`, index dates depend on the shards
        alone and not on what was published before. `index_copy` is a second name for the index.
        `extra_sitemaps` are the URLs of other sitemaps for it to list, and `closing_comment`
        follows its end tag. `shrink_checked` says that the caller has applied `check_shrink`.
        """
        if not shards:
            raise InputError(NO_URLS, code="no-urls")
        self._refuse_if_a_shard(self.names.index_name)
        if not (shrink_checked or self._settings.force):
            # A site's build has its own reasons to drop pages, and a warning can fail it.
            level = logging.WARNING if remember else logging.INFO
            check_against_published(self, shards, self._settings.max_shrink, level)
        self._plan_stylesheet()
        dated = list(self._plan_shards(shards, remember))
        for file in beside:
            self._plan(file, "sitemap", self.has(file))
        public_url = self._settings.public_url or base_url
        indexes = list(
            stage_indexes(
                dated,
                public_url,
                self._settings,
                self.staging,
                extra_urls=[extra_url(given, base_url) for given in extra_sitemaps],
                closing=_comment(closing_comment),
            )
        )
        if index_copy:
            data, first = Path(str(indexes[0].staged)).read_bytes(), indexes[0]
            copy = stage(data, self.staging, index_copy, urls=first.urls, lastmod=first.newest)
            self._plan(copy, "index", self.has(copy))
        for index in reversed(indexes):
            self._plan(index, "index", self.has(index))

        unused = self.stamps.keys() - {file.name for file in self._files}
        stale = [name for name in sorted(unused) if name in adopted or self.is_ours(name)]
        submit = [public_url + path_reference(index.name) for index in indexes]
        # Our earlier indexes may be gone now, or have another address.
        folders = {listed.folder for listed in self.listed().values() if listed.digest}
        earlier = {folder + path_reference(name) for folder in folders for name in self.indexes}
        result = self._commit(shards, submit, stale, withdrawn=earlier.difference(submit))
        return replace(result, skipped=skipped, duplicates=duplicates)

    def publish_flat(
        self,
        files: Sequence[Shard],
        base_url: str,
        *,
        closing_comment: str = "",
        skipped: int = 0,
        duplicates: int = 0,
    ) -> WriteResult:
        """Publish the one file, if any, of a flat destination."""
        if not files:
            raise InputError(NO_URLS, code="no-urls")
        self._refuse_if_a_shard(files[0].name)
        flat = self._followed_by(files[0], _comment(closing_comment))
        kept = self.has(flat)
        if not kept and flat.name in self.stamps and not self._settings.force:
            before = self.count_urls([flat.name])
            check_shrink({"": before}, {"": flat.urls}, self._settings.max_shrink)
        self._plan_stylesheet()
        self._plan(flat, "sitemap", kept)
        public_url = self._settings.public_url or base_url
        result = self._commit([flat], [public_url + path_reference(flat.name)])
        return replace(result, skipped=skipped, duplicates=duplicates)

    def _refuse_if_a_shard(self, name: str) -> None:
        if name in self.stamps and " shard of " in (marker := self.marker_in(name)):
            problem = f"{name} is a shard of another set ({marker}); choose another name"
            raise ConfigError(problem, code="name-taken")

    def _followed_by(self, flat: Shard, comment: bytes) -> Shard:
        """A flat file with a comment at its end, if it is XML and has the room."""
        fits = flat.uncompressed_size + len(comment) <= self._settings.max_bytes
        if not (comment and fits and flat.name.endswith((".xml", ".xml.gz"))):
            return flat
        with Path(str(flat.staged)).open("rb") as file:
            data = unzipped(file)[1].read() + comment
        return stage(data, self.staging, flat.name, urls=flat.urls, lastmod=flat.newest)

    def _plan_stylesheet(self) -> None:
        """It is never deleted, since every styled set in the folder uses it."""
        if self._settings.styled:
            css = Path(__file__).with_name(STYLESHEET_NAME).read_bytes()
            file = stage(css, self.staging, STYLESHEET_NAME)
            self._plan(file, "stylesheet", self.has(file))

    def _plan_shards(self, shards: Sequence[Shard], remember: bool) -> Iterator[Shard]:
        """Give each shard the date that the index will have for it."""
        for error in self.index_errors if remember else ():
            lost = "the published index is replaced, and its dates are lost"
            log.warning("%s: %s", lost, error)
        now = dates.now()
        for shard in shards:
            kept, lastmod = self.has(shard), dates.not_after(shard.newest, now)
            if remember:
                before = self.listed().get(path_reference(shard.name))
                lastmod = next_date(shard, before, now, kept=kept, exists=shard.name in self.stamps)
            dated = replace(shard, newest=lastmod)
            self._plan(dated, "sitemap", kept)
            yield dated

    def _plan(self, file: Shard, kind: FileKind, kept: bool) -> None:
        if not kept:
            self._changed.append((file, kind))
        self._files.append(
            PublishedFile(
                name=file.name,
                kind=kind,
                status="kept" if kept else "written",
                urls=file.urls,
                size=file.size,
                uncompressed_size=file.uncompressed_size,
                lastmod=file.newest or None,
            )
        )

    def _commit(
        self,
        shards: Sequence[Shard],
        submit: list[str],
        stale: Sequence[str] = (),
        withdrawn: Collection[str] = (),
    ) -> WriteResult:
        stale = sorted(stale, key=self.names.is_index, reverse=True)  # an index before its shards
        with writing_to(self.store):
            robots = None
            if self._settings.robots or self._settings.robots_file:
                robots = RobotsEdit(self.store, self._settings.robots_file, submit, withdrawn)
                self._files.append(robots.result())
            if not self._dry_run:
                wait = self._settings.wait
                with robots.saved_afterwards(self.staging, wait) if robots else nullcontext():
                    self._put_changed()
                for name in stale:
                    self.store.remove(name)
        for name in stale:
            kind: FileKind = "index" if self.names.is_index(name) else "sitemap"
            self._files.append(PublishedFile(name=name, kind=kind, status="removed"))
        urls = sum(shard.urls for shard in shards)
        return WriteResult(urls=urls, files=tuple(self._files), submit=tuple(submit))

    def _put_changed(self) -> None:
        for file, _ in self._changed:
            self.store.flush(file.staged)
        self.store.begin_changes()
        for file, kind in self._changed:
            if kind == "index":  # a power cut must not keep the index and lose its shards
                self.store.flush()
            self.store.put(str(file.staged), file.name)
        self.store.flush()


def _comment(text: str) -> bytes:
    return etree.tostring(etree.Comment(f" {text} ")) + b"\n" if text else b""
