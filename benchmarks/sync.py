"""`sync`, as ratios to `write` on the same rows, plain or with images and hreflang links."""

import argparse
import re
import shutil
import tempfile
from collections import deque
from itertools import islice
from pathlib import Path

from harness import SITEMAPSMITH, Cost, compare, make_shapes, measure, shop_file


def save_changes(table: Path, changes: Path) -> None:
    """The last 100 rows with a new date, and again with new URLs."""
    with table.open(encoding="utf-8") as rows:
        header = [next(rows)] if table.suffix == ".tsv" else []
        recent = deque(rows, 100)
    edited = [re.sub(r"20\d\d-\d\d-\d\dT", "2019-01-01T", row) for row in recent]
    new = [row.replace(".com/", ".com/new/") for row in recent]
    changes.write_text("".join([*header, *edited, *new]), encoding="utf-8")


def save_variants(table: Path) -> tuple[Path, Path]:
    """The table without one row in 100, and the table with every seventh row taken in turn."""
    yesterday, shuffled = table.with_stem("yesterday"), table.with_stem("shuffled")
    with table.open("rb") as rows, yesterday.open("wb") as file:
        file.writelines(row for number, row in enumerate(rows) if number % 100 != 1)
    with shuffled.open("wb") as file:
        for start in range(7):
            with table.open("rb") as rows:
                file.writelines(islice(rows, start, None, 7))
    return yesterday, shuffled


def main(urls: int, rounds: int, rich: bool, scratch: Path) -> None:
    if rich:
        make_shapes(scratch, urls)
    table = scratch / "rich.jsonl" if rich else shop_file(scratch / "urls.tsv", urls)
    changes = table.with_stem("changes")
    save_changes(table, changes)
    work = scratch / "work"
    sync = [*SITEMAPSMITH, "sync", "--gzip", "-o", work / "public", "--ledger", work / "ledger.db"]

    write_to = [*SITEMAPSMITH, "write", "--gzip", "-o", work / "written"]
    yesterday, shuffled = save_variants(table)

    def write(*flags: str) -> Cost:
        """Over yesterday's set, in which every shard differs."""
        shutil.rmtree(work, ignore_errors=True)
        measure(*write_to, yesterday)
        return measure(*write_to, table, *flags)

    def unchanged() -> Cost:
        before = {file: file.stat().st_mtime_ns for file in work.rglob("*.*")}
        cost = measure(*sync, table)
        if before != {file: file.stat().st_mtime_ns for file in work.rglob("*.*")}:
            raise SystemExit("a sync with no change wrote a file")
        return cost

    runs = {
        "write": write,
        "write with --force, which skips the gate": lambda: write("--force"),
        "first sync": lambda: measure(*sync, table),
        "full sync, no change": unchanged,
        "full sync, no change, in another order": lambda: measure(*sync, shuffled),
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
    parser.add_argument("--urls", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rich", action="store_true", help="with images and hreflang links")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
