"""Reads and checks a jobs file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sitemapsmith.commands.registry import COMMANDS, Command, FromRows
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.masking import note_value
from sitemapsmith.messages import did_you_mean, quoted, warn
from sitemapsmith.options.write import WriteSettings

MAX_FILE_BYTES = 1_000_000

_SOURCES = ("input", "query", "query_file")
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}", re.ASCII)
# Up to where a relative path starts, in the URL of a database that is one file.
_DATABASE_FILE = re.compile(r"(sqlite|duckdb)(\+\w+)?:///(file:)?(?=[^/:?])")


def read_jobs(
    path: Path, wanted: Sequence[str], overrides: Mapping[str, Any]
) -> tuple[dict[str, Command], dict[str, list[str]]]:
    """The wanted jobs by name, or all, once every job has been checked. Then the queues.

    `overrides` are options for each job whose command has them. A queue is a change list that a
    `sync` job writes, with the names of the `notify` jobs that read it.
    """
    tables = _tables(path)
    for name in set(wanted).difference(tables):
        advice = did_you_mean(name, tables) or f"; it has {', '.join(tables)}"
        raise ConfigError(f"{path} has no job {quoted(name)}{advice}", code="jobs-invalid")

    written, read = (_change_lists(tables, kind, path.parent) for kind in ("sync", "notify"))
    queues = {changes: read[changes] for changes in read if changes in written}
    for changes in queues:
        for name in written[changes]:
            tables[name]["append_changes"] = True

    jobs = {}
    for name, table in tables.items():
        is_wanted = not wanted or name in wanted
        if table.get("force"):
            warn("force-in-file", f"job {name} sets force, so no loss stops it; remove that key")
        try:
            with _located(path, f"jobs.{name}"):
                job = _job(_expanded(table), overrides, path.parent)
                if is_wanted:
                    _check_query(job)
                    jobs[name] = job
        except ConfigError as error:
            # A machine need not hold the secrets of jobs that it does not run.
            if is_wanted or error.code != "variable-missing":
                raise
    return jobs, queues


def _tables(path: Path) -> dict[str, dict[str, Any]]:
    """Each job's table, with the defaults that apply to it."""
    with _located(path):
        document = _parsed(path)
        _check_keys(document, ("defaults", "jobs"))
        tables = _table(document.get("jobs", {}))
        if not tables:
            raise ConfigError('there is no job; add [jobs.NAME] with a command, such as "sync"')
    with _located(path, "defaults"):
        known = {key for command in COMMANDS.values() for key in command.offered()}
        defaults = _options(document.get("defaults", {}))
        _check_keys(defaults, {"command", *known})
    for name in tables:
        with _located(path, f"jobs.{name}"):
            tables[name] = _with_defaults(_options(tables[name]), defaults)
    return tables


def _change_lists(tables: Mapping[str, Any], command: str, folder: Path) -> dict[str, list[str]]:
    """By its real path, each change list of one command's jobs, with the names of those jobs."""
    lists: dict[str, list[str]] = {}
    for name, table in tables.items():
        changes = table.get("changes")
        if table["command"] == command and isinstance(changes, str) and changes != "-":
            with suppress(ConfigError):
                changes = _expanded(changes)
            lists.setdefault(os.path.realpath(folder / changes), []).append(name)
    return lists


def _job(values: dict[str, Any], overrides: Mapping[str, Any], folder: Path) -> Command:
    kind = COMMANDS[values.pop("command")]
    for key, option in kind.offered().items():
        if key in overrides:
            values[key] = overrides[key]
        if option.variable and os.environ.get(option.variable):
            values.setdefault(key, os.environ[option.variable])
        if option.kind.is_path and (paths := values.get(key) or option.default):
            values[key] = _placed(option.checked(paths), folder)
    if isinstance(db := values.get("db"), str) and (start := _DATABASE_FILE.match(db)):
        values["db"] = start[0] + _placed(db[start.end() :], folder)

    job = kind(**values)
    if isinstance(job, WriteSettings) and "output" in values:
        from sitemapsmith.publishing.destination import find_target

        find_target(values["output"], job)
    return job


def _placed(paths: Any, folder: Path) -> Any:
    """A path or a list of paths that start from `folder`, as seen from the working folder."""
    if isinstance(paths, list):
        return [_placed(path, folder) for path in paths]
    is_unchanged = paths in ("", "-") or "://" in paths or folder == Path()
    return paths if is_unchanged else str(folder / paths)


def _check_query(job: Command) -> None:
    """Read the SQL and the database's URL, without connecting."""
    if isinstance(job, FromRows) and job.given.keys() & {"db", "query", "query_file"}:
        with suppress(InputError):  # an SQLite file that is missing fails its own job alone
            job.source()


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it has over {MAX_FILE_BYTES:,} bytes")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{error.strerror}; name the jobs file with `config`") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"it is not TOML in UTF-8: {error}") from None


def _with_defaults(table: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    name = str(table.get("command", defaults.get("command", "")))
    if name not in COMMANDS:
        advice = did_you_mean(name, COMMANDS) or f"; use one of {', '.join(COMMANDS)}"
        raise ConfigError(
            (f"there is no command {quoted(name)}" if name else "command is missing") + advice
        )
    keys = COMMANDS[name].offered()
    _check_keys(table, {"command", *keys})
    inherited = {key: value for key, value in defaults.items() if key in keys}
    if table.keys() & _SOURCES:  # it has rows of its own, whatever the other jobs read
        inherited = {key: value for key, value in inherited.items() if key not in _SOURCES}
    if not (inherited | table).keys() & {"query", "query_file"}:
        inherited.pop("db", None)
    return inherited | table | {"command": name}


def _expanded(value: Any) -> Any:
    """A value with each `${NAME}` taken from the environment. `$${NAME}` stays as `${NAME}`."""
    if isinstance(value, dict):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_expanded, value))
    return _VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(found: re.Match[str]) -> str:
    escaped, name = found.groups()
    if escaped:
        return found[0].removeprefix("$")
    if not os.environ.get(name):  # CI hosts turn a secret that they lack into an empty text
        problem = f"the environment variable {name} is not set; set it for this run"
        raise ConfigError(problem, code="variable-missing")
    note_value(name, os.environ[name])
    return os.environ[name]


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError("this must be a table; give each job a header such as [jobs.shop]")
    return value


def _options(value: object) -> dict[str, Any]:
    """A table whose keys may be typed as their flags are: `base-url`."""
    table = _table(value)
    options = {key.replace("-", "_"): item for key, item in table.items()}
    if len(options) < len(table):
        raise ConfigError("a key is there twice, once with - and once with _; keep one")
    return options


def _check_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            advice = did_you_mean(key.lower(), known) or f"; use {', '.join(sorted(known))}"
            raise ConfigError(f"there is no key {quoted(key)} here{advice}")


@contextmanager
def _located(path: Path, table: str = "") -> Iterator[None]:
    """Say where in the file an error is."""
    try:
        yield
    except ConfigError as error:
        code = "jobs-invalid" if error.code == ConfigError.code else error.code
        where = f"{path} [{table}]" if table else path
        raise ConfigError(f"{where}: {error}", code=code) from None
