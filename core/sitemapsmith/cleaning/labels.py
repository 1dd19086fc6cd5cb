"""Checks for an entry's small values: text, numbers, flags, changefreq, priority, section."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from decimal import Decimal
from enum import Enum
from itertools import repeat
from typing import Any

from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.protocol import CHANGEFREQS

MAX_SECTION_BYTES = 100

# How databases, spreadsheets and data frames export a missing value.
_NULLS = {"", "-", "null", r"\n", "none", "nan", "nat", "na", "<na>", "n/a", "#n/a"}
# "NA" may be North America, so a section is missing only in the exact spellings of exporters.
_NO_SECTION = {"", "-", "NULL", "null", r"\N", "None", "NaN", "nan", "NaT", "<NA>"}
_NO_SECTION |= {"N/A", "n/a", "#N/A"}
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n"), False),
}
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def spelling(value: object) -> str:
    """A label as the user wrote it. An enum's member stands for its value."""
    return str(value.value if isinstance(value, Enum) else value).strip()


def _word(value: object) -> str:
    return spelling(value).lower()


def as_text(value: object) -> object:
    """The text of a lazy string or a URL object, and any other value as it is.

    Not everything with a `__str__` will do, since a model's is its title.
    """
    if isinstance(value, str):
        return value
    if hasattr(value, "geturl"):  # from urllib
        return value.geturl()
    is_url = hasattr(value, "scheme") and (hasattr(value, "host") or hasattr(value, "netloc"))
    return str(value) if is_url or hasattr(value, "casefold") else value


def is_missing(value: object) -> bool:
    """Whether a value stands for "no value"."""
    return _word(value) in _NULLS


def clean_changefreq(value: object) -> str:
    """The protocol's word for a change frequency, or "" for none."""
    if is_missing(value):
        return ""
    word = _word(value)
    if word not in CHANGEFREQS:
        raise EntryError(
            "changefreq-invalid",
            f"changefreq {quoted(value)} is unknown; use one of {', '.join(CHANGEFREQS)}",
        )
    return word


def clean_priority(value: object) -> str:
    """A priority as a plain decimal, or "" for none."""
    return "" if is_missing(value) else clean_decimal(value, "priority", 1, "priority-invalid")


def clean_section(value: object) -> str:
    """A section's name as it appears in file names, or "" for none.

    Only letters, digits, "_" and "-" survive, so it cannot name another folder. It is lower
    case because some file systems would take "News" and "news" for one file.
    """
    value = as_text(value)
    if spelling(value) in _NO_SECTION if isinstance(value, str) else is_missing(value):
        return ""
    text = _word(value) if isinstance(value, str) else _word(value).removesuffix(".0")
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text))
    name = "-".join(words)
    is_one_value = isinstance(value, Hashable) and not isinstance(value, tuple | bytes)
    if not is_one_value or not 0 < len(name.encode()) <= MAX_SECTION_BYTES:
        raise EntryError(
            "section-invalid",
            f"section {quoted(value)} cannot name a file; "
            f"use up to {MAX_SECTION_BYTES} letters and digits",
        )
    return name


def clean_decimal(value: object, field: str, most: int, code: str) -> str:
    """A number from 0 to `most` with one to six decimals, which also drops float noise."""
    text = str(value).strip().replace(",", ".")
    try:
        number = Decimal(text[:-1]).scaleb(-2) if text.endswith("%") else Decimal(text)
        if 0 <= number <= most:
            digits = f"{abs(number):.6f}".rstrip("0")
            return digits + "0" if digits.endswith(".") else digits
    except ArithmeticError:
        pass
    raise EntryError(code, f"{field} {quoted(value)} must be a number from 0.0 to {most}.0")


def clean_integer(value: object, field: str, least: int, most: int, code: str) -> int:
    """A whole number within bounds."""
    if type(value) is int and least <= value < most:
        return value
    whole = re.fullmatch(r"([0-9]{1,18})(\.0+)?", str(value).strip())
    if not whole or not least <= int(whole[1]) <= most:
        raise EntryError(
            code, f"{field} {quoted(value)} must be a whole number from {least} to {most:,}"
        )
    return int(whole[1])


def clean_flag(value: object, field: str, code: str) -> bool:
    """Yes or no, in any usual spelling."""
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise EntryError(code, f"{field} {quoted(value)} must be true or false")
    return flag


def clean_text(value: object, field: str, code: str, longest: int = 2_048) -> str:
    """Text that XML can hold."""
    is_text = type(value) is str or isinstance(as_text(value), str | int)
    text = str(value).strip() if is_text else ""
    if not text:
        raise EntryError(code, f"{field} needs some text")
    if len(text) > longest:
        raise EntryError(code, f"{field} has {len(text):,} characters; cut it to {longest:,}")
    if not text.isprintable() and (found := re.search(_NOT_XML, text)):
        raise EntryError(code, f"{field} holds {quoted(found[0])}, which XML forbids; remove it")
    return text


def clean_texts(values: Sequence[Any], field: str, code: str, longest: int = 2_048) -> list[str]:
    """The same for many."""
    if set(map(type, values)) == {str}:
        texts = list(map(str.strip, values))
        if all(texts) and max(map(len, texts)) <= longest and "".join(texts).isprintable():
            return texts
    return list(map(clean_text, values, repeat(field), repeat(code), repeat(longest)))
