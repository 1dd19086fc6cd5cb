"""Keeps the secrets that a user gave us out of everything that we print or save.

Code that takes a URL or a header from the user notes it here, and text passes through `masked` on
its way out. As in a CI job's log, a secret stays masked for the life of the process.
"""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

MASK = "***"

_SECRET_NAME = (
    r"(?:auth|key|pass|pwd|sid|sig)(?![a-z])"
    r"|authorization|credential|jwt|passw|secret|sess|signature|token"
)
_LOOKS_RANDOM = r"(?i)(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[a-f\d]{8}(?:-[a-f\d]{4}){3}"
_COULD_BE_ORDINARY = re.compile(r".{,7}|[A-Z]?[a-z_. -]+")
# From "://user:" to the last "@", unless what follows the colon is a port.
_URL_PASSWORD = re.compile(r"(:/+[^\s/:@\[]*:)(?!\d+[/?#])\S*@")

_secrets: frozenset[str] = frozenset()


def note_url(url: str) -> None:
    """Remember the tokens in the query of a URL that the user gave."""
    for pair in url.partition("?")[2].partition("#")[0].split("&"):
        name, _, value = pair.partition("=")
        note_value(name, unquote(value))


def note_header(name: str, value: str) -> None:
    """Remember the tokens in a header that the user gave."""
    if name.lower() == "cookie":
        for cookie in value.split(";"):
            cookie_name, _, content = cookie.strip().partition("=")
            note_value(cookie_name, content.strip('"'))
    else:
        note_value(name, value.rpartition(" ")[2])  # without a scheme, such as "Bearer"


def note_value(name: str, value: str) -> None:
    """Remember a value if its name says that it is a secret, or if it looks like a token."""
    global _secrets  # noqa: PLW0603 - a secret must be masked wherever it turns up
    if value and (re.search(_SECRET_NAME, name, re.IGNORECASE) or re.search(_LOOKS_RANDOM, value)):
        _secrets |= {value, quote(value, errors="replace"), quote(value, "", errors="replace")}


def masked(text: str) -> str:
    """A text with `MASK` in place of each noted secret, and of the password in any URL."""
    if "@" in text:
        text = _URL_PASSWORD.sub(rf"\1{MASK}@", text)
    return _pattern(_secrets).sub(rf"\g<name>{MASK}", text) if _secrets else text


def holds_secret(text: str) -> bool:
    """Whether `masked` would change a text."""
    return masked(text) != text


@lru_cache(maxsize=1)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    """A secret that could be an ordinary word counts only in a place such as "token=word".

    Otherwise the password "products" would keep /products/ out of a sitemap.
    """
    longest_first = sorted(secrets, key=len, reverse=True)
    words = [re.escape(s) for s in longest_first if _COULD_BE_ORDINARY.fullmatch(s)]
    tokens = [re.escape(s) for s in longest_first if not _COULD_BE_ORDINARY.fullmatch(s)]
    named_word = rf"(?P<name>(?:{_SECRET_NAME})[\w-]{{,30}}=)(?:{'|'.join(words) or '(?!)'})(?!\w)"
    return re.compile("|".join([*tokens, named_word]), re.IGNORECASE)
