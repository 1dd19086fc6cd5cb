import gzip
import json
import re
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith import Change, ConfigError, notify_indexnow
from tests.support import BASE, run, serving

KEY = "5f1c0e7a9b2d4c68"


@pytest.fixture
def engine(monkeypatch):
    """An IndexNow endpoint that enforces the protocol, after giving its `scripted` answers."""
    monkeypatch.setattr("sitemapsmith.web.client._FIRST_BACKOFF", 0)
    engine = SimpleNamespace(
        requests=[],
        received=[],
        scripted=[],
        headers={},
        keys={"example.com": KEY, "example.org": KEY},
    )

    def judge(content_type, body):
        if content_type != "application/json; charset=utf-8":
            return 400
        if body.keys() - {"keyLocation"} != {"host", "key", "urlList"}:
            return 400
        if not 0 < len(body["urlList"]) <= 10_000:
            return 400
        folder = body.get("keyLocation", "").rpartition("/")[0]
        for url in body["urlList"]:
            if urlsplit(url).netloc != body["host"] or not url.startswith(folder):
                return 422
        if engine.keys.get(body["host"]) != body["key"]:
            return 403
        engine.received += body["urlList"]
        return 200

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            engine.requests.append(body)
            scripted = engine.scripted and engine.scripted.pop(0)
            self.send_response(scripted or judge(self.headers["Content-Type"], body))
            for name, value in engine.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"\x1b[31mno" * bool(scripted))

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        engine.url = url + "indexnow"
        yield engine


def lines(*urls):
    return "".join(Change("changed", url, "2026-05-01").to_json() + "\n" for url in urls)


def notify(engine, text, *flags, exit_code=0):
    arguments = ("notify", "-", "--key", KEY, "--endpoint", engine.url, *flags)
    return run(*arguments, stdin=text, exit_code=exit_code)


def test_added_changed_and_removed_urls_are_sent_encoded_and_once_each(engine):
    changes = [
        Change("added", BASE + "café", None),
        Change("changed", BASE + "caf%C3%A9", "2026-05-01"),
        Change("removed", BASE + "old", "2020-01-01"),
    ]
    result = notify_indexnow(changes, key=KEY, endpoint=engine.url)
    assert engine.received == [BASE + "caf%C3%A9", BASE + "old"]
    assert (result.ok, result.urls, result.accepted) == (True, 2, 2)


def test_each_batch_has_one_host_and_at_most_ten_thousand_urls(engine):
    urls = [f"{BASE}{n}" for n in range(10_001)]
    output = notify(engine, lines(urls[0], "https://example.org/a", *urls[1:])).stdout
    assert [(body["host"], len(body["urlList"])) for body in engine.requests] == [
        ("example.com", 10_000),
        ("example.com", 1),
        ("example.org", 1),
    ]
    assert "10,002 of 10,002 URLs accepted." in output


@pytest.mark.parametrize(
    ("status", "exit_code", "words"),
    [
        (202, 0, "yet to check the key"),
        (400, 1, "malformed"),
        (403, 1, "publish the key file"),
        (422, 1, "not this host's"),
        (429, 1, "in ten minutes"),
        (404, 1, "check --endpoint"),
        (301, 1, "check --endpoint"),
    ],
)
def test_a_final_status_is_explained_and_not_retried(engine, status, exit_code, words):
    engine.scripted = [status]
    output = notify(engine, lines(BASE), exit_code=exit_code).stdout
    assert words in output
    assert "\x1b" not in output
    assert len(engine.requests) == 1


def test_a_5xx_is_retried_and_so_is_a_429_that_says_when(engine):
    engine.scripted, engine.headers = [429, 503], {"Retry-After": "0"}
    notify(engine, lines(BASE))
    assert engine.received == [BASE]


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (429, 1)])
def test_retries_end_and_later_batches_spare_the_endpoint(engine, status, tries):
    engine.scripted = [status] * 9
    output = notify(engine, lines(BASE, "https://example.org/"), "--retries", 2, exit_code=1).stdout
    assert len(engine.requests) == tries
    assert "example.org: 1 URL: not sent" in output


def test_what_was_not_accepted_is_named_and_saved_to_send_again(engine, tmp_path):
    unsent, stray = tmp_path / "unsent.jsonl", "https://example.net/a"
    output = notify(engine, lines(stray, BASE), "--unsent", unsent, exit_code=1).stdout
    assert f"  {stray}\n" in output
    assert "1 of 2 URLs accepted." in output
    assert unsent.read_text() == lines(stray)

    engine.keys["example.net"] = KEY
    run("notify", unsent, "--key", KEY, "--endpoint", engine.url, "--unsent", unsent)
    assert engine.received == [BASE, stray]
    assert unsent.read_text() == ""


def test_the_rest_may_replace_its_own_list_however_that_was_saved(engine, tmp_path):
    (changes := tmp_path / "changes.gz").write_bytes(gzip.compress(lines(BASE).encode()))
    run("notify", changes, "--key", KEY, "--endpoint", engine.url, "--unsent", changes)
    assert (engine.received, changes.read_text()) == ([BASE], "")


def test_the_rest_replaces_no_unrelated_file(engine, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "name a new file" in notify(engine, lines(BASE), "--unsent", notes, exit_code=2).stderr
    assert (engine.requests, notes.read_text()) == ([], "mine")


def test_a_refused_key_is_not_tried_again_for_that_host(engine):
    engine.keys.clear()
    text = lines(*(f"{BASE}{n}" for n in range(10_001)))
    summary = json.loads(notify(engine, text, "--json", exit_code=1).stdout)
    assert [batch["status"] for batch in summary["batches"]] == [403, None]
    assert summary["batches"][1]["urls"] == [f"{BASE}10000"]


@pytest.mark.parametrize("location", [BASE + "docs/key.txt", "/docs/key.txt"])
def test_a_key_file_in_a_folder_covers_only_that_folder(engine, location):
    text = lines(BASE + "docs/a", BASE + "docs-old/a")
    output = notify(engine, text, "--key-location", location, exit_code=1).stdout
    assert engine.received == [BASE + "docs/a"]
    assert engine.requests[0]["keyLocation"] == BASE + "docs/key.txt"
    assert "covers only example.com/docs/" in output


def test_a_dry_run_sends_and_writes_nothing(engine, tmp_path):
    flags = ("--dry-run", "--write-key", tmp_path, "--unsent", tmp_path / "unsent")
    assert f"  {BASE}\n" in notify(engine, lines(BASE), *flags).stdout
    assert not engine.requests
    assert not list(tmp_path.iterdir())


def test_an_empty_list_is_a_success_without_a_request(engine):
    assert "no changes" in notify(engine, "").stdout
    assert not engine.requests


def test_the_key_file_is_made_for_a_new_key_or_a_given_one(engine, tmp_path):
    output = run("notify", "--write-key", tmp_path / "new", "--endpoint", engine.url).stdout
    (file,) = (tmp_path / "new").iterdir()
    assert re.fullmatch("[0-9a-f]{32}", file.read_text())
    assert file.name == f"{file.read_text()}.txt"
    assert f"--key {file.stem}" in output

    run("notify", "--write-key", tmp_path, "--key", KEY, "--endpoint", engine.url)
    assert (tmp_path / f"{KEY}.txt").read_text() == KEY
    assert not engine.requests


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode(),
        lambda text: gzip.compress(text.strip().encode()),
    ],
    ids=["windows", "gzip"],
)
def test_a_list_is_read_however_it_was_saved(engine, save):
    notify(engine, save(lines(BASE, BASE + "a")))
    assert engine.received == [BASE, BASE + "a"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"https://example.com/a", "not a change"),
        (b'{"change": "moved", "loc": "https://example.com/a"}', "not a change"),
        (b'{"change": "added", "loc": "https://exam', "not a change"),
        (b"[" * 100_000, "not a change"),
        (b'{"change": "added", "loc": "/a"}', "not an absolute URL"),
        (b'{"change": "added", "loc": "\xe9"}', "not UTF-8"),
    ],
    ids=["url", "kind", "cut", "deep", "path", "latin-1"],
)
def test_a_bad_line_is_named_before_anything_is_sent(engine, line, words):
    error = notify(engine, lines(BASE).encode() + line, exit_code=1).stderr
    assert "stdin:2: " in error
    assert words in error
    assert not engine.requests


@pytest.mark.parametrize(
    "options",
    [
        {"key": None},
        {"key": "short"},
        {"key": "../../outside"},
        {"key_location": "key.txt"},
        {"endpoint": "ftp://example.com/"},
        {"retries": -1},
    ],
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        notify_indexnow(**{"key": KEY, "dry_run": True, **options})


@given(st.lists(st.from_regex(r"https?://[ab]\.example/(docs/)?[a-c]", fullmatch=True)))
def test_every_url_is_in_exactly_one_batch_of_its_host(urls):
    changes = [Change("added", url, None) for url in urls]
    result = notify_indexnow(changes, key=KEY, key_location="/docs/k.txt", dry_run=True)
    assert sorted(url for batch in result.batches for url in batch.urls) == sorted(set(urls))
    assert all(urlsplit(url).netloc == b.host for b in result.batches for url in b.urls)
