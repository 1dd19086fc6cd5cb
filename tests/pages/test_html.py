import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.pages import content
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import Html
from tests.projects import html
from tests.support import BASE

URL = BASE + "a/b.html"


def read(body="", head="", **options):
    return Html(html(body, head).encode(), URL, **options)


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("tag", "noindex", "nofollow"),
    [
        ('<META NAME="Robots" CONTENT="NOINDEX,FOLLOW">', True, False),
        ("<meta name=googlebot content='noindex nofollow'>", True, True),
        ('<meta name="robots" content="none">', True, True),
        ('<meta name="robots" content="index, max-image-preview: none">', False, False),
        ('<meta name="description" content="noindex">', False, False),
        ('<!-- <meta name="robots" content="noindex"> -->', False, False),
        ('<meta name="robots" content>', False, False),
    ],
)
def test_robots_tags_are_read_in_the_head_and_in_the_body(tag, noindex, nofollow):
    for page in (read(head=tag), read(body=tag)):
        assert (page.noindex, page.nofollow) == (noindex, nofollow)


def test_a_script_that_mentions_the_end_of_the_head_hides_nothing():
    assert read(head='<script>x = "</head>"</script><meta name=robots content=noindex>').noindex


@pytest.mark.parametrize(
    ("head", "target"),
    [
        ('<meta http-equiv="Refresh" content="0; URL=\'../c/\'">', BASE + "c/"),
        ('<meta http-equiv="refresh" content="5;c.html">', BASE + "a/c.html"),
        ('<meta http-equiv="refresh" content="300">', None),
        ('<meta http-equiv="refresh" content="300; ">', None),
        ('<meta http-equiv="refresh" content="60; url=b.html">', None),
        ('<noscript><meta http-equiv="refresh" content="0; url=/no-js"></noscript>', None),
        (
            '<noscript><meta http-equiv="refresh" content="1; url=/new/"></noscript>'
            '<script>location.replace("/new/")</script>',
            BASE + "new/",
        ),
    ],
)
def test_only_a_refresh_that_takes_everyone_elsewhere_is_a_redirect(head, target):
    assert read(head=head).redirect == target


def test_references_follow_the_base_element():
    page = read(
        '<a href="x" rel="ugc NoFollow">x</a><a href="y">y</a><main><img src="é.png"></main>',
        '<base href="/root/"><link rel="Canonical" href="c">'
        '<link rel="alternate" hreflang="de" href="de/">'
        '<link rel="alternate" hreflang="en" type="application/rss+xml" href="feed">',
    )

    assert page.canonical == BASE + "root/c"
    assert page.alternates == {"de": BASE + "root/de/"}
    assert page.images == [BASE + "root/%C3%A9.png"]
    assert page.references()[:2] == (["y"], ["x"])


@pytest.mark.parametrize(
    "markup",
    [
        '<meta property="article:modified_time" content="2024-05-01">',
        '<meta itemprop="dateModified" content="2024-05-01">',
        '<meta itemprop="datePublished dateModified" content="2024-05-01">',
        '<time itemprop="dateModified" datetime="2024-05-01">1 May</time>',
        '<div itemscope itemtype="https://schema.org/Article">'
        '<div itemscope itemtype="https://schema.org/Comment">'
        '<p><meta itemprop="dateModified" content="2026-01-01"></div>'
        '<meta itemprop="dateModified" content="2024-05-01"></div>',
        json_ld({"@type": "Article", "dateModified": "2024-05-01"}),
        json_ld({"dateModified": "2024-05-01"}).replace("ld+json", "LD&#43;JSON"),
        '<script type="application/ld+json">{broken</script>'
        + json_ld(
            {
                "@graph": [
                    {"@type": "WebSite", "dateModified": "2026-01-01"},
                    {"@type": ["WebPage"], "dateModified": "2024-05-01"},
                ]
            }
        ),
    ],
)
def test_the_modified_date_is_found_in_meta_tags_and_json_ld(markup):
    assert read(head=markup).modified == read(body=markup).modified == "2024-05-01"


@pytest.mark.parametrize(
    ("encoding", "declared", "header"),
    [
        ("gbk", "gbk", None),
        ("shift_jis", "utf-8", "Shift_JIS"),
        ("utf-8-sig", "gbk", "gbk"),
        ("utf-16", "utf-8", None),
        ("utf-8", "utf-8", "no-such-charset"),
    ],
)
def test_a_bom_outranks_the_header_which_outranks_the_page(encoding, declared, header):
    data = html('<a href="大阪">x</a>', f'<meta charset="{declared}">').encode(encoding)

    assert Html(data, URL, header).references()[0] == ["大阪"]


def test_images_are_those_of_the_main_content_each_once():
    page = read(
        '<img src="logo.png"><main><nav><img src="menu.png"></nav><img src="1.png">'
        '<img src="data:image/gif,x" data-src="2.png"><img src="1.png"><img src="data:,x">'
        '<img class="twemoji" src="smile.svg"></main>'
    )

    assert page.images == [BASE + "a/1.png", BASE + "a/2.png"]


def test_a_selector_finds_the_content_where_it_matches():
    assert read("<main>a<p class=x>b</p></main>", selector=Selector(".x")).content.text == "b"
    assert read("<main>a</main>b", selector=Selector(".x")).content.text == "a"


def test_menus_are_skipped_however_they_nest_or_fail_to_close():
    menus = "<main>a<nav>x<nav class=y>x</nav>x</nav>b</nav>c<NAV>x</NAV><!-- <nav> -->d</main>"

    assert "".join(read(menus).content.text.split()) == "abcd"


def test_a_menu_in_a_comment_is_no_menu():
    assert read("<!-- <nav> --><main>a</main><!-- </nav> -->").content.text == "a"


def test_an_article_in_a_menu_is_not_the_content():
    assert read("<nav><article>a</article></nav><p id=content>b</p>c").content.text == "b"


PIECES = [
    *("<head>", "</head>", "<body>", "<BODY>", "<body", "<!--", "-->", "<p>text", "<img src=i>"),
    *("<script>", "</script>", "<noscript>", "</noscript>", "<template>", "<table>", "<svg>"),
    *("<main>", "<nav><a href=menu>", "</nav>", "<frameset>", "<title>", "</title>"),
    *("<link rel=canonical href=a>", "<LINK\nrel=canonical href=b>", "<base href=/c/>"),
    *('<meta name=robots content="<body> noindex">', "<Meta name=robots content=nofollow>"),
    *("<link rel=alternate hreflang=de href=de>", '<meta http-equiv=refresh content="0;url=d">'),
    *("<meta itemprop=dateModified content=2024>", "<div itemtype=/Comment>"),
    "<time ITEMPROP=dateModified datetime=2023>",
    *("<bodyx>", "</template>", "<title>a</title>", "<meta name=robots content="),
    json_ld({"dateModified": "2025", "text": "</head><body>"}),
]
QUESTIONS = [
    *("base", "noindex", "nofollow", "canonical", "redirect", "alternates", "modified"),
    *("references", "has_scripts", "images", "content", "title"),
]


def answers(page, questions):
    found = {question: getattr(page, question) for question in questions}
    return {
        question: answer() if callable(answer) else answer for question, answer in found.items()
    }


@given(*[st.lists(st.sampled_from(PIECES), max_size=5)] * 2, st.permutations(QUESTIONS))
def test_any_order_of_questions_gets_the_answers_of_a_whole_parse(head, body, questions):
    page, whole = (read("".join(body), "".join(head), whole=whole) for whole in (False, True))

    assert answers(page, questions) == answers(whole, QUESTIONS)


@pytest.mark.parametrize(
    "start",
    [
        "<head><title>T</title></head>",
        "<head></head>",
        "<head><title>T</title><noscript><img src=pixel></noscript></head>",
        "<title>T</title>",
    ],
)
def test_the_body_of_an_ordinary_page_is_not_parsed_for_its_directives(caplog, start):
    too_deep = "<div>" * 20_000  # which is logged once the body is parsed
    page = Html(f"{start}<body>{too_deep}".encode(), URL)

    assert (page.noindex, page.canonical, page.redirect) == (False, None, None)
    assert page.title == ("T" if "<title>" in start else "")
    assert not caplog.text

    page.references()
    assert "tags deep" in caplog.text


@pytest.mark.parametrize(
    "text", ["<!-- <body> -->", "<script>'<body>'</script>", '<meta name=a content="<body>">']
)
def test_a_body_tag_that_is_only_text_does_not_end_the_head(text):
    assert Html(f"<head>{text}<title>T</title></head><body>".encode(), URL).title == "T"


@given(st.text(st.sampled_from("a/.%2eE?#é '[|\\")))
def test_a_pages_own_url_needs_no_resolving(path):
    url = normalise(BASE + path)

    assert Html(b"<base href=/other/>", url).resolve(url) == normalise(url, BASE + "other/")


def test_a_canonical_link_in_the_body_is_found_at_once():
    assert read('<link rel="canonical" href="c">').canonical == BASE + "a/c"


@pytest.mark.parametrize("tag", ["<div>", "<code>", "<x-y a=1>", "<div/>", "<div></b>"])
def test_a_page_is_read_no_deeper_than_the_limit(caplog, tag):
    page = read('<a href="near"></a>' + tag * 20_000 + '<a href="deep"></a>')

    assert page.references()[0] == ["near"]
    assert "nests 10000 tags deep" in caplog.text


def test_styles_that_are_left_open_have_a_limit_of_their_own(caplog):
    text = read("".join(f"<p><font color={n}>{n} " for n in range(1_500))).content.text

    assert text.split()[-1] == "499"
    assert "500 different <font> open" in caplog.text


@pytest.mark.parametrize(
    "row",
    ["<p>{}<br>", "<li><b id={}>x</b>", "<tr><td><font id={}></font>", "<svg><g id={} /></svg>"],
)
def test_a_long_page_that_is_flat_is_read_whole(caplog, row):
    page = read("".join(map(row.format, range(11_000))) + '<a href="last"></a>')

    assert (page.references()[0], caplog.text) == (["last"], "")


def test_a_page_is_read_no_further_than_the_limit(caplog, monkeypatch):
    monkeypatch.setattr("sitemapsmith.pages.html.MAX_PARSED_BYTES", 2**20)

    assert read('<a href="near"></a>' + " " * 2**20 + '<a href="far">').references()[0] == ["near"]
    assert "only its first 1 MiB" in caplog.text


@pytest.mark.parametrize("tag", ["<main>", "<div id=main>", "<pre>"])
def test_unclosed_tags_do_not_multiply_the_content(tag):
    assert len(read(f"{tag}word\n" * 1_000).content.text) < 10_000


STAMP_PIECES = ["<div>", "</div>", "<p>", "<span>", "Last updated: ", "1 May 2024", "word " * 25]


@given(st.lists(st.sampled_from(STAMP_PIECES), max_size=15).map("".join))
def test_skipping_long_texts_loses_no_stamp(body):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "_LONGEST_STAMP", 10**6)
        reading_all = read(body).content

    assert read(body).content == reading_all


HEAD_PARTS = [
    f'<link rel="canonical" href="{URL}">',
    f'<link rel="Canonical" href="{URL}x">',
    '<META NAME="ROBOTS" content="none">',
    '<meta name="&#114;obots" content="noindex">',
    '<meta name=googlebot content="noindex">',
    '<meta http-equiv="Refresh" content="0;url=/c">',
    '<script>"<body>"</script>',
    '<base href="/c/">',
]


@given(*[st.lists(st.sampled_from(HEAD_PARTS), max_size=2).map("".join)] * 2)
def test_a_page_that_is_ordinary_by_its_bytes_is_so_when_it_is_parsed(head, body):
    page = Html(f"<head><title>A</title>{head}</head><body>{body}".encode(), URL)
    if page.is_ordinary:
        assert (page.title, page.noindex, page.redirect) == ("A", False, None)
        assert page.canonical in (None, URL)
    else:
        assert head not in ("", HEAD_PARTS[0]) or body
