"""Usage: shapes.py FOLDER URLS [SKIPPED]. Saves one shop's URLs in each shape that users bring.

The shop's first SKIPPED URLs are left out, as if they had been sold since yesterday.
"""

import csv
import json
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from typing import NamedTuple

from harness import shop_rows

ORIGIN = "https://www.example.com"
_FOLDERS = {"en": "", "es": "/es", "ja": "/ja", "de-CH": "/ch", "x-default": ""}
_ENDINGS = (" (used)", "-men's", "[2]")
_CYRILLIC = str.maketrans("abdefgijklmnoprstuvxz", "".join(map(chr, range(0x430, 0x430 + 21))), "")


class Row(NamedTuple):
    loc: str
    lastmod: str
    changefreq: str
    priority: str

    @property
    def path(self) -> str:
        return self.loc.removeprefix(ORIGIN)


def _spoiled(number: int, row: Row) -> Row:
    """One row in 100 has a bad URL, date or priority."""
    faults = ({"loc": "https://example.org/"}, {"lastmod": "2026-02-30"}, {"priority": "high"})
    return row if number % 100 else row._replace(**faults[number % 3])


# The clean table, and the same with one thing in it that a fast path could stumble on.
VARIANTS: dict[str, Callable[[int, Row], Row]] = {
    "clean.tsv": lambda _, row: row,
    "bad-rows.tsv": _spoiled,
    "foreign-paths.tsv": lambda _, row: row._replace(loc=ORIGIN + row.path.translate(_CYRILLIC)),
    "foreign-host.tsv": lambda _, row: row._replace(loc="https://bücher.example" + row.path),
    "http-dates.tsv": lambda _, row: row._replace(
        lastmod=format_datetime(datetime.fromisoformat(row.lastmod), usegmt=True)
    ),
    "spelled-dates.tsv": lambda _, row: row._replace(
        lastmod=f"{datetime.fromisoformat(row.lastmod):%B %d, %Y %I:%M %p}"
    ),
    "awkward-urls.tsv": lambda number, row: row._replace(loc=row.loc + _ENDINGS[number % 3]),
    "no-slash.tsv": lambda _, row: row._replace(loc=row.path[1:]),
}


def _repeats(rows: list[Row]) -> Iterator[str]:
    """One row in 100 again, with a newer date, so that it changes the entry that it joins."""
    return ("\t".join(row._replace(lastmod="2026-01-02")) for row in rows[::100])


def _exported(rows: Iterable[Row]) -> Iterator[tuple[object, ...]]:
    """As a database holds them: paths, timestamps with microseconds, and other columns."""
    for number, row in enumerate(rows):
        updated = datetime.fromisoformat(row.lastmod).replace(microsecond=1 + number % 999_999)
        yield number, row.path, f"Model {number}, blue", str(updated), row.changefreq, row.priority


def _rich(number: int, row: Row) -> dict[str, object]:
    photos = f"https://images.example.net/{number % 512}/{number}"
    return {
        "loc": row.loc,
        "lastmod": row.lastmod,
        "images": [f"{photos}-{view}.webp" for view in ("main", "detail", "packed")],
        "alternates": {code: ORIGIN + folder + row.path for code, folder in _FOLDERS.items()},
    }


def _with_video(number: int, row: Row) -> dict[str, object]:
    video = {
        "thumbnail_loc": f"https://images.example.net/stills/{number}.jpg",
        "title": f"Model {number}: unboxing & first look",
        "description": f"We open model {number} and try it out.",
        "content_loc": f"https://media.example.net/clips/{number}.mp4",
        "duration": 30 + number % 600,
        "publication_date": row.lastmod,
        "tags": ["review", "unboxing"],
    }
    return {"loc": row.loc, "lastmod": row.lastmod, "videos": [video]}


def _with_news(number: int, row: Row) -> dict[str, object]:
    published = datetime.now(UTC) - timedelta(hours=1, seconds=number % 7_200)
    news = {
        "name": "The Shop Gazette",
        "language": "en",
        "publication_date": published.isoformat(timespec="seconds"),
        "title": f"Model {number} is here & selling fast",
    }
    return {"loc": row.loc, "lastmod": row.lastmod, "news": news}


def _save_parquet(path: Path, rows: Iterable[dict[str, object]]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    text = pa.string()
    types = {"images": pa.list_(text), "alternates": pa.map_(text, text)}
    schema = pa.schema({"loc": text, "lastmod": text, **types})
    parquet.write_table(pa.Table.from_pylist(list(rows), schema), path)


def save_shapes(folder: Path, urls: int, skipped: int = 0) -> None:
    header, *lines = shop_rows(skipped + urls)
    header, lines = header.rstrip(), [line.rstrip() for line in lines[skipped:]]
    rows = [Row(*line.split("\t")) for line in lines]

    for name, vary in VARIANTS.items():
        varied = ("\t".join(vary(number, row)) for number, row in enumerate(rows, skipped + 1))
        (folder / name).write_text("\n".join([header, *varied, ""]), "utf-8")

    (folder / "repeats.tsv").write_text("\n".join([header, *lines, *_repeats(rows), ""]), "utf-8")

    columns = ("id", "path", "title", "updated_at", "changefreq", "priority")
    with (folder / "export.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([columns, *_exported(rows)])
    with closing(sqlite3.connect(folder / "shop.db")) as db, db:
        db.execute(f"CREATE TABLE pages ({', '.join(columns)})")
        db.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", _exported(rows))

    for name, make in (("rich", _rich), ("videos", _with_video), ("news", _with_news)):
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for number, row in enumerate(rows):
                print(json.dumps(make(number, row), ensure_ascii=False), file=file)
    _save_parquet(folder / "rich.parquet", (_rich(*numbered) for numbered in enumerate(rows)))


if __name__ == "__main__":
    save_shapes(Path(sys.argv[1]), *map(int, sys.argv[2:]))
