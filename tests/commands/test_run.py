"""`run`, and what every command gives a monitor."""

import json
import sqlite3
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from sitemapsmith import ConfigError, run_jobs
from tests.support import BASE, commands, locs, pages, run, run_until_killed, serving, shard_dates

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


def test_a_job_that_would_lose_urls_fails_and_names_the_key_until_the_run_is_forced(shop):
    (shop / "products.csv").write_text("path\n" + "\n".join(f"/{n}" for n in range(100)))
    run_shop("de")
    (shop / "products.csv").write_text("path\n/0")

    result = run_jobs("de", config=shop / "sitemapsmith.toml")

    assert not result.ok
    assert "pass --force once, or raise `max_shrink`" in run_shop("de", exit_code=1).stderr
    assert len(locs(shop / "public/de/sitemap.xml")) == 100
    run_shop("de", "audit", "--force")
    assert len(locs(shop / "public/de/sitemap.xml")) == 1


def test_force_as_a_key_gets_a_warning_on_every_run(shop):
    (shop / "sitemapsmith.toml").write_text(SHOP.replace("[jobs.de]", "[jobs.de]\nforce = true"))

    assert "job de sets force" in run_shop("de", "-q").stderr


def test_the_working_folder_stays_as_it_is_while_jobs_run(shop):
    folders = []

    result = run_jobs(
        config="shop/sitemapsmith.toml", progress=lambda *_: folders.append(Path.cwd())
    )

    assert result.ok
    assert folders == [shop.parent] * 3
    assert list(Path().iterdir()) == [Path("shop")]


@pytest.fixture
def engine():
    """An IndexNow endpoint that keeps the URLs sent to each path, unless that path is down."""

    class Engine(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["urlList"]
            if self.path not in Engine.down:
                Engine.got[self.path] += [url.removeprefix(BASE) for url in sent]
            self.send_response(503 if self.path in Engine.down else 200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    Engine.down, Engine.got = set(), defaultdict(list)
    with serving(Engine) as Engine.address:
        yield Engine


def sync_and_notify(shop, engine, *senders):
    text = """
        defaults = {changes = "changes.jsonl", key = "12345678", retries = 0}
        [jobs.sync]
        command = "sync"
        input = "urls.txt"
        output = "public"
        ledger = "ledger.db"
        """
    for name in senders:
        text += f'[jobs.{name}]\ncommand = "notify"\nendpoint = "{engine.address}{name}"\n'
    (shop / "sitemapsmith.toml").write_text(text)


def add_page(shop, name):
    with (shop / "urls.txt").open("a") as file:
        file.write(f"{BASE}{name}\n")


def test_changes_stay_listed_until_they_are_accepted_and_are_then_sent_no_more(shop, engine):
    sync_and_notify(shop, engine, "tell")
    add_page(shop, "skipped")
    run_shop("sync")
    add_page(shop, "refused")
    engine.down = {"/tell"}
    run_shop(exit_code=1)
    add_page(shop, "new")
    engine.down = set()

    run_shop()
    run_shop()

    assert sorted(engine.got["/tell"]) == ["new", "refused", "skipped"]
    assert (shop / "changes.jsonl").read_text() == ""


@pytest.mark.parametrize("failing", ["/one", "/two"])
def test_a_change_stays_listed_until_every_job_that_sends_it_has_had_it_accepted(
    shop, engine, failing
):
    sync_and_notify(shop, engine, "one", "two")
    add_page(shop, "a")
    engine.down = {failing}
    run_shop("--keep-going", exit_code=1)
    engine.down = set()

    run_shop()

    assert engine.got[failing] == ["a"]
    assert (shop / "changes.jsonl").read_text() == ""


def test_a_change_that_is_added_between_two_senders_stays_listed(shop, engine):
    sync_and_notify(shop, engine, "one", "two")
    add_page(shop, "a")
    late = f'{{"change": "added", "loc": "{BASE}late"}}\n'

    def add_late_change(job, _):
        if job.name == "one":
            with (shop / "changes.jsonl").open("a") as file:
                file.write(late)

    assert run_jobs(config=shop / "sitemapsmith.toml", progress=add_late_change).ok
    assert (shop / "changes.jsonl").read_text() == late


@pytest.mark.parametrize("step", range(1, 7))
def test_no_change_is_lost_when_a_run_is_killed(shop, engine, step):
    sync_and_notify(shop, engine, "tell")
    add_page(shop, "a")
    run_shop("sync")
    add_page(shop, "b")

    run_until_killed(step, "run", "--config", shop / "sitemapsmith.toml")
    run_shop()

    assert set(engine.got["/tell"]) == {"a", "b"}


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
        ('sitemap = "public/de"', "", "[jobs.audit]: `sitemap` is required"),
        ("gzip = false", 'gzip = "no"', '[jobs.fr]: `gzip` must be true or false, not "no"'),
        (
            '"https://example.fr/"',
            '"example.fr"',
            '[jobs.fr]: `base_url`: "example.fr" is not a URL',
        ),
        ('input = ["products.csv"]', "", "[jobs.de]: give input files"),
        ('"public/fr"', '"products.csv"', "[jobs.fr]: shop/products.csv is a file"),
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
        ("products.sql", "gone.sql", "`query_file` shop/gone.sql cannot be read"),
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


def test_json_lists_each_warning_with_its_code_and_under_its_job(shop):
    (shop / "products.csv").write_text("path,colour\n/a,red\n")

    shown = json.loads(run_shop("de", "fr", "--json").stdout)

    [warning] = shown["warnings"]
    assert "colour" in warning["message"]
    assert warning["code"] not in ("", "warning")
    assert [job["warnings"] for job in shown["jobs"]] == [[warning], []]


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_no_error_shows_a_secret_from_an_argument_or_a_variable(shop, monkeypatch, as_json):
    monkeypatch.setenv("SHOP_TOKEN", "s3cr3t-of-the-job")
    (shop / "sitemapsmith.toml").write_text(SHOP.replace("products.csv", "${SHOP_TOKEN}.csv"))

    of_job = run_shop("de", *as_json, exit_code=1).output
    of_url = run("list", "gone://me:s3cr3t@x/?token=s3cr3t-too", *as_json, exit_code=1).output

    assert "***" in of_job
    assert "***" in of_url
    assert "s3cr3t" not in of_job + of_url


def test_text_of_the_users_that_looks_like_an_option_is_not_made_a_flag(tmp_path):
    shown = run("write", "-", "-o", tmp_path, stdin="`force`", exit_code=1).stderr

    assert "--force" not in shown


@pytest.mark.parametrize("name", commands())
def test_help_has_no_long_list_of_flags_without_a_heading(name):
    sections = run(name, "--help").stdout.split("\n\n")

    assert max(section.count("\n  -") for section in sections) <= 15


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
