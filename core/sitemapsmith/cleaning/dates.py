"""The one date parser, and dates as sitemaps write them (W3C Datetime)."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache, partial
from types import NoneType
from typing import Any
from zoneinfo import ZoneInfo

from sitemapsmith.cleaning.columns import BadPlaces, NotPlainError, clean_column
from sitemapsmith.cleaning.labels import is_missing
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.messages import quoted

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_UTC_FORMS = {b"", b"0000-00-00", b"0000-00-00T00:00:00Z"}
_FINAL_FORMS = {*_UTC_FORMS, b"0000-00-00T00:00:00+00:00", b"0000-00-00T00:00:00-00:00"}
# An offset that is not written as it is given: zero, or perhaps too large.
_ODD_OFFSET = re.compile(r"[+-](?:00:00|1[4-9]:..|[2-9].:..|..:[6-9].)\n")
_TIMESTAMP_FORM = re.compile(rb"0000-00-00[T ]00:00:00(?:\.0+)?(?P<zone>Z|\+00(?::00)?)?")
_NOT_UTC = re.compile(r"\+(?!00(?::00)?\n)")
# The calendar's first and last years, and the hour 24, which Python 3.14 takes for the next day.
_NEEDS_PARSING = re.compile(r"\n(?:0001|9999|.{11}24)")
_TWO_DIGITS = [f"{number:02}" for number in range(100)]
_ISO_DAY = re.compile(
    r"(\d{4}(?=-)|19\d\d|20\d\d)(?:-(\d\d)(?:-(\d\d)(?:Z|[+-]\d\d:\d\d)?)?)?", re.ASCII
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:", re.ASCII)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?", re.ASCII)
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d? \w{3} 20\d\d [\d:]{5,8} (?:GMT|[+-]\d{4})", re.ASCII)
_DOTTED_DAY = re.compile(r"(?<![\d.])(\d\d?)\. ?(\d\d?)\. ?(\d{4})\b\.?", re.ASCII)
# A day in any spelling, and a time with perhaps AM or PM, and perhaps an offset.
_DAY_AND_TIME = re.compile(
    r"([^:]+) (\d\d?):([0-5]\d)(?::([0-5]\d))?(?: ?([AaPp])[Mm])?( ?[+-]\d\d:?\d\d| UTC| GMT)?",
    re.ASCII,
)
_SOME_TIME, _ANOTHER_TIME = datetime(1904, 1, 1, 0), datetime(1908, 3, 2, 1)  # noqa: DTZ001
_ZONES = {timezone, ZoneInfo}  # a zone of another class may give no offset
_MAX_OFFSET = timedelta(hours=14)  # XML Schema's
_MAX_LENGTH = 100
# MySQL's "no date", and what PHP prints for it in any format: a day in the year -0001.
_ZERO_DATE = re.compile(r"^0000-00-00|(?<![^ ./])-00?01\b")


def now() -> datetime:
    """This second, or `SOURCE_DATE_EPOCH` where that is set."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    if not epoch:
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError, OSError):
        raise ConfigError(f"SOURCE_DATE_EPOCH {quoted(epoch)} must be seconds since 1970") from None


def w3c(when: date) -> str:
    """A day, or an aware time to the second, in the form that every validator accepts."""
    if not isinstance(when, datetime):
        return when.isoformat()
    offset = "Z" if when.tzinfo is UTC else _written_offset(when.utcoffset())
    if offset is None:
        when, offset = when.astimezone(UTC), "Z"
    digits = _TWO_DIGITS  # `isoformat` takes three times as long
    return (
        f"{digits[when.year // 100]}{digits[when.year % 100]}"
        f"-{digits[when.month]}-{digits[when.day]}"
        f"T{digits[when.hour]}:{digits[when.minute]}:{digits[when.second]}{offset}"
    )


@lru_cache(maxsize=256)
def _written_offset(offset: timedelta | None) -> str | None:
    """An offset as "Z" or "+02:00", or None if XML Schema cannot express it."""
    if not offset:
        return "" if offset is None else "Z"
    if offset.total_seconds() % 60 or abs(offset) > _MAX_OFFSET:
        return None
    return str(timezone(offset)).removeprefix("UTC")


# What programs fill a missing date with: the calendar's ends, or Unix time zero, in any zone.
PLACEHOLDERS = {"0001-01-01", "0001-01-02", "9999-12-30", "9999-12-31"} | {
    w3c(datetime.fromtimestamp(0, timezone(timedelta(minutes=minutes))))
    for minutes in range(-12 * 60, 14 * 60, 30)
}


def instant(lastmod: str) -> datetime:
    """The moment that a written date stands for. A day starts at midnight UTC."""
    return datetime.fromisoformat(lastmod if len(lastmod) > 10 else lastmod + "T00:00Z")


def newest(lastmods: Iterable[str]) -> str:
    """The latest of some written dates, or "" if all are empty."""
    texts = list(lastmods)
    last = max(texts, default="")
    if max(map(len, texts), default=0) <= len("2026-05-01T09:30:00Z"):  # all are in UTC
        return last
    # Text order is time order but for zones, which span less than two days.
    floor = date.fromordinal(max(date.fromisoformat(last[:10]).toordinal() - 2, 1)).isoformat()
    return max(filter(floor.__le__, texts), key=instant)


def not_after(lastmod: str, moment: datetime) -> str:
    """A written date, or `moment` if that is earlier. No date stays no date."""
    return w3c(moment) if lastmod and instant(lastmod) > moment else lastmod


def zone(name: str | tzinfo) -> tzinfo:
    """The time zone with an IANA name, or with an offset such as "+02:00"."""
    if isinstance(name, tzinfo):
        return name
    if name.upper() == "UTC":
        return UTC
    with suppress(ValueError, KeyError, OSError):
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    raise ConfigError(
        f"`timezone` {quoted(name)} is unknown; use a name such as Europe/Berlin",
        code="option-invalid",
    )


class DateParser:
    """Reads dates as programs and people write them, and refuses to guess."""

    def __init__(self, timezone: str | tzinfo = "UTC", date_format: str | None = None) -> None:
        if date_format is not None and not re.search("%[YyGcx]", date_format):
            raise ConfigError(
                f"`date_format` {quoted(date_format)} must be a strptime format with a year, "
                "such as %d/%m/%Y",
                code="option-invalid",
            )
        self.zone = zone(timezone)
        self._format = date_format
        self._read_slowly = lru_cache(maxsize=8_192)(self._read)

    def clean(self, value: object, field: str = "lastmod") -> str:
        """A date as a sitemap writes it, or "" for none."""
        if (
            type(value) is datetime
            and type(value.tzinfo) in _ZONES
            and MINYEAR < value.year < MAXYEAR
        ):
            return w3c(value)  # as ORMs give it, with nothing to parse
        when = self.parse(value, field)
        return w3c(when) if when else ""

    def clean_all(self, values: Sequence[Any], bad: BadPlaces = None) -> list[str]:
        """The same for many."""
        return clean_column(self._all_iso, self.clean, bad, values)

    def parse(self, value: object, field: str = "lastmod") -> date | None:
        """A day or an aware time. A time without a zone is in the parser's."""
        if value is None:
            return None
        if isinstance(value, date):
            when = value if value == value else None  # pandas' NaT equals nothing
        else:
            when = self._parse_text(value, field)
        if isinstance(when, datetime):
            if not MINYEAR < when.year < MAXYEAR:
                return when.date()  # in another zone, the time could fall outside the calendar
            if when.tzinfo is not UTC and when.utcoffset() is None:
                return datetime.combine(when, when.time(), self.zone)
        return when

    def _all_iso(self, values: Sequence[Any]) -> list[str]:
        """Dates in ISO's form mostly need only be checked, and those in UTC cut to the second."""
        try:
            lines = "\n".join(["", *values, ""])
            list(map(datetime.fromisoformat, filter(None, values)))
        except TypeError:
            return self._all_typed(values)
        except ValueError:
            raise NotPlainError from None
        each_form = lines.encode(errors="replace").translate(_DIGITS_TO_ZERO).split(b"\n")[1:-1]
        if len(each_form) == len(values) and not (self._format or _NEEDS_PARSING.search(lines)):
            forms = set(each_form)
            if forms <= _UTC_FORMS or (forms <= _FINAL_FORMS and not _ODD_OFFSET.search(lines)):
                return lines.split("\n")[1:-1]  # plain text, even if the values' class is not
            if all(map(self._may_be_utc, forms - {b""})) and not _NOT_UTC.search(lines):
                return [text and f"{text[:10]}T{text[11:19]}Z" for text in values]
            if all(_ISO_TIME.match(form.decode()) for form in forms - {b""}):
                return [text and self.clean(datetime.fromisoformat(text)) for text in values]
        raise NotPlainError

    def _all_typed(self, values: Sequence[Any]) -> list[str]:
        """Values as ORMs and drivers give them: objects, or texts with None between them."""
        kinds = set(map(type, values)) - {NoneType}
        if kinds == {str}:
            return self._all_iso([text or "" for text in values])
        if kinds == {date}:
            return [day.isoformat() if day else "" for day in values]
        if kinds == {datetime} and all(
            (when.tzinfo or self.zone) is UTC and MINYEAR < when.year < MAXYEAR
            for when in filter(None, values)
        ):
            from msgspec import to_builtins  # it spells times far faster than `w3c`

            return [f"{text[:19]}Z" if text else "" for text in to_builtins(values)]
        return list(map(self.clean, values))

    def _may_be_utc(self, form: bytes) -> bool:
        found = _TIMESTAMP_FORM.fullmatch(form)
        return found is not None and (found["zone"] is not None or self.zone is UTC)

    def _parse_text(self, value: object, field: str) -> date | None:
        text = str(value).strip()
        try:
            if not self._format and _ISO_TIME.match(text):
                return datetime.fromisoformat(text)
            if not self._format and (parts := _DAY_AND_TIME.fullmatch(text)):
                return self._day_and_time(*parts.groups(""))
        except ValueError:
            pass  # `_read` says why
        if is_missing(value) or _ZERO_DATE.search(text):
            return None
        try:
            return self._read_slowly(text)
        except ValueError as error:
            raise EntryError("date-invalid", f"{field} {quoted(value)} {error}") from None

    def _day_and_time(
        self, day: str, hour: str, minute: str, second: str, half: str, offset: str
    ) -> datetime:
        """Read the day apart from its time. Days repeat, so the slow parser seldom has to run."""
        midnight, hours = self._read_slowly(f"{day} 00:00{offset}"), int(hour)
        if not isinstance(midnight, datetime) or hours > (12 if half else 23):
            raise ValueError(day)
        if half:
            hours = hours % 12 + 12 * (half in "Pp")
        return midnight + timedelta(0, 3_600 * hours + 60 * int(minute) + int(second or 0))

    def _read(self, text: str) -> date:
        if self._format:
            with suppress(ValueError, re.error):
                when = datetime.strptime(text, self._format)  # noqa: DTZ007
                return when if re.search("%[HIXc]", self._format) else when.date()
        with suppress(ValueError):
            if _ISO_TIME.match(text):
                return datetime.fromisoformat(text)
        if day := _ISO_DAY.fullmatch(text):
            with suppress(ValueError):
                return date(*map(int, day.groups("1")))
            raise ValueError("is not a date, as the calendar has no such day; correct it")
        if self._format:
            raise ValueError(f"does not fit `date_format='{self._format}'`")
        if _HTTP_DATE.fullmatch(text):  # dateutil is slow, and would parse it twice
            from email.utils import parsedate_to_datetime

            with suppress(ValueError):
                return parsedate_to_datetime(text.replace("-0000", "GMT"))
        if unix := _UNIX_TIME.fullmatch(text):
            return datetime.fromtimestamp(int(unix[1]), UTC)
        return self._read_loose(text)

    def _read_loose(self, text: str) -> date:
        """Parse the text twice with opposite assumptions, and refuse it if the results differ."""
        from dateutil import parser

        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            raise ValueError("looks like a spreadsheet's day number; format the column as a date")
        # dateutil takes the "GMT+0100" of JavaScript for POSIX's, which has the opposite sign.
        text = re.sub(r"(?:GMT|UTC)([+-][\d:]+)(?: \(.*\))?", r"\1", text)
        if dotted := _DOTTED_DAY.search(text):  # those who write dots put the day first
            day, month, year = map(int, dotted.groups())
            if month > 12:
                raise ValueError("has no such month, as dots put the day first; pass `date_format`")
            text = f"{text[: dotted.start()]}{year:04}-{month:02}-{day:02}{text[dotted.end() :]}"
        year_first = bool(dotted or re.match(r"\d{4}", text))
        try:
            # dateutil would drop a year's sign.
            if len(text) > _MAX_LENGTH or text.startswith("-") or _ZERO_DATE.search(text):
                raise ValueError(text)
            parse = partial(parser.parse, text, tzinfos=self._offset)
            one = parse(default=_SOME_TIME, dayfirst=not year_first)
            other = parse(default=_ANOTHER_TIME, yearfirst=True)
        except LookupError as name:
            raise ValueError(f"has the unclear zone {name}; write an offset (+02:00)") from None
        except (ValueError, ArithmeticError):
            raise ValueError("is not a date; write 2026-05-01, or pass `date_format`") from None
        if one.date() == other.date():
            return one if one.hour == other.hour else one.date()
        if one.year == other.year and (one.day, one.month) == (other.month, other.day):
            raise ValueError(f"could be {other:%B} or {one:%B}; pass `date_format`")
        raise ValueError("has no clear day, month and year; complete it, or pass `date_format`")

    @staticmethod
    def _offset(name: str | None, seconds: int | None) -> tzinfo | None:
        """Refuse zone abbreviations: IST alone is India, Ireland and Israel."""
        if name and seconds is None:
            raise LookupError(name)
        return None if seconds is None else timezone(timedelta(seconds=seconds))


_DEFAULT_PARSER = DateParser()


def readable(text: str) -> str:
    """A date that someone else published, in our form, or "" if it cannot be read."""
    with suppress(EntryError):
        return _DEFAULT_PARSER.clean(text)
    return ""
