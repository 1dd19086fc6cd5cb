"""The file that gets every finding as it is made, where the result keeps only five of a kind."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sitemapsmith.storage.side_files import side_file
from sitemapsmith.storage.spreadsheet import csv_lines


class Row(NamedTuple):
    """One broken rule. `url` is None where the fault is a file's or a whole set's."""

    code: str
    severity: str
    url: str | None
    file: str
    line: int
    message: str


@contextmanager
def exporting(
    path: str | None, inputs: Sequence[str | os.PathLike[str] | None]
) -> Iterator[Callable[[Row], object] | None]:
    """A function that adds a row to the file, if there is one. Ctrl-C keeps what was found."""
    if path is None:
        yield None
        return
    is_csv = path.lower().endswith(".csv")
    start = csv_lines([Row._fields]) if is_csv else b'{"code"'
    interrupt = None
    with side_file(path, "findings", start, others=inputs) as file:
        try:
            if is_csv:
                file.write(start)
                yield lambda row: file.write(csv_lines([row]))
            else:
                yield lambda row: file.write(f"{json.dumps(row._asdict())}\n".encode())
        except KeyboardInterrupt as caught:
            interrupt = caught
    if interrupt:
        raise interrupt
