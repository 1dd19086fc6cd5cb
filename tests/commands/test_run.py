"""`run`, and what every command gives a monitor."""

import json
import sqlite3
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from sitemapsmith import ConfigError, run_jobs
from tests.support import BASE, commands, locs, pages, run, serving, shard_dates

SHOP = """
[defaults]
gzip = true
strict = false

[jobs.de]
command = "sync"
input = ["products.csv"]
output = "public/de"
ledger = "de.db"
base_url = "https://example.de/"
changes = "changes.jsonl"

[jobs.fr]
command = "write"
db = "sqlite:///${SHOP_DB}"
query_file = "products.sql"
output = "public/fr"
base-url = "https://example.fr/"
gzip = false

[jobs.audit]
command = "check"
sitemap = "public/de"
report = "report.html"
"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A folder with a jobs file, beside the one that the tests work in."""
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "sitemapsmith.toml").write_text(SHOP)
    (folder / "products.csv").write_text("path\n/a\n/b\n/c\n")
    (folder / "products.sql").write_text("SELECT path\nFROM products;\n")
    with sqlite3.connect(folder / "shop.db") as db:
        db.executescript(
            "CREATE TABLE products (path); INSERT INTO products VALUES ('/x'), ('/y'), ('/z')"
        )
    db.close()
    monkeypatch.setenv("SHOP_DB", "shop.db")
    monkeypatch.chdir(tmp_path)
    return folder


def run_shop(*arguments, **more):
    return run("run", "--config", "shop/sitemapsmith.toml", *arguments, **more)


def statuses(shown):
    return {job["name"]: job["status"] for job in json.loads(shown.stdout)["jobs"]}


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_jobs_run_in_order_with_their_defaults_and_paths_from_the_file(shop):
    shown = run_shop().stdout

    assert list(shard_dates(shop / "public/de/sitemap.xml")) == ["sitemap-0.xml.gz"]
    assert list(shard_dates(shop / "public/fr/sitemap.xml")) == ["sitemap-0.xml"]
    assert locs(shop / "public/fr/sitemap.xml")[0] == "https://example.fr/x"
    assert (shop / "report.html").exists()
    assert shown.index("== de (sync)") < shown.index("3 added") < shown.index("== fr (write)")
    assert shown.endswith("Jobs: 3 done.\n")
    assert list(Path().iterdir()) == [Path("shop")]


def test_only_the_named_jobs_run_and_need_their_secrets(shop, monkeypatch):
    monkeypatch.delenv("SHOP_DB")
    monkeypatch.chdir(shop)

    assert statuses(run("run", "de", "--json")) == {"de": "done"}
    assert (
        "[jobs.fr]: the environment variable SHOP_DB is not set" in run("run", exit_code=2).stderr
    )
    assert 'no job "audi"; did you mean audit?' in run("run", "audi", exit_code=2).stderr


def test_a_failure_stops_the_run_unless_it_is_to_keep_going(shop):
    (shop / "products.csv").rename(shop / "gone.csv")

    stopped = run_shop("--json", exit_code=1)
    went_on = run_shop("de", "fr", "--json", "--keep-going", exit_code=1)

    assert statuses(stopped) == {"de": "failed", "fr": "skipped", "audit": "skipped"}
    assert statuses(went_on) == {"de": "failed", "fr": "done"}
    assert "products.csv" in json.loads(stopped.stdout)["error"]["message"]


def test_a_check_that_does_not_pass_is_a_failure_and_shows_its_findings_even_if_quiet(shop):
    assert run_shop("-q").output == ""
    (shop / "public/de/sitemap-0.xml.gz").unlink()

    assert "shard-missing" in run_shop("audit", "-q", exit_code=1).stdout


def test_a_job_refuses_to_lose_over_half_of_a_set_and_names_the_key(shop):
    run_shop("fr")
    (shop / "products.sql").write_text("SELECT path FROM products LIMIT 1")

    result = run_jobs("fr", config=shop / "sitemapsmith.toml")

    assert (result.ok, result.error.code) == (False, "set-shrinks")
    assert "raise max_shrink" in run_shop("fr", exit_code=1).stderr
    assert len(locs(shop / "public/fr/sitemap.xml")) == 3


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_dry_run_changes_and_sends_nothing(shop, has_run_before):
    if has_run_before:
        run_shop()
    (shop / "products.csv").write_text("path\n/a\n/b\n/c\n/d\nmailto:x\n")
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def handle(self):
            requests.append(self.client_address)

    with serving(Recorder) as address:
        (shop / "sitemapsmith.toml").write_text(
            SHOP.replace("[jobs.de]", '[jobs.de]\nrejects = "rejects.jsonl"')
            + '[jobs.tell]\ncommand = "notify"\nchanges = "changes.jsonl"\nkey = "12345678"\n'
            + f'endpoint = "{address}"\n'
            + f'[jobs.walk]\ncommand = "crawl"\nurl = "{address}"\noutput = "crawled"\n'
        )
        before = tree(shop)
        shown = run_shop("--dry-run", "--json")

    assert (tree(shop), requests) == (before, [])
    assert list(statuses(shown).values()) == ["done", "done", "skipped", "skipped", "skipped"]
    assert json.loads(shown.stdout)["jobs"][0]["result"]["added"] == (1 if has_run_before else 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "report =",
            "reprot =",
            '[jobs.audit]: there is no key "reprot" here; did you mean report?',
        ),
        ("strict =", "Strikt =", '[defaults]: there is no key "Strikt" here; did you mean strict?'),
        ("[defaults]", "[default]", 'no key "default" here; did you mean defaults?'),
        ("[jobs.audit]", "[job.audit]", "did you mean jobs?"),
        ('"check"', '"chek"', 'there is no command "chek"; did you mean check?'),
        ('command = "check"', "", "[jobs.audit]: command is missing"),
        ('sitemap = "public/de"', "", "[jobs.audit]: sitemap is required"),
        ("gzip = false", 'gzip = "no"', '[jobs.fr]: gzip must be true or false, not "no"'),
        ('"https://example.fr/"', '"example.fr"', '[jobs.fr]: base_url: "example.fr" is not a URL'),
        ('query_file = "products.sql"', "", "[jobs.fr]: set one of input, query and query_file"),
        ('"public/fr"', '"products.csv"', "[jobs.fr]: products.csv is a file"),
        ("gzip = false", "gzip = False", "is not TOML in UTF-8: Invalid value (at line 20"),
    ],
)
def test_a_mistake_anywhere_stops_the_run_before_its_first_job(shop, old, new, message):
    (shop / "sitemapsmith.toml").write_text(SHOP.replace(old, new))

    with pytest.raises(ConfigError) as raised:
        run_jobs("de", config="shop/sitemapsmith.toml")

    assert message in str(raised.value)
    assert not (shop / "public").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("products.sql", "gone.sql", "query_file gone.sql cannot be read"),
        ('db = "sqlite:///${SHOP_DB}"', "", "must name the database"),
    ],
)
def test_a_query_that_cannot_start_stops_the_run_before_its_first_job(shop, old, new, message):
    (shop / "sitemapsmith.toml").write_text(SHOP.replace(old, new))

    with pytest.raises(ConfigError, match=rf"\[jobs.fr\]: .*{message}"):
        run_jobs(config="shop/sitemapsmith.toml")

    assert not (shop / "public").exists()


def test_a_database_that_is_not_there_fails_only_its_job(shop):
    (shop / "shop.db").unlink()

    shown = run_shop("--keep-going", "--json", exit_code=1)

    assert statuses(shown) == {"de": "done", "fr": "failed", "audit": "done"}


def test_a_job_with_rows_of_its_own_or_none_needs_no_default_source(shop):
    (shop / "sitemapsmith.toml").write_text(
        f"""
        defaults.command = "sync"
        defaults.base_url = "{BASE}"
        defaults.db = "sqlite:///shop.db"
        jobs.own = {{query = "SELECT '/own' AS path", output = "own", ledger = "own.db"}}
        jobs.tidy = {{compact = true, output = "own", ledger = "own.db"}}
        """
    )
    assert statuses(run_shop("--json")) == {"own": "done", "tidy": "done"}

    with (shop / "sitemapsmith.toml").open("a") as file:
        file.write('defaults.query_file = "products.sql"')
    assert statuses(run_shop("own", "--json")) == {"own": "done"}
    assert locs(shop / "own/sitemap.xml") == [f"{BASE}own"]


def test_a_file_from_notepad_and_text_that_only_looks_like_a_variable(shop):
    text = SHOP.replace('"public/fr"', '"$${FR}/$HOME"').replace("\n", "\r\n")
    (shop / "sitemapsmith.toml").write_bytes(text.encode("utf-8-sig"))

    run_shop("fr")

    assert (shop / "${FR}/$HOME/sitemap.xml").exists()


@pytest.mark.parametrize("name", commands())
def test_every_command_gives_a_monitor_its_error_as_json(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert {"quiet", "verbose"} <= {flag.name for flag in commands()[name].params}

    error = json.loads(run(name, "--json", "--no-such-flag", exit_code=2).stdout)["error"]

    assert error["code"] == "option-invalid"
    assert "--no-such-flag" in error["message"]


def test_json_has_the_duration_and_an_error_stays_out_of_a_piped_sitemap(tmp_path):
    urls = "\n".join(pages(2))
    summary = json.loads(run("write", "-", "-o", tmp_path, "--json", "-q", stdin=urls).stdout)
    failed = run("write", "-", "-o", tmp_path, "--json", stdin="/about", exit_code=1)
    piped = run("write", "-", "-o", "-", "--json", stdin="/about", exit_code=1)

    assert summary["urls"] == 2
    assert summary["duration"] >= 0
    assert json.loads(failed.stdout)["error"] == {
        "code": "url-invalid",
        "message": 'stdin:1: "/about" is not an absolute URL; pass --base-url if it is a path',
    }
    assert piped.stdout == ""
    assert json.loads(piped.stderr.splitlines()[0])["error"]["code"] == "url-invalid"


def test_quiet_keeps_warnings(tmp_path):
    shown = run("write", "-", "-o", tmp_path, "-q", "--skip-invalid", stdin=f"{BASE}a\nftp://b/")

    assert shown.stdout == ""
    assert shown.stderr.startswith("Warning: skipped stdin:2")


def test_a_quiet_run_names_the_job_that_warned(shop):
    (shop / "products.csv").write_text("path,colour\n/a,red\n")

    shown = run_shop("de", "fr", "-q")

    assert "colour" in shown.stderr
    assert "== de" in shown.stdout
    assert "== fr" not in shown.stdout


def test_control_characters_in_a_name_reach_the_terminal_escaped(tmp_path):
    name = tmp_path / "red\x1b[31m\x07.txt"

    shown = run("write", name, "-o", tmp_path / "out", exit_code=1).output

    assert "red\\x1b[31m\\x07.txt" in shown
