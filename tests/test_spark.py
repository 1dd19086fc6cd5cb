import json
import os
import socket
import sys
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime

import pytest

from sitemapsmith import Entry, EntryError, PublishError, read_sitemap, write_sitemaps
from tests.support import (
    BASE,
    all_entries,
    contents,
    locs,
    objects,
    pages,
    run,
    s3_environment,
    snapshot,
)

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A cluster on loopback, with two executor processes and a server for Spark Connect."""
    from pyspark.sql import SparkSession

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",  # these jobs end before a full JIT pays
        "TZ": "America/Lima",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (environment | s3_environment()).items():
            patch.setenv(name, value)
        session = (
            SparkSession.builder.master("local-cluster[2,1,1024]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.plugins", "org.apache.spark.sql.connect.SparkConnectPlugin")
            .config("spark.connect.grpc.binding.address", "127.0.0.1")
            .config("spark.connect.grpc.binding.port", port)
            .config("spark.ui.enabled", "false")
            .config("spark.sql.shuffle.partitions", "4")
            .config("spark.sql.adaptive.coalescePartitions.enabled", "false")
            .config("spark.sql.session.timeZone", "Asia/Kolkata")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .config("spark.task.maxFailures", "2")
            .getOrCreate()
        )
        yield session
        session.stop()


@contextmanager
def connected(cluster):
    """A Spark Connect session. PySpark tells the two kinds apart by a variable."""
    from pyspark.sql.connect.session import SparkSession

    port = cluster.conf.get("spark.connect.grpc.binding.port")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        session = SparkSession(f"sc://127.0.0.1:{port}")
        yield session
        session.client.close()


@pytest.fixture(params=["classic", "connect"])
def spark(request, cluster):
    with connected(cluster) if request.param == "connect" else nullcontext(cluster) as session:
        yield session


def write(df, destination, **options):
    from sitemapsmith.spark import write_dataframe

    return write_dataframe(df, destination, base_url=BASE, **options)


def shop(spark, rows):
    return spark.range(rows).selectExpr(
        "concat('/p/', id) AS url",
        "if(id % 5 = 0, 'Sale', null) AS section",
        "date'2026-01-01' AS updated_at",
    )


def test_the_same_rows_give_the_same_full_shards_however_they_are_partitioned(spark, tmp_path):
    rows = shop(spark, 1_000)
    older = rows.limit(300).selectExpr("url", "section", "date'2020-01-01' AS updated_at")
    write(rows.coalesce(1), tmp_path / "a", max_urls=30, gzip=True)
    result = write(older.union(rows).repartition(7), tmp_path / "b", max_urls=30, gzip=True)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert (result.urls, result.duplicates) == (1_000, 300)
    assert [file.urls for file in result.files[:-1]] == [30] * 26 + [20] + [30] * 6 + [20]
    assert sorted(locs(tmp_path / "b/sitemap.xml")) == sorted(pages(1_000))
    run("check", tmp_path / "b/sitemap.xml")


def test_both_kinds_of_session_give_the_files_that_write_gives(cluster, tmp_path, caplog):
    query = """SELECT 'Berlin' AS location, concat('/p/', id) AS path, array('/i.png') AS images,
        timestamp'2026-03-05 23:30:00.5Z' AS updated_at, if(id = 3, 404, 200) AS status_code,
        if(id = 4, current_timestamp(), null) AS deleted_at FROM range(5)"""
    write(cluster.sql(query), tmp_path / "classic")
    with connected(cluster) as session:
        write(session.sql(query), tmp_path / "connect")
    entries = [Entry(url, lastmod="2026-03-05T23:30:00Z", images=["/i.png"]) for url in pages(3)]
    write_sitemaps(entries, tmp_path / "write")
    shards = {contents(folder)["sitemap-0.xml"] for folder in tmp_path.iterdir()}
    assert len(shards) == 1
    assert caplog.text.count('left out 1 row that the column "status_code" marks') == 2
    assert caplog.text.count("left out 1 row marked as deleted") == 2


def test_rows_with_one_url_are_merged(spark, tmp_path):
    news = json.dumps(
        {"name": "N", "language": "en", "publication_date": "2026-01-01", "title": "T"}
    )
    rows = [
        ("/a", "2026-01-02", "daily", "posts", ["/2.jpg"], None),
        ("/a", "2026-01-01", "never", "news", ["/1.jpg"], news),
        ("/a", "2099-01-01", None, None, ["/1.jpg"], None),
        ("/b", None, None, "posts", None, None),
    ]
    schema = "loc string, lastmod string, changefreq string, section string, "
    frame = spark.createDataFrame(rows, schema + "images array<string>, news string")
    result = write(frame, tmp_path, expire_news=False)
    assert (result.urls, result.duplicates, result.dropped) == (2, 2, 1)
    [entry] = read_sitemap(tmp_path / "sitemap-news-0.xml")
    assert (str(entry.lastmod), entry.changefreq, entry.news.title) == ("2026-01-02", "daily", "T")
    assert list(entry.images) == [BASE + "1.jpg", BASE + "2.jpg"]


def test_a_cluster_that_cannot_keep_a_frame_lists_every_url(cluster, tmp_path, monkeypatch):
    from pyspark.errors import AnalysisException

    def refuse(*_):
        raise AnalysisException("PERSIST TABLE is not supported")

    with connected(cluster) as session:
        rows = shop(session, 500)
        monkeypatch.setattr(type(rows), "persist", refuse)
        write(rows, tmp_path, max_urls=7)
    assert sorted(locs(tmp_path / "sitemap.xml")) == sorted(pages(500))


def test_times_keep_their_instant_and_columns_can_be_mapped(spark, tmp_path):
    from pyspark.sql import functions as sql

    row = ("a b", datetime(2026, 3, 5, 23, 30, tzinfo=UTC), ["/i.png"], {"de": "/a b"}, 0.8)
    schema = "slug string, `seen.at` timestamp, images array<string>, "
    schema += "alternates map<string,string>, priority float"
    columns = {"loc": sql.concat(sql.lit("/"), "slug"), "lastmod": "seen.at"}
    write(spark.createDataFrame([row], schema), tmp_path, columns=columns)
    assert all_entries(tmp_path / "sitemap.xml") == [
        {"loc": BASE + "a%20b", "lastmod": "2026-03-05T23:30:00Z", "priority": "0.8"}
    ]
    assert all(
        text in contents(tmp_path)["sitemap-0.xml"] for text in (b"/i.png<", b'hreflang="de"')
    )


@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_a_task_that_fails_once_while_writing_leaves_no_duplicate(spark, tmp_path, monkeypatch):
    from pyspark import TaskContext

    from sitemapsmith.spark import _Task

    failures = tmp_path / "failures"

    class Flaky(_Task):
        def write(self, rows):
            for shards in super().write(rows):
                yield shards
                if TaskContext.get().attemptNumber() == 0:
                    failures.write_text(str(os.getpid()))
                    raise OSError("the first attempt fails with its shards staged")

    monkeypatch.setattr("sitemapsmith.spark._Task", Flaky)
    result = write(shop(spark, 200), tmp_path / "public", max_urls=7)
    assert int(failures.read_text()) != os.getpid()
    assert sorted(locs(tmp_path / "public/sitemap.xml")) == sorted(pages(200))
    assert set(os.listdir(tmp_path / "public")) == {file.name for file in result.files}


def test_a_failed_job_or_a_bad_row_publishes_nothing(spark, tmp_path):
    write_sitemaps(pages(1), tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(PublishError, match="nothing was published"):
        write(
            spark.range(9).selectExpr("if(id < 8, concat('/', id), raise_error('no')) AS url"),
            tmp_path,
        )
    bad = spark.range(3).selectExpr("concat('/', id) AS url", "id AS priority")
    with pytest.raises(EntryError, match='the row of "/2": priority "2"'):
        write(bad, tmp_path)
    assert snapshot(tmp_path) == before
    bad = bad.selectExpr("*", "array(if(url = '/0', 'ftp://x/', '/i.png')) AS images")
    result = write(bad, tmp_path, skip_invalid=True)
    assert (result.urls, result.skipped, result.dropped) == (3, 0, 2)


@pytest.mark.parametrize("spark", ["connect"], indirect=True)
def test_executors_write_to_a_bucket_and_leave_what_is_unchanged(spark, s3, bucket, tmp_path):
    def frame(*names):
        return spark.createDataFrame(
            [(f"/{name}", "2026-01-01") for name in names], "url string, lastmod string"
        )

    write(frame(*"bcdef"), bucket, max_urls=1, gzip=True)
    before = objects(s3, bucket)
    result = write(frame(*"bdef"), bucket, max_urls=1, gzip=True)  # three shards are renumbered
    after = objects(s3, bucket)
    assert [file.status for file in result.files] == ["kept", *["written"] * 4, "removed"]
    assert after["sitemap-0.xml.gz"] == before["sitemap-0.xml.gz"]
    assert s3.info(f"{bucket}/sitemap-1.xml.gz")["ContentType"] == "application/gzip"
    for name, (data, _) in after.items():
        (tmp_path / name).write_bytes(data)
    assert len(after) == 5
    assert locs(tmp_path / "sitemap.xml") == [BASE + name for name in "bdef"]
