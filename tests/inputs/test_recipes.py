"""The recipes in the manual, run as they stand there."""

import json
import re

import pytest
import sqlalchemy as sa
from lxml import etree

from tests.support import BASE, ROOT, contents, run

MANUAL = (ROOT / "docs/large-sites/databases.md").read_text("utf-8")
AGGREGATE = "json_object_agg(language, path ORDER BY language)"
ROWS = """
    INSERT INTO products VALUES (1, '/mug', '2026-03-05 10:00:00'), (2, '/cup', NULL);
    INSERT INTO photos VALUES (1, 2, '/b,2.jpg'), (1, 1, '/a.jpg');
    INSERT INTO translations VALUES (1, 'de', '/de/tasse'), (1, 'en', '/mug');
"""
MUG = {
    "lastmod": "2026-03-05T10:00:00Z",
    "images": ["/a.jpg", "/b,2.jpg"],
    "alternates": {"de": "/de/tasse", "en": "/mug"},
}
PAGES = [{"loc": "/de/tasse", **MUG}, {"loc": "/mug", **MUG}, {"loc": "/cup"}]


def example(heading, language):
    return re.search(rf"# {heading}\n.*?```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def fill_shop(url):
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        if engine.name == "mysql":
            connection.exec_driver_sql("SET time_zone = '+00:00'")
        for statement in (example("Images and translations", "sql") + ROWS).split(";")[:-1]:
            connection.exec_driver_sql(statement)
    engine.dispose()


@pytest.mark.parametrize(
    ("aggregate", "fixture"),
    [
        ("json_group_object(language, path)", "empty_sqlite"),
        pytest.param(AGGREGATE, "empty_postgres", marks=pytest.mark.service),
        pytest.param("JSON_OBJECTAGG(language, path)", "empty_mariadb", marks=pytest.mark.service),
    ],
)
def test_images_and_translations_come_out_as_json_would_give_them(
    aggregate, fixture, request, tmp_path
):
    url = request.getfixturevalue(fixture)
    fill_shop(url)
    assert aggregate in MANUAL
    (tmp_path / "pages.sql").write_text(example("PostgreSQL", "sql").replace(AGGREGATE, aggregate))
    flags = ["--db", url, "--query-file", tmp_path / "pages.sql", "--base-url", BASE]
    assert run("write", *flags, "-o", tmp_path / "sql").stderr == ""
    run("write", "-", "--base-url", BASE, "-o", tmp_path / "json", stdin=json.dumps(PAGES))
    assert (
        contents(tmp_path / "sql")["sitemap-0.xml"] == contents(tmp_path / "json")["sitemap-0.xml"]
    )


def test_fastapi_answers_with_the_sitemap(tmp_path, monkeypatch):
    from fastapi.testclient import TestClient

    monkeypatch.chdir(tmp_path)
    fill_shop("sqlite:///shop.db")
    names = {}
    exec(example("In Python", "python"), names)
    response = TestClient(names["app"]).get("/sitemap.xml")
    names["engine"].dispose()
    assert response.headers["content-type"] == "application/xml"
    found = etree.fromstring(response.content).iter("{*}loc")
    assert [loc.text for loc in found] == [BASE + "mug", BASE + "cup"]
