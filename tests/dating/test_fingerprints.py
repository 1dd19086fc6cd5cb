import shutil

import pytest

from sitemapsmith import scan_folder
from sitemapsmith.dating.fingerprints import Tracker, fingerprint
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Build, Page
from tests.projects import html, listed, noon, touch, write
from tests.support import BASE, ROOT, run, snapshot

NOW = "2026-01-01T00:00:00Z"
FIXTURE = ROOT / "tests" / "fixtures" / "fingerprints-v1"
PAGE = """<html><head><title>Tides - Sea</title><script src="app.1.js"></script></head><body>
<header>Site</header><nav><a href="/one/">One</a></nav>
<main>
  <aside>Recent: one</aside>
  <article>
    <h1>High water</h1>
    <p>See <a href="../datums/">datums</a>, <a href="https://a.example/">A</a> &amp;
      <a href="table.0a1b2c3d.pdf">more</a>.</p>
    <aside>A footnote</aside>
    <li>Updated: it needs Python 3.9</li> <table><td>1<td>23</table> <pre>  run()</pre>
    <iframe src="https://a.example/player/1"></iframe>
    <img src="chart.3f9a1c7e.png?v=1"> <img src="photo-20240501.jpg">
    <p><b>Last updated:</b> <time>1 May 2024</time></p>
    <p>Last updated in a hurry</p>
  </article>
</main><footer>2024</footer></body></html>"""


def print_of(text, base=BASE):
    return fingerprint(Html(text.encode(), base + "guide/tides/"), base)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("One</a>", 'One</a><a href="/two/">Two</a>'),
        ("Recent: one", "Recent: two"),
        ("- Sea", "| The Sea"),
        ("<footer>2024", "<footer>2025"),
        ("app.1.js", "app.2.js"),
        ("3f9a1c7e.png?v=1", "12345678.png?v=2"),
        ("0a1b2c3d", "ffee0011"),
        ("1 May 2024", "3 days ago"),
        ("\n", ""),
        ("&amp;", "&#38;"),
        ("../datums/", BASE + "guide/datums/"),
        ("<h1>High water", '<h1 class="new"><span>High</span> water<a class=headerlink>#</a>'),
    ],
)
def test_what_surrounds_the_content_leaves_the_fingerprint_alone(old, new):
    assert old in PAGE
    assert print_of(PAGE.replace(old, new)) == print_of(PAGE)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Tides", "Waves"),
        ("High", "Low"),
        ("../datums/", "../gauges/"),
        ("a.example", "b.example"),
        ("chart.", "graph."),
        ("20240501", "20240502"),
        ("A footnote", "A remark"),
        ("in a hurry", "with care"),
        ("3.9", "3.12"),
        ("1<td>23", "12<td>3"),
        ("  run()", "run()"),
        ("player/1", "player/2"),
    ],
)
def test_the_title_text_links_and_images_change_it(old, new):
    assert print_of(PAGE.replace(old, new)) != print_of(PAGE)


def test_it_is_the_same_at_any_base_url():
    assert print_of(PAGE, "http://staging.test:8080/pr/7/") == print_of(PAGE)


@pytest.fixture
def scan(tmp_path, set_now):
    """Write pages with their files' days, scan them with tracking, and give their dates."""
    set_now(NOW)

    def scan(**pages):
        for name, (text, day) in pages.items():
            touch(write(tmp_path / "site", {f"{name}.html": text}) / f"{name}.html", day)
        scan_folder(tmp_path / "site", base_url=BASE, drop_html=True, track=tmp_path / "track.txt")
        return listed(tmp_path / "site")

    return scan


def test_a_date_moves_with_the_content_and_only_with_it(scan):
    first = scan(**dict.fromkeys(("same", "edited", "backdated"), (html(), "2021-01-01")))
    second = scan(
        same=(html("<nav>New</nav>Text"), "2022-01-01"),
        edited=(html("New"), "2022-01-01"),
        backdated=(html("New"), "2021-01-01"),
        new=(html(), "2020-01-01"),
    )

    assert set(first.values()) == {noon("2021-01-01")}
    assert second == {
        "same": noon("2021-01-01"),
        "edited": noon("2022-01-01"),
        "backdated": NOW,
        "new": noon("2020-01-01"),
    }
    assert scan() == second


def test_a_page_with_no_date_gets_now_unless_it_was_there_from_the_start(scan):
    assert scan(first=(html(), "2099-01-01")) == {"first": None}
    assert scan(later=(html(), "2099-01-01")) == {"first": None, "later": NOW}


def test_a_stored_date_in_the_future_is_not_published(scan, tmp_path):
    scan(a=(html(), "2021-01-01"))
    track = tmp_path / "track.txt"
    track.write_text(track.read_text().replace("2021-", "2099-"))

    result = scan_folder(tmp_path / "site", base_url=BASE, drop_html=True, track=track)

    assert (listed(tmp_path / "site"), result.undated) == ({"a": None}, 1)


def test_the_authors_date_always_wins(scan):
    def page(text, day):
        return html(text, f'<meta property="article:modified_time" content="{day}">'), "2025-01-01"

    scan(a=page("One", "2021-01-01"), b=page("One", "2021-01-01"))

    assert scan(a=page("Two", "2021-01-01"), b=page("One", "2020-01-01")) == {
        "a": "2021-01-01",
        "b": "2020-01-01",
    }


def test_the_file_is_sorted_and_forgets_pages_that_are_gone(scan, tmp_path):
    scan(**dict.fromkeys(("b", "é", "a", "gone"), (html(), "2021-01-01")))
    (tmp_path / "site/gone.html").unlink()
    scan()

    lines = (tmp_path / "track.txt").read_text().splitlines()[1:-1]
    assert [line.split()[0] for line in lines] == ["/%C3%A9", "/a", "/b"]


def test_a_run_that_stopped_early_forgets_nothing(scan, tmp_path):
    scan(a=(html(), "2021-01-01"))
    tracker = Tracker(tmp_path / "track.txt", BASE, Build())
    tracker.date(Page(BASE + "b", fingerprint="0" * 16))
    tracker.save(complete=False)

    lines = (tmp_path / "track.txt").read_text().splitlines()[1:-1]
    assert [line.split()[::2] for line in lines] == [["/a", noon("2021-01-01")], ["/b", NOW]]


@pytest.mark.parametrize(
    "saved", [lambda text: text, lambda t: "\ufeff" + t.replace("\n", " \r\n")]
)
def test_a_file_of_format_1_opens_and_its_fingerprints_still_match(scan, tmp_path, saved):
    write(tmp_path, {"track.txt": saved(FIXTURE.with_suffix(".txt").read_text()).encode()})
    page = FIXTURE.with_suffix(".html").read_bytes(), "2025-01-01"

    assert scan(index=page, day=page, undated=page) == {
        "": "2024-05-01T09:30:00+02:00",
        "day": "2023-11-20",
        "undated": None,
    }


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "track.txt:1: a file of fingerprints"),
        (lambda text: "<html>404</html>", "track.txt:1: a file of fingerprints"),
        (lambda text: text.removesuffix("# end\n"), "track.txt:4: the file is cut short"),
        (lambda text: text.replace("/day", "<<<<<<< HEAD\n/day"), "track.txt:3:"),
        (lambda text: text.replace("/day", "/"), 'track.txt:3: "/" is listed twice'),
        (lambda text: text.replace("-11-", "-13-"), '"2023-13-20" is not a date'),
        (lambda text: text.replace("format 1", "format 2"), "newer format"),
    ],
)
def test_a_damaged_file_is_an_error_and_nothing_is_written(tmp_path, damage, message):
    site = write(tmp_path / "site", {})
    write(tmp_path, {"track.txt": damage(FIXTURE.with_suffix(".txt").read_text())})
    site.mkdir()
    shutil.copy(FIXTURE.with_suffix(".html"), site)
    before = snapshot(tmp_path), snapshot(site)

    result = run("scan", site, "--base-url", BASE, "--track", tmp_path / "track.txt", exit_code=1)

    assert message in result.output
    assert (snapshot(tmp_path), snapshot(site)) == before
