"""`check --live` tests a site's dates, whichever tool wrote its sitemap."""

import json
from itertools import count

import pytest

from sitemapsmith import ConfigError, InputError, check_sitemap
from sitemapsmith.commands.check import live
from tests.commands.check.samples import counts, page, url, urlset
from tests.plugins.builds import mkdocs_build, mkdocs_project
from tests.projects import touch, write
from tests.support import run


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(live, "CLOCK_TICK", 0)


@pytest.fixture
def track(tmp_path):
    return tmp_path / "dates.jsonl"


def body(text, around=""):
    return f"<!doctype html><title>T</title><nav>{around}</nav><main>{text}</main>"


def publish(site, **pages):
    """Each page is given as its lastmod and its HTML."""
    entries = (url(path, base=site.url, lastmod=date) for path, (date, _) in pages.items())
    site.files = {path: text for path, (_, text) in pages.items()}
    site.files["sitemap.xml"] = urlset(*entries)


def outcome(site, **options):
    result = check_sitemap(site.url, live=True, **options)
    return counts(result), result.dates_tested, result.dates_held


HELD, UNTESTED, MISMATCH = ({}, 1, 1), ({}, 0, 0), ({"date-mismatch": 1}, 1, 0)
BUMPED, STALE = ({"date-bumped": 1}, 1, 0), ({"date-stale": 1}, 1, 0)


@pytest.mark.parametrize(
    ("lastmod", "stated", "expected"),
    [
        ("2026-03-10", "2026-03-10T23:00:00-11:00", HELD),
        ("2026-03-10", "2026-03-11", HELD),
        ("2026-03-10", "2026-03-12", MISMATCH),
        ("2026-03-10", "2026-03-08", MISMATCH),
        ("2026-03-10T12:00:00Z", "2026-03-11T12:00:00Z", HELD),
        ("2026-03-10T12:00:00Z", "2026-03-11T12:00:01Z", MISMATCH),
        ("2026-03", "2026-03-31", HELD),
        ("2025", "2025-12-31", HELD),
        ("2025", "2026-01-05", MISMATCH),
        ("2026-03-10", "0001-01-01", UNTESTED),
        ("2026-03-10", "9999-12-31T23:59:59Z", UNTESTED),
        ("2026-03-10", "soon", UNTESTED),
    ],
)
def test_lastmod_is_compared_with_the_date_that_the_page_states(site, lastmod, stated, expected):
    meta = f'<meta property="article:modified_time" content="{stated}">'
    publish(site, a=(lastmod, page(meta)))
    assert outcome(site) == expected


def test_a_date_of_publication_says_nothing_of_the_last_change(site):
    meta = '<meta property="article:published_time" content="2020-01-01">'
    publish(site, a=("2026-03-10", page(meta)))
    assert outcome(site) == UNTESTED


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        ("Sun, 01 Mar 2026 10:00:00 GMT", MISMATCH),
        ("Tue, 10 Mar 2026 10:00:00 GMT", UNTESTED),
        ("Mon, 20 Apr 2026 10:00:00 GMT", UNTESTED),
        ("Thu, 01 Jan 1970 00:00:01 GMT", UNTESTED),
        ("Tue, 01 Jan 1980 00:00:01 GMT", UNTESTED),
    ],
)
def test_last_modified_can_only_prove_a_date_false(site, served, expected):
    headers = {"Last-Modified": served, "Content-Type": "application/pdf"}
    publish(site, a=("2026-03-10", (200, headers, "%PDF")))
    assert outcome(site) == expected


@pytest.mark.parametrize(
    ("before", "after", "text", "expected"),
    [
        ("2026-03-10", "2026-03-10", "old", HELD),
        ("2026-03-10", "2026-05-03", "new", HELD),
        ("2026-03-10", "2026-05-03", "old", BUMPED),
        ("2026-03-10", "2026-03-10", "new", STALE),
        ("2026-05-01T11:00:00Z", "2026-05-01T11:00:00Z", "new", STALE),
        ("2026-03-10T12:00:00Z", "2026-03-10T14:00:00+02:00", "old", HELD),
        ("2026-03-10", "2026-03-10T14:00:00Z", "old", HELD),
        ("2026-05-01", "2026-05-01", "new", UNTESTED),  # edited later on the day of the first check
    ],
)
def test_the_date_and_the_main_content_must_change_together(
    site, track, set_now, before, after, text, expected
):
    publish(site, a=(before, body("old", "one menu")))
    assert outcome(site, track=track) == UNTESTED
    set_now("2026-05-04T12:00:00Z")
    publish(site, a=(after, body(text, "another menu")))
    assert outcome(site, track=track) == expected


def test_a_date_that_is_still_today_s_proves_nothing(site, track):
    publish(site, a=("2026-05-01", body("old")))
    assert [outcome(site, track=track) for _ in range(2)] == [UNTESTED, UNTESTED]


def test_a_date_that_catches_up_with_its_page_is_not_bumped(site, track):
    nights = [("01", "old"), ("01", "new"), ("01", "new"), ("02", "new"), ("02", "new")]
    outcomes = []
    for day, text in nights:
        publish(site, a=(f"2026-03-{day}", body(text)))
        outcomes.append(outcome(site, track=track))
    assert outcomes == [UNTESTED, STALE, STALE, UNTESTED, HELD]


@pytest.mark.parametrize(
    ("lastmod", "text", "expected"),
    [("2026-04-10", "old", BUMPED), ("2026-03-10", "new", STALE), ("2026-05-01", "new", HELD)],
)
def test_a_verdict_stands_while_nothing_changes(site, track, lastmod, text, expected):
    publish(site, a=("2026-03-10", body("old")))
    outcome(site, track=track)
    publish(site, a=(lastmod, body(text)))
    first, again = (check_sitemap(site.url, live=True, track=track) for _ in range(2))
    assert first == again
    assert outcome(site, track=track) == expected


def test_a_bumped_date_that_is_put_back_holds_again(site, track):
    outcomes = []
    for day in ("01", "09", "01", "01"):
        publish(site, a=(f"2026-03-{day}", body("old")))
        outcomes.append(outcome(site, track=track))
    assert outcomes == [UNTESTED, BUMPED, UNTESTED, HELD]


def test_a_page_that_differs_on_every_request_is_counted_and_not_judged(site, track):
    visitors = count()
    publish(site, a=("2026-03-10", lambda: body(next(visitors))), b=("2026-03-10", body("b")))
    check_sitemap(site.url, live=True, track=track)
    result = check_sitemap(site.url, live=True, track=track)
    assert (counts(result), result.dates_tested, result.unstable_pages) == ({}, 1, 1)
    assert "1 page differs on every request" in result.date_verdict


def test_a_page_that_a_script_fills_is_not_judged(site, track):
    for day in "12":
        publish(site, a=(f"2026-03-0{day}", body("<script src=app.js></script>")))
        assert outcome(site, track=track) == UNTESTED


def test_a_selector_names_the_main_content_and_another_starts_afresh(site, track, caplog):
    for offer, expected in (("one", UNTESTED), ("two", HELD)):
        publish(site, a=("2026-03-10", body(f"<p id=text>Text</p>Offer {offer}")))
        assert outcome(site, track=track, selector="#text") == expected
    assert outcome(site, track=track) == UNTESTED
    assert "only records" in caplog.text


def test_a_sample_keeps_its_pages_when_the_set_grows(site, track):
    pages = {f"p{n}": ("2026-03-10", body(n)) for n in range(9)}
    publish(site, **pages)
    outcome(site, track=track, sample=3)
    publish(site, new=("2026-01-01", body("new")), newer=("2026-01-02", body("newer")), **pages)
    assert outcome(site, track=track, sample=3) == ({}, 3, 3)
    assert check_sitemap(site.url, live=True, track=track, sample=5).requested == 5


def test_a_page_that_is_down_for_a_night_keeps_its_record(site, track):
    publish(site, a=("2026-03-10", body("old")))
    outcome(site, track=track)
    site.files["a"] = (503, {}, "")
    assert outcome(site, track=track, retries=0) == ({"page-broken": 1}, 0, 0)
    publish(site, a=("2026-03-10", body("new")))
    assert outcome(site, track=track) == STALE


FORMAT_1 = """\
{"sitemapsmith": "date audit", "format": 1, "selector": null}
{"loc": "SITEa", "content": "893b89a2c90df148", "lastmod": "2026-03-10", \
"seen": "2026-04-01T12:00:00Z", "verdict": "untested", "problem": ""}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_of_format_1_opens(site, track, line_end):
    track.write_text(FORMAT_1.replace("SITE", site.url), newline=line_end)
    publish(site, a=("2026-04-20", body("old")))
    assert outcome(site, track=track) == BUMPED


@pytest.mark.parametrize(
    ("text", "error", "code"),
    [
        ("# sitemapsmith fingerprints, format 1\n# end\n", ConfigError, "output-taken"),
        (FORMAT_1.replace('"format": 1', '"format": 2'), InputError, "format-too-new"),
        (FORMAT_1.replace("untested", "fine"), InputError, "track-damaged"),
        (FORMAT_1[:-20], InputError, "track-damaged"),
        (FORMAT_1.replace("2026-03-10", "soon"), InputError, "track-damaged"),
        (FORMAT_1.replace('"SITEa"', "[]"), InputError, "track-damaged"),
    ],
)
def test_any_other_file_is_refused_before_a_request_and_kept(site, track, text, error, code):
    track.write_text(text)
    with pytest.raises(error) as raised:
        check_sitemap(site.url, live=True, track=track)
    assert (raised.value.code, track.read_text(), site.requests) == (code, text, [])


def test_the_summary_and_the_json_give_the_verdict(site):
    stated = page('<meta property="article:modified_time" content="2026-03-10">')
    publish(site, a=("2026-03-10", stated), b=("2026-04-10", stated), c=("2026-04-10", page()))
    verdict = "The dates cannot be trusted. 2 of 3 could be tested, and 1 held."
    assert verdict in run("check", site.url, "--live").stdout
    result = json.loads(run("check", site.url, "--live", "--json").stdout)
    assert (result["dates_tested"], result["dates_held"]) == (2, 1)


@pytest.mark.parametrize(
    ("plugin", "expected"), [(False, ({"date-bumped": 2}, 3, 1)), (True, ({}, 3, 3))]
)
def test_stock_mkdocs_comes_out_false_and_our_plugin_true(
    site, tmp_path, track, set_now, plugin, expected
):
    files = {f"docs/{name}.md": f"# {name}" for name in ("index", "a", "b")}
    mkdocs_project(tmp_path, files, site_url=site.url)
    if not plugin:
        config = tmp_path / "mkdocs.yml"
        config.write_text(config.read_text().replace("sitemapsmith", "search"))
    for day, name in enumerate(files, 1):
        touch(tmp_path / name, f"2026-0{day}-01")

    def deploy_and_check():
        mkdocs_build(tmp_path)
        built = tmp_path / "site"
        site.files = {
            path.relative_to(built).as_posix().removesuffix("index.html"): path.read_bytes()
            for path in built.rglob("*")
            if path.is_file()
        }
        return outcome(site, track=track)

    deploy_and_check()
    set_now("2026-05-08T12:00:00Z")
    touch(write(tmp_path, {"docs/a.md": "# Edited"}) / "docs/a.md", "2026-05-07")
    assert deploy_and_check() == expected
