"""The published set that a run replaces, ours or another tool's, and the files that go with it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.publishing.published import PublishedSet


class Predecessor:
    """Starts from the published index or flat file, and follows what it lists.

    `planned` names the new set's files, each with whether it is published already. `adopted` files
    are the set's though they lack our marker. If the run `takes_over`, so is all that another
    tool's index lists, since nothing would bring those files up to date again.
    """

    def __init__(
        self,
        published: PublishedSet,
        planned: Mapping[str, bool],
        *,
        flat_name: str,
        adopted: Collection[str],
        takes_over: bool,
    ) -> None:
        self._published = published
        self._planned = planned
        self._adopted = adopted
        stamps = published.stamps
        self.overwritten = [name for name in planned if name in stamps and not planned[name]]
        self.roots = list(stamps.keys() & {flat_name}) if flat_name else published.indexes
        self.indexes: list[str] = []
        self.folders: set[str] = set()  # the URLs that the indexes name their shards under
        self.elsewhere: list[str] = []  # URLs in another tool's index whose files are not here
        self.abandoned: list[str] = []  # other tools' indexes whose names the new set gives up
        self._listed: dict[str, None] = {}  # the sitemaps that were found from the roots, in order
        self._inherited: set[str] = set()  # another tool's files, which go unless they are planned

        for name in self.roots:
            self._follow(name)
        if takes_over and not flat_name and not any(map(published.marker_in, self.roots)):
            for name in list(self._indexes_under_other_names()):
                self._inherited.add(name)
                self._follow(name)
                if not self.roots:
                    self.abandoned.append(name)

        going = {*adopted, *(self._inherited if takes_over else ())}
        unplanned = sorted({*(self._listed if flat_name else stamps)} - planned.keys())
        stale = [name for name in unplanned if name in going or published.is_ours(name)]
        self.stale = sorted(stale, key=self.is_index, reverse=True)  # an index before its shards

    def is_index(self, name: str) -> bool:
        """Whether a published file is one of the set's indexes."""
        return name in self.indexes or self._published.names.is_index(name)

    def index_urls(self) -> set[str]:
        """The addresses that robots.txt may have for the old indexes."""
        return {folder + path_reference(name) for folder in self.folders for name in self.indexes}

    def is_damaged(self, name: str) -> bool:
        """Whether a file is no sitemap at all, but is known to have been one of ours."""
        published = self._published
        if published.kind_of(name) != "other":
            return False
        if published.names.is_index(name):
            return any(map(published.is_ours, published.stamps))
        entry = published.listed().get(name)
        return name in self._adopted or bool(entry and entry.digest)

    def sitemaps(self, *, listed_only: bool) -> list[str]:
        """The files whose URLs the run would lose, unless the new set has them too.

        One of ours that a whole index does not list is left over from a killed run, and is not one.
        """
        published, names = self._published, dict(self._listed)
        is_whole = bool(self.indexes) and not published.index_errors
        for name in () if listed_only else (*self.overwritten, *self.stale):
            is_sitemap = published.kind_of(name) != "sitemapindex"
            if is_sitemap and not (is_whole and published.is_ours(name)):
                names[name] = None
        return [name for name in names if self._planned.get(name) or not self.is_damaged(name)]

    def is_dropped(self, name: str) -> bool:
        """Whether a sitemap is not one of our shards, and has no successor of the same name."""
        is_succeeded = name in self.roots or (name in self._listed and name in self._planned)
        return not (is_succeeded or self._published.is_shard(name))

    def _follow(self, name: str) -> None:
        published = self._published
        if name in self.indexes:
            return
        if published.kind_of(name) != "sitemapindex":
            self._listed[name] = None
            return
        self.indexes.append(name)
        if not (listing := published.listing(name)):
            return
        [(folder, _)] = Counter(entry.folder for entry in listing.values()).most_common(1)
        self.folders.add(folder)
        for child, entry in listing.items():
            is_here = child in published.stamps and entry.folder == folder and child != name
            if published.marker_in(name):
                if is_here:
                    self._listed[child] = None
            elif is_here:
                self._follow(child)
                if not published.marker_in(child) and published.kind_of(child) != "other":
                    self._inherited.add(child)
            elif child not in self._planned or child in published.stamps:
                self.elsewhere.append(entry.folder + child)

    def _indexes_under_other_names(self) -> Iterator[str]:
        """Another tool's files that stand for this set: the index's gzip, or its shards' index."""
        published = self._published
        twin = published.names.index_name.removesuffix(".gz")
        touched = published.stamps.keys() & {*self.overwritten, *self._adopted}
        shards = {name for name in touched.difference(self.roots) if not published.marker_in(name)}
        for name in sorted(published.stamps.keys() - self._planned.keys() - set(self.indexes)):
            is_twin = name.removesuffix(".gz") == twin
            if (is_twin or shards) and not published.marker_in(name):
                kind = published.kind_of(name)
                lists_one = kind == "sitemapindex" and shards.intersection(published.listing(name))
                if lists_one or (is_twin and kind in ("urlset", "sitemapindex")):
                    yield name
