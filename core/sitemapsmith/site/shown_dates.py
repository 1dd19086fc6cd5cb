"""Puts each page's date on the page itself.

A date is known only once all the HTML is final. So templates get a placeholder, which is replaced
in the built files with the very date that the sitemap has.
"""

import re
from collections.abc import Callable
from datetime import date, datetime
from html import escape
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.errors import ConfigError

# With a year in it, a fingerprint skips its line as it does any other "Last updated" line.
PLACEHOLDER = "sitemapsmith-date-2000"

# Spells a day in a language, such as "pt-BR".
Spelling: TypeAlias = Callable[[date, str], str]

_LANGUAGE = re.compile(r"""<html\s(?:[^>]*\s)?lang=["']?([\w-]+)""", re.IGNORECASE)
# The text around the placeholder, up to a tag, a quote or the end of the line.
_PHRASE = re.compile(rf'(?<![^<>"\n])[^<>"\n]*{PLACEHOLDER}[^<>"\n]*')
# Material's line has an icon in place of a label.
_MATERIAL_LINE = re.compile(
    rf'<span class="?md-source-file__fact"?>(?:(?!</span>).)*</span>\s*{PLACEHOLDER}\s*</span>',
    re.DOTALL,
)


def long_date(day: date, language: str) -> str:
    """A day as a language spells it, such as "4 mars 2025", or as 2025-03-04 if it is unknown."""
    try:
        from babel import UnknownLocaleError
        from babel.dates import format_date
    except ImportError:
        raise ConfigError("`show_dates` needs Babel; pip install babel") from None
    try:
        return format_date(day, "long", language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return day.isoformat()


def show_date(file: Path, when: date | None, spell: Spelling = long_date) -> None:
    """Replace the placeholder in a built file, or remove it with its label if there is no date."""
    text = file.read_bytes().decode(errors="surrogateescape") if file.is_file() else ""
    if PLACEHOLDER not in text:
        return
    if when is None:
        text = _PHRASE.sub("", _MATERIAL_LINE.sub("", text))
    else:
        day = when.date() if isinstance(when, datetime) else when
        language = found[1] if (found := _LANGUAGE.search(text)) else "en"
        text = text.replace(PLACEHOLDER, escape(spell(day, language)))
    file.write_bytes(text.encode(errors="surrogateescape"))
