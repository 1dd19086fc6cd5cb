"""`sync`, as ratios to `write` on the same rows."""

import argparse
import shutil
import tempfile
from collections import deque
from pathlib import Path

from harness import SITEMAPSMITH, Cost, compare, measure, shop_file


def main(urls: int, rounds: int, scratch: Path) -> None:
    table, changes = shop_file(scratch / "urls.tsv", urls), scratch / "changes.tsv"
    with table.open(encoding="utf-8") as rows:
        header, recent = next(rows), deque(rows, 100)
    edited = [row.rpartition("\t")[0] + "\t1.0\n" for row in recent]
    new = [row.replace(".com/", ".com/new/") for row in recent]
    changes.write_text("".join([header, *edited, *new]), encoding="utf-8")
    work = scratch / "work"
    sync = [*SITEMAPSMITH, "sync", "--gzip", "-o", work / "public", "--ledger", work / "ledger.db"]

    def write() -> Cost:
        shutil.rmtree(work, ignore_errors=True)
        return measure(*SITEMAPSMITH, "write", "--gzip", "-o", work / "written", table)

    def unchanged() -> Cost:
        before = {file: file.stat().st_mtime_ns for file in work.rglob("*.*")}
        cost = measure(*sync, table)
        if before != {file: file.stat().st_mtime_ns for file in work.rglob("*.*")}:
            raise SystemExit("a sync with no change wrote a file")
        return cost

    runs = {
        "write": write,
        "first sync": lambda: measure(*sync, table),
        "full sync, no change": unchanged,
        "partial sync of 200 rows": lambda: measure(*sync, "--partial", changes),
    }
    costs = compare(runs, rounds)
    base = costs.pop("write")
    for name, cost in costs.items():
        cpu, wall = cost.cpu / base.cpu, cost.wall / base.wall
        print(f"{name}: {cpu:.2f}x write in CPU time, {wall:.2f}x in wall time")
    print(f"ledger: {(work / 'ledger.db').stat().st_size / urls:.0f} bytes a URL")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
