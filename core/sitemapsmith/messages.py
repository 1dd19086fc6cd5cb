"""The parts that messages are made of: numbers, suggestions and users' text.

A message is a plain string, and never spells a flag. It names an option in backticks, as Python
would take it: "pass `base_url`", "pass `acl='public-read'`". The command line shows those as flags.
"""

import logging
import re
from collections.abc import Iterable

from sitemapsmith.masking import masked

OPTION_MENTION = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>True|False|'[^'`]*'))?`")


def warn(code: str, text: str) -> None:
    """Log a warning. `code` is a stable name for its cause, which the log record carries."""
    logging.getLogger("sitemapsmith").warning("%s", masked(text), extra={"code": code})


def counted(number: int, noun: str) -> str:
    """A number with its noun: "1 URL", "2,000 URLs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest right one, if any is near."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {near}?" for near in get_close_matches(word, list(known), 1))


def file_size(size: int) -> str:
    """A number of bytes: "0.5 kB", "1.8 MB"."""
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def printable(text: str) -> str:
    """Text that can neither steer a terminal nor break a report."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(value: object) -> str:
    """Show a user's value in a message: short, with no raw control characters and no backticks."""
    text = masked(str(value))
    if len(text) > 120:
        text = text[:117] + "..."
    return f'"{printable(text)}"'.replace("`", r"\x60")
