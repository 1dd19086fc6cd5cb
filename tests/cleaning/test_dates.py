from datetime import UTC, date, datetime, timedelta, timezone
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith import ConfigError, Entry, EntryError, write_sitemaps
from sitemapsmith.cleaning.dates import DateParser, instant, newest, w3c
from tests.support import BASE, dates

offsets = st.integers(-23 * 60, 23 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.datetimes(datetime(2026, 3, 1), datetime(2026, 3, 6), timezones=offsets)


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("2026-03-05", "2026-03-05"),
        ("2026-03", "2026-03-01"),
        ("2026-03-05+02:00", "2026-03-05"),
        ("2026-03-05 14:30:00.123456", "2026-03-05T14:30:00Z"),
        ("2026-03-05 14:30:00+02", "2026-03-05T14:30:00+02:00"),
        ("2026-03-05 14:30:00 +0200", "2026-03-05T14:30:00+02:00"),
        ("2026-03-05 14:30:00 UTC", "2026-03-05T14:30:00Z"),
        ("2026-03-05T14:30Z", "2026-03-05T14:30:00Z"),
        ("2026/03/05", "2026-03-05"),
        ("20260305", "2026-03-05"),
        ("5 March 2026", "2026-03-05"),
        ("Mar 5, 2026 2:30 PM", "2026-03-05T14:30:00Z"),
        ("25/03/2026", "2026-03-25"),
        ("04.03.2025", "2025-03-04"),
        ("4. 3. 2025.", "2025-03-04"),
        ("04.03.2025, 14:30", "2025-03-04T14:30:00Z"),
        ("2025.03.04", "2025-03-04"),
        ("03/03/2026", "2026-03-03"),
        ("Thu, 05 Mar 2026 14:30:00 GMT", "2026-03-05T14:30:00Z"),
        ("Thu Mar 05 2026 14:30:00 GMT+0100 (Central European Time)", "2026-03-05T14:30:00+01:00"),
        (1772721000, "2026-03-05T14:30:00Z"),
        ("1772721000000", "2026-03-05T14:30:00Z"),
        (date(2026, 3, 5), "2026-03-05"),
        (datetime(2026, 3, 5, 14, 30, 0, 999), "2026-03-05T14:30:00Z"),
        ("0000-00-00 00:00:00", ""),
        ("November 30, -0001 12:00 am", ""),
        ("Thu, 05 Mar 2026 14:30:00 -0000", "2026-03-05T14:30:00Z"),
        ("NULL", ""),
        (float("nan"), ""),
    ],
)
def test_dates_are_read_as_programs_and_people_write_them(typed, written):
    assert DateParser().clean(typed) == written
    assert list(DateParser().clean_all([typed])) == [written]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("03/04/2026", "could be March or April; pass `date_format`"),
        ("03/04/2026 10:00", "could be March or April"),
        ("03.25.2026", "dots put the day first"),
        ("04.03.25", "no clear day, month and year"),
        ("31.02.2026", "not a date"),
        ("March 5, 2026 13:30 AM", "not a date"),
        ("5-Mar-26", "no clear day, month and year"),
        ("March 2026", "no clear day, month and year"),
        ("5 March", "no clear day, month and year"),
        ("14:30", "no clear day, month and year"),
        (1234, "no clear day, month and year"),
        ("46086", "spreadsheet"),
        ("2026-03-05 14:30 IST", "unclear zone"),
        ("2026-02-30", "not a date"),
        ("2026-13-05", "not a date"),
        ("2026-03-05T25:00:00Z", "not a date"),
        ("-0044-03-15T00:00:00Z", "not a date"),
        ("yesterday", "not a date"),
    ],
)
def test_a_date_is_never_guessed(typed, cause):
    with pytest.raises(EntryError, match=cause):
        list(DateParser().clean_all(["2026-03-05", typed]))


def test_a_day_that_is_read_apart_from_its_time_is_read_as_the_whole_would_be():
    days = ["March 29, 2026", "Sun, 25 Oct 2026 at", "4.3.2025", "25/03/2026", "03/04/2026"]
    days += ["5 March", "2026-02-30", "20260305", "5 March 2026 10", "5 March 2026 pm", "x"]
    times = ["0:05", "02:30", "12:00", "12:59:59", "13:30", "24:00", "2:60", "1:00:60"]
    ends = product(["", " AM", "pm"], ["", " UTC", " +0200", "-03:30", " +9900"])
    parser = DateParser("Europe/Berlin")
    for day, time, (half, offset) in product(days, times, ends):
        text = f"{day} {time}{half}{offset}"
        try:
            whole = parser.clean(parser._read(text))
        except ValueError:
            with pytest.raises(EntryError):
                parser.clean(text)
        else:
            assert parser.clean(text) == whole, text


def test_a_format_settles_the_order_and_a_zone_applies_only_where_none_is_named():
    parser = DateParser("Europe/Berlin", "%d/%m/%Y %H:%M")
    assert parser.clean("03/04/2026 10:00") == "2026-04-03T10:00:00+02:00"
    assert parser.clean("2026-01-03 10:00") == "2026-01-03T10:00:00+01:00"
    assert parser.clean("2026-01-03T10:00Z") == "2026-01-03T10:00:00Z"
    with pytest.raises(EntryError, match="does not fit `date_format"):
        parser.clean("04/13/2026 10:00")


@pytest.mark.parametrize("options", [{"timezone": "Mars/Base"}, {"date_format": "dd/mm/yyyy"}])
def test_a_wrong_zone_or_format_is_a_configuration_error(options):
    with pytest.raises(ConfigError):
        DateParser(**options)


@given(moments)
def test_a_written_time_keeps_its_instant_and_a_legal_offset(moment):
    written = instant(w3c(moment))
    assert written == moment.astimezone(UTC).replace(microsecond=0)
    assert abs(written.utcoffset()) <= timedelta(hours=14)


@given(moments)
def test_a_datetime_is_written_as_its_text_is(moment):
    assert DateParser().clean(moment) == DateParser().clean(moment.isoformat())


@given(st.lists(moments | moments.map(datetime.date), min_size=1))
def test_the_newest_is_found_across_zones(some):
    texts = [w3c(moment) for moment in some]
    assert instant(newest(["", *texts])) == max(map(instant, texts))


DAYS = ["0001-01-01", "2024-02-29", "2026-02-29", "9999-12-31", "0000-00-00"]
TIMES = ["T05:00:00", " 23:59:59.999999", "T24:00:00", " 12:60:00", "T10:00", "_10:00:00"]
OFFSETS = ["Z", "", "+00:00", "-00:00", "+00", "+01", "+00:30", "-14:30", "+02:00", "+01:75"]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except EntryError as error:
        return error.code


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_a_column_of_dates_is_read_as_each_would_be_alone(zone):
    parser = DateParser(zone)
    for text in [*DAYS, *map("".join, product(DAYS, TIMES, OFFSETS))]:
        with_others = [text, "2026-03-05"], ["2026-03-05 10:00:00Z", text]
        for column in ([text], ["", text], [None, text], *with_others):
            alone = outcome(list, map(parser.clean, column))
            assert outcome(parser.clean_all, column) == alone, column


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize(
    "values",
    [
        st.dates(),
        st.datetimes(timezones=st.sampled_from([UTC, None])),
        st.datetimes(timezones=offsets),
        st.sampled_from([datetime.min, datetime.max, datetime(2026, 3, 5), date(2026, 3, 5)]),
    ],
    ids=["days", "UTC or no zone", "offsets", "the calendar's ends"],
)
@given(data=st.data())
def test_a_column_of_date_objects_is_written_as_each_would_be_alone(zone, values, data):
    parser, column = DateParser(zone), data.draw(st.lists(values | st.none(), max_size=4))
    assert parser.clean_all(column) == list(map(parser.clean, column))


@pytest.mark.parametrize(
    "placeholder",
    [
        "0001-01-01T05:00:00Z",
        "0001-01-02T00:00:00+14:00",
        "9999-12-30T23:00:00-05:00",
        "9999-12-31T12:00:00Z",
        "-0001-11-30T00:00:00+00:00",
        "-001-11-29T19:00:00-05:00",
        "Mon, 30 Nov -0001 00:00:00 +0000",
        "November 30, -0001",
        datetime.min.replace(tzinfo=UTC),
        "1970-01-01T01:00:00+01:00",
    ],
)
@pytest.mark.parametrize("beside", ["2026-03-05", "5 March 2026"])
def test_a_placeholder_is_no_date_whatever_stands_beside_it(tmp_path, placeholder, beside):
    some = [Entry(BASE, lastmod=placeholder), Entry(BASE + "a", lastmod=beside)]
    write_sitemaps(some, tmp_path / "flat.xml")
    assert dates(tmp_path / "flat.xml") == {BASE: None, BASE + "a": "2026-03-05"}


@given(st.datetimes(datetime(2, 1, 3), datetime(9998, 1, 1)), st.integers(-14 * 60, 14 * 60))
def test_a_time_is_written_as_the_standard_library_would(moment, minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert DateParser().clean(moment.astimezone(UTC)) == DateParser().clean(
        str(moment.astimezone(UTC))
    )
    assert w3c(moment) == moment.isoformat(timespec="seconds").replace("+00:00", "Z")


@given(
    st.datetimes(datetime(1000, 1, 1), datetime(2999, 1, 1)),
    st.sampled_from(["%a, %d %b %Y %H:%M:%S", "%d %b %Y %H:%M"]),
    st.sampled_from(["GMT", "UTC", "Z", "+0000", "-0000", "+0530", "-0800", "+1900"]),
)
def test_an_http_date_is_read_as_the_general_parser_reads_it(moment, form, zone):
    text, parser = f"{moment:{form}} {zone}", DateParser("Europe/Berlin")
    assert parser.clean(text) == parser.clean(text.replace(" ", "  "))
