"""The change list: what `sync` and `diff` write and `notify` reads, as JSON Lines."""

import json
from typing import Literal, NamedTuple


class Change(NamedTuple):
    """A URL that was added, changed or removed. A removed one has the last date it had."""

    change: Literal["added", "changed", "removed"]
    loc: str
    lastmod: str | None

    def to_json(self) -> str:
        """One line of a change list, without its line end."""
        return json.dumps(self._asdict())
