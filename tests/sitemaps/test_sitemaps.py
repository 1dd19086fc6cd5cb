import gzip
import io
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitemapsmith.errors import FileError
from sitemapsmith.sitemaps.forms import Form
from sitemapsmith.sitemaps.reader import SitemapReader
from tests.commands.check.samples import image, index, link, news, shard, url, urlset, video
from tests.support import BASE


def read(text, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return list(SitemapReader(io.BytesIO(data), "s.xml", **options))


def refusal(text, **options):
    with pytest.raises(FileError) as caught:
        read(text, **options)
    return caught.value.code, caught.value.line


def test_each_public_sample_gives_its_urls_or_an_error_with_a_line(conformance):
    table = (conformance / "files" / "expected.tsv").read_text().splitlines()[1:]
    expected = dict(row.split("\t") for row in table)
    found = {}
    for name in expected:
        try:
            found[name] = str(
                sum(bool(u.loc) for u in read((conformance / "files" / name).read_bytes()))
            )
        except FileError as error:
            found[name] = "malformed" if error.line > 1 else "no line"
    assert found == expected


def test_extensions_are_kept_in_the_order_of_an_entry_s_fields():
    more = link("de", "de") + image() + video(tag="food") + news()
    [entry] = read(urlset(url("a", more, lastmod="2026", priority="1")))
    *plain, images, [film], [article], alternates = entry.fields("posts")
    assert plain == [BASE + "a", "2026", "", "1", "posts"]
    assert images == [BASE + "a.jpg"]
    assert (film["tags"], film["content_loc"]) == (["food"], BASE + "film.mp4")
    assert (article["name"], article["title"]) == ("Post", "Title")
    assert alternates == [{"hreflang": "de", "href": BASE + "de"}]


@pytest.mark.parametrize("rel", ['rel="canonical"', ""])
def test_a_link_that_is_no_alternate_does_not_become_one(rel):
    other = link("de", "de").replace('rel="alternate"', rel)
    entries = read(urlset(url("a", link("de", "de")), url("b", other), url("c", link("de", "de"))))
    assert [bool(entry.extensions) for entry in entries] == [True, False, True]


MARKUP = [
    *(image(BASE + name) for name in "ab"),
    image("<!-- cut -->" + BASE),
    "<image:image/>",
    f"<image:image/><image:loc>{BASE}</image:loc>",
    link("de", "a"),
    f'<xhtml:link href="{BASE}b" hreflang="fr" rel="alternate"/>',
    f'<xhtml:link rel="next" hreflang="de" href="{BASE}c"/>',
    video(),
    video(tag="food", uploader="Ann"),
    news(),
    "<!-- a remark -->",
]


@settings(max_examples=100)
@given(st.lists(st.lists(st.sampled_from(MARKUP), max_size=3), min_size=2, max_size=6))
def test_an_entry_is_read_the_same_whatever_forms_came_before_it(markups):
    entries = [url(str(n), "".join(markup)) for n, markup in enumerate(markups)]
    alone = [read(urlset(entry))[0].written() for entry in entries]
    assert [entry.written() for entry in read(urlset(*entries))] == alone


SPELLINGS = [
    *MARKUP,
    *(video(title=t) for t in ("a &amp;lt; b", '"&lt;b&gt;"', "a&#13;b", " <![CDATA[<é>]]> ")),
    *(video(title=t) for t in ("<b>A</b>", "<b>B</b>", "A\x85")),
    *(link("de", path) for path in ("&quot;&gt;", "a&#10;b", "é&amp;", " ")),
    link("de", "a").replace("/>", ' xmlns:xhtml="urn:x"></xhtml:link>'),
    '<xhtml:link rel="alternate" hreflang="de"/>',
    *(f"<lastmod{more}</lastmod>" for more in (">", ">2026", ' xmlns="urn:x">2026', "> ")),
    url("inner"),
    "\n  ",
]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(SPELLINGS), max_size=3),
    st.tuples(st.integers(0, 19), st.sampled_from(SPELLINGS)) | st.none(),
    st.sampled_from(["", "\n", "<br/>", f"<!-- {url('hidden')} -->", f"<a>{url('nested')}</a>"]),
)
@example([image()], (5, video()), "")
@example([video(title="a &amp;lt; b")], (5, video(title="a&#13;b")), "")
@example([video(title="A")], (5, video(title='"&lt;b&gt;" &amp;amp;')), "")
def test_a_batch_of_one_form_is_read_as_any_other_batch_is(markup, odd_one, between):
    entries = [url(str(n), "".join(markup)) for n in range(20)]
    if odd_one:
        entries[odd_one[0]] = between + url("odd", "".join([*markup[:-1], odd_one[1]]))

    text = urlset(*entries) + " " * 70_000  # so that the last entry waits for another batch

    def outcome():
        strays = []
        found = read(text, on_stray=lambda error: strays.append(str(error)))
        return strays, [(entry.line, entry.written(), entry.form.flaws) for entry in found]

    quick = outcome()
    with mock.patch.object(Form, "read_children", return_value=None):
        assert outcome() == quick


def test_entries_of_one_form_are_read_without_visiting_their_nodes():
    entries = (url(f"{n}?a&amp;b", image() + link("de", n) + video()) for n in range(20))
    reader = SitemapReader(io.BytesIO(urlset(*entries).encode()), "s.xml")
    with mock.patch.object(Form, "read_nodes", side_effect=AssertionError):
        assert next(reader.batches())[3].loc == BASE + "3?a&b"


def test_an_index_entry_keeps_its_comment():
    reader = SitemapReader(io.BytesIO(index(shard("a", more="<!-- sha256:1 -->")).encode()), "i")
    assert (reader.kind, [entry.comment for entry in reader]) == ("sitemapindex", ["sha256:1"])


def test_a_text_sitemap_gives_its_lines_by_number():
    entries = read(f"\ufeff{BASE}a\r\n\r\n  {BASE}b ")
    assert [(entry.line, entry.loc) for entry in entries] == [
        (1, BASE + "a"),
        (3, BASE + "b"),
    ]


# Each is one entry that holds {loc} and, if it names it, {date}.
FORMS = [
    "<url><loc>{loc}</loc></url>",
    "<url><loc>{loc}</loc><lastmod>{date}</lastmod></url>",
    "<url><lastmod>{date}</lastmod><loc>{loc}</loc></url>",
    "<url><loc>{loc}</loc><priority>1</priority></url>",
    "<url>\n  <loc>{loc}</loc>\n  <lastmod>\n{date}\n</lastmod>\n</url>",
    "<url><loc>\n<![CDATA[{loc}]]>\n</loc></url>",
    "<url><loc><!-- a\nb -->{loc}</loc></url>",
    "<url><loc>{loc}<!-- after --></loc></url>",
    "<url><!-- a\n\nb --><loc>{loc}</loc></url>",
    "<url><priority/><loc>{loc}</loc></url>",
    "<url><loc>{loc}</loc><image:loc>other</image:loc></url>",
    "<url><loc></loc></url>",
    "<url/>",
]
GAPS = ["", "\n", "\n\n  ", "\n<!-- a\nremark -->\n"]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(GAPS), st.sampled_from(FORMS)), min_size=1, max_size=4),
    st.sampled_from([0, 65_000, 65_529, 65_533, 70_000]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, 3]),
)
@example([("\n\n  ", "<url/>")], 65_529, "\n", 3)
def test_values_and_lines_are_right_in_any_layout_and_past_line_65535(forms, blanks, end, repeats):
    text, expected = "\n" + urlset()[:-10] + "\n" * blanks, []
    for n, (gap, form) in enumerate(forms * repeats):
        loc, date = f"{BASE}{n}", str(2000 + n)
        text += gap
        expected.append((text.count("\n") + 1, loc * ("{loc}" in form), date * ("{date}" in form)))
        text += form.format(loc=loc, date=date)
    entries = read((text + "</urlset>").replace("\n", end))
    assert [(entry.line, entry.loc, entry.lastmod) for entry in entries] == expected


def test_a_long_indented_file_has_every_entry_at_its_line():
    entries = read(urlset(*(f"<url>\n <loc>{BASE}{n}</loc>\n</url>" for n in range(25_000))))
    assert [(u.line, u.loc) for u in entries] == [(2 + 3 * n, f"{BASE}{n}") for n in range(25_000)]


def test_a_syntax_error_past_line_65535_has_its_line():
    assert refusal(urlset("\n" * 70_000 + url("a&b"))) == ("xml-malformed", 70_002)


def test_a_file_cut_anywhere_is_an_error_and_never_a_shorter_list():
    whole = urlset(url("a"), url("b")).strip().encode()
    for data in (whole, gzip.compress(whole)):
        for length in range(2, len(data), 3):
            assert refusal(data[:length])[0] in ("xml-malformed", "file-unreadable")


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        f"<url><loc>{BASE}<lastmod>2026</lastmod></loc></url>",
        f"<url><loc><a>{BASE}</a></loc></url>",
        url("a", url("b")),
        url("a", loc=BASE),
        shard("a"),
    ],
)
def test_an_entry_that_could_be_misread_is_refused(entry, alone):
    entries = [entry] if alone else [url(), entry, url()]
    assert refusal(urlset(*entries)) == ("xml-structure", 2 if alone else 3)


def test_an_external_dtd_is_not_opened(tmp_path):
    (tmp_path / "broken.dtd").write_text("reading this would be an error <<")
    doctype = f'<!DOCTYPE urlset SYSTEM "{(tmp_path / "broken.dtd").as_uri()}">'
    assert [entry.loc for entry in read(doctype + urlset(url()))] == [BASE]


def test_no_entity_is_resolved(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("<!ENTITY e 'secret'>")
    body, uri = urlset(url("&e;")), secret.as_uri()
    laughs = "".join(f'<!ENTITY {b} "{f"&{a};" * 100}">' for a, b in ("ab", "bc", "cd", "de"))
    laughs = f'<!DOCTYPE urlset [<!ENTITY a "{"ha" * 50}">{laughs}]>'
    assert refusal(laughs + body)[0] == "file-unsafe"
    assert refusal(laughs + '<urlset id="&e;"/>')[0] == "file-unsafe"
    assert refusal(f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{uri}">]>{body}')[0] == "file-unsafe"
    assert refusal(f'<!DOCTYPE urlset [<!ENTITY % p SYSTEM "{uri}">%p;]>{body}')[0] == "file-unsafe"
    assert refusal(f'<!DOCTYPE urlset SYSTEM "{uri}">{body}') == ("xml-malformed", 2)


@pytest.mark.parametrize(
    "inside",
    [
        lambda: "<a>" * 1_000,
        lambda: "<a/>" * 200_000,
        lambda: "<a " + " ".join(f'a{n}=""' for n in range(200_000)),
        lambda: f"<a>{'x' * 2**20}</a>" * 9,
        lambda: f'<a xmlns="urn:{"x" * 1_000}"/>',
    ],
    ids=["deep", "wide", "attributes", "long", "namespace"],
)
def test_an_entry_built_to_exhaust_memory_is_refused(inside):
    assert refusal(urlset(url(more=inside())))[0] == "file-unsafe"


@pytest.mark.parametrize(
    "entries",
    [
        lambda: [url(more="<a/>" * 100) * 3_000],
        lambda: [url(more=f"<a{n}/>") for n in range(5_000)],
        lambda: [url("x" * 70_000)],
    ],
    ids=["tags", "names", "loc"],
)
def test_a_file_built_to_waste_time_is_refused(entries):
    assert refusal(urlset(*entries()))[0] == "file-unsafe"


@pytest.mark.parametrize("text", [urlset(url()), BASE])
def test_the_size_limit_counts_unzipped_bytes_exactly(text):
    data = gzip.compress(text.encode())
    assert len(read(data, max_bytes=len(text))) == 1
    assert refusal(data, max_bytes=len(text) - 1)[0] == "file-size"
