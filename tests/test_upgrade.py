"""What each release stored, this version must open whole and not change but for its comments."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.projects import Repository, html, write
from tests.support import BASE, RELEASES, ROOT, locs, pages, run

pytestmark = pytest.mark.service

FIRST_DAY, YEARS_LATER = "1772366400", "1900000000"

ROWS = [
    {"loc": "/"},
    {"loc": "/crème brûlée?a=1&b=2", "lastmod": "2025-01-02 03:04:05", "priority": 0.5},
    {"loc": "/day", "lastmod": "2025-01-02", "changefreq": "Weekly", "section": "C++"},
    {
        "loc": "/rich",
        "section": "shop",
        "images": ["/1.png", "https://cdn.example.net/ü.png"],
        "alternates": {"en": "/rich", "de_de": "https://example.de/reich"},
        "videos": [
            {
                "thumbnail_loc": "/t.png",
                "title": "<A & B>",
                "description": "Café",
                "content_loc": "/v.mp4",
                "duration": 90,
                "tags": ["one"],
                "restriction": {"allow": ["IE"]},
            }
        ],
        "news": {"name": "N", "language": "en", "title": "T", "publication_date": "2026-03-01"},
    },
    *({"loc": f"/p/{number}", "lastmod": f"2025-02-{number + 1:02}"} for number in range(7)),
]
PAGE = "<nav><a href='/'>Home</a></nav><main><h1>{0}</h1><p>On <b>{0}</b></p><img src=a.png></main>"
FILES = {
    "rows.jsonl": "\n".join(map(json.dumps, ROWS)),
    "base.xml": '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    f"<url><loc>{BASE}kept</loc></url></urlset>",
    "built/index.html": html(PAGE.format("Home"), '<meta name="generator" content="Hugo">'),
    "built/about/index.html": html(PAGE.format("Über")),
    "built/hidden.html": html(PAGE.format("Hidden"), '<meta name="robots" content="noindex">'),
    "built/private.html": html(PAGE.format("Private")),
    "mkdocs.yml": f"site_name: Docs\nsite_url: {BASE}\n"
    "plugins: [{sitemapsmith: {track: docs-dates.txt}}]",
    "docs/index.md": "# Home\n\n```python\nprint(1)\n```",
    "docs/guide.md": "# Guide\n\n![Chart](https://example.com/chart.png)",
}
FROM_ROWS = f"rows.jsonl --base-url {BASE} --max-urls 3"
COMMANDS = [
    f"sitemapsmith write {FROM_ROWS} -o written --robots",
    f"sitemapsmith write {FROM_ROWS} -o zipped --gzip --stylesheet /style.xsl",
    f"sitemapsmith write rows.jsonl --base-url {BASE} -o flat.xml",
    f"sitemapsmith sync {FROM_ROWS} -o synced --ledger ledger.db --gzip "
    "--extra-sitemap base.xml --follow shop=/",
    f"sitemapsmith scan built --base-url {BASE} --track dates.txt --images",
    "mkdocs build --quiet",
]


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """A folder with a release installed from the history, to run with our dependencies."""
    folder = tmp_path_factory.mktemp("release")
    subprocess.run([sys.executable, "-m", "venv", folder / "pip"], check=True)
    source = f"git+{ROOT.as_uri()}@{request.param}"
    install = ["install", "--quiet", "--no-deps", "--target", folder / "code", source]
    subprocess.run([folder / "pip/bin/pip", *install], check=True)
    where = python("-c", "import sitemapsmith as s; print(s.__file__)", code=folder / "code")
    assert Path(where.strip()).is_relative_to(folder)
    return folder / "code"


def python(*arguments, code="", now=FIRST_DAY):
    environment = {**os.environ, "PYTHONPATH": str(code), "SOURCE_DATE_EPOCH": now}
    return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)


def stored():
    """Every file with its bytes and its time. A build makes its site anew, so there only bytes."""
    files = (path for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts)
    return {
        str(path): (path.read_bytes(), path.parts[0] == "site" or path.stat().st_mtime_ns)
        for path in files
        if path.parts[0] != "site" or path.name.startswith(("sitemap", "robots"))
    }


def without_comments(name, data):
    data = gzip.decompress(data) if name.endswith(".gz") else data
    return re.sub(rb"<!-- (sitemapsmith|pages left out).*?-->\n", b"", data)


def test_this_version_only_marks_the_flat_files_that_a_release_stored(
    release, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Repository(tmp_path).commit("2025-06-01", FILES)
    for command in COMMANDS:
        python("-m", *command.split(), code=release)
    before = stored()
    assert {"ledger.db", "dates.txt", "docs-dates.txt", "site/sitemap-0.xml"} <= before.keys()

    for command in COMMANDS:
        upgrade_step = ["--no-expire-news"] if "rows.jsonl" in command else []
        python("-m", *command.split(), *upgrade_step, now=YEARS_LATER)

    after = stored()
    flat = {"flat.xml"} | {
        f"{site}/sitemap.xml{gz}" for site in ("built", "site") for gz in ("", ".gz")
    }
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    assert changed == {*flat, "ledger.db"}  # which now remembers the hand-kept sitemap too
    for name in flat:
        assert without_comments(name, after[name][0]) == without_comments(name, before[name][0])


def test_a_site_that_excludes_a_page_changes_only_in_its_comments(release, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, FILES))
    scan = ["-m", "sitemapsmith", "scan", "built", "--base-url", BASE, "--exclude", "private.html"]
    python(*scan, code=release)
    before = {name: without_comments(name, data) for name, (data, _) in stored().items()}
    python("-m", "sitemapsmith", "check", "built")

    python(*scan)

    assert {name: without_comments(name, data) for name, (data, _) in stored().items()} == before
    assert "page-unlisted" not in python("-m", "sitemapsmith", "check", "built")


def test_the_gate_guards_a_set_that_a_release_published(release, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"urls.txt": "\n".join(pages(100))}))
    python("-m", "sitemapsmith", "write", "urls.txt", "-o", "public", code=release)

    run("write", "-", "-o", "public", stdin="\n".join(pages(20)), exit_code=1)

    assert locs("public/sitemap.xml") == pages(100)


def test_a_releases_ledger_takes_changes(release, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {**FILES, "one.txt": "/one"}))
    sync = ["-m", "sitemapsmith", "sync", "-o", "synced", "--ledger", "ledger.db"]
    python(*sync, *FROM_ROWS.split(), code=release)
    first = locs("synced/sitemap.xml")

    python(*sync, "one.txt", "--partial")

    assert sorted(locs("synced/sitemap.xml")) == sorted([*first, f"{BASE}one"])
