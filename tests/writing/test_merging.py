"""Each URL is listed once, with its rows merged."""

import json
import random
from collections import Counter

import pytest

from sitemapsmith import (
    Entry,
    EntryError,
    News,
    read_files,
    read_sitemap,
    sync_sitemaps,
    write_sitemaps,
)
from sitemapsmith.entry import Records
from sitemapsmith.writing import spool
from sitemapsmith.writing.merging import merged
from tests.support import BASE, all_entries, contents, locs, pages, plain, shard_dates

VIDEO = {"thumbnail_loc": "/t.jpg", "title": "T", "description": "D", "content_loc": "/v.mp4"}


def test_a_url_is_listed_once_however_it_is_spelled(tmp_path):
    some = [Entry("/é", priority=1), "/a", Entry("/%C3%A9", priority=0), "/a#top", "/A"]
    assert write_sitemaps(some, tmp_path, base_url=BASE).duplicates == 2
    assert all_entries(tmp_path / "sitemap.xml") == [
        {"loc": BASE + "%C3%A9", "priority": "1.0"},
        {"loc": BASE + "a"},
        {"loc": BASE + "A"},
    ]


@pytest.mark.parametrize("jobs", [1, 2])
def test_repeats_stay_if_the_user_says_that_there_are_none(tmp_path, jobs):
    assert write_sitemaps(pages(2) * 2, tmp_path, dedupe=False, jobs=jobs).duplicates == 0
    assert locs(tmp_path / "sitemap.xml") == pages(2) * 2


@pytest.mark.parametrize("between", [0, 600], ids=["neighbours", "far apart"])
def test_rows_give_their_newest_date_and_all_their_parts(tmp_path, set_now, between):
    set_now("2026-03-05T12:00Z")
    news = News(name="N", language="en", publication_date="2026-03-05", title="T")
    rows = [
        Entry("/", lastmod="2026-01-02T01:00+05:00", priority=1, section="posts", images=["/1"]),
        Entry("/", lastmod="2026-01-01T23:00Z", images=["/2", "/1"], alternates={"en": "/"}),
        Entry("/", section="news", news=news, videos=[VIDEO], alternates={"en": "/x", "de": "/de"}),
        Entry("/", priority=0, section="other", videos=[VIDEO, VIDEO | {"title": "U"}]),
    ]
    spaced = [entry for n, row in enumerate(rows) for entry in (row, *pages(between, n))]
    assert write_sitemaps(spaced, tmp_path, base_url=BASE).duplicates == 3
    assert [name for name in shard_dates(tmp_path / "sitemap.xml") if name.count("-") > 1] == [
        "sitemap-news-0.xml"
    ]
    [entry] = read_sitemap(tmp_path / "sitemap-news-0.xml")
    assert (entry.lastmod.isoformat(), entry.priority) == ("2026-01-01T23:00:00+00:00", 1)
    assert list(entry.images) == [BASE + "1", BASE + "2"]
    assert [video.title for video in entry.videos] == ["T", "U"]
    assert (entry.news.title, entry.alternates) == ("T", {"en": BASE, "de": BASE + "de"})


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_a_joins_rows_changes_nothing(tmp_path, seed):
    draw = random.Random(seed)
    rows = [Entry("/own", images=["/2", "/1"], alternates={"fr": "/fr", "de": "/de"})] * 2
    rows += [Entry("/many", images=[f"/{n}"]) for n in range(1_050)]
    for page in draw.choices(range(30), k=150):
        rows.append(
            Entry(
                f"/{page}",
                lastmod=draw.choice([None, "2026-01-01T01:00:00+01:00", "2026-01-01T00:00:00Z"]),
                images=draw.sample(["/1", "/2"], draw.randint(0, 2)),
                videos=[
                    VIDEO | {"title": title} for title in draw.sample("TU", draw.randint(0, 2))
                ],
                alternates={c: f"/{c}" for c in draw.sample(["en", "de"], draw.randint(0, 2))},
            )
        )
    options, results = {"base_url": BASE, "skip_invalid": True}, []
    for night in range(2):
        draw.shuffle(rows)
        write_sitemaps(rows, tmp_path / "written", **options)
        synced = sync_sitemaps(rows, tmp_path / "synced", ledger=tmp_path / "ledger", **options)
        assert (synced.changed, synced.added > 0) == (0, night == 0)
        for folder in ("written", "synced"):
            results.append(sorted((tmp_path / folder / "sitemap-0.xml").read_text().splitlines()))
    assert results == [results[0]] * 4
    [own] = [entry for entry in read_sitemap(tmp_path / "written") if entry.loc == BASE + "own"]
    assert (list(own.images), list(own.alternates)) == ([BASE + "2", BASE + "1"], ["fr", "de"])


def test_a_merged_entry_keeps_to_the_limits(tmp_path):
    rows = [Entry("/", images=[f"/{n}.jpg"]) for n in range(1_001)]
    with pytest.raises(EntryError, match="1,001 images"):
        write_sitemaps(rows, tmp_path, base_url=BASE)
    assert write_sitemaps(rows, tmp_path, base_url=BASE, skip_invalid=True).dropped == 1
    assert contents(tmp_path)["sitemap-0.xml"].count(b"<image:loc>") == 1_000
    with pytest.raises(EntryError, match="max_bytes"):
        write_sitemaps(rows[:20], tmp_path, base_url=BASE, max_bytes=1_000)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_join_in_any_order_gives_the_entries_of_the_gathered_rows(tmp_path, jobs):
    draw, images = random.Random(1), {}
    with (tmp_path / "join.jsonl").open("w") as file:
        for number in range(12_000):
            url, image = f"{BASE}{draw.randrange(8_000)}", f"{BASE}{number}.jpg"
            images.setdefault(url, []).append(image)
            print(json.dumps({"loc": url, "images": [image]}), file=file)
    result = write_sitemaps(read_files(tmp_path / "join.jsonl"), tmp_path / "public", jobs=jobs)
    assert (result.urls, result.duplicates) == (len(images), 12_000 - len(images))
    listed = {entry.loc: list(entry.images) for entry in read_sitemap(tmp_path / "public")}
    assert listed == {url: sorted(its_images) for url, its_images in images.items()}
    assert jobs > 1 or list(listed) == list(images)


@pytest.mark.parametrize("seed", range(3))
def test_the_spool_merges_as_a_dict_would_when_its_tables_overflow(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(spool, "_HASHES_IN_MEMORY", 5)
    monkeypatch.setattr(spool, "_HASHES_IN_A_SET", 5)
    monkeypatch.setattr(spool, "_SUSPECT_SLOTS", 64)
    monkeypatch.setattr(spool, "_JOINED_BYTES", 1_500)
    draw, by_url = random.Random(seed), {}
    with spool.open_spool(tmp_path, merged) as held:
        for _ in range(20):
            urls = [BASE, *(f"{BASE}{draw.randrange(500)}" for _ in range(20))]
            more = [f"{BASE}{draw.randrange(3)}.jpg"], [], None, {}
            records = [
                (url, f"2026-01-0{draw.randint(1, 3)}", "", "", draw.choice("abc"), *more)
                for url in urls
            ]
            for record in records:
                by_url.setdefault(record[0], []).append(record)
            held.add(spool.save(Records.of(records), tmp_path, merged))
        listed = {section: [] for section in "abc"}
        for parts in held.batches():
            listed[parts[0].section] += spool.load(parts).rows()
    expected = list(map(merged, by_url.values()))
    for section, records in listed.items():
        assert list(map(plain, records)) == [plain(r) for r in expected if r[4] == section]
    assert held.duplicates == 20 * 21 - len(by_url)


def test_exactly_the_repeated_hashes_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_HASHES_IN_MEMORY", 60)
    monkeypatch.setattr(spool, "_HASHES_IN_A_SET", 60)
    draw, hashes = random.Random(1), spool._Hashes(tmp_path / "hashes")
    values = draw.choices([draw.randrange(2**64) for _ in range(9_000)], k=4_500)
    for at in range(0, len(values), 300):
        hashes.add(values[at : at + 300])
    assert sorted(hashes.repeated()) == sorted(v for v, n in Counter(values).items() if n > 1)
