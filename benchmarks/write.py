"""Each shape of input beside its peer, a clean write, or an earlier release.

Every run of ours has the default options and gzip. It writes over yesterday's set, which lacked
the last URL in 100 and began with as many others, so that every shard differs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness import Cost, compare, make_shapes, measure

HERE = Path(__file__).parent.resolve()
QUERY = "SELECT path, updated_at, changefreq, priority FROM pages"

# Python's arguments. A run starts in the folder of shapes, and gets its output folder last.
WRITE = ["-m", "sitemapsmith", "write", "--gzip"]
WRITE_PATHS = [*WRITE, "--base-url", "https://www.example.com/"]
LIBRARY = HERE / "python_writer.py"
OURS = {
    "clean TSV": [*WRITE, "clean.tsv", "-o"],
    "quoted CSV": [*WRITE_PATHS, "export.csv", "-o"],
    "database": [*WRITE_PATHS, "--db", "sqlite:///shop.db", "--query", QUERY, "-o"],
    "SitemapWriter.add": [LIBRARY, "add", "shop.db"],
    "write_sitemaps": [LIBRARY, "entries", "shop.db"],
    "images and hreflang": [*WRITE, "rich.jsonl", "-o"],
    "videos": [*WRITE, "videos.jsonl", "-o"],
    "news": [*WRITE, "news.jsonl", "-o"],
    "rich Parquet": [*WRITE, "rich.parquet", "-o"],
    "repeats": [*WRITE, "repeats.tsv", "-o"],
    "awkward URLs": [*WRITE, "awkward-urls.tsv", "-o"],
    "no leading slash": [*WRITE_PATHS, "no-slash.tsv", "-o"],
    "spelled-out dates": [*WRITE, "spelled-dates.tsv", "-o"],
    "bad rows": [*WRITE, "--skip-invalid", "bad-rows.tsv", "-o"],
    "non-ASCII paths": [*WRITE, "foreign-paths.tsv", "-o"],
    "non-ASCII host": [*WRITE, "foreign-host.tsv", "-o"],
    "HTTP dates": [*WRITE, "http-dates.tsv", "-o"],
    "SitemapUpdater.upsert": [LIBRARY, "upsert", "shop.db"],
    "sync_sitemaps": [LIBRARY, "sync", "shop.db"],
    "two jobs": [*WRITE, "--jobs", 2, "clean.tsv", "-o"],
}
FIRST_SYNCS = ("SitemapUpdater.upsert", "sync_sitemaps")  # these start from nothing
PYTHON_PEER = [sys.executable, HERE / "peer_writer.py"]
NODE_PEER = ["node", HERE / "peer_writer.cjs"]
PEERS = {
    "xml-sitemap-writer on TSV": [*PYTHON_PEER, "tsv", "clean.tsv"],
    "xml-sitemap-writer on CSV": [*PYTHON_PEER, "export", "export.csv"],
    "xml-sitemap-writer on sqlite3": [*PYTHON_PEER, "database", "shop.db"],
    "xml-sitemap-writer on datetimes": [*PYTHON_PEER, "objects", "shop.db"],
    "npm's sitemap on images": [*NODE_PEER, "rich.jsonl"],
    "npm's sitemap on videos": [*NODE_PEER, "videos.jsonl"],
    "npm's sitemap on news": [*NODE_PEER, "news.jsonl"],
    "a plain f-string loop": [sys.executable, HERE / "plain_loop.py", "clean.tsv"],
}
EARLIER = "the earlier release: "


class Comparison(NamedTuple):
    ours: str
    other: str
    limit: float | None = None  # the most CPU time that ours may take, as a share of the other's


COMPARISONS = [
    Comparison("clean TSV", "xml-sitemap-writer on TSV"),
    Comparison("quoted CSV", "xml-sitemap-writer on CSV"),
    Comparison("database", "xml-sitemap-writer on sqlite3"),
    Comparison("SitemapWriter.add", "xml-sitemap-writer on datetimes"),
    Comparison("write_sitemaps", "xml-sitemap-writer on datetimes"),
    Comparison("images and hreflang", "npm's sitemap on images", 0.5),
    Comparison("videos", "npm's sitemap on videos", 0.75),
    Comparison("news", "npm's sitemap on news", 0.75),
    Comparison("clean TSV", "a plain f-string loop"),
    Comparison("rich Parquet", "images and hreflang", 1.4),
    Comparison("repeats", "clean TSV", 1.4),
    Comparison("awkward URLs", "clean TSV", 1.5),
    Comparison("no leading slash", "clean TSV", 1.5),
    Comparison("spelled-out dates", "clean TSV", 3),
    Comparison("bad rows", "clean TSV"),
    Comparison("non-ASCII paths", "clean TSV"),
    Comparison("non-ASCII host", "clean TSV"),
    Comparison("HTTP dates", "clean TSV"),
    Comparison("SitemapUpdater.upsert", "sync_sitemaps"),
    Comparison("two jobs", "clean TSV"),
]
WITH_EARLIER = [
    Comparison(name, EARLIER + name, 1.15)
    for name in (
        *("clean TSV", "quoted CSV", "database", "SitemapWriter.add", "write_sitemaps"),
        *("images and hreflang", "bad rows", "non-ASCII paths", "non-ASCII host", "HTTP dates"),
    )
]


def main(urls: int, rounds: int, only: list[str], earlier: str | None, scratch: Path) -> None:
    wanted = [c for c in COMPARISONS + (WITH_EARLIER if earlier else []) if c.ours in only]
    names = list(dict.fromkeys(name for c in wanted for name in (c.ours, c.other)))
    if any(name.startswith("npm") for name in names):
        npm = shutil.which("npm") or sys.exit("the peer for extensions needs Node's npm")
        subprocess.run([npm, "install", "--silent", "--prefix", scratch, "sitemap@9"], check=True)
    environment = os.environ | {"NODE_PATH": str(scratch / "node_modules")}
    for day, skipped in (("yesterday", 0), ("today", urls // 100)):
        (scratch / day).mkdir()
        make_shapes(scratch / day, urls, skipped)

    def write(name: str, day: str, folder: Path) -> Cost:
        python = earlier if name.startswith(EARLIER) else sys.executable
        command = PEERS.get(name) or [python, *OURS[name.removeprefix(EARLIER)]]
        return measure(*command, folder, cwd=scratch / day, env=environment, quiet=True)

    def write_over_yesterday(name: str) -> Cost:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            shutil.copytree(scratch / name, folder, dirs_exist_ok=True)
            return write(name, "today", Path(folder))

    for name in names:
        (scratch / name).mkdir()
        if name not in (*PEERS, *FIRST_SYNCS):
            write(name, "yesterday", scratch / name)
    costs = compare({name: partial(write_over_yesterday, name) for name in names}, rounds)

    print(f"\n{'':24}{'Against':44}  CPU   Wall  At most")
    for ours, other, limit in wanted:
        cpu, wall = costs[ours].cpu / costs[other].cpu, costs[ours].wall / costs[other].wall
        verdict = f"{limit:6.2f}x {'ok' if cpu <= limit else 'OVER'}" if limit else ""
        print(f"{ours:24}{other:44}{cpu:5.2f}x {wall:5.2f}x {verdict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=list(OURS), default=list(OURS))
    parser.add_argument("--earlier", metavar="PYTHON", help="a Python that has an earlier release")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
