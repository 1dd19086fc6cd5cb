"""`read_sitemap` and `check` beside two other readers, `check` and `diff` on rich rows beside an
earlier release, and the memory of `check` and `diff`.

python benchmarks/check.py --urls 1000000 --memory-urls 10000000 --earlier OLD_VENV/bin/python
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from harness import SITEMAPSMITH, compare, make_shapes, measure, shop_rows

READ, CHECK, USP, NPM = (
    "sitemapsmith.read_sitemap",
    "sitemapsmith check",
    "ultimate-sitemap-parser",
    "sitemapd (npm)",
)
# Each script fails unless it has seen every URL.
OURS = """
import sys
from sitemapsmith import read_sitemap

sys.exit(sum(1 for entry in read_sitemap(sys.argv[1]) if entry.lastmod) != int(sys.argv[2]))
"""
NPM_PEER = """
import fs from "node:fs";
import { parseSitemap } from "sitemapd/parse";

const [folder, expected] = process.argv.slice(1);
let urls = 0;
for (const name of fs.readdirSync(folder).filter((name) => name.startsWith("sitemap-"))) {
  for await (const event of parseSitemap(fs.createReadStream(`${folder}/${name}`))) {
    if (event._tag === "url") urls += 1;
  }
}
process.exit(urls === Number(expected) ? 0 : 1);
"""
# The peer gets each shard as a string, which spares it the index, HTTP and its cache on disk.
PEER = """
import pathlib, sys
from usp.tree import sitemap_from_str

shards = pathlib.Path(sys.argv[1]).glob("sitemap-*.xml")
trees = (sitemap_from_str(shard.read_text("utf-8")) for shard in shards)
sys.exit(sum(1 for tree in trees for page in tree.all_pages()) != int(sys.argv[2]))
"""


def write(rows: Iterable[str], folder: Path, *flags: str) -> Path:
    command = [*SITEMAPSMITH, "write", "-", "-o", str(folder), *flags]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, encoding="utf-8"
    ) as writer:
        writer.stdin.writelines(rows)
    if writer.returncode:
        sys.exit(f"failed with {writer.returncode}: {command}")
    return folder


def speed(folder: Path, urls: int, rounds: int) -> None:
    print(f"{urls:,} URLs")
    write(shop_rows(urls), folder)
    commands = {
        READ: [sys.executable, "-c", OURS, folder, urls],
        CHECK: [*SITEMAPSMITH, "check", folder / "sitemap.xml"],
        USP: [sys.executable, "-c", PEER, folder, urls],
    }
    if npm := shutil.which("npm"):
        subprocess.run([npm, "install", "--silent", "--prefix", folder, "sitemapd@0.2"], check=True)
        commands[NPM] = ["node", "--input-type=module", "-e", NPM_PEER, folder, urls]
    runs = {name: partial(measure, *command, cwd=folder) for name, command in commands.items()}
    costs = compare(runs, rounds)
    for ours, peer in ((READ, USP), (READ, NPM), (CHECK, USP)):
        if peer in costs:
            ratio = costs[peer].cpu / costs[ours].cpu
            print(f"{ours} is {ratio:.1f} times as fast as {peer} reads, by CPU time")
    print()


def extensions(folder: Path, urls: int, rounds: int, earlier: str) -> None:
    print(f"{urls:,} URLs with extensions; since yesterday, every entry has changed")
    for day, skipped in (("yesterday", 0), ("today", urls // 100)):
        (folder / day).mkdir(parents=True)
        make_shapes(folder / day, urls, skipped)
        for shape in ("rich", "videos"):
            arguments = ("write", f"{shape}.jsonl", "-o", shape, "--gzip")
            measure(*SITEMAPSMITH, *arguments, cwd=folder / day, quiet=True)
    for shape in ("rich", "videos"):
        old, new = (folder / day / shape / "sitemap.xml" for day in ("yesterday", "today"))
        for command, *sets in (("check", new), ("diff", old, new)):
            pythons = {f"{command} {shape}": sys.executable, "the earlier release": earlier}
            runs = {
                name: partial(measure, python, "-m", "sitemapsmith", command, *sets, quiet=True)
                for name, python in pythons.items()
            }
            now, before = compare(runs, rounds).values()
            print(f"it takes {now.cpu / before.cpu:.2f} of the earlier release's CPU time\n")


def memory(folder: Path, urls: int) -> None:
    print(f"{urls:,} URLs; the new set is sharded differently, and 1 URL in 100 is replaced")
    old = write(shop_rows(urls), folder / "old", "--gzip")
    moved = (
        row.replace(".com/", ".com/moved/") if number % 100 == 1 else row
        for number, row in enumerate(shop_rows(urls))
    )
    new = write(moved, folder / "new", "--gzip", "--max-urls", "40000")
    report = folder / "report.html"
    cost = measure(*SITEMAPSMITH, "check", new / "sitemap.xml", "--report", report)
    print(f"{'check --report':34}{cost}   report: {report.stat().st_size / 1e3:.0f} kB", flush=True)
    print(f"{'diff':34}{measure(*SITEMAPSMITH, 'diff', old, new)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000, help="for speed; 0 skips it")
    parser.add_argument("--memory-urls", type=int, default=1_000_000, help="0 skips it")
    parser.add_argument("--rich-urls", type=int, default=200_000, help="with --earlier")
    parser.add_argument("--earlier", metavar="PYTHON", help="a Python that has an earlier release")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.urls:
            speed(Path(scratch, "speed"), options.urls, options.rounds)
        if options.earlier:
            extensions(Path(scratch, "rich"), options.rich_urls, options.rounds, options.earlier)
        if options.memory_urls:
            memory(Path(scratch), options.memory_urls)


if __name__ == "__main__":
    main()
