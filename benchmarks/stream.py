"""`write` on ever longer streams from a pipe: memory should stay flat and time grow linearly."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import SITEMAPSMITH, measure, shop_file

MILLION = 1_000_000
# Making new rows is slower than writing them, so the same million come again in new folders.
REPEAT = """
import sys
header, _, rows = open(sys.argv[1], "rb").read().partition(b"\\n")
sys.stdout.buffer.write(header + b"\\n")
for number in range(int(sys.argv[2])):
    sys.stdout.buffer.write(rows.replace(b".com/", b".com/%d/" % number))
"""


def main(millions: list[int], scratch: Path) -> None:
    table, first = shop_file(scratch / "urls.tsv", MILLION), None
    for size in millions:
        with (
            subprocess.Popen(
                [sys.executable, "-c", REPEAT, table, str(size)], stdout=subprocess.PIPE
            ) as source,
            tempfile.TemporaryDirectory(dir=scratch) as folder,
        ):
            cost = measure(*SITEMAPSMITH, "write", "-", "--gzip", "-o", folder, stdin=source.stdout)
        first = first or cost
        cpu, memory = cost.cpu / first.cpu, cost.mebibytes / first.mebibytes
        print(f"{size * MILLION:>12,} URLs {cost}  {cpu:.1f}x CPU {memory:.2f}x memory", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10])
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
