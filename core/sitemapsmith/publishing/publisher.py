"""The one publisher: makes staged shards the live set without ever breaking it.

A run is planned in full and passes the gate before anything changes. Then the order is the
guarantee: changed shards go in, the index last, and only then are stale files deleted. So after a
kill the index names only whole files that exist.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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


class SiteFiles(NamedTuple):
    """What a built site publishes besides its shards."""

    closing_comment: str = ""  # follows the end tag of the index, or of a flat destination
    extra_sitemaps: Sequence[str] = ()  # the URLs of other sitemaps for the index to list
    flat_name: str = ""  # of the flat file beside the index, which does not list it
    flat: Sequence[Shard] = ()  # that file and its gzip, unless the site is too big for them


@contextmanager
def publishing(store: Store, settings: WriteSettings, flat_name: str = "") -> Iterator["Publisher"]:
    """Claim a store for one run. Whatever is not published when the block ends is discarded.

    A dry run writes nothing to the store, not even a lock.
    """
    with ExitStack() as stack:
        with writing_to(store):
            claim = store.claim(settings.wait, must_lock=settings.wait > 0)
            staging = stack.enter_context(temporary_folder() if settings.dry_run else claim)
            publisher = Publisher(store, staging, settings, flat_name)
        yield publisher


class Publisher(PublishedSet):
    """Replaces a published set by the files that wait in `staging`."""

    def __init__(
        self, store: Store, staging: Path, settings: WriteSettings, flat_name: str
    ) -> None:
        super().__init__(store, settings.names, flat_name)
        self.staging = staging
        self._settings = settings
        self._plan: list[tuple[Shard, PublishedFile]] = []  # in the order in which they go in

    def publish(
        self,
        shards: Sequence[Shard],
        base_url: str,
        *,
        skipped: int = 0,
        accepted: int = 0,
        site: SiteFiles = SiteFiles(),  # noqa: B008
        is_approved: bool = False,
        commit: Callable[[], None] = lambda: None,
    ) -> WriteResult:
        """Publish shards under an index, or the one file of a flat destination.

        `skipped` counts the bad rows, and `accepted` the others. A set that `is_approved` has
        passed the gate before. `commit` is called just before the first change.
        """
        if not (shards and base_url):
            problem = "there are no URLs to write, so the published files were kept"
            raise InputError(problem, code="no-urls")
        settings, public_url = self._settings, self._settings.public_url or base_url
        warn_of_unused_options(self.store, settings, is_flat=bool(self.flat_name))
        if settings.styled:  # never deleted, since every styled set in the folder uses it
            css = Path(__file__).with_name(STYLESHEET_NAME).read_bytes()
            self._add(stage(css, self.staging, STYLESHEET_NAME), "stylesheet")
        if self.flat_name:
            roots = shards = [self._followed_by(shards[0], _comment(site.closing_comment))]
            self._add(shards[0], "sitemap")
        else:
            shards = self._add_shards(shards if shards[0].name else self.numbered(shards))
            roots = self._add_indexes(shards, base_url, public_url, site)

        planned = {f.name: f.status == "kept" for _, f in self._plan if f.kind != "stylesheet"}
        old = Predecessor(self, planned, takes_over=not settings.is_built_site)
        if not is_approved:
            reasons = reasons_against(old, shards, settings, public_url, skipped, accepted)
            stop_for(reasons, settings)

        submit = tuple(public_url + path_reference(root.name) for root in roots)
        with writing_to(self.store):
            files = self._apply(old, old.to_delete(shards), submit, commit)
        urls = sum(shard.urls for shard in shards)
        return WriteResult(urls=urls, files=tuple(files), submit=submit, skipped=skipped)

    def _add(self, file: Shard, kind: FileKind, is_kept: bool | None = None) -> None:
        is_kept = self.has(file) if is_kept is None else is_kept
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

    def numbered(self, shards: Sequence[Shard]) -> list[Shard]:
        """Sort shards by section, and name each section's in the order given."""
        free = {shard.section: self.free_names(shard.section) for shard in shards}
        in_order = sorted(shards, key=lambda shard: shard.section)
        return [replace(shard, name=next(free[shard.section])[1]) for shard in in_order]

    def _add_shards(self, shards: Sequence[Shard]) -> list[Shard]:
        """Give each shard its date in the index. A site's build never depends on the one before."""
        remembers = not self._settings.is_built_site
        now, before, dated = dates.now(), self.listed, []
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

    def _add_indexes(
        self, shards: Sequence[Shard], base_url: str, public_url: str, site: SiteFiles
    ) -> list[Shard]:
        extra_urls = [extra_url(given, base_url) for given in site.extra_sitemaps]
        end = _comment(site.closing_comment)
        indexes = stage_indexes(shards, public_url, self._settings, self.staging, extra_urls, end)
        if site.flat_name:  # a flat file that this run does not replace is out of date
            self.adopted |= {site.flat_name, f"{site.flat_name}.gz"}
        for file in site.flat:
            self._add(file, "sitemap")
        if not site.flat and site.flat_name.endswith(".xml"):  # the index stands in for it
            data, first = Path(str(indexes[0].staged)).read_bytes(), indexes[0]
            copy = stage(data, self.staging, site.flat_name, urls=first.urls, lastmod=first.newest)
            self._add(copy, "index")
        for index in reversed(indexes):
            self._add(index, "index")
        return indexes

    def _followed_by(self, flat: Shard, comment: bytes) -> Shard:
        """A flat file with a comment at its end, if it is XML and has the room."""
        fits = flat.uncompressed_size + len(comment) <= self._settings.max_bytes
        if not (comment and fits and flat.name.endswith((".xml", ".xml.gz"))):
            return flat
        with Path(str(flat.staged)).open("rb") as file:
            data = unzipped(file)[1].read() + comment
        return stage(data, self.staging, flat.name, urls=flat.urls, lastmod=flat.newest)

    def _apply(
        self, old: Predecessor, stale: list[str], submit: Sequence[str], commit: Callable[[], None]
    ) -> list[PublishedFile]:
        settings, files, robots = self._settings, [file for _, file in self._plan], None
        if settings.robots or settings.robots_file:
            earlier = {url + path_reference(name) for url in old.folders for name in old.indexes}
            robots = RobotsEdit(self.store, settings.robots_file, submit, earlier - {*submit})
            files.append(robots.result())
        if not settings.dry_run:
            with robots.saved_afterwards(self.staging, settings.wait) if robots else nullcontext():
                self._put_changed(commit)
            for name in stale:
                self.store.remove(name)
        for name in stale:
            kind: FileKind = "index" if old.is_index(name) else "sitemap"
            files.append(PublishedFile(name=name, kind=kind, status="removed"))
        return files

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
