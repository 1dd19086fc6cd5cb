"""Ctrl-C and SIGTERM, sent to the real program at a chosen step."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from sitemapsmith import sync_sitemaps, write_sitemaps
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.storage import signals
from tests.support import locs, pages, snapshot

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# Sends itself a signal at every audit event of one kind that mentions a text, and as it exits.
PROGRAM = """
import atexit, os, signal, sys

name, event, text = sys.argv[1:4]
del sys.argv[1:4]
for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)

def send():
    signal.raise_signal(signal.Signals[name])

atexit.register(send)
sys.addaudithook(lambda kind, details: kind == event and text in str(details[0]) and send())
from sitemapsmith.__main__ import run
run()
"""


def run_signalled(name, event, text, *arguments):
    command = [sys.executable, "-c", PROGRAM, name, event, text, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def urls(tmp_path):
    write_sitemaps(pages(4, "old"), tmp_path / "public", max_urls=2)
    (tmp_path / "urls.txt").write_text("\n".join(pages(6)))
    return tmp_path / "urls.txt"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_before_the_first_rename_leaves_no_trace(tmp_path, urls, name):
    before = snapshot(tmp_path / "public")
    done = run_signalled(name, "open", ".staging/", "write", urls, "-o", tmp_path / "public")
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")
    assert snapshot(tmp_path / "public") == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_from_the_first_rename_on_a_run_ends_well(tmp_path, urls, name):
    public = tmp_path / "public"
    done = run_signalled(name, "os.rename", ".staging", "write", urls, "-o", public)
    assert done.returncode == 0, done.stderr
    assert locs(public / "sitemap.xml") == pages(6)
    assert sorted(os.listdir(public)) == ["sitemap-0.xml", "sitemap.xml"]


def test_a_sync_that_has_begun_to_publish_goes_on_to_its_change_list(tmp_path, urls):
    public, changes = tmp_path / "public", tmp_path / "changes.jsonl"
    flags = ["-o", public, "--ledger", tmp_path / "db", "--changes", changes, "--force"]
    done = run_signalled("SIGTERM", "os.rename", ".staging", "sync", urls, *flags)
    assert done.returncode == 0, done.stderr
    assert locs(public / "sitemap.xml") == pages(6)
    assert changes.read_text().count('"added"') == 6
    assert not list(public.glob(".*"))


def test_ctrl_c_while_the_program_loads_is_no_traceback():
    done = run_signalled("SIGINT", "import", "click", "--help")
    assert (done.returncode, done.stderr) == (1, "Aborted!\n")


def test_a_program_that_calls_the_library_keeps_its_handlers(tmp_path):
    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)
    write_sitemaps(pages(1), tmp_path)
    assert (signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)) == before


def test_a_held_signal_stops_the_process_between_two_jobs(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with signals.handled():
        write_sitemaps(pages(1), tmp_path)
        signals.release()
        write_sitemaps(pages(2), tmp_path)
        signal.raise_signal(signal.SIGTERM)
        with pytest.raises(KeyboardInterrupt):
            signals.release()
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_sigterm_that_comes_twice_stops_a_run_once(monkeypatch):
    monkeypatch.setattr(signals, "_REPEAT_SECONDS", 3_600)
    with signals.handled():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt:
            pytest.fail("the second signal would have ended the clean-up")


def test_a_signal_just_after_the_ledgers_commit_does_not_stop_a_sync(tmp_path, monkeypatch):
    commit = Ledger.commit

    def commit_and_signal(ledger):
        commit(ledger)
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Ledger, "commit", commit_and_signal)
    with signals.handled(), suppress(KeyboardInterrupt):
        sync_sitemaps(pages(2), tmp_path / "public", ledger=tmp_path / "ledger.db")
    assert locs(tmp_path / "public/sitemap.xml") == pages(2)
