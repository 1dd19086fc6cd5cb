"""From the inputs and options of a command or a job to the source that they name."""

import os
from collections.abc import Sequence
from typing import Any

from sitemapsmith.errors import ConfigError
from sitemapsmith.inputs.files import read_files
from sitemapsmith.inputs.source import Source
from sitemapsmith.options.input import DB_VARIABLE, FileSettings, QuerySettings


def choose_source(inputs: Sequence[str], options: dict[str, Any]) -> Source:
    """Remove the options about the input from `options`, and return that input."""
    of_files = {name: options.pop(name, None) for name in FileSettings.options}
    of_query = {name: options.pop(name, None) for name in QuerySettings.options}
    if bool(inputs) == any(of_query.values()):
        problem = 'give input files ("-" for stdin), or else ' + "`db`" + " with "
        raise ConfigError(problem + "`query`", code="input-unclear")
    if inputs:
        return read_files(*inputs, **of_files)

    from sitemapsmith.inputs.database import read_database

    db = of_query.pop("db") or os.environ.get(DB_VARIABLE)
    if not db:
        raise QuerySettings.db.error(f"or ${DB_VARIABLE} must name the database to query")
    return read_database(db, **of_query)
