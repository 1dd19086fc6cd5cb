"""Turns one `Sitemap` into rows, reading its items a few thousand at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeAlias

from django.conf import settings
from django.contrib.sitemaps import Sitemap
from django.db.models import Manager, Model, Window
from django.db.models.expressions import RawSQL
from django.db.models.query import ModelIterable, QuerySet
from django.urls import get_script_prefix
from django.utils import translation

from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.cleaning.urls import rejoined
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import Row, batched
from sitemapsmith.messages import quoted

log = logging.getLogger("sitemapsmith.django")

_CHUNK = 2_000
# A class that overrides one of these makes its URLs in a way of its own.
_MACHINERY = ("get_urls", "paginator", "_urls", "_items", "_location", "_get")
# What a class may say of an item, by a value or a method. Django itself knows no extensions.
_DJANGOS = ("location", "lastmod", "changefreq", "priority")
_EXTENSIONS = ("images", "videos", "news", "alternates")

# What is known of one URL, by the names of the class's attributes.
Values: TypeAlias = dict[str, Any]


class Section:
    """A `Sitemap` instance, with what Django's view would pass to it.

    Each of Django's requests starts in `language`, whatever an earlier one has activated.
    """

    def __init__(self, name: str, sitemap: Any, site: Any, protocol: str, language: str) -> None:
        self._name = name
        self._sitemap = sitemap
        self._site = site
        self._protocol = protocol
        self._language = language
        self._is_expressible = cache(_is_expressible)
        # Django's own `alternates` is only a switch, for links between the languages of `i18n`.
        links = getattr(sitemap, "alternates", None)
        has_links = callable(links) or isinstance(links, Mapping)
        self._attributes = {
            name: getattr(sitemap, name)
            for name in (*_DJANGOS, *_EXTENSIONS)
            if hasattr(sitemap, name) and (name != "alternates" or has_links)
        }

    def rows(self) -> Iterator[tuple[str, Row]]:
        """Each URL that Django's view would list, on any of its pages, after its item's name."""
        own = type(self._sitemap)
        is_plain = all(getattr(own, name, None) is getattr(Sitemap, name) for name in _MACHINERY)
        with translation.override(self._language):
            for item, values in self._from_items() if is_plain else self._from_pages():
                yield _item_name(item, values["location"]), self._row(values)

    def _from_pages(self) -> Iterator[tuple[object, Values]]:
        sitemap = self._sitemap
        extensions = [name for name in _EXTENSIONS if name in self._attributes]
        pages = getattr(getattr(sitemap, "paginator", None), "num_pages", 1)
        for page in range(1, pages + 1):
            translation.activate(self._language)
            for url in sitemap.get_urls(page=page, site=self._site, protocol=self._protocol):
                links = {a["lang_code"]: a["location"] for a in url.get("alternates") or ()}
                values, item = {**url, "alternates": self._usable(links)}, url.get("item")
                if getattr(sitemap, "i18n", False) and isinstance(item, tuple):
                    item, _ = item  # Django pairs it with its language
                if item is not None:
                    unsaid = (n for n in extensions if n == "alternates" or n not in url)
                    values |= self._ask(item, unsaid)
                yield item, values

    def _from_items(self) -> Iterator[tuple[object, Values]]:
        sitemap = self._sitemap
        root = f"{sitemap.get_protocol(self._protocol)}://{sitemap.get_domain(self._site)}"

        def describe(item: object) -> Values:
            values = self._ask(item, self._attributes)
            values["location"] = _absolute(values["location"], root)
            return values

        for chunk in _in_chunks(sitemap.items()):
            if sitemap.i18n:
                yield from self._in_each_language(chunk, describe, root)
            else:
                yield from zip(chunk, map(describe, chunk), strict=True)

    def _in_each_language(
        self, items: list[Any], describe: Callable[[object], Values], root: str
    ) -> Iterator[tuple[object, Values]]:
        """Activating a language is slow, so it is done once for all the items."""
        versions: list[dict[str, Any]] = [
            dict.fromkeys(self._sitemap.get_languages_for_item(item)) for item in items
        ]
        for language in dict.fromkeys(code for codes in versions for code in codes):
            with translation.override(language):
                for item, version in zip(items, versions, strict=True):
                    if language in version:
                        version[language] = describe(item)
        for item, version in zip(items, versions, strict=True):
            links = {language: values["location"] for language, values in version.items()}
            if self._sitemap.x_default:
                links |= _x_default(links, root)
            links = self._usable(links) if self._sitemap.alternates else {}
            by_url = {values["location"]: values for values in version.values()}
            for values in by_url.values():
                yield item, {"alternates": links, **values}

    def _ask(self, item: object, names: Iterable[str]) -> Values:
        """What the class says of an item, by a value or a method, for each of the names."""
        values = {}
        for name in names:
            attribute = self._attributes[name]
            try:
                values[name] = attribute(item) if callable(attribute) else attribute
            except Exception as error:  # it keeps its traceback, which shows the user's code
                error.add_note(f"in {name} of sitemap {quoted(self._name)}, {_item_name(item)}")
                raise
        return values

    def _usable(self, links: Mapping[str, Any]) -> dict[str, str]:
        """Those of the links between an item's languages that hreflang can express."""
        if len(links) > 1 and len(set(links.values())) == 1:  # no language has a URL of its own
            return {}
        usable = ((code, url) for code, url in links.items() if url and self._is_expressible(code))
        return {code: _mended(str(url)) for code, url in usable}

    def _row(self, values: Values) -> Row:
        location = values["location"]
        values["loc"] = None if location is None else _mended(str(location))
        values["section"] = self._name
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


def _absolute(location: object, root: str) -> str | None:
    """Django puts the domain in front of every location, even of one that has its own."""
    if location is None:
        return None
    text = str(location)
    return root + text if text.startswith("/") or not text else text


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


def _is_expressible(language: str) -> bool:
    try:
        clean_hreflang(language)
    except EntryError:
        log.info("hreflang has no code for %s, so its pages are listed without links", language)
        return False
    return True
