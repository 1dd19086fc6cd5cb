import logging
import tracemalloc

import pytest
import sqlalchemy as sa

from sitemapsmith import read_database
from tests.support import BASE, all_entries, contents, run

pytestmark = pytest.mark.service

INSTANT = "2026-03-05T10:00:00Z"


@pytest.fixture
def shop(empty_mariadb):
    engine = sa.create_engine(empty_mariadb)
    with engine.begin() as connection:
        for statement in (
            "SET time_zone = '+00:00'",
            """CREATE TABLE pages (path VARBINARY(99), section BINARY(8), deleted BIT(1),
                wide BIT(16), stamp TIMESTAMP NULL, wall DATETIME)""",
            """INSERT INTO pages VALUES ('/café', 'sale', 0, 0, '2026-03-05 10:00', '2026-03-05'),
                ('/gone', NULL, 1, 1, '0000-00-00', '0000-00-00')""",
        ):
            connection.exec_driver_sql(statement)
    engine.dispose()
    return empty_mariadb


@pytest.fixture
def write(shop, tmp_path):
    """Give the first page's lastmod, and what was said."""

    def write_from(query, *flags, zone=""):
        url = sa.make_url(shop).set(query={"init_command": f"SET time_zone = '{zone or 'SYSTEM'}'"})
        flags = ["--db", url, "--query", query, "--base-url", BASE, "-o", tmp_path, *flags]
        said = run("write", *flags).stderr
        return all_entries(tmp_path / "sitemap.xml")[0].get("lastmod"), said

    return write_from


@pytest.mark.parametrize("flag", ["deleted", "wide AS deleted"])
def test_bit_and_binary_columns_are_read(write, tmp_path, flag):
    write(f"SELECT path, section, {flag} FROM pages")
    assert all_entries(tmp_path / "sitemap.xml") == [{"loc": BASE + "caf%C3%A9"}]
    assert "sitemap-sale-0.xml" in contents(tmp_path)


@pytest.mark.parametrize("zone", ["SYSTEM", "+00:00", "+05:30", "-08:00"])
@pytest.mark.parametrize("flags", [[], ["--timezone", "America/Lima"]], ids=str)
def test_a_timestamp_keeps_its_instant_in_any_session(write, zone, flags):
    assert write("SELECT path, stamp AS lastmod FROM pages", *flags, zone=zone) == (INSTANT, "")


def test_a_query_sees_the_sessions_own_zone(write):
    assert write("SELECT path, stamp AS lastmod FROM pages WHERE HOUR(stamp) = 19")[0] == INSTANT


@pytest.mark.parametrize("column", ["wall", "CAST(stamp AS CHAR)", "GREATEST(stamp, wall)"])
def test_a_time_that_may_be_hours_off_stops_the_run(shop, tmp_path, column):
    flags = ["--db", shop, "--query", f"SELECT path, {column} AS lastmod FROM pages"]
    failed = run("write", *flags, "--base-url", BASE, "-o", tmp_path, exit_code=1)
    assert "name their zone with --timezone" in failed.stderr


def test_a_datetime_is_read_in_the_zone_that_is_given(write):
    query = "SELECT path, wall AS lastmod FROM pages"
    assert write(query, "--timezone", "Asia/Tokyo") == ("2026-03-05T00:00:00+09:00", "")
    assert write(query, "--timezone", "UTC") == ("2026-03-05T00:00:00Z", "")
    assert write(query, zone="+00:00") == ("2026-03-05T00:00:00Z", "")


def test_rows_stream(shop):
    query = "SELECT CONCAT('/', seq, REPEAT('x', 200)) AS loc FROM seq_1_to_100000"
    batches = read_database(shop, query).batches()
    tracemalloc.start()
    next(batches)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    batches.close()
    assert peak < 10_000_000


def test_a_driver_that_cannot_stream_gets_a_warning(shop, caplog):
    engine = sa.create_engine(shop)
    engine.dialect.supports_server_side_cursors = False  # as for MySQL's own Connector/Python
    with caplog.at_level(logging.WARNING):
        assert len(list(read_database(engine, "SELECT path FROM pages"))) == 2
    engine.dispose()
    assert "cannot stream" in caplog.text


def test_a_parameter_of_another_driver_is_no_traceback(shop, tmp_path):
    flags = ["--db", shop + "?sslmode=require", "--query", "SELECT 1", "-o", tmp_path]
    assert "sslmode" in run("write", *flags, exit_code=1).stderr
