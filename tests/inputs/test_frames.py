"""Data frames, Parquet, workbooks and rows in Python give the files that a clean CSV gives."""

import gzip
import json
import os
import sqlite3
import zipfile
from collections import namedtuple
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic
import pytest
import sqlalchemy as sa

from sitemapsmith import (
    ConfigError,
    EntryError,
    InputError,
    Video,
    read_files,
    sync_sitemaps,
    write_sitemaps,
)
from sitemapsmith.inputs import workbooks
from tests.support import BASE, ROOT, all_entries, contents, locs, pages, run

TOKYO = timezone(timedelta(hours=9))
WHEN = datetime(2026, 3, 5, 23, 30, 7, 999_999, tzinfo=TOKYO)
CLEAN_CSV = """\
loc,lastmod,changefreq,priority,section
/a,2026-03-05T14:30:07Z,weekly,0.8,7
/ü b,,,,
"""
ROWS = [
    {"id": 1, "location": "Berlin", "Path": "/a", "updated_at": WHEN, "freq": "weekly"}
    | {"priority": 0.8, "section": 7, "is_deleted": False},
    {"id": 2, "location": "Paris", "Path": "/ü b", "updated_at": None, "freq": None}
    | {"priority": None, "section": None, "is_deleted": None},
    {"id": 3, "location": "Rome", "Path": "/gone", "updated_at": WHEN, "freq": "daily"}
    | {"priority": 0.1, "section": 7, "is_deleted": True},
]
VIDEO = {"thumbnail_loc": "/t.png", "title": "T", "description": "D", "player_loc": "/play"}
RICH_ROWS = [
    {
        "loc": "/a",
        "images": ["/1.png", "/2.png"],
        "videos": [VIDEO | {"duration": 90, "restriction": {"allow": ["IE"]}}],
        "alternates": {"de": "/de/a", "en": "/a"},
    },
    {
        "loc": "/b",
        "images": [],
        "videos": [VIDEO | {"duration": 5, "restriction": {"deny": ["GB"]}}],
        "alternates": {"en": "/b"},
    },
    {"loc": "/c", "images": None, "videos": None, "alternates": None},
]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(entries, folder="public", **options):
    write_sitemaps(entries, folder, base_url=BASE, **options)
    return {name: data for name, data in contents(folder).items() if name != "sitemap.xml"}


def from_text(content):
    Path("clean").write_text(content, "utf-8")
    return written(read_files("clean"), "expected")


def in_parquet(table):
    pq.write_table(table, "in")
    return read_files("in")


def in_duckdb(table):
    duckdb.execute("SET TimeZone = 'America/Lima'")
    return duckdb.from_arrow(table)


HOLDERS = {
    "arrow": lambda table: table,
    "arrow stream": lambda table: table.to_reader(max_chunksize=1),
    "parquet": in_parquet,
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "duckdb": in_duckdb,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_a_table_gives_what_the_clean_csv_gives(hold, caplog):
    assert written(hold(pa.Table.from_pylist(ROWS))) == from_text(CLEAN_CSV)
    assert 'ignored the columns "id", "location"' in caplog.text


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_lists_and_structs_are_extensions(hold):
    expected = from_text("\n".join(map(json.dumps, RICH_ROWS)))
    assert written(hold(pa.Table.from_pylist(RICH_ROWS))) == expected


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_days_maps_and_categories_keep_their_meaning(hold):
    links = pa.array([[("de", "/de")], []], pa.map_(pa.string(), pa.string()))
    table = pa.table(
        {
            "url": pa.array(["/a", "/b"]).dictionary_encode(),
            "date": [date(2026, 3, 5), None],
            "priority": pa.array([0.8, None], pa.float32()),
            "hreflang": links,
        }
    )
    row = {"loc": "/a", "lastmod": "2026-03-05", "priority": 0.8, "alternates": {"de": "/de"}}
    assert written(hold(table)) == from_text(json.dumps([row, "/b"]))


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_a_time_with_no_zone_is_in_the_given_one(hold):
    table = pa.table({"url": ["/a"], "lastmod": [datetime(2026, 3, 5)]})
    assert b"2026-03-05T00:00:00+09:00" in written(hold(table), timezone=TOKYO)["sitemap-0.xml"]


@pytest.mark.parametrize("holder", ["arrow", "parquet", "pandas"])
def test_a_bad_row_is_named_by_its_number(holder):
    with pytest.raises(EntryError, match="row 5002: the URL is missing"):
        written(HOLDERS[holder](pa.table({"url": [*pages(5_001), None]})))


def test_nested_columns_are_read_alike_wherever_a_chunk_ends(monkeypatch):
    rows = [row | {"loc": f"{row['loc']}{n}"} for n in range(3) for row in RICH_ROWS]
    links = [list((row["alternates"] or {}).items()) for row in rows]
    table = pa.Table.from_pylist(rows)
    with_maps = table.set_column(3, "alternates", pa.array(links, pa.map_(pa.utf8(), pa.utf8())))
    expected = from_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr("sitemapsmith.inputs.frames.BATCH_ROWS", 2)
    assert written(table) == written(with_maps) == expected


def test_an_interval_is_a_duration():
    video = VIDEO | {"duration": timedelta(seconds=90)}
    table = duckdb.sql("SELECT '/a' AS url, [$1] AS videos", params=[video])
    assert b"<video:duration>90<" in written(table)["sitemap-0.xml"]


def test_pandas_may_have_the_url_as_its_index_and_mix_days_with_times():
    lastmods = [date(2026, 3, 5), WHEN, "2026-03-06", pd.NaT]
    frame = pd.DataFrame({"url": pages(4), "lastmod": lastmods, "note": [1, "a", [], {}]})
    sync_sitemaps(frame.set_index("url"), "public", ledger="ledger.db")
    assert [entry.get("lastmod") for entry in all_entries("public/sitemap.xml")][:3] == [
        "2026-03-05",
        "2026-03-05T14:30:07Z",
        "2026-03-06",
    ]


@pytest.mark.parametrize(
    "column", [pd.Series, pl.Series, pd.Index, lambda urls: pa.table([urls], ["url"])[0]]
)
def test_one_column_is_an_iterable_of_urls(column):
    written(column(pages(2)))
    assert locs("public/sitemap.xml") == pages(2)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_may_be_piped_and_have_sparks_timestamps(pack):
    lastmods = [WHEN.astimezone(UTC), datetime(9999, 12, 31, tzinfo=UTC)]
    table = pa.table({"url": pages(2), "lastmod": lastmods})
    pq.write_table(table, "in", use_deprecated_int96_timestamps=True)
    run("write", "-", "-o", "public", "--jobs", 2, stdin=pack(Path("in").read_bytes()))
    assert [entry.get("lastmod") for entry in all_entries("public/sitemap.xml")] == [
        "2026-03-05T14:30:07Z",
        None,
    ]


def test_a_table_that_fails_midway_publishes_nothing():
    def batches():
        yield pa.record_batch({"url": ["/a"]})
        raise OSError("the disk is gone")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"url": pa.string()}), batches())
    with pytest.raises(InputError, match=r"the table cannot be read: .*the disk is gone"):
        written(stream)
    assert os.listdir() == []


def save_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save("in.xlsx")


SHEET = [
    [None, "Our pages, March 2026"],
    [],
    [None, "URL", "Last Modified", "Frequency", "Priority", "Section", "Note"],
    [None, "/a", datetime(2026, 3, 5, 14, 30, 7), "Weekly", 0.8, 7, 'Two\nlines,\t"quoted'],
    [],
    [None, "/ü b"],
]


def test_a_workbook_gives_what_the_clean_csv_gives(caplog):
    save_workbook(
        Hidden=[["url"], ["/secret"]], Cover=[["Site", BASE]], Pages=SHEET, Old=[["/old"]]
    )
    assert written(read_files("in.xlsx")) == from_text(CLEAN_CSV)
    assert 'read the sheet "Pages" and not "Cover", "Old"; pass `sheet`' in caplog.text


CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
ROW = "<table:table-row>{}</table:table-row>"
EMPTY_ROWS = (
    '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
)
EMPTY_CELLS = '<table:table-cell table:number-columns-repeated="16000"/>'


def save_open_document(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile("in.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="Pages">'
            + "".join(rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )


def test_an_open_document_has_its_own_date_cells_too():
    day = '<table:table-cell office:value-type="date" office:date-value="2026-04-03">'
    day += "<text:p>03/04/26</text:p></table:table-cell>"
    header = ROW.format(CELL.format("url") + CELL.format("date") + EMPTY_CELLS)
    save_open_document(header, ROW.format(CELL.format("/a") + day), EMPTY_ROWS)
    assert written(read_files("in.ods")) == from_text("loc,lastmod\n/a,2026-04-03\n")


@pytest.mark.parametrize(
    "gap", [EMPTY_ROWS + ROW, ROW.format(EMPTY_CELLS + "{}")], ids=["down", "right"]
)
def test_an_open_document_with_a_stray_cell_is_refused(gap):
    save_open_document(ROW.format(CELL.format("/a")), gap.format(CELL.format("x")))
    with pytest.raises(InputError, match="a cell lies far outside its table"):
        written(read_files("in.ods"))


def test_an_old_workbook_is_read_unless_a_stray_cell_would_take_a_gigabyte():
    fixtures = ROOT / "tests/fixtures"
    assert written(read_files(fixtures / "pages.xls")) == from_text("/a\n")
    with pytest.raises(InputError, match="a cell lies far outside its table"):
        written(read_files(fixtures / "stray-cell.xls"))


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("pages", 'in.xlsx:7: priority "2" must be'),
        ("2", 'in.xlsx:7: priority "2" must be'),
        ("Posts", 'no sheet "Posts"; give --sheet one of "Sheet", "Pages"'),
    ],
)
def test_a_sheet_is_chosen_by_name_or_number_and_its_rows_keep_theirs(sheet, message):
    save_workbook(Pages=[*SHEET, [None, "/c", None, None, 2]])
    flags = ["--sheet", sheet, "-o", "public", "--base-url", BASE]
    assert message in run("write", "in.xlsx", *flags, exit_code=1).stderr


def test_the_sheet_with_the_urls_is_found_whatever_its_header():
    save_workbook(
        Queries=[["Top queries", "Clicks"], ["mugs", 3]],
        Pages=[["Top pages", "Clicks"], ["/a", 2], ["/b", 1]],
        Filters=[["Filter", "Value"], ["Page", "All"]],
    )
    assert written(read_files("in.xlsx")) == from_text("/a\n/b\n")


@pytest.mark.parametrize(
    ("cell", "shown"), [("#REF!", "#REF!"), ("#DIV/0!", "#DIV/0!"), ('="/"&7', "#UNCALCULATED!")]
)
def test_a_failed_formula_is_a_bad_row_only_in_a_column_that_is_read(cell, shown):
    save_workbook(Pages=[["url", "price"], ["/a", cell]])
    assert written(read_files("in.xlsx")) == from_text("/a\n")
    save_workbook(Pages=[["url"], ["/a"], [], [cell]])
    with pytest.raises(EntryError, match=f'in.xlsx:4: "url" holds {shown}'):
        written(read_files("in.xlsx"))


@pytest.mark.parametrize("stray", ["AD1048576", "XFD1048576", "XFD200"])
def test_a_stray_cell_far_away_changes_nothing_and_no_grid_is_made_for_it(stray, monkeypatch):
    save_workbook(Hidden=[["url"], ["/secret"]], Pages=[*SHEET, [None, "/c", date(2026, 3, 5)]])
    expected = written(read_files("in.xlsx"), "expected")
    workbook = openpyxl.load_workbook("in.xlsx")
    workbook["Pages"][stray] = "x"
    workbook.save("in.xlsx")
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    assert written(read_files("in.xlsx")) == expected


def test_a_workbook_too_large_for_memory_is_refused(monkeypatch):
    save_workbook(Pages=SHEET)
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks to over 1,000 bytes"):
        written(read_files("in.xlsx"))


def test_dataclasses_and_pydantic_models_are_rows():
    @dataclass(slots=True)
    class Clip:
        thumbnail_loc: str
        title: str
        description: str
        player_loc: str

    @dataclass
    class Page:
        path: str
        updated_at: date
        videos: list[Clip]
        draft: bool = False

    class Model(pydantic.BaseModel):
        slug: str
        updated_at: date
        videos: list[Clip]

        @pydantic.computed_field
        def url(self) -> pydantic.HttpUrl:
            return pydantic.HttpUrl(BASE + self.slug)

    day, clips = date(2026, 3, 5), [Clip(**VIDEO)]
    expected = from_text(json.dumps({"loc": "/a", "lastmod": "2026-03-05", "videos": [VIDEO]}))
    assert written([Page("/a", day, clips), Page("/b", day, [], draft=True)], "a") == expected
    assert written([Page("/a", day, [Video(**VIDEO)])], "b") == expected
    assert written([Model(slug="a", updated_at=day, videos=clips)], "c") == expected
    with pytest.raises(ConfigError, match="put one entry in a list"):
        written(Model(slug="a", updated_at=day, videos=clips))


def test_a_generator_may_give_one_dict_again_and_again():
    def rows():
        row = {}
        for row["url"] in pages(3):
            yield row

    written(rows())
    assert locs("public/sitemap.xml") == pages(3)


def test_rows_with_named_fields_are_entries():
    expected = from_text("loc,lastmod\n/a,2026-03-05\n")
    query = "SELECT 1 AS id, '2026-03-05' AS updated_at, '/a' AS path"
    assert written([namedtuple("Page", "id date url")(1, "2026-03-05", "/a")], "a") == expected
    engine = sa.create_engine("sqlite://")
    with engine.connect() as connection:
        assert written(connection.execute(sa.text(query)), "b") == expected
    engine.dispose()
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        assert written(connection.execute(query), "c") == expected


def test_url_objects_are_items_even_if_they_are_named_tuples():
    import httpx
    import urllib3
    import yarl
    from django.utils.functional import lazy

    kinds = [urlsplit, httpx.URL, pydantic.HttpUrl, yarl.URL, urllib3.util.parse_url]
    kinds.append(lazy(str, str))
    urls = [f"{BASE}a?n={number}" for number in range(len(kinds))]
    written([kind(url) for kind, url in zip(kinds, urls, strict=True)])
    assert locs("public/sitemap.xml") == urls


async def asynchronous():
    yield BASE


@pytest.mark.parametrize(
    ("entries", "fix"),
    [
        (BASE, "put one entry in a list"),
        (Path("urls.csv"), "read_files"),
        ({"loc": BASE}, "put one entry in a list"),
        (pl.LazyFrame({"url": [BASE]}), "collect"),
        (asynchronous(), "it is asynchronous"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_no_iterable_of_entries_is_refused(entries, fix):
    with pytest.raises(ConfigError, match=fix):
        written(entries)
