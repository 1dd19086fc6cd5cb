import os
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from sitemapsmith import ConfigError, Entry, InputError, read_database, write_sitemaps
from tests.support import BASE, all_entries, locs, parse, run, snapshot


@pytest.fixture
def sqlite_url(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.executescript(
            """CREATE TABLE products (path, updated_at, price);
            INSERT INTO products VALUES ('/a', '2026-03-05 10:00:00', 1), ('/b:c', NULL, 2);"""
        )
    return f"sqlite:///{tmp_path / 'shop.db'}"


@pytest.fixture
def postgres_url():
    return os.environ["SITEMAPSMITH_TEST_POSTGRES"]


def test_a_query_feeds_write_and_sync_with_the_url_from_the_environment(
    tmp_path, sqlite_url, monkeypatch
):
    monkeypatch.setenv("SITEMAPSMITH_DB", sqlite_url)
    query = ["--query", "SELECT * FROM products WHERE path NOT LIKE '%:gone'", "--base-url", BASE]
    assert '"price"' in run("write", *query, "-o", tmp_path / "a").stderr
    run("sync", *query, "-o", tmp_path / "b", "--ledger", tmp_path / "ledger.db")
    for folder in "ab":
        assert all_entries(tmp_path / folder / "sitemap.xml") == [
            {"loc": BASE + "a", "lastmod": "2026-03-05T10:00:00Z"},
            {"loc": BASE + "b:c"},
        ]


def test_a_json_column_carries_extensions_though_it_comes_as_text(tmp_path, sqlite_url):
    query = """SELECT path, json_array('/a.png', '/b.png') AS images, '[]' AS videos,
        json_object('de', '/de') AS alternates FROM products LIMIT 1"""
    write_sitemaps(read_database(sqlite_url, query), tmp_path / "flat.xml", base_url=BASE)
    url = parse(tmp_path / "flat.xml")[0]
    assert [loc.text for loc in url.iterfind("{*}image/{*}loc")] == [BASE + "a.png", BASE + "b.png"]
    assert url.find("{*}link").get("href") == BASE + "de"


def test_an_engine_and_a_select_work_too(tmp_path, sqlite_url):
    engine = sa.create_engine(sqlite_url)
    query = sa.select(sa.column("path")).select_from(sa.table("products")).limit(1)
    write_sitemaps(read_database(engine, query), tmp_path / "public", base_url=BASE)
    engine.dispose()
    assert locs(tmp_path / "public/sitemap.xml") == [BASE + "a"]


def test_a_query_can_stand_in_a_file_and_be_iterated(tmp_path, sqlite_url):
    sql = "-- Every page: 100%\r\nSELECT path, updated_at\r\nFROM products;\r\n"
    (tmp_path / "pages.sql").write_text(sql, "utf-8-sig")
    assert list(read_database(sqlite_url, query_file=tmp_path / "pages.sql")) == [
        Entry("/a", lastmod="2026-03-05 10:00:00"),
        Entry("/b:c"),
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--query-file", "nowhere.sql"], "--query-file nowhere.sql cannot be read"),
        (["--query-file", "a.sql", "--query", "SELECT 1"], "either --query or --query-file"),
        ([], "either --query or --query-file"),
        (["--query", "SELECT 1", "urls.csv"], "give input files"),
    ],
)
def test_it_must_be_clear_which_query_to_run(tmp_path, sqlite_url, flags, message):
    assert message in run("write", "--db", sqlite_url, *flags, "-o", tmp_path, exit_code=2).stderr


def test_what_is_asynchronous_or_no_engine_gets_told_what_to_pass():
    from sqlalchemy.ext.asyncio import create_async_engine
    from sqlalchemy.orm import Session

    for db, fix in (
        ("postgresql+asyncpg://me@127.0.0.1/x", r"starts with postgresql\+psycopg://"),
        ("mysql+aiomysql://me@127.0.0.1/x", r"starts with mysql\+pymysql://"),
        (create_async_engine("sqlite+aiosqlite://"), "starts with sqlite://"),
        (Session(), "a URL or an engine, not a Session"),
    ):
        with pytest.raises(ConfigError, match=fix):
            read_database(db, "SELECT 1")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT * FROM nowhere", "no such table"),
        ("SELECT price FROM products", "nothing is named loc or url"),
        ("SELECT path, price AS priority FROM products", 'row 2: priority "2"'),
        ("SELECT path FROM products WHERE price = :cost", "give its value in --param"),
    ],
)
def test_a_bad_query_is_explained(tmp_path, sqlite_url, query, message):
    flags = ["--db", sqlite_url, "-o", tmp_path / "public", "--base-url", BASE]
    assert message in run("write", *flags, "--query", query, exit_code=1).stderr


@pytest.fixture(
    params=[
        "empty_sqlite",
        pytest.param("empty_postgres", marks=pytest.mark.service),
        pytest.param("empty_mariadb", marks=pytest.mark.service),
    ]
)
def pages_url(request):
    url = request.getfixturevalue(request.param)
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE pages (id integer, site text, path text)")
        connection.exec_driver_sql("INSERT INTO pages VALUES (1, 'de', '/a'), (2, 'fr', '/b')")
    engine.dispose()
    return url


@pytest.mark.parametrize("mode", [{}, {"isolation_level": "AUTOCOMMIT"}], ids=str)
def test_a_query_cannot_change_the_database_or_the_engine(pages_url, mode):
    engine = sa.create_engine(pages_url, pool_size=1, max_overflow=0, **mode)
    for query in (
        "DROP TABLE pages",
        "DELETE FROM pages RETURNING path",
        "CREATE TABLE more (path text)",
        "ALTER TABLE pages RENAME TO others",
        "PRAGMA journal_mode = WAL",
    ):
        with pytest.raises(InputError, match="the query failed"):
            list(read_database(engine, query))
    assert sa.inspect(engine).get_table_names() == ["pages"]
    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO pages VALUES (3, 'nl', '/c')")
    assert len(list(read_database(engine, "SELECT path FROM pages"))) == 3
    engine.dispose()


def test_parameters_are_bound_and_other_colons_are_text(pages_url, tmp_path):
    query = """-- it's :site that counts
        SELECT path FROM pages WHERE site = :site AND id >= :least AND path NOT LIKE '%:site'"""

    def found(site):
        rows = read_database(pages_url, query, params={"site": site, "least": 1})
        return [entry.loc for entry in rows]

    assert (found("de"), found("fr"), found("x' OR '1'='1")) == (["/a"], ["/b"], [])
    flags = ["--db", pages_url, "--query", query, "--param", "site=fr", "--param", "least=1"]
    run("write", *flags, "--base-url", BASE, "-o", tmp_path / "public")
    assert locs(tmp_path / "public/sitemap.xml") == [BASE + "b"]


@pytest.mark.service
def test_postgres_refuses_a_change_that_no_rollback_would_undo(empty_postgres):
    engine = sa.create_engine(empty_postgres)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SEQUENCE ids")
    with pytest.raises(InputError, match="read-only transaction"):
        list(read_database(engine, "SELECT '/' || nextval('ids') AS loc"))
    engine.dispose()


@pytest.mark.service
def test_a_parameter_may_have_a_cast(postgres_url):
    rows = read_database(postgres_url, "SELECT '/' || :n::int + 1 AS loc", params={"n": "4"})
    assert list(rows) == [Entry("/5")]


@pytest.mark.service
def test_an_infinite_date_is_refused_with_sql_that_works(postgres_url):
    query = "SELECT '/a' AS loc, {} AS lastmod FROM (SELECT 'infinity'::timestamptz AS at) AS pages"
    with pytest.raises(InputError, match="select CASE") as raised:
        list(read_database(postgres_url, query.format("at")))
    advised = str(raised.value).rpartition("select ")[2].replace("column", "at")
    assert list(read_database(postgres_url, query.format(advised))) == [Entry("/a")]


def test_a_jobs_file_gives_parameters_their_types(tmp_path, sqlite_url):
    (tmp_path / "jobs.toml").write_text(f"""
        [jobs.cheap]
        command = "write"
        db = "{sqlite_url}"
        query = "SELECT path FROM products WHERE price < :price"
        params = {{ price = 2 }}
        base_url = "{BASE}"
        output = "public"
    """)
    run("run", "--config", tmp_path / "jobs.toml")
    assert locs(tmp_path / "public/sitemap.xml") == [BASE + "a"]


def test_a_select_takes_parameters_too(sqlite_url):
    select = sa.select(sa.bindparam("page").label("loc"))
    assert list(read_database(sqlite_url, select, params={"page": "/a"})) == [Entry("/a")]


def test_a_parameter_that_the_query_lacks_is_refused(sqlite_url):
    with pytest.raises(ConfigError, match="the query has no :site"):
        read_database(sqlite_url, "SELECT path FROM products -- :site", params={"site": "de"})


def test_the_options_of_files_are_named_as_having_no_effect(sqlite_url, tmp_path):
    flags = ["--db", sqlite_url, "--query", "SELECT path FROM products", "--base-url", BASE]
    said = run("write", *flags, "--delimiter", ";", "-o", tmp_path / "public").stderr
    assert "--delimiter has no effect on a query" in said


@pytest.mark.parametrize(
    ("url", "exit_code"),
    [
        ("nosuchdb://me:hunter2@127.0.0.1/x", 2),
        ("postgresql://me:a@hunter2@127.0.0.1/x", 2),
        ("me:hunter2", 2),
    ],
)
def test_a_malformed_url_never_shows_its_password(tmp_path, url, exit_code):
    result = run("write", "--db", url, "--query", "SELECT 1", "-o", tmp_path, exit_code=exit_code)
    assert "hunter2" not in result.output


@pytest.mark.service
def test_postgres_types_keep_their_meaning(tmp_path, postgres_url, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    query = """SELECT '/p/' || n::text AS url, timestamptz '2026-03-05 10:00+02' AS updated_at,
        0.50::numeric AS priority, ARRAY['/i.png'] AS images, n % 2 = 0 AS deleted
        FROM generate_series(1, 12000) AS n"""
    flags = ["--db", postgres_url, "--query", query, "--base-url", BASE]
    run("sync", *flags, "-o", tmp_path / "public", "--ledger", tmp_path / "ledger.db")
    listed = all_entries(tmp_path / "public/sitemap.xml")
    assert len(listed) == 6_000
    assert listed[0]["lastmod"] == "2026-03-05T08:00:00Z"
    assert listed[0]["priority"] == "0.5"
    assert b"/i.png</image:loc>" in (tmp_path / "public/sitemap-0.xml").read_bytes()


@pytest.mark.service
def test_postgres_rows_stream_and_a_failure_midway_changes_nothing(tmp_path, postgres_url):
    query = "SELECT '/p/' || n || '/' || 1 / (50000 - n) AS loc FROM generate_series(1, 50000) AS n"
    # A cursor on the client would meet the division by zero before it gave any row.
    assert next(iter(read_database(postgres_url, query))).loc == "/p/1/0"

    flags = ["--db", postgres_url, "--base-url", BASE, "-o", tmp_path / "public"]
    flags += ["--ledger", tmp_path / "ledger.db"]
    run("sync", *flags, "--query", "SELECT '/' AS loc")
    before = snapshot(tmp_path / "public")
    assert "division by zero" in run("sync", *flags, "--query", query, exit_code=1).stderr
    assert snapshot(tmp_path / "public") == before


@pytest.mark.service
def test_a_refused_connection_never_shows_the_password(tmp_path, postgres_url):
    url = sa.make_url(postgres_url).set(username="hunter2", password="hunter2")
    flags = ["--db", url.render_as_string(hide_password=False), "--query", "SELECT 1"]
    result = run("write", *flags, "-o", tmp_path, exit_code=1)
    assert "the query failed" in result.stderr
    assert "hunter2" not in result.output
