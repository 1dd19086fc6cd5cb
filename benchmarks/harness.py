"""Measures whole processes, and makes the input that the benchmarks share."""

import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

# An installed package has its bytecode, so ours must not be compiled anew in every run.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

SITEMAPSMITH = [sys.executable, "-m", "sitemapsmith"]


class Cost(NamedTuple):
    cpu: float  # user and system seconds, children included
    wall: float
    mebibytes: float  # the largest process's peak

    def __str__(self) -> str:
        return f"{self.cpu:7.2f} s CPU {self.wall:7.2f} s wall {self.mebibytes:6.1f} MiB"


def measure(*command: object, quiet: bool = False, **popen: object) -> Cost:
    """Run a command to its end. A child's peak starts at its parent's, so keep the caller small.

    A `quiet` command's messages are shown only if it fails.
    """
    start = time.perf_counter()
    if quiet:
        popen["stderr"] = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **popen) as process:
        said = process.stderr.read().decode(errors="replace") if quiet else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{said}failed with {process.returncode}: {command}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak)


def compare(runs: Mapping[str, Callable[[], Cost]], rounds: int = 3) -> dict[str, Cost]:
    """Alternate the runs, and print each one's best times, since noise only ever adds to them."""
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            costs[name].append(run())
    best = {
        name: Cost(
            min(c.cpu for c in taken), min(c.wall for c in taken), max(c.mebibytes for c in taken)
        )
        for name, taken in costs.items()
    }
    for name, cost in best.items():
        print(f"{name:44}{cost}", flush=True)
    return best


def added(shares: Path) -> str:
    """What a plugin adds, from a file with its share of each build. Noise moves that both ways."""
    rounds = list(map(float, shares.read_text().split()))
    return (
        f"timed inside a build, it adds {statistics.median(rounds):.1%} "
        f"(the median; {min(rounds):.1%} to {max(rounds):.1%})"
    )


def shop_rows(count: int) -> Iterator[str]:
    """A shop's URLs as TSV, header first. One in 20 has a query with &; one in 50 is not ASCII."""
    draw = random.Random(2026)
    sounds = [consonant + vowel for consonant in "bdfgjklmnprstvxz" for vowel in "aeiou"]
    vocabulary = ["".join(draw.choices(sounds, k=draw.randint(2, 4))) for _ in range(5_000)]
    aisles = ["products", "reviews", "brands", "guides", "sale", "stores", "gifts", "sellers"]
    latest = datetime(2026, 1, 1, tzinfo=UTC)
    yield "loc\tlastmod\tchangefreq\tpriority\n"
    for sku in range(1_000_000, 1_000_000 + count):
        name = draw.choices(vocabulary, k=draw.randint(3, 5))
        if sku % 50 == 7:
            name[0] = draw.choice(["crème", "straße", "大阪", "київ", "año"])
        query = f"?size={draw.choice(vocabulary)}&page={draw.randint(2, 40)}" * (sku % 20 == 3)
        edited = latest - timedelta(seconds=draw.randrange(190_000_000))
        yield (
            f"https://www.example.com/{draw.choice(aisles)}/{'-'.join(name)}-{sku}{query}\t"
            f"{edited:%Y-%m-%dT%H:%M:%SZ}\t{draw.choice(['daily', 'weekly', 'monthly'])}\t"
            f"0.{draw.randint(1, 9)}\n"
        )


def shop_file(path: Path, count: int) -> Path:
    """Save `shop_rows`."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(shop_rows(count))
    return path


def make_shapes(folder: Path, count: int, skipped: int = 0) -> None:
    """Save the files of shapes.py, in a process of its own so that this one stays small."""
    measure(sys.executable, Path(__file__).with_name("shapes.py"), folder, count, skipped)
