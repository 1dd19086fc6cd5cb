"""`write`, with one job and with two, beside xml-sitemap-writer and npm's sitemap."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import SITEMAPSMITH, Cost, compare, measure, shop_file

HERE = Path(__file__).parent
OURS, TWO_JOBS, PEER, NPM = (
    "sitemapsmith",
    "sitemapsmith --jobs 2",
    "xml-sitemap-writer",
    "sitemap (npm)",
)


def main(urls: int, rounds: int, scratch: Path) -> None:
    table = shop_file(scratch / "urls.tsv", urls)
    commands = {
        OURS: [*SITEMAPSMITH, "write", "--gzip", table, "-o"],
        TWO_JOBS: [*SITEMAPSMITH, "write", "--gzip", "--jobs", 2, table, "-o"],
        PEER: [sys.executable, HERE / "peer_writer.py", table],
    }
    if npm := shutil.which("npm"):
        subprocess.run([npm, "install", "--silent", "--prefix", scratch, "sitemap@9"], check=True)
        commands[NPM] = ["node", HERE / "peer_writer.cjs", table]
    sizes = {}

    def run(name: str) -> Cost:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            environment = os.environ | {"NODE_PATH": str(scratch / "node_modules")}
            cost = measure(*commands[name], folder, env=environment)
            sizes[name] = sum(file.stat().st_size for file in Path(folder).iterdir())
        return cost

    costs = compare({name: lambda name=name: run(name) for name in commands}, rounds)
    for peer in commands.keys() - {OURS, TWO_JOBS}:
        speed, size = costs[peer].cpu / costs[OURS].cpu, sizes[OURS] / sizes[peer]
        print(f"beside {peer}: {speed:.2f}x the speed in CPU time, {size:.2f}x the size")
    for other in (OURS, PEER):
        print(
            f"two jobs beside {other}: {costs[other].wall / costs[TWO_JOBS].wall:.2f}x in wall time"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
