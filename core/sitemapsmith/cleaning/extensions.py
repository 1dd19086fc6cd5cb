"""Checks for the image, video, news and hreflang extensions.

They take our own records, or the mappings, lists and JSON text that files and databases give.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, fields
from datetime import timedelta
from functools import lru_cache, partial
from itertools import chain, compress, islice, repeat
from pathlib import PurePath
from typing import Any, NoReturn, TypeAlias, TypeVar

from sitemapsmith import protocol
from sitemapsmith.cleaning.columns import BadPlaces, NotPlainError, clean_column
from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.cleaning.labels import (
    as_text,
    clean_decimal,
    clean_flag,
    clean_integer,
    clean_text,
    clean_texts,
    is_missing,
)
from sitemapsmith.cleaning.locales import COUNTRIES, clean_hreflang
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.entry import Fields, News, Video
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import printable, quoted

T = TypeVar("T")
Drop: TypeAlias = Callable[[EntryError], None]

_HREFLANG, _NEWS, _VIDEO = "hreflang-invalid", "news-invalid", "video-invalid"
_IMAGE_TYPE = r"\.(?:jpe?g|png|gif|webp|avif|svg)"
_JOINED = re.compile(
    r"(?:[,;]|%7C)(?:%20)*(?:https?:)?//"  # a comma, semicolon or bar before a second URL
    rf"|{_IMAGE_TYPE}(?:[,;]|%7C|%20)(?:%20)*/"  # or after an image's name, before a second path
    rf"|{_IMAGE_TYPE}[,;][^=]*{_IMAGE_TYPE}$",  # or between two names
    re.IGNORECASE,
)
_SECONDS = r"[0-9]{1,9}(?:\.[0-9]+)?"
_ISO_DURATION = rf"P(?:0+D)?T(?:({_SECONDS})H)?(?:({_SECONDS})M)?(?:({_SECONDS})S)?"
_NEWS_LANGUAGE = re.compile("[a-z]{2,3}|zh-cn|zh-tw")
_MAX_NEWS_TEXT = 2_048
_MAX_CODES = 500  # twice the countries that there are
_hreflangs = lru_cache(maxsize=256)(lambda codes: tuple(map(clean_hreflang, codes)))


def refuse(error: EntryError) -> NoReturn:
    """The default `drop`: raise the error, so that one bad value fails its whole entry."""
    raise error


def holds_any(values: Iterable[object]) -> bool:
    """Whether any of the values may hold something."""
    try:
        return any(values)
    except (TypeError, ValueError):  # NumPy's arrays and pandas' NA are neither true nor false
        return True


class ExtensionCleaner:
    """Checks extensions. Given `drop`, it passes a bad item's error to that and goes on."""

    def __init__(self, scope: Scope, dates: DateParser) -> None:
        self._scope = scope
        self._dates = dates

    def clean(
        self, page: str, given: Sequence[object], drop: Drop = refuse
    ) -> tuple[list[str], list[Fields], Fields | None, dict[str, str]]:
        """Check the images, videos, news and alternates of the page whose URL is `page`."""
        images, videos, news, alternates = given
        return (
            self.images(images, drop),
            self.videos(videos, page, drop),
            self.news(news, drop),
            self.alternates(alternates, drop),
        )

    def clean_columns(
        self, pages: Sequence[str], given: Sequence[Sequence[Any]], bad: BadPlaces = None
    ) -> list[list[Any]]:
        """The same for four columns. One with no value comes back empty."""
        images, videos, news, alternates = (c if holds_any(c) else () for c in given)
        return [
            clean_column(self._all_images, self.images, bad, images),
            clean_column(self._all_videos, self.videos, bad, videos, pages),
            clean_column(self._all_news, self.news, bad, news),
            clean_column(self._all_alternates, self.alternates, bad, alternates),
        ]

    def images(self, images: object, drop: Drop = refuse) -> list[str]:
        """The URLs of a page's images."""
        urls = _each(self._image, images, drop)
        if len(urls) > protocol.MAX_IMAGES:
            problem = f"{len(urls):,} images are too many; list {protocol.MAX_IMAGES:,}"
            drop(EntryError("image-count", problem))
        return urls[: protocol.MAX_IMAGES]

    def videos(self, videos: object, page: str, drop: Drop = refuse) -> list[Fields]:
        """The videos on the page whose URL is `page`."""
        return _each(lambda video: _playable(self._fields(video, Video), page), videos, drop)

    def news(self, news: object, drop: Drop = refuse) -> Fields | None:
        """A page's news article."""
        articles = _each(lambda article: self._fields(article, News), news, drop)
        if len(articles) > 1:
            drop(EntryError(_NEWS, "a URL can be only one news article"))
        return articles[0] if articles else None

    def alternates(self, alternates: object, drop: Drop = refuse) -> dict[str, str]:
        """A page's translations, from `{code: url}` or `[{"hreflang": code, "href": url}]`."""
        with suppress(EntryError):  # `_each` reports text that is not JSON
            alternates = _decoded(alternates)
        if isinstance(alternates, Mapping) and "href" not in alternates:
            links = _each(self._translation, list(alternates.items()), drop)
        else:
            links = _each(lambda link: self._translation(_code_and_url(link)), alternates, drop)
        urls: dict[str, str] = {}
        for code, url in filter(None, links):
            if urls.setdefault(code, url) != url:
                drop(EntryError(_HREFLANG, f"hreflang {code} has two URLs; keep one"))
        return urls

    def _link(self, value: object, field: str) -> str:
        try:
            return self._scope.link(value)
        except EntryError as error:
            raise EntryError(error.code, f"{printable(field)}: {error.problem}") from None

    def _image(self, image: object) -> str:
        url = self._link(image.get("loc") if isinstance(image, Mapping) else image, "image")
        if _may_be_joined(url) and _JOINED.search(url):
            problem = f"image {quoted(url)} is several URLs joined; give a list or a JSON array"
            raise EntryError("image-joined", problem)
        return url

    def _translation(self, link: tuple[object, object]) -> tuple[str, str] | None:
        """A code and its URL, or None where the page has no such translation."""
        code, href = link
        if _is_null(href):
            return None
        if not href:
            problem = f"hreflang {quoted(code)} needs its URL in href, or a null"
            raise EntryError(_HREFLANG, problem)
        return clean_hreflang(code), self._link(href, f"hreflang {code}")

    def _fields(self, item: object, kind: type[Video | News]) -> Fields:
        """Check each field of a video or an article."""
        label, checks = kind.__name__.lower(), _CHECKS[kind]
        code = f"{label}-invalid"
        item = _as_dict(item) if isinstance(item, kind) else item
        if not isinstance(item, Mapping):
            raise EntryError(code, f"{label} must be an object with fields, not {quoted(item)}")
        given = {str(name).lower(): value for name, value in item.items() if _is_given(value)}
        if unknown := given.keys() - checks.keys() - _RETIRED:
            problem = f"{label} has no field {quoted(min(unknown))}; use {', '.join(checks)}"
            raise EntryError(code, problem)
        checked = {}
        for name in filter(given.__contains__, checks):
            if (check := checks[name]) is _LINK:
                checked[name] = self._link(given[name], f"{label} {name}")
            elif check is _DATE:
                checked[name] = self._dates.clean(given[name], f"{label} {name}")
            elif isinstance(check, int):
                checked[name] = clean_text(given[name], f"{label} {name}", code, check)
            else:
                checked[name] = check(given[name], f"{label} {name}")
            if checked[name] in _EMPTY:
                del checked[name]
        for name in _REQUIRED[kind]:
            if name not in checked:
                raise EntryError(code, f"{label} needs {name}")
        return checked

    # These check the items of a whole column at once, if all are of the plainest kind.

    def _all_images(self, cells: Sequence[Any]) -> list[list[str]]:
        cells = _plain_cells(cells, list)
        urls = self._scope.links(list(chain.from_iterable(cells)))
        if max(map(len, cells)) > protocol.MAX_IMAGES or (
            _may_be_joined("".join(urls)) and any(map(_JOINED.search, filter(_may_be_joined, urls)))
        ):
            raise NotPlainError
        return _regrouped(urls, cells, list)

    def _all_alternates(self, cells: Sequence[Any]) -> list[dict[str, str]]:
        cells = _plain_cells(cells, dict)
        urls = self._scope.links(list(chain.from_iterable(map(dict.values, cells))))
        codes = map(_hreflangs, map(tuple, cells))
        alternates = list(map(dict, map(zip, codes, repeat(iter(urls)))))
        if sum(map(len, alternates)) < len(urls):  # two spellings of one code
            raise NotPlainError
        return alternates

    def _all_videos(self, cells: Sequence[Any], pages: Sequence[str]) -> list[list[Fields]]:
        cells = _plain_cells(cells, list)
        videos = self._all_fields(list(chain.from_iterable(cells)), Video)
        owners = chain.from_iterable(map(repeat, pages, map(len, cells)))
        return _regrouped(map(_playable, videos, owners), cells, list)

    def _all_news(self, cells: Sequence[Any]) -> list[Fields | None]:
        cells = _plain_cells([_as_dict(c) if type(c) is News else c for c in cells], dict)
        articles = iter(self._all_fields(list(filter(None, cells)), News))
        return [next(articles) if cell else None for cell in cells]

    def _all_fields(self, items: list[Any], kind: type[Video | News]) -> list[Fields]:
        checks = _CHECKS[kind]
        items = [_as_dict(item) if type(item) is kind else item for item in items]
        if set(map(type, items)) != {dict} or not (names := set().union(*items)) <= checks.keys():
            raise NotPlainError
        columns = {
            name: self._all_values(name, checks[name], list(map(dict.get, items, repeat(name))))
            for name in checks
            if name in names or name in _REQUIRED[kind]
        }
        results = list(map(dict, map(zip, repeat(columns), zip(*columns.values(), strict=True))))
        for name, column in columns.items():
            if not all(column):
                if name in _REQUIRED[kind]:
                    raise NotPlainError
                for result in compress(results, map(_EMPTY.__contains__, column)):
                    del result[name]
        return results

    def _all_values(self, name: str, check: Any, column: list[Any]) -> list[Any]:
        """One field of many videos or articles, with None where it is not given."""
        given = [value for value in column if value is not None]
        checked: list[Any]
        if check is _LINK:
            checked = self._scope.links(given)
        elif check is _DATE:
            checked = self._dates.clean_all(given)
        elif isinstance(check, int):
            checked = clean_texts(given, name, "", check)
        elif check is _tags and set(map(type, given)) == {list}:
            checked = _regrouped(clean_texts(list(chain(*given)), name, ""), given, list)
            if max(map(len, given)) > protocol.MAX_VIDEO_TAGS:
                raise NotPlainError
        else:
            checked = list(map(check, given, repeat(name)))
        if len(given) == len(column):
            return checked
        values = iter(checked)
        return [None if value is None else next(values) for value in column]


def _plain_cells(cells: Sequence[Any], kind: type) -> Sequence[Any]:
    """A column as lists or dicts, with an empty one for each cell that has nothing."""
    if set(map(type, cells)) == {kind}:
        return cells
    cells = [kind() if c is None or (type(c) is str and not c) else _decoded(c) for c in cells]
    if kind is list:  # a JOIN gives one URL in each cell
        cells = [[c] if type(c) is str and c.startswith(("/", "http")) else c for c in cells]
    if not set(map(type, cells)) <= ({list, tuple} if kind is list else {kind}):
        raise NotPlainError
    return cells


def _regrouped(items: Iterable[Any], cells: Sequence[Any], kind: Callable[[Any], T]) -> list[T]:
    """Divide items into groups of the sizes that the cells have."""
    return list(map(kind, map(islice, repeat(iter(items)), map(len, cells))))


def _each(clean: Callable[[Any], T], value: object, drop: Drop) -> list[T]:
    """Clean each item in a value, and pass the errors to `drop`."""
    if not holds_any([value]):
        return []
    items, cleaned = [], []
    try:
        items = _several(value)
    except EntryError as error:
        drop(error)
    for item in items:
        try:
            cleaned.append(clean(item))
        except EntryError as error:
            drop(error)
    return cleaned


def _several(value: object) -> list[Any]:
    """The items in a value, which may be one, several, none or JSON text, less the nulls."""
    if not isinstance(value, (list, tuple)):
        value = _decoded(as_text(value))
        if isinstance(value, str):
            return [] if is_missing(value) else [value]
        if isinstance(value, Mapping):
            value = [value] if value else []
        elif isinstance(value, bytes) or not isinstance(value, Iterable):
            value = [value]
    return [item for item in value if not _is_null(item)]


def _decoded(value: object) -> object:
    """SQLite and MySQL give a JSON column as text."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise EntryError("row-invalid", f"{quoted(value)} is not JSON; give a list") from None


def _is_null(value: object) -> bool:
    """None, a frame's NaN, or the object of nulls that an outer join builds from no row."""
    if isinstance(value, (str, int, list, tuple, Video, News, PurePath)):
        return False
    if isinstance(value, Mapping):
        return bool(value) and all(field is None for field in value.values())
    return is_missing(value)


def _is_given(value: object) -> bool:
    if value is None:
        return False
    value = as_text(value)
    return value != "" if isinstance(value, str) else not _is_null(value)


def _as_dict(item: Video | News) -> Fields:
    return {name: getattr(item, name) for name in _CHECKS[type(item)]}


def _may_be_joined(url: str) -> bool:
    return "," in url or ";" in url or "%" in url


def _code_and_url(link: object) -> tuple[object, object]:
    if not isinstance(link, Mapping):
        raise EntryError(_HREFLANG, 'alternates must look like {"de": "/de/page"}')
    if str(link.get("rel") or "alternate").strip().lower() != "alternate":
        return None, None
    return link.get("hreflang"), link.get("href", None if set(link) == {"hreflang"} else "")


def _playable(video: Fields, page: str) -> Fields:
    """Check how a video's fields go together."""
    sources = video.get("content_loc"), video.get("player_loc")
    if not any(sources):
        raise EntryError(_VIDEO, "a video needs content_loc or player_loc")
    if page in sources:
        raise EntryError(_VIDEO, "a video's content_loc and player_loc must not be its page")
    if "uploader_info" in video and "uploader" not in video:
        raise EntryError(_VIDEO, "a video's uploader_info needs an uploader")
    return video


def _duration(value: object, field: str) -> int:
    """Seconds, perhaps with a fraction, a `timedelta`, or ISO 8601's PT1M30S."""
    if isinstance(value, timedelta):
        value = round(value.total_seconds())
    elif type(value) is not int:
        text = str(value).strip().upper()
        if re.fullmatch(_SECONDS, text):
            value = round(float(text))
        elif (parts := re.fullmatch(_ISO_DURATION, text)) and any(parts.groups()):
            hours, minutes, seconds = map(float, parts.groups("0"))
            value = round(3_600 * hours + 60 * minutes + seconds)
    return clean_integer(value, field, 1, protocol.MAX_VIDEO_DURATION, _VIDEO)


def _tags(value: object, field: str) -> list[str]:
    given = [value] if isinstance(as_text(value), str) else _several(value)
    tags = clean_texts(given, field, _VIDEO)
    if len(tags) > protocol.MAX_VIDEO_TAGS:
        problem = f"{len(tags)} {field} are too many; keep {protocol.MAX_VIDEO_TAGS}"
        raise EntryError(_VIDEO, problem)
    return tags


def _allow_or_deny(
    value: object, field: str, known: Collection[str], case: Callable[[str], str]
) -> dict[str, list[str]]:
    if not isinstance(value, Mapping) or list(value) not in (["allow"], ["deny"]):
        raise EntryError(_VIDEO, f'{field} must look like {{"allow": [...]}} or {{"deny": [...]}}')
    [(relationship, listed)] = value.items()
    codes = case(" ".join(map(str, _several(listed)))).split()
    for code in codes:
        if code not in known:
            raise EntryError(_VIDEO, f"{field} has the unknown code {quoted(code)}; correct it")
    if len(codes) > _MAX_CODES:
        raise EntryError(_VIDEO, f"{field} has {len(codes):,} codes; give each once")
    return {"allow" if relationship == "allow" else "deny": codes}


def _news_language(value: object, field: str) -> str:
    code = str(value).strip().lower().replace("_", "-")
    if not _NEWS_LANGUAGE.fullmatch(code):
        raise EntryError(_NEWS, f"{field} {quoted(value)} must be 2 or 3 letters, zh-cn or zh-tw")
    return code


# Each field's check, which takes its value and a name for messages, or for a text its greatest
# length. Links and dates depend on the run's base URL and time zone, so the cleaner checks those.
_LINK, _DATE = object(), object()
_CHECKS: dict[type, dict[str, Any]] = {
    Video: {
        "thumbnail_loc": _LINK,
        "title": protocol.MAX_VIDEO_TITLE,
        "description": protocol.MAX_VIDEO_DESCRIPTION,
        "content_loc": _LINK,
        "player_loc": _LINK,
        "duration": _duration,
        "expiration_date": _DATE,
        "rating": partial(clean_decimal, most=protocol.MAX_VIDEO_RATING, code=_VIDEO),
        "view_count": partial(clean_integer, least=0, most=10**18, code=_VIDEO),
        "publication_date": _DATE,
        "tags": _tags,
        "family_friendly": partial(clean_flag, code=_VIDEO),
        "restriction": partial(_allow_or_deny, known=COUNTRIES, case=str.upper),
        "requires_subscription": partial(clean_flag, code=_VIDEO),
        "uploader": protocol.MAX_VIDEO_UPLOADER,
        "uploader_info": _LINK,
        "platform": partial(_allow_or_deny, known=protocol.VIDEO_PLATFORMS, case=str.lower),
        "live": partial(clean_flag, code=_VIDEO),
    },
    News: {
        "name": _MAX_NEWS_TEXT,
        "language": _news_language,
        "publication_date": _DATE,
        "title": _MAX_NEWS_TEXT,
    },
}
_REQUIRED = {kind: [f.name for f in fields(kind) if f.default is MISSING] for kind in (Video, News)}
_RETIRED = set(protocol.RETIRED["video"])
_EMPTY: tuple[object, ...] = (None, "", [])
