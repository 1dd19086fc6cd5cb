"""The gate: a run that would lose something stops, and an ordinary night passes in silence."""

import gzip
import json
import random
import re
from functools import partial
from pathlib import Path

import pytest

from sitemapsmith import (
    ConfigError,
    Entry,
    News,
    PublishError,
    Video,
    sync_sitemaps,
    write_sitemaps,
)
from sitemapsmith.publishing import gate, losses
from tests.support import BASE, contents, locs, objects, pages, run, snapshot

FIELDS = {
    "date": {"lastmod": "2026-01-01"},
    "images": {"images": ["/a.png"]},
    "videos": {
        "videos": [Video(thumbnail_loc="/t.png", title="T", description="D", content_loc="/v.mp4")]
    },
    "hreflang links": {"alternates": {"de": "/de"}},
}
NEWS = News(name="Post", language="en", title="T", publication_date="2026-06-01")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch, set_now):
    monkeypatch.chdir(tmp_path)
    set_now("2026-06-01T08:00:00Z")


@pytest.fixture(params=["write", "sync"])
def publish(request):
    if request.param == "sync":
        return partial(sync_sitemaps, destination="public", ledger="ledger.db")
    return partial(write_sitemaps, destination="public")


def entries(count, folder="p", **fields):
    return [Entry(url, **fields) for url in pages(count, folder)]


def urlset(urls):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"


def write(count, destination, *flags, exit_code=0):
    rows = "\n".join(pages(count))
    return run("write", "-", "-o", destination, *flags, stdin=rows, exit_code=exit_code)


def assert_stops(publish, rows, message, code, **options):
    """A dry run and a real one give the same refusal, and a forced one passes."""
    before = snapshot("public")
    for dry_run in (True, False):
        with pytest.raises(PublishError, match=message) as raised:
            publish(rows, dry_run=dry_run, **options)
        assert raised.value.code == code
        assert snapshot("public") == before
    publish(rows, force=True, **options)
    assert snapshot("public") != before


@pytest.mark.parametrize("name", ["", "sitemap.xml", "sitemap.xml.gz", "sitemap.txt"])
def test_a_quarter_of_the_urls_may_go_and_no_more(tmp_path, name):
    write(100, tmp_path / name)
    before = snapshot(tmp_path)
    refusal = write(74, tmp_path / name, exit_code=1).stderr
    for part in ("26 of its 100 URLs", *pages(77)[74:], "--force", "--max-shrink"):
        assert part in refusal
    assert snapshot(tmp_path) == before
    assert write(75, tmp_path / name).stderr == ""
    write(30, tmp_path / name, "--max-shrink", 59, exit_code=1)
    assert write(30, tmp_path / name, "--max-shrink", 60).stderr == ""
    assert write(1, tmp_path / name, "--force").stderr == ""


def test_urls_are_compared_and_not_their_number(publish):
    publish(pages(100))
    assert_stops(publish, pages(60) + pages(90, "broken"), "lose 40 of its 100", "set-shrinks")


def test_a_section_may_not_lose_over_half(publish):
    shop = entries(500, section="shop")
    publish(shop + entries(60, "b", section="blog"))
    publish(shop + entries(30, "b", section="blog"))
    rows = shop + entries(14, "b", section="blog")
    assert_stops(publish, rows, 'section "blog" would lose 16 of its 30', "set-shrinks")


@pytest.mark.parametrize("field", FIELDS)
def test_urls_may_not_lose_a_field_whatever_max_shrink_says(publish, field):
    def rows(having):
        return entries(having, **FIELDS[field]) + entries(500)[having:]

    publish(rows(60))
    publish(rows(30))
    message = f"16 of 30 URLs would lose their {field}"
    assert_stops(publish, rows(14), message, "would-lose", max_shrink=100)


@pytest.mark.parametrize("address", ["https://staging.example.com/", BASE + "maps/"])
def test_the_index_may_not_name_its_shards_elsewhere(publish, address):
    publish(pages(1))
    assert_stops(publish, pages(1), f"under {address}", "would-lose", public_url=address)


def test_over_half_of_the_rows_may_not_be_skipped(publish):
    bad = [f"mailto:{number}" for number in range(21)]
    publish(pages(21) + bad, skip_invalid=True)
    assert_stops(publish, pages(20) + bad, "21 of the 41 rows", "would-lose", skip_invalid=True)


@pytest.mark.parametrize("name", ["", "flat.xml"])
def test_ten_urls_may_always_go_from_our_own_files(tmp_path, name):
    write(23, tmp_path / name)
    write(12, tmp_path / name, exit_code=1)
    write(13, tmp_path / name, "--max-shrink", 0)
    write(3, tmp_path / name)


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-0.xml"])
def test_a_hand_written_file_has_no_such_allowance(publish, name):
    Path("public").mkdir()
    Path("public", name).write_text(urlset(pages(2, "own")))
    assert_stops(publish, pages(50), "lose 2 of its 2", "set-shrinks")


def test_another_tools_urls_are_compared_as_they_are_meant():
    Path("flat.xml").write_bytes(urlset(["HTTPS://example.com:443/é"]).encode("utf-16"))
    assert write_sitemaps([BASE + "%C3%A9"], "flat.xml").urls == 1


def test_a_hand_written_file_that_cannot_be_read_needs_force():
    Path("public").mkdir()
    Path("public/flat.xml").write_text(urlset([BASE + "?a=1&b=2"]))
    publish = partial(write_sitemaps, destination="public/flat.xml")
    assert_stops(publish, pages(1), "cannot be read", "would-lose")


@pytest.mark.parametrize(
    ("name", "destination", "text"),
    [
        ("notes.txt", "notes.txt", f"{BASE}\nBuy milk\n"),
        ("pom.xml", "pom.xml", "<project/>"),
        ("feed.xml", "feed.xml", "<rss><channel/></rss>"),
        ("sitemap.xml", ".", "<html>Not found</html>"),
        ("sitemap-0.xml", ".", "my notes"),
    ],
)
def test_a_file_that_is_no_sitemap_is_not_replaced_even_by_force(name, destination, text):
    Path(name).write_text(text)
    assert "not a sitemap" in write(1, destination, "--force", exit_code=2).stderr
    assert contents(".") == {name: text.encode()}
    Path(name).write_text("\n")
    write(1, destination)


@pytest.mark.parametrize("name", ["sitemap.xml", "sitemap-1.xml"])
@pytest.mark.parametrize("length", [0, 10, 450])
def test_a_damaged_file_of_ours_is_written_again(publish, name, length):
    publish(pages(60), max_urls=20)
    path = Path("public", name)
    path.write_bytes(path.read_bytes()[:length])
    publish(pages(60), max_urls=20)
    assert locs("public/sitemap.xml") == pages(60)


def test_the_shards_are_guarded_when_the_index_is_gone():
    write(60, "public")
    Path("public/sitemap.xml").unlink()
    write(20, "public", exit_code=1)


def test_the_shards_that_a_killed_run_left_unlisted_are_no_loss():
    write(90, "public", "--max-urls", 30)
    left = Path("public/sitemap-2.xml").read_bytes()
    write(30, "public", "--force")
    Path("public/sitemap-2.xml").write_bytes(left)
    write(30, "public")
    assert set(contents("public")) == {"sitemap.xml", "sitemap-0.xml"}


def test_ordinary_nights_pass_without_a_word(publish, caplog):
    def night(urls, sections, first_article):
        articles = entries(first_article + 300, "n", section="news", news=NEWS)[first_article:]
        rows = [Entry(url, section=sections[at % 2]) for at, url in enumerate(urls)]
        publish(rows + articles, max_urls=40)

    night(pages(100), "ab", 0)
    night(pages(200), "ab", 300)
    night(pages(200)[::-1], "ab", 600)
    night(pages(200)[20:], "ab", 900)
    night(pages(200)[20:], "cd", 1_200)
    assert not caplog.messages


def test_a_news_section_may_drop_the_articles_whose_news_has_expired(publish):
    shop, fresh = entries(200, section="shop"), entries(60, "new", section="news", news=NEWS)
    publish(shop + entries(30, "old", section="news") + fresh)
    assert publish(shop + fresh).urls == 260


def test_a_feed_may_drop_most_of_its_articles_but_a_blog_with_a_little_news_may_not(publish):
    def section(name, old, fresh):
        return entries(old, name, section=name) + entries(fresh, "new", section=name, news=NEWS)

    shop = entries(500, section="shop")
    publish(shop + section("feed", 30, 20))
    publish(shop + section("blog", 90, 5))

    assert_stops(publish, shop + section("blog", 0, 5), 'section "blog"', "set-shrinks")


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_new_set_never_leaves_an_index_with_the_same_urls_to_go_stale(publish, is_ours):
    write_sitemaps(entries(100), "public", index_name="old.xml", shard_name="old-{n}.xml")
    if not is_ours:
        Path("public/old-0.xml").write_text(urlset(pages(100)))
        index = f"<sitemapindex><sitemap><loc>{BASE}old-0.xml</loc></sitemap></sitemapindex>"
        Path("public/old.xml").write_text(index)

    assert publish(entries(20) + entries(100, "other"), dry_run=True).urls == 120
    assert_stops(publish, entries(110), "index_name='old.xml'", "would-lose")


def test_news_does_not_hide_the_loss_of_the_other_urls(publish):
    articles = entries(200, "n", news=NEWS)
    publish(articles + pages(20))
    assert_stops(publish, articles, "lose 20 of its 20", "set-shrinks")


def test_many_lost_sections_make_one_short_message():
    write_sitemaps([row for n in range(20) for row in entries(11, f"s{n}", section=n)], "public")
    with pytest.raises(PublishError, match="16 more") as raised:
        write_sitemaps(entries(11, "s0", section=0), "public")
    assert len(str(raised.value).splitlines()) == 6


def test_a_built_site_has_no_limit_unless_one_is_set(tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.html").write_text(f"<title>{number}</title><p>Page {number}")
    run("scan", tmp_path, "--base-url", BASE)
    for number in range(19):
        (tmp_path / f"{number}.html").unlink()
    refused = run("scan", tmp_path, "--base-url", BASE, "--max-shrink", 50, exit_code=1)
    assert "lose 19 of its 20" in refused.stderr
    run("scan", tmp_path, "--base-url", BASE)
    assert len(locs(tmp_path / "sitemap_index.xml")) == 1


@pytest.mark.service
@pytest.mark.parametrize("name", ["", "/flat.xml.gz"])
def test_a_bucket_is_guarded_too(s3, bucket, name):
    write(100, bucket + name)
    before = objects(s3, bucket)
    assert "26 of its 100 URLs" in write(74, bucket + name, exit_code=1).stderr
    assert objects(s3, bucket) == before
    write(75, bucket + name)


class TestLargeSets:
    """Sets of which only a sample is read at first."""

    URLS = pages(12_000)

    @pytest.fixture(autouse=True)
    def _small_blocks(self, monkeypatch):
        monkeypatch.setattr(losses, "_BLOCK_BYTES", 20_000)

    def write(self, rows):
        write_sitemaps(rows, "public", max_urls=5_000, gzip=True)

    def test_an_ordinary_night_needs_only_the_small_sample(self, monkeypatch):
        self.write([Entry(url, lastmod="2026-01-01") for url in self.URLS])
        monkeypatch.delattr(gate, "_LARGE_SAMPLE")
        rows = [Entry(url, lastmod="2026-01-02") for url in self.URLS[1_200:]]
        self.write(random.Random(1).sample(rows, len(rows)))

    @pytest.mark.parametrize(
        "lost", [slice(3_001), slice(4_500, 7_501), slice(-3_001, None), slice(0, None, 3)]
    )
    def test_a_loss_is_found_wherever_it_lies(self, lost):
        self.write(self.URLS)
        gone = set(self.URLS[lost])
        with pytest.raises(PublishError, match=f"lose {len(gone):,} of its 12,000"):
            self.write([url + "-undefined" if url in gone else url for url in self.URLS])

    @pytest.mark.parametrize("start", range(0, 12_000, 3_000))
    def test_a_loss_just_over_a_low_limit_is_found(self, start):
        self.write(self.URLS)
        rows = self.URLS[:start] + self.URLS[start + 13 :]
        with pytest.raises(PublishError, match="lose 13 of its 12,000"):
            write_sitemaps(rows, "public", max_shrink=0.1)

    def test_workers_give_the_same_verdict(self):
        self.write(self.URLS)
        Path("rows.txt").write_text("\n".join(self.URLS[3_001:]))
        refusal = run("write", "rows.txt", "-o", "public", "--jobs", 2, exit_code=1)
        assert "lose 3,001 of its 12,000" in refusal.stderr
        Path("rows.txt").write_text("\n".join(self.URLS[3_000:]))
        run("write", "rows.txt", "-o", "public", "--jobs", 2)

    @pytest.mark.parametrize("field", FIELDS)
    def test_the_loss_of_a_rare_field_is_found(self, field):
        self.write([*self.URLS[:7_000], *entries(11, "v", **FIELDS[field]), *self.URLS[7_000:]])
        with pytest.raises(PublishError, match="11 of 11 URLs"):
            self.write([*self.URLS[:7_000], *entries(11, "v"), *self.URLS[7_000:]])

    def test_a_shard_that_was_reformatted_is_still_guarded(self):
        self.write(self.URLS[:100])
        shard = Path("public/sitemap-0.xml.gz")
        shard.write_bytes(gzip.compress(gzip.decompress(shard.read_bytes()).replace(b"><", b"> <")))
        with pytest.raises(PublishError, match="lose 99"):
            self.write(self.URLS[:1])

    def test_a_set_beyond_the_large_sample_gets_an_estimate(self, monkeypatch):
        monkeypatch.setattr(gate, "_LARGE_SAMPLE", 3_000)
        self.write(self.URLS)
        with pytest.raises(PublishError, match=r"lose about (3,9|4,0)\d0 of its 12,000"):
            self.write(self.URLS[4_000:])
        write_sitemaps(self.URLS[10:], "public", max_shrink=0)

    def test_a_total_is_exact_or_is_called_an_estimate(self, monkeypatch):
        monkeypatch.setattr(gate, "_LARGE_SAMPLE", 1_000)
        shop = entries(3_000, "shop", section="shop")
        self.write(shop + entries(6_001, section="blog", lastmod="2026-01-01"))
        with pytest.raises(PublishError) as raised:
            self.write(shop + entries(2_000, section="blog"))
        whole, dated, blog, _ = str(raised.value).splitlines()
        assert re.match(r"the published set would lose about [\d,]+0 of its 9,001 URLs", whole)
        assert re.match(r"about ([\d,]+0) of about \1 URLs would lose their date", dated)
        assert re.match(r'section "blog" would lose about [\d,]+0 of its 6,001 URLs', blog)


@pytest.mark.parametrize("seed", range(8))
def test_our_own_files_give_the_same_verdict_unparsed_as_parsed(seed):
    chance = random.Random(seed)

    def rows(share):
        kinds = [*FIELDS.values(), {"news": NEWS}]
        for url in chance.sample(pages(300, "é?a&b="), int(300 * share)):
            some = [kind for kind in kinds if chance.random() < share / 2]
            fields = {name: value for kind in some for name, value in kind.items()}
            yield Entry(url, section=chance.choice("aab"), **fields)

    write_sitemaps(rows(1), "public", max_urls=70)
    later, messages = list(rows(chance.uniform(0.3, 0.7))), []
    for _ in range(2):
        with pytest.raises(PublishError) as raised:
            write_sitemaps(later, "public")
        messages.append(str(raised.value))
        for shard in Path("public").iterdir():
            shard.write_bytes(shard.read_bytes().replace(b"<url><loc>", b"<url>\n <loc>"))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("percent", [-1, 101, "half", float("nan")])
def test_the_limit_is_a_percentage(tmp_path, percent):
    with pytest.raises(ConfigError, match="max_shrink"):
        write_sitemaps(pages(1), tmp_path, max_shrink=percent)


@pytest.mark.parametrize("command", [["write"], ["sync", "--ledger", "ledger.db"]])
def test_a_dry_run_skips_bad_rows_and_keeps_the_last_runs_rejects(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    flags = [*command, "-", "-o", "public", "--rejects", "bad.jsonl"]
    run(*flags, stdin=f"{BASE}\nmailto:first\n")
    before = snapshot(tmp_path)
    dry = run(*flags, "--dry-run", stdin=f"{BASE}\nmailto:second\n")
    assert "mailto:second" in dry.stderr
    assert snapshot(tmp_path) == before
    assert "mailto:first" in (tmp_path / "bad.jsonl").read_text()


def test_a_dry_run_tells_what_a_real_one_does_and_touches_nothing(tmp_path, set_now):
    set_now("2026-06-01T08:00:00Z")
    folder, flags = tmp_path / "public", ["--max-urls", 2, "--robots", "--styled"]
    assert "dry run" in write(6, folder, *flags, "--dry-run").stdout
    assert snapshot(tmp_path) == {}
    write(6, folder, "--max-urls", 2)
    before = snapshot(folder), folder.stat().st_mtime_ns
    dry = write(1, folder, *flags, "--dry-run", "--json")
    assert (snapshot(folder), folder.stat().st_mtime_ns) == before
    real = write(1, folder, *flags, "--json")
    assert json.loads(dry.stdout)["files"] == json.loads(real.stdout)["files"]
    assert dry.stderr == real.stderr
    assert "<url>" not in write(1, "-", "--dry-run").stdout
