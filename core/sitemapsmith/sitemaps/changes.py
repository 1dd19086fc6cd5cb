"""The change list: what `sync` and `diff` write and `notify` reads, as JSON Lines."""

import json
from collections.abc import Iterator
from functools import partial
from typing import IO

from sitemapsmith.entry import Change
from sitemapsmith.errors import FileError, InputError

LIST_START = b'{"change"'
_MAX_LINE_BYTES = 32 * 2**20  # a line of `diff` may hold all of an entry, before and after
_EXAMPLE = '{"change": "added", "loc": "https://example.com/"}'


def read_changes(file: IO[bytes], name: str) -> Iterator[tuple[int, Change]]:
    """Each change in a list with its line number. The URLs are as written, and unchecked."""
    for number, line in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), 1):
        try:
            text = line.decode("utf-8-sig").strip()
            if not text or text.startswith("#"):
                continue
            fields = json.loads(text)
        except UnicodeError:
            problem = "the text is not UTF-8; save it as that"
            raise FileError("file-encoding", problem, name, number) from None
        except (ValueError, RecursionError):
            fields = None
        match fields:
            case {"change": "added" | "changed" | "removed" as change, "loc": str(loc)}:
                yield number, Change(change, loc, fields.get("lastmod"))
            case _:
                raise InputError(
                    f"{name}:{number}: this is not a change alone on its line, such as {_EXAMPLE}; "
                    "make the list with diff, or with sync's `changes`"
                )
