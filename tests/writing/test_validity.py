"""With no options, what is published is valid, and a bad value costs no more than itself."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import Entry, EntryError, check_sitemap, write_sitemaps
from tests.support import BASE, all_entries, dates, locs, pages, run

# Findings that only the user can judge.
JUDGEMENTS = {"date-uniform", "hreflang-one-way", "hreflang-mismatch"}

locations = st.builds(
    "{}{}".format,
    st.sampled_from([BASE, "/", "docs/", "//example.com/", BASE + "/", "/" + BASE]),
    st.text("aA/.?#&'[ é%", max_size=4),
)
lastmods = st.sampled_from(
    [
        *(None, "2026-03-05", "2026-03-05 10:00+05:45", "4.3.2025", "2026-03-07", "2099-01-01"),
        *("1969-12-31", "1970-01-01", "0001-01-01", "2026-02-30", "9999-12-31T23:59:59Z"),
    ]
)
videos = st.fixed_dictionaries(
    {
        "thumbnail_loc": locations,
        "title": st.sampled_from(["T & <U>", "T" * 101]),
        "description": st.just("D"),
        "player_loc": locations,
    },
    optional={"expiration_date": lastmods, "duration": st.sampled_from([0, "PT1M", 90.5])},
)
articles = st.fixed_dictionaries(
    {
        "name": st.just("N"),
        "language": st.sampled_from(["EN", "zh_CN", "english"]),
        "publication_date": lastmods,
        "title": st.just("T"),
    }
)


@st.composite
def entries(draw):
    loc = draw(locations)
    return Entry(
        loc,
        lastmod=draw(lastmods),
        changefreq=draw(st.sampled_from([None, "Daily", "often"])),
        priority=draw(st.sampled_from([None, 1e-05, "80%", 2])),
        section=draw(st.sampled_from([None, "News"])),
        images=draw(st.lists(locations, max_size=2)),
        videos=draw(st.lists(videos, max_size=1)),
        news=draw(st.none() | articles),
        alternates=draw(st.sampled_from([None, {"en": loc, "pt_br": "/pt/", "xx": "/"}])),
    )


@pytest.fixture(autouse=True)
def _on_a_fixed_day(set_now):
    set_now("2026-03-05T12:00Z")


@settings(max_examples=100)
@given(st.lists(entries(), max_size=6), st.sampled_from(["", "flat.xml", "flat.txt"]))
def test_whatever_is_published_passes_a_strict_check(some, name):
    with tempfile.TemporaryDirectory() as folder:
        everything = [*pages(6), *some, *some[:2]]
        write_sitemaps(everything, Path(folder, name), base_url=BASE, skip_invalid=True)
        findings = check_sitemap(Path(folder, name or "sitemap.xml")).findings
    assert {finding.code for finding in findings} <= JUDGEMENTS, findings


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_date_that_cannot_be_true_is_left_out_and_counted(tmp_path, caplog, jobs):
    kept = ["2026-03-06T12:00:00Z", "2026-03-07T01:00:00+13:00", "2026-03-06", "1970-01-02"]
    false = ["2026-03-06T12:00:01Z", "2026-03-07", "2099-01-01", "1969-12-31"]
    some = [Entry(f"/{number}", lastmod=when) for number, when in enumerate(kept + false)]
    result = write_sitemaps(some, tmp_path, base_url=BASE, jobs=jobs)
    assert list(dates(tmp_path / "sitemap-0.xml").values()) == kept + [None] * 4
    assert (result.dropped, result.skipped) == (4, 0)
    [warning] = caplog.messages
    assert warning.startswith("left out 4 dates")
    assert BASE + "4" in warning


@pytest.mark.parametrize("field", ["lastmod", "changefreq", "priority"])
@pytest.mark.parametrize("bad", ["2025-13-45", ["a list"]])
def test_a_skipped_value_costs_its_page_nothing_else(tmp_path, field, bad):
    good = {"loc": BASE, "lastmod": "2026-01-01", "changefreq": "daily", "priority": "0.5"}
    with pytest.raises(EntryError, match=field):
        write_sitemaps([good | {field: bad}], tmp_path)
    result = write_sitemaps([good | {field: bad}], tmp_path, skip_invalid=True)
    assert (result.dropped, result.skipped) == (1, 0)
    del good[field]
    assert all_entries(tmp_path / "sitemap.xml") == [good]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stray_first_url_does_not_decide_the_site(tmp_path, jobs):
    urls = "\n".join(["http://example.com/old", *pages(3_000)])
    command = ["write", "-", "-o", tmp_path, "--jobs", jobs]
    assert "http://example.com/old" in run(*command, stdin=urls, exit_code=1).stderr
    result = json.loads(run(*command, "--skip-invalid", "--json", stdin=urls).stdout)
    assert result["skipped"] == 1
    assert sorted(locs(tmp_path / "sitemap.xml")) == sorted(pages(3_000))


def test_a_flat_xml_file_says_that_it_is_ours(tmp_path):
    write_sitemaps(pages(1), tmp_path / "flat.xml")
    assert (tmp_path / "flat.xml").read_text().splitlines()[
        1
    ] == "<!-- sitemapsmith flat sitemap -->"
