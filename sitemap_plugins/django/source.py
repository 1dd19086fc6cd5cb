"""A domain's `Sitemap` classes as a source of rows, read a few thousand items at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias
from urllib.parse import SplitResult

from django.apps import apps
from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.contrib.sites.requests import RequestSite
from django.db.models import Manager, Model, Window
from django.db.models.expressions import RawSQL
from django.db.models.query import ModelIterable, QuerySet
from django.http import HttpRequest, HttpResponse
from django.middleware.locale import LocaleMiddleware
from django.urls import get_script_prefix
from django.utils import translation

from sitemapsmith.cleaning.locales import known_hreflang
from sitemapsmith.cleaning.urls import normalise, rejoined
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.inputs.source import Batch, OmittedRow, Row, Source, batched, in_batches
from sitemapsmith.messages import quoted
from sitemapsmith.protocol import MAX_URLS

_CHUNK = 2_000
# A class that overrides one of these makes its URLs in a way of its own.
_MACHINERY = ("get_urls", "paginator", "_urls", "_items", "_location", "_get")
# What a class may say of an item, by a value or a method. Django itself knows no extensions.
_EXTENSIONS = ("images", "videos", "news", "alternates")
_ATTRIBUTES = ("location", "lastmod", "changefreq", "priority", *_EXTENSIONS)

# An item, and what is known of one of its URLs, by the names of the class's attributes.
_Url: TypeAlias = tuple[object, dict[str, Any]]


class Sitemaps(Source):
    """The rows of each sitemap in turn, or `only` of one, for the site at `address`."""

    def __init__(self, sitemaps: dict[str, Any], address: SplitResult, only: str | None) -> None:
        request = _Request(address)
        sections = [_Section(name, sitemap, request) for name, sitemap in sitemaps.items()]
        self.limit = min([MAX_URLS, *(section.limit for section in sections)])  # URLs in a file
        self._sections = [section for section in sections if only in (None, section.name)]

    def batches(self) -> Iterator[Batch]:
        """Run the sitemaps' queries."""
        for section in self._sections:
            yield from in_batches(f"sitemap {quoted(section.name)}, ", section.rows())


class _Request(HttpRequest):
    """Stands for a crawler's request. Its host is from the setting, so it needs no check."""

    def __init__(self, address: SplitResult) -> None:
        super().__init__()
        self.address = address
        port = address.port or (443 if address.scheme == "https" else 80)
        self.META.update(HTTP_HOST=address.netloc, SERVER_PORT=str(port))
        with translation.override(settings.LANGUAGE_CODE):
            if any(name.endswith("LocaleMiddleware") for name in settings.MIDDLEWARE):
                LocaleMiddleware(lambda _: HttpResponse()).process_request(self)
            self.language = str(translation.get_language())  # which may be `en` for `en-us`
        self.site: Any = RequestSite(self)
        if apps.is_installed("django.contrib.sites"):
            known = apps.get_model("sites.Site").objects.filter(domain=address.netloc)
            self.site = known.first() or self.site

    def get_host(self) -> str:
        return self.address.netloc

    def _get_scheme(self) -> str:
        return self.address.scheme


class _Section:
    """One `Sitemap`. It starts in the request's language, whatever an earlier one activated."""

    def __init__(self, name: str, sitemap: Any, request: _Request) -> None:
        self._is_wagtails = hasattr(sitemap, "get_wagtail_site")
        with translation.override(request.language):
            if isinstance(sitemap, type) and self._is_wagtails:  # as Wagtail's view makes it
                sitemap = sitemap(request)
                if not callable(getattr(sitemap, "alternates", None)):
                    sitemap.alternates = getattr(settings, "WAGTAIL_I18N_ENABLED", False)
            elif callable(sitemap):
                sitemap = sitemap()
        self.name = name
        self.limit = int(getattr(sitemap, "limit", MAX_URLS))
        self._sitemap = sitemap
        self._request = request

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Each URL that Django's view would list, on any of its pages, after its item's name."""
        sitemap, own = self._sitemap, type(self._sitemap)
        is_plain = all(getattr(own, name, None) is getattr(Sitemap, name) for name in _MACHINERY)
        with translation.override(self._request.language):
            said = {name: getattr(sitemap, name) for name in _ATTRIBUTES if hasattr(sitemap, name)}
            # Django's own `alternates` is only a switch, for links between the languages of `i18n`.
            if not (callable(links := said.get("alternates")) or isinstance(links, Mapping)):
                said.pop("alternates", None)
            urls = self._from_items(said) if is_plain else self._from_pages(said)
            for item, values in self._of_wagtail_site(urls) if self._is_wagtails else urls:
                yield _item_name(item, values["location"]), self._row(values)

    def _from_pages(self, attributes: dict[str, Any]) -> Iterator[_Url]:
        sitemap, request = self._sitemap, self._request
        extensions = [name for name in _EXTENSIONS if name in attributes]
        pages = getattr(getattr(sitemap, "paginator", None), "num_pages", 1)
        for page in range(1, pages + 1):
            translation.activate(request.language)
            for url in sitemap.get_urls(page=page, site=request.site, protocol=request.scheme):
                links = {a["lang_code"]: a["location"] for a in url.get("alternates") or ()}
                values, item = {**url, "alternates": _usable(links)}, url.get("item")
                if getattr(sitemap, "i18n", False) and isinstance(item, tuple):
                    item, _ = item  # Django pairs it with its language
                if item is not None:
                    unsaid = [n for n in extensions if n == "alternates" or n not in url]
                    values |= self._ask(item, {name: attributes[name] for name in unsaid})
                yield item, values

    def _from_items(self, attributes: dict[str, Any]) -> Iterator[_Url]:
        sitemap, request = self._sitemap, self._request
        root = f"{sitemap.get_protocol(request.scheme)}://{sitemap.get_domain(request.site)}"

        def describe(item: object) -> dict[str, Any]:
            values = self._ask(item, attributes)
            if values["location"] is not None:  # Django adds the domain even to a whole URL
                text = str(values["location"])
                values["location"] = root + text if text[:1] in ("/", "") else text
            return values

        for items in _in_chunks(sitemap.items()):
            if not sitemap.i18n:
                yield from zip(items, map(describe, items), strict=True)
                continue
            versions = [(it, dict.fromkeys(sitemap.get_languages_for_item(it))) for it in items]
            for language in dict.fromkeys(code for _, codes in versions for code in codes):
                with translation.override(language):  # this is slow, so it serves all the items
                    for item, by_language in versions:
                        if language in by_language:
                            by_language[language] = describe(item)
            for item, by_language in versions:
                yield from ((item, values) for values in self._linked(by_language, root))

    def _linked(self, by_language: dict[str, Any], root: str) -> list[dict[str, Any]]:
        """An item's versions, each URL once, with the links between them."""
        links = {language: values["location"] for language, values in by_language.items()}
        if self._sitemap.x_default:
            links |= _x_default(links, root)
        links = _usable(links) if self._sitemap.alternates else {}
        by_url = {values["location"]: values for values in by_language.values()}
        return [{"alternates": links, **values} for values in by_url.values()]

    def _of_wagtail_site(self, urls: Iterator[_Url]) -> Iterator[_Url]:
        """Wagtail adds the translated trees, which may be sites with domains of their own."""
        site, base_url = self._sitemap.get_wagtail_site(), self._request.address.geturl()
        home = f"{site.root_url}/"
        others = tuple({f"{other.root_url}/" for other in type(site).objects.all()} - {home})
        is_elsewhere = not base_url.startswith(normalise(home))
        for item, values in urls:
            url = str(values["location"])
            if is_elsewhere and url.startswith(home):  # a page may make its own URLs
                raise ConfigError(
                    f"Wagtail's site is at {home}, but base_url is {base_url}; correct its "
                    "host name and port (443 for https) under Settings > Sites in Wagtail's admin"
                )
            if not url.startswith(others):
                yield item, values

    def _ask(self, item: object, attributes: dict[str, Any]) -> dict[str, Any]:
        """What the class says of an item in each of these attributes, a value or a method."""
        values = {}
        for name, attribute in attributes.items():
            try:
                values[name] = attribute(item) if callable(attribute) else attribute
            except Exception as error:  # it keeps its traceback, which shows the user's code
                error.add_note(f"in {name} of sitemap {quoted(self.name)}, {_item_name(item)}")
                raise
        return values

    def _row(self, values: dict[str, Any]) -> Row:
        if (location := values["location"]) is None and self._is_wagtails:
            return OmittedRow("for Wagtail pages that have no URL")
        values["loc"] = None if location is None else _mended(str(location))
        values["section"] = self.name
        if (images := values.get("images")) is not None:
            try:
                values["images"] = _image_urls(images)
            except EntryError as error:
                return error
        return tuple(map(values.get, FIELDS))


def _in_chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    """The items of a queryset, a list or a generator, in flat memory."""
    if isinstance(items, QuerySet) and items._result_cache is None:  # else its rows may be altered
        if _fits_key_ranges(items):
            return _by_key_ranges(items)
        items = items.iterator(_CHUNK)
    return batched(items, _CHUNK)


def _by_key_ranges(queryset: Any) -> Iterator[list[Any]]:
    """Short queries work everywhere. MySQL has no cursor that streams, nor has a pooler."""
    ordered = rest = queryset.order_by("pk")
    while chunk := list(rest[:_CHUNK]):
        # After a join, rows can share a key, and the limit may have cut off some of the last one's.
        last = chunk[-1].pk
        while chunk and chunk[-1].pk == last:
            chunk.pop()
        yield [*chunk, *ordered.filter(pk=last)]
        rest = ordered.filter(pk__gt=last)


def _fits_key_ranges(queryset: Any) -> bool:
    """Whether another order and a further filter leave the rows themselves as they are."""
    query = queryset.query
    parts = [part for value in query.annotations.values() for part in value.flatten()]
    return (
        issubclass(queryset._iterable_class, ModelIterable)  # and not `values`
        and queryset.model._meta.managed  # a view's key may be null
        and query.standard_ordering
        and not (query.is_sliced or query.combinator or query.distinct_fields or query.extra)
        # A window function sees all rows, and raw SQL may hold one.
        and not query.where.contains_over_clause
        and not any(isinstance(part, Window | RawSQL) for part in parts)
    )


def _item_name(item: object, location: object = None) -> str:
    """A model's own `str` is not used, since it may cost a query."""
    if isinstance(item, Model):
        return f"{type(item).__name__} {item.pk}"
    return f"the item for {location}" if location else f"item {quoted(item)}"


def _image_urls(given: Any) -> list[Any]:
    """One image or several. A file field's text is only its name, and an empty one is false."""
    is_one = isinstance(given, str) or hasattr(given, "storage") or not isinstance(given, Iterable)
    images = [getattr(image, "url", image) for image in ([given] if is_one else given) if image]
    for image in images:
        if isinstance(image, Model | Manager):
            problem = (
                f"images must give URLs or file fields, not a {type(image).__name__}; "
                "return something like [photo.file for photo in product.photos.all()]"
            )
            raise EntryError("row-invalid", problem)
    return images


def _mended(url: str) -> str:
    """Only a URL with a second "//" or a second host can be badly joined, and few have one."""
    host, _, path = url.partition("//")[2].partition("/")
    return rejoined(url) if host in path or "//" in f"/{path}" else url


def _x_default(links: Mapping[str, str], root: str) -> dict[str, str]:
    """The default language's URL without its prefix, where `LocaleMiddleware` picks a language."""
    default = settings.LANGUAGE_CODE.lower()
    by_code = {code.lower(): code for code in links if links[code]}
    code = by_code.get(default) or by_code.get(default.partition("-")[0])
    if code is None:
        return {}
    top = rejoined(root + get_script_prefix())
    return {"x-default": rejoined(links[code]).replace(f"{top}{code}/", top, 1)}


def _usable(links: Mapping[str, Any]) -> dict[str, str]:
    """Those of the links between an item's languages that hreflang can express."""
    if len(links) > 1 and len(set(links.values())) == 1:  # no language has a URL of its own
        return {}
    return {code: _mended(str(url)) for code, url in links.items() if url and known_hreflang(code)}
