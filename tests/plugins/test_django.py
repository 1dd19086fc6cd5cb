"""The Django app, on a real project. Django's and Wagtail's own views say what must be listed."""

import gzip
import io
import itertools
import os
import random
import re
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from pathlib import Path
from string import ascii_lowercase
from urllib.parse import unquote

import pytest
from django.contrib.sitemaps import GenericSitemap, Sitemap
from django.core import checks
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.models import Count, F, Window
from django.db.models.expressions import RawSQL
from django.db.models.functions import Rank, RowNumber
from django.db.models.lookups import LessThan
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext, override_settings
from django.urls import reverse, reverse_lazy
from django.utils import translation
from lxml import etree

from sitemapsmith import check_sitemap
from sitemapsmith.cleaning.urls import rejoined
from tests.support import BASE, ROOT, all_entries, locs, parse, shard_dates

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def project():
    import django

    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).with_name("django_site"))
        patch.setenv("DJANGO_SETTINGS_MODULE", "catalogue.settings")
        patch.setenv("TZ", "Europe/Berlin")  # as Django would, but only until these tests end
        django.setup()
        call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
        yield
    time.tzset()


@pytest.fixture
def products(project, tmp_path, monkeypatch):
    """Five products, in a transaction that is rolled back. Queries are made to take two rows."""
    from catalogue.models import Product

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sitemap_plugins.django.source._CHUNK", 2)
    with transaction.atomic():
        for slug in ("e", "d", "crème brûlée", "b&b", "a"):
            Product.objects.create(slug=slug, updated=NOON)
        yield Product.objects
        transaction.set_rollback(True)


def configured(sitemaps, **more):
    setting = {"sitemaps": sitemaps, "output": "public", "base_url": BASE, **more}
    return override_settings(SITEMAPSMITH=setting)


def manage(*arguments):
    said = io.StringIO()
    call_command("sitemap", *arguments, stdout=said, stderr=said)
    return said.getvalue()


def publish(sitemaps, *arguments, **more):
    with configured(sitemaps, **more):
        return manage(*arguments)


def links(roots):
    """Each URL in some files, with its hreflang links."""
    return {
        unquote(url.findtext("{*}loc")): {
            link.get("hreflang"): unquote(link.get("href")) for link in url.iter("{*}link")
        }
        for root in roots
        for url in root.iter("{*}url")
    }


def ours(folder="public"):
    return links(parse(Path(folder, name)) for name in shard_dates(f"{folder}/sitemap.xml"))


def theirs(sitemaps, view=None, pages=1, host="example.com"):
    from django.contrib.sitemaps.views import sitemap

    requests = (
        RequestFactory().get("/", {"p": page + 1}, secure=True, headers={"host": host})
        for page in range(pages)
    )
    with translation.override("en"):  # as LocaleMiddleware would
        responses = [(view or sitemap)(request, sitemaps).render() for request in requests]
    return links(etree.fromstring(response.content) for response in responses)


def sitemap_of(items, **attributes):
    return type("Made", (Sitemap,), {"items": lambda _: items, **attributes})


def by_name(_, item):
    return f"/plain/{item}/"


def own_get_urls(sitemap, **arguments):
    return Sitemap.get_urls(sitemap, **arguments)


EITHER_WAY = pytest.mark.parametrize(
    "own", [{}, {"get_urls": own_get_urls}], ids=["items", "pages"]
)


def marked(products):
    for product in products:
        product.n = "marked"
    return products


# Each step keeps a queryset one that further steps can follow. An ending does not.
STEPS = {
    "filtered": lambda p: p.exclude(slug="b&b"),
    "joined": lambda p: p.filter(review__isnull=False),
    "a row for each review": lambda p: p.annotate(review_id=F("review__id")),
    "counted": lambda p: p.annotate(count=Count("review")),
    "ranked": lambda p: p.annotate(n=Window(RowNumber(), order_by="slug")),
    "ranked in raw SQL": lambda p: p.annotate(raw=RawSQL("dense_rank() OVER (ORDER BY slug)", ())),
    "ranked in raw extra": lambda p: p.extra(select={"extra": "dense_rank() OVER (ORDER BY slug)"}),
    "distinct": lambda p: p.distinct(),
    "reversed": lambda p: p.reverse(),
    "deferred": lambda p: p.defer("updated"),
    "prefetching": lambda p: p.prefetch_related("review_set"),
}
ENDINGS = {
    "plain": lambda p: p,
    "sliced": lambda p: p[1:4],
    "values": lambda p: p.prefetch_related(None).values(),
    "united": lambda p: p.order_by().union(p.order_by().filter(slug__gt="c")).order_by("slug"),
    "first of a window": lambda p: p.filter(LessThan(Window(Rank(), order_by="slug"), 3)),
    "already read and altered": marked,
}


def by_all_fields(_, item):
    fields = item if isinstance(item, dict) else vars(item)
    shown = ("id", "review_id", "count", "n", "raw", "extra")
    return "/" + "/".join(str(fields.get(name)) for name in shown)


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_urls_are_those_of_djangos_view_whatever_the_queryset(products, ending):
    for product, reviews in zip(products.all(), (3, 0, 1, 5, 2), strict=True):
        for _ in range(reviews):
            product.review_set.create()
    chance = random.Random(ending)
    mixable = [step for step in STEPS if "raw" not in step]  # Django would group by raw SQL
    chains = [[], *([step] for step in STEPS), *(chance.sample(mixable, 3) for _ in range(8))]

    for steps in chains:

        def items(_, steps=steps):
            queryset = products.order_by("slug")
            for step in steps:
                queryset = STEPS[step](queryset)
            return ENDINGS[ending](queryset)

        sitemaps = {"all": type("All", (Sitemap,), {"items": items, "location": by_all_fields})}
        publish(sitemaps, "--force")
        assert ours() == theirs(sitemaps) != {}, steps


def test_it_reads_in_short_queries_with_no_count_and_no_offset(products):
    with CaptureQueriesContext(connection) as queries:
        publish({"products": sitemap_of(products.order_by("slug"))})

    ends = {re.sub(r"= \d+.*", "= KEY", query["sql"])[-7:].strip() for query in queries}
    assert ends == {"LIMIT 2", '" = KEY'}


@EITHER_WAY
def test_a_language_that_one_class_activates_does_not_reach_the_next(products, own):
    def in_german(*_):
        translation.activate("de")
        return []

    pages = sitemap_of("x", location=lambda _, slug: reverse("product", args=[slug]), **own)
    first = type("First", (Sitemap,), {"items": in_german})
    last = type("Last", (Sitemap,), {"__init__": lambda _: in_german() or None})

    publish({"first": first, "pages": pages, "last": last})

    assert locs("public/sitemap.xml") == [f"{BASE}en/p/x/"]


@pytest.mark.parametrize("i18n", [False, True])
@EITHER_WAY
def test_alternates_may_be_a_method(products, i18n, own):
    def alternates(_, item):
        return {"en": f"/plain/{item}/", "de": f"https://example.de/{item}"}

    publish({"pages": sitemap_of("x", location=by_name, alternates=alternates, i18n=i18n, **own)})

    assert ours() == {f"{BASE}plain/x/": {"en": f"{BASE}plain/x/", "de": "https://example.de/x"}}


@EITHER_WAY
@pytest.mark.parametrize("host", ["example.com", "example.com/", "https://example.com"])
def test_a_domain_and_a_location_are_never_badly_joined(products, own, host):
    given = ["/a", "//b", f"{BASE}c", "//example.com/d", "/example.com/e"]
    pages = sitemap_of(given, location=lambda _, url: url, get_domain=lambda *_: host, **own)

    publish({"pages": pages}, base_url=f"{BASE}/")

    assert locs("public/sitemap.xml") == [BASE + path for path in "abcde"]


def test_the_shortcut_for_sound_urls_misses_none_that_is_badly_joined(project):
    from sitemap_plugins.django.source import _mended

    for parts in itertools.product(["/", "a.de", "https://", "x"], repeat=5):
        url = "https://" + "".join(parts)
        assert _mended(url) == rejoined(url)


def test_attributes_are_values_or_methods_and_dates_keep_their_time(products, schema):
    generic = GenericSitemap({"queryset": products.filter(slug="a"), "date_field": "updated"}, 0.7)
    when = {"day": date(2025, 1, 2), "naive": datetime(2025, 1, 2, 10), "none": None}
    mixed = sitemap_of(
        (name for name in when),
        location=by_name,
        lastmod=lambda _, item: when[item],
        changefreq="weekly",
        limit=2,
    )

    publish({"generic": generic, "Mixed Dates": mixed})

    weekly = {"changefreq": "weekly"}
    assert all_entries("public/sitemap.xml") == [
        {"loc": f"{BASE}en/p/a/", "lastmod": "2025-03-01T12:00:00Z", "priority": "0.7"},
        {"loc": f"{BASE}plain/day/", "lastmod": "2025-01-02", **weekly},
        {"loc": f"{BASE}plain/naive/", "lastmod": "2025-01-02T10:00:00+01:00", **weekly},
        {"loc": f"{BASE}plain/none/", **weekly},
    ]
    names = list(shard_dates("public/sitemap.xml"))
    assert names[1:] == ["sitemap-mixed-dates-0.xml", "sitemap-mixed-dates-1.xml"]
    schema.assertValid(parse(f"public/{names[1]}"))


def test_locations_may_be_absolute_lazy_or_not_encoded(products):
    given = [f"{BASE}whole", reverse_lazy("plain", args=["lazy"]), "/two words", ""]

    publish({"pages": sitemap_of(given, location=lambda _, item: item)})

    paths = ["whole", "plain/lazy/", "two%20words", ""]
    assert locs("public/sitemap.xml") == [BASE + path for path in paths]


def test_a_class_with_its_own_get_urls_is_asked_page_by_page(products):
    class Tagged(sitemap_of(products.order_by("slug"), limit=2)):
        def get_urls(self, page=1, site=None, protocol=None):
            urls = super().get_urls(page, site, protocol)
            return [{**url, "location": f"{url['location']}?on={site.domain}"} for url in urls]

    publish({"products": Tagged})

    assert ours() == theirs({"products": Tagged}, pages=3)
    assert f"{BASE}en/p/a/?on=example.com" in ours()


def test_languages_link_each_other_and_one_without_a_code_keeps_its_pages(products):
    sitemaps = {
        "products": sitemap_of(
            products.order_by("slug"),
            i18n=True,
            alternates=True,
            get_languages_for_item=lambda _, p: ["en", "de", "kab"] if p.slug < "c" else ["de"],
        )
    }

    publish(sitemaps)

    expected = theirs(sitemaps)
    for alternates in expected.values():
        alternates.pop("kab", None)
    assert ours() == expected
    assert f"{BASE}kab/p/a/" in expected
    assert check_sitemap("public/sitemap.xml").errors == 0


def test_x_default_drops_only_the_prefix_of_the_default_language(products):
    class Pages(sitemap_of(["product", "plain"], i18n=True, alternates=True, x_default=True)):
        languages = ("en", "de")

        def location(self, name):
            return reverse(name, args=["en"])

        def lastmod(self, name):
            return {"en": "2025-01-01", "de": "2025-02-02"}[translation.get_language()]

    publish({"pages": Pages})

    linked = {"en": f"{BASE}en/p/en/", "de": f"{BASE}de/p/en/", "x-default": f"{BASE}p/en/"}
    assert ours() == {linked["en"]: linked, linked["de"]: linked, f"{BASE}plain/en/": {}}
    days = [entry["lastmod"] for entry in all_entries("public/sitemap.xml")]
    assert days == ["2025-01-01", "2025-02-02", "2025-02-02"]


def test_a_file_field_gives_its_url_as_an_image(products):
    products.filter(slug="a").update(photo="shots/a 1.jpg")

    publish({"products": sitemap_of(products.all(), images=lambda _, product: product.photo)})

    images = parse("public/sitemap-products-0.xml").iterfind(".//{*}image/{*}loc")
    assert [image.text for image in images] == [f"{BASE}media/shots/a%201.jpg"]


@pytest.mark.parametrize("images", [lambda _, p: p, lambda _, p: [p], lambda _, p: p.review_set])
def test_rows_given_as_images_are_refused_with_what_to_give(products, images):
    with pytest.raises(CommandError, match="images must give URLs or file fields, not a"):
        publish({"products": sitemap_of(products.all(), images=images)})


@pytest.mark.parametrize("i18n", [False, True])
def test_a_class_with_its_own_get_urls_keeps_its_images(products, i18n):
    class Own(sitemap_of("x", location=by_name, i18n=i18n, images=lambda _, x: f"/{x}.jpg")):
        def get_urls(self, **arguments):
            return super().get_urls(**arguments)

    publish({"own": Own})

    assert parse("public/sitemap-own-0.xml").findtext(".//{*}image/{*}loc") == f"{BASE}x.jpg"


@pytest.fixture
def wagtail_pages(products):
    from wagtail.models import Locale, Page, PageViewRestriction, Site

    english, german = (Locale.objects.create(language_code=code) for code in ("en", "de"))
    root = Page.add_root(title="Root", slug="root", locale=english)
    home = root.add_child(title="Home", slug="home", last_published_at=NOON)
    about = home.add_child(title="About", slug="about", last_published_at=NOON)
    home.add_child(title="Draft", slug="draft", live=False)
    PageViewRestriction.objects.create(
        page=home.add_child(title="Private", slug="private"), restriction_type="login"
    )
    Site.objects.create(hostname="example.com", port=443, root_page=home, is_default_site=True)
    translated = [page.copy_for_translation(german) for page in (home, about)]
    Page.objects.filter(locale=german).update(live=True)
    yield translated[0]
    Site.clear_site_root_paths_cache()


def test_wagtails_pages_are_those_of_its_view(wagtail_pages):
    from wagtail.contrib.sitemaps.views import sitemap

    with override_settings(SITEMAPSMITH={"output": "public", "base_url": BASE}):
        manage()

    assert ours() == theirs(None, sitemap)
    assert {f"{BASE}en/", f"{BASE}en/about/"} <= ours().keys()


def test_a_wagtail_page_with_no_url_is_left_out_and_counted(wagtail_pages, monkeypatch):
    from wagtail.models import Page

    url_parts = Page.get_url_parts
    monkeypatch.setattr(
        Page, "get_url_parts", lambda p, **k: None if p.slug == "about" else url_parts(p, **k)
    )
    with override_settings(SITEMAPSMITH={"output": "public", "base_url": BASE}):
        said = manage()

    assert re.search(r"left out \d rows? for Wagtail pages that have no URL", said)
    assert ours().keys() - {f"{BASE}de/"} == {f"{BASE}en/"}  # Wagtail 7.0 lists one language


def test_a_wagtail_site_at_another_address_is_named_with_where_to_change_it(wagtail_pages):
    with (
        override_settings(SITEMAPSMITH={"output": "public", "base_url": "https://shop.example/"}),
        pytest.raises(CommandError, match=f"Wagtail's site is at {BASE}, but .* Settings > Sites"),
    ):
        manage()


def test_each_domain_gets_its_own_pages_and_its_own_files(wagtail_pages):
    from wagtail.models import Site

    Site.objects.create(hostname="example.de", port=443, root_page=wagtail_pages)
    domains = [{"output": tld, "base_url": f"https://example.{tld}/"} for tld in ("com", "de")]

    with override_settings(SITEMAPSMITH=domains):
        manage()
        for tld in ("com", "de"):
            response = Client().get("/sitemap.xml", headers={"host": f"example.{tld}"})
            assert response.content == Path(tld, "sitemap.xml").read_bytes()
            assert {url.split("/")[2] for url in ours(tld)} == {f"example.{tld}"}
        assert Client().get("/sitemap.xml", headers={"host": "example.fr"}).status_code == 404


def domain(name, base_url, items="x", **more):
    sitemaps = {name: sitemap_of(items, location=lambda _, item: base_url + item)}
    return {"sitemaps": sitemaps, "output": name, "base_url": base_url, **more}


def test_domains_fail_and_can_be_chosen_one_by_one(products):
    def shops(german):
        de = domain("de", "https://shop.de/", german, ledger="de.db")
        return override_settings(SITEMAPSMITH=[de, domain("fr", "https://shop.fr/", ledger="f.db")])

    with shops(ascii_lowercase):
        manage("--domain=shop.de")
    assert not Path("fr").exists()
    with shops("x"):
        with pytest.raises(CommandError, match=r"shop\.de: .*25 of .*26"):
            manage()
        assert (len(ours("de")), len(ours("fr"))) == (26, 1)
        assert "shop.de" not in manage("--section=fr")
        with pytest.raises(CommandError, match=r'no domain "shop\.nl"; use shop\.de, shop\.fr'):
            manage("--domain=shop.nl")
        with pytest.raises(CommandError, match='no sitemap "nl"; use de, fr'):
            manage("--section=nl")


def test_the_view_tells_apart_sets_on_one_host_and_takes_any_port(products):
    from sitemap_plugins.django.urls import published_file

    sets = [
        domain("top", BASE),
        domain("blog", f"{BASE}blog/"),
        domain("news", BASE, index_name="news.xml", shard_name="news-{section}-{n}.xml"),
        domain("local", "http://example.com:8000/"),
    ]
    with override_settings(SITEMAPSMITH=sets):
        manage()
        for host, path, file in (
            ("example.com:443", "/sitemap.xml", Path("top/sitemap.xml")),
            ("example.com", "/blog/sitemap.xml", Path("blog/sitemap.xml")),
            ("example.com", "/news.xml", Path("news/news.xml")),
            ("example.com:8000", "/sitemap.xml", Path("local/sitemap.xml")),
        ):
            request = RequestFactory().get(path, headers={"host": host})
            assert published_file(request, file.name).content == file.read_bytes()


def test_the_view_still_finds_the_files_when_their_names_leave_the_setting(products):
    sitemaps = {"pages": sitemap_of("x", location=by_name)}
    publish(sitemaps, ledger="ledger.db", index_name="index.xml", shard_name="{section}-{n}.xml")

    with configured(sitemaps, ledger="ledger.db"):
        manage()
        for path in ("/sitemap.xml", "/sitemap-pages-0.xml"):
            assert Client().get(path).status_code == 200


@pytest.mark.parametrize("ledger", [None, "ledger.db"])
def test_a_large_loss_is_published_only_by_force(products, ledger):
    publish({"pages": sitemap_of(ascii_lowercase, location=by_name)}, ledger=ledger)
    few = {"pages": sitemap_of("xyz", location=by_name)}

    for flags in ([], ["--dry-run"]):
        with pytest.raises(CommandError, match=r"(?s)23 of its 26 .* --force"):
            publish(few, *flags, ledger=ledger)
    assert "(a dry run" in publish(few, "--force", "--dry-run", ledger=ledger)
    assert len(ours()) == 26
    publish(few, "--force", ledger=ledger)
    assert len(ours()) == 3


def test_with_a_ledger_only_changes_are_written(products):
    sitemaps = {"products": sitemap_of(products.all()), "pages": sitemap_of("xy", location=by_name)}
    assert "7 added, 0 changed, 0 removed" in publish(sitemaps, ledger="ledger.db")
    products.exclude(slug="a").delete()

    assert "0 changed, 0 removed" in publish(sitemaps, "--section=pages", ledger="ledger.db")
    assert "0 added, 0 changed, 4 removed" in publish(sitemaps, ledger="ledger.db")


def test_a_bad_item_is_named_and_the_published_files_stay(products):
    publish({"pages": sitemap_of("xy", location=by_name)})
    broken = sitemap_of("xyz", location=by_name, priority=lambda _, item: 7 if item == "z" else 1)

    with pytest.raises(CommandError, match=f'"pages", the item for {BASE}plain/z/: priority "7"'):
        publish({"pages": broken})

    assert len(ours()) == 2


def test_an_error_names_the_row_and_the_field(products):
    last = products.last()
    named = f'sitemap "products", Product {last.pk}'

    def only_last(value):
        return lambda _, product: value() if product == last else None

    signed = "https://bucket.example/1.jpg?AWSAccessKeyId=id&Signature=hunter2&Expires=1798886396"
    with pytest.raises(CommandError, match=f"{named}: image: .*querystring_auth") as raised:
        publish({"products": sitemap_of(products.all(), images=only_last(lambda: signed))})
    assert "hunter2" not in str(raised.value)
    with pytest.raises(ZeroDivisionError, match=f"in lastmod of {named}"):
        publish({"products": sitemap_of(products.all(), lastmod=only_last(lambda: 1 / 0))})


@pytest.mark.parametrize("ledger", [None, "ledger.db"])
def test_an_article_in_two_classes_is_listed_once_with_its_news(products, ledger):
    article = {
        "name": "Post",
        "language": "en",
        "title": "T",
        "publication_date": datetime.now(UTC),
    }
    news = sitemap_of("x", location=by_name, news=article)

    publish({"news": news, "posts": sitemap_of("xy", location=by_name)}, ledger=ledger)

    assert len(locs("public/sitemap.xml")) == 2
    assert parse("public/sitemap-news-0.xml").findtext(".//{*}news/{*}title") == "T"


@pytest.mark.parametrize("output", ["public", pytest.param("s3", marks=pytest.mark.service)])
def test_the_view_serves_the_set_with_validators(products, output, request):
    output = request.getfixturevalue("bucket") if output == "s3" else output
    with configured({"products": sitemap_of(products.all())}, output=output, gzip=True):
        assert Client().get("/sitemap.xml").status_code == 404
        manage()
        index, shard = (
            Client().get(name) for name in ("/sitemap.xml", "/sitemap-products-0.xml.gz")
        )

        assert (index["Content-Type"], shard["Content-Type"]) == (
            "application/xml",
            "application/gzip",
        )
        assert len(links([etree.fromstring(gzip.decompress(shard.content))])) == 5
        for header, validator in (
            ("if-none-match", "ETag"),
            ("if-modified-since", "Last-Modified"),
        ):
            assert (
                Client().get("/sitemap.xml", headers={header: index[validator]}).status_code == 304
            )
        products.create(slug="new")
        manage()
        assert (
            Client().get("/sitemap.xml", headers={"if-none-match": index["ETag"]}).status_code
            == 200
        )


def test_the_view_reaches_no_other_file_and_shadows_no_other_view(products):
    from django.http import Http404

    from sitemap_plugins.django.urls import published_file

    with configured({"products": sitemap_of(products.all())}):
        manage()
        for name in ("public/secret.xml", "public/feed.xml", "sitemap-0.xml"):
            Path(name).write_text("secret")

        assert Client().get("/feed.xml").content == b"the site's own"
        assert Client().post("/sitemap.xml").status_code == 405
        for name in (
            "secret.xml",
            "../sitemap-0.xml",
            "sitemap-../../sitemap-0.xml",
            "sitemap- .xml",
        ):
            assert Client().get(f"/{name}", follow=True).status_code == 404
            with pytest.raises(Http404):
                published_file(RequestFactory().get("/"), name)


def test_the_old_urls_of_djangos_index_still_answer(products):
    with configured({"products": sitemap_of(products.all(), limit=2)}):
        manage()
        pages = ("", "?p=3", "?p=4")
        targets = [Client().get(f"/sitemap-products.xml{page}").url for page in pages]

        assert targets == ["sitemap-products-0.xml", "sitemap-products-2.xml", "sitemap.xml"]
        assert Client().get("/sitemap.xml?p=2").status_code == 200


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"gzipp": True}, 'no key "gzipp"; did you mean gzip?'),
        ({"gzip": "false"}, "`gzip` must be true or false"),
        ({"base_url": None}, "base_url is missing"),
        ({"base_url": "example.com"}, '`base_url`: "example.com" is not a URL'),
        ({"changes": "changes.jsonl"}, "changes needs a ledger"),
        ({"sitemaps": "catalogue.urls.gone"}, 'sitemaps names "catalogue.urls.gone", which fails'),
        ({"sitemaps": [Sitemap]}, "sitemaps must be the dict"),
        ({"sitemaps": {"C#": Sitemap, "C++": Sitemap}}, 'share the file name "c"'),
    ],
)
def test_a_system_check_names_a_wrong_setting(project, wrong, message):
    with configured(**{"sitemaps": {"pages": Sitemap}, **wrong}):
        [found] = [found for found in checks.run_checks() if found.id.startswith("sitemapsmith")]

    assert (found.id, found.is_serious()) == ("sitemapsmith.E001", True)
    assert message in found.msg


def test_the_example_needs_no_migration_of_ours_and_passes_check(tmp_path):
    environment = {
        **os.environ,
        "SHOP_DATA": str(tmp_path),
        "DJANGO_SETTINGS_MODULE": "shop.settings",
    }
    for command in ("migrate", "sitemap"):
        script = [sys.executable, ROOT / "example_sites/django_shop/manage.py", command]
        said = subprocess.check_output(script, env=environment, text=True)

    assert "listed 8 URLs in http://127.0.0.1:8000/sitemap.xml" in said
    assert check_sitemap(tmp_path / "sitemaps/sitemap.xml").errors == 0
