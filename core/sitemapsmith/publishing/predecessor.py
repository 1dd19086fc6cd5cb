"""The published set that a run replaces, ours or another tool's, and the files that go with it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import warn
from sitemapsmith.publishing.losses import Measurement, Subject
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.writing.shards import Shard

_SHARD_NUMBER = re.compile(r"[-_.]?(?<!\d)\d{0,3}\.xml(\.gz)?$")  # a year is none
_MOST_URLS_COMPARED = 25_000


class Predecessor:
    """Starts from the published index or flat file, and follows what it lists.

    `planned` names the new set's files, each with whether it is published already. If the run
    `takes_over`, all that another tool's index lists is stale too, as it would never be updated.
    """

    def __init__(
        self, published: PublishedSet, planned: Mapping[str, bool], *, takes_over: bool
    ) -> None:
        stamps, flat_name = published.stamps, published.flat_name
        self.published = published
        self.kept = {name for name in planned if planned[name]}
        self.indexes: list[str] = []
        self.folders: set[str] = set()  # the URLs that the indexes name their shards under
        self.elsewhere: list[str] = []  # URLs in another tool's index whose files are not here
        self._planned = planned
        self._takes_over = takes_over
        self._roots = list(stamps.keys() & {flat_name}) if flat_name else published.indexes
        self._overwritten = sorted(stamps.keys() & planned.keys() - self.kept)
        self._listed: set[str] = set()  # the sitemaps that were reached from the roots
        self._inherited: set[str] = set()  # another tool's files
        self._refuse_taken_names()

        for name in self._roots:
            self._follow(name)
        is_foreign = takes_over and not flat_name and not any(map(published.marker_in, self._roots))
        aliases = self._indexes_under_other_names() if is_foreign else []
        for name in aliases:
            self._follow(name)
        self.abandoned = [] if self._roots else aliases  # the new set gives up these names

        going = {*self._inherited, *aliases} if takes_over else set()
        unplanned = sorted({*(self._listed if flat_name else stamps)} - planned.keys())
        stale = [name for name in unplanned if name in going or published.is_the_sets(name)]
        self.stale = sorted(stale, key=self.is_index, reverse=True)  # an index before its shards

    def to_delete(self, shards: Sequence[Shard]) -> list[str]:
        """The stale files, less those that may be hand-written and have URLs that `shards` lack.

        A file is known to be a shard by our marker, or by another whose name differs in a number.
        """
        published = self.published
        names = {name.removesuffix(".gz") for name in (*self._planned, *self.stale)}
        series = Counter(_SHARD_NUMBER.sub("", name) for name in names)
        doubtful = [
            name
            for name in (self.stale if self._takes_over else ())
            if not (self.is_index(name) or published.marker_in(name))
            and series[_SHARD_NUMBER.sub("", name)] == 1
        ]
        if not doubtful:
            return self.stale
        found = Measurement(published, doubtful, shards, _MOST_URLS_COMPARED)
        spared = [n for n in doubtful if found.errors or found.losses[Subject("file", n)].lost]
        for name in spared:
            problem = f"{name} has URLs that the new set lacks, so it is kept, though unlisted"
            warn("sitemap-kept", f"{problem}; delete it, unless it was written by hand")
        return [name for name in self.stale if name not in spared]

    def is_index(self, name: str) -> bool:
        """Whether a published file is one of the set's indexes."""
        return name in self.indexes or self.published.names.is_index(name)

    def changed_sitemaps(self) -> list[str]:
        """The files whose URLs the run would lose, unless the new set has them too.

        A shard of ours that a whole index does not list is left over from a killed run.
        """
        published = self.published
        names = self._listed - published.hand_kept
        has_whole_index = bool(self.indexes) and not published.index_errors
        for name in {*self._overwritten, *self.stale} - self._listed if self._takes_over else ():
            is_left_over = has_whole_index and published.is_ours(name)
            if published.kind_of(name) != "sitemapindex" and not is_left_over:
                names.add(name)
        return sorted(name for name in names - self.kept if not self._is_damaged(name))

    def other_sets(self) -> dict[str, list[str]]:
        """If this set is new to the store: the other indexes there, each with its sitemaps."""
        published = self.published
        if self._roots or self.indexes or published.flat_name:
            return {}
        names = sorted(published.stamps.keys() - set(self.stale))
        others = (name for name in names if not published.names.parse_shard(name))
        return {name: sitemaps for name in others if (sitemaps := self._sitemaps_in(name))}

    def is_dropped(self, name: str) -> bool:
        """Whether a sitemap is not one of our shards, and has no successor of the same name."""
        is_succeeded = name in self._roots or (name in self._listed and name in self._planned)
        return not (is_succeeded or self.published.is_shard(name))

    def _refuse_taken_names(self) -> None:
        """Some files are never replaced, not even by force."""
        for name in self._overwritten:
            if name in self._roots and self.published.is_shard(name):
                problem = f"{name} is a shard of another set ({self.published.marker_in(name)})"
                raise ConfigError(f"{problem}; choose another name", code="name-taken")
            if self.published.kind_of(name) == "other" and not self._is_damaged(name):
                problem = f"{name} is not a sitemap, so it is not replaced"
                raise ConfigError(f"{problem}; move it, or write elsewhere", code="output-taken")

    def _is_damaged(self, name: str) -> bool:
        """Whether a file is no sitemap at all, but is known to have been one of ours."""
        published = self.published
        if published.kind_of(name) != "other":
            return False
        if published.names.is_index(name):
            return any(map(published.is_ours, published.stamps))
        return name in published.adopted or bool(published.digest_of(name))

    def _follow(self, name: str) -> None:
        """Take note of a sitemap, or of an index and all that it lists."""
        published = self.published
        if published.kind_of(name) != "sitemapindex":
            self._listed.add(name)
            return
        if name in self.indexes:
            return
        self.indexes.append(name)
        listing = published.listing(name)
        # The folder that most of the entries name is taken for the one that the store serves.
        folders = dict(Counter(entry.folder for entry in listing.values()).most_common(1))
        self.folders.update(folders)
        for child, entry in listing.items():
            is_here = child in published.stamps and entry.folder in folders and child != name
            if published.marker_in(name):
                if is_here:
                    self._listed.add(child)
            elif is_here:
                self._follow(child)
                if not published.marker_in(child) and published.kind_of(child) != "other":
                    self._inherited.add(child)
            elif child not in self._planned or child in published.stamps:
                self.elsewhere.append(entry.folder + child)

    def _sitemaps_in(self, name: str) -> list[str]:
        """The store's files that a file lists, if it is an index."""
        published = self.published
        is_index = published.kind_of(name) == "sitemapindex"
        return sorted(published.listing(name).keys() & published.stamps) if is_index else []

    def _indexes_under_other_names(self) -> list[str]:
        """Another tool's files that stand for this set: the index's gzip, or its shards' index."""
        published = self.published
        twin = published.names.index_name.removesuffix(".gz")
        touched = published.stamps.keys() & {*self._overwritten, *published.adopted}
        shards = {name for name in touched.difference(self._roots) if not published.marker_in(name)}

        def stands_for_set(name: str) -> bool:
            if name.removesuffix(".gz") == twin:
                return published.kind_of(name) in ("urlset", "sitemapindex")
            return bool(shards and shards.intersection(self._sitemaps_in(name)))

        others = sorted(published.stamps.keys() - self._planned.keys() - set(self.indexes))
        return [name for name in others if stands_for_set(name) and not published.marker_in(name)]
