"""Reads and checks a jobs file."""

import os
import re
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


class JobsFile:
    """The tables of a jobs file, each with the defaults that apply to it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        document = _parsed(path)
        with _located(path):
            _check_keys(document, ("defaults", "jobs"))
            jobs = _table(document.get("jobs", {}), "jobs")
            if not jobs:
                raise ConfigError('there is no job; add [jobs.NAME] with a command, such as "sync"')
        with _located(path, "defaults"):
            defaults = _options(document.get("defaults", {}))
            _check_keys(defaults, {"command"}.union(*(c.offered() for c in COMMANDS.values())))
        self._tables: dict[str, dict[str, Any]] = {}
        for name, table in jobs.items():
            with _located(path, f"jobs.{name}"):
                self._tables[name] = _with_defaults(_options(table), defaults)

    def jobs(self, wanted: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, Command]:
        """The wanted jobs by name, or all, once the values of every job have been checked.

        `overrides` are options for each job whose command has them.
        """
        for name in set(wanted).difference(self._tables):
            advice = did_you_mean(name, self._tables) or f"; it has {', '.join(self._tables)}"
            problem = f"{self._path} has no job {quoted(name)}{advice}"
            raise ConfigError(problem, code="jobs-invalid")
        jobs = {}
        for name in self._tables:
            is_wanted = not wanted or name in wanted
            try:
                with _located(self._path, f"jobs.{name}"):
                    job = self._job(name, overrides)
                    if is_wanted:
                        _check_query(job)
                        jobs[name] = job
            except ConfigError as error:
                # A machine need not hold the secrets of jobs that it does not run.
                if is_wanted or error.code != "variable-missing":
                    raise
        return jobs

    def senders_of(self, name: str) -> list[str]:
        """The `notify` jobs that read the change list which the `sync` job `name` writes."""
        if self._tables[name]["command"] != "sync" or not (changes := self._change_list(name)):
            return []
        return [
            other
            for other, table in self._tables.items()
            if table["command"] == "notify" and self._change_list(other) == changes
        ]

    def queues(self) -> list[list[str]]:
        """For each change list that goes from `sync` to `notify`, the jobs that send it."""
        return list(filter(None, map(self.senders_of, self._tables)))

    def _change_list(self, name: str) -> str | None:
        changes = self._tables[name].get("changes")
        if not isinstance(changes, str) or changes == "-":
            return None
        with suppress(ConfigError):
            changes = _expanded(changes)
        return os.path.realpath(self._path.parent / changes)

    def _job(self, name: str, overrides: Mapping[str, Any]) -> Command:
        values = _expanded(self._tables[name])
        kind = COMMANDS[values.pop("command")]
        if values.get("force"):
            warn("force-in-file", f"job {name} sets force, so no loss stops it; remove that key")
        if self.senders_of(name):
            values["append_changes"] = True
        for key, option in kind.offered().items():
            if key in overrides:
                values[key] = overrides[key]
            if os.environ.get(option.variable):
                values.setdefault(key, os.environ[option.variable])
            if option.kind.is_path and (paths := values.get(key) or option.default):
                values[key] = self._placed(option.checked(paths))
        if isinstance(db := values.get("db"), str) and (start := _DATABASE_FILE.match(db)):
            values["db"] = start[0] + self._placed(db[start.end() :])

        job = kind(**values)
        if isinstance(job, WriteSettings) and "output" in values:
            from sitemapsmith.publishing.destination import find_target

            find_target(values["output"], job)
        return job

    def _placed(self, paths: Any) -> Any:
        """A path or a list of paths in the file, as seen from the working folder."""
        if isinstance(paths, list):
            return list(map(self._placed, paths))
        if paths in ("", "-") or "://" in paths or self._path.parent == Path():
            return paths
        return str(self._path.parent / paths)


def _check_query(job: Command) -> None:
    """Read the SQL and the database's URL, without connecting."""
    if isinstance(job, FromRows) and job.given.keys() & {"db", "query", "query_file"}:
        with suppress(InputError):  # an SQLite file that is missing fails its own job alone
            job.source()


def _parsed(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it has over {MAX_FILE_BYTES:,} bytes")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        problem = f"cannot read {path}: {error.strerror}; name the jobs file with `config`"
        raise ConfigError(problem, code="jobs-invalid") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}", code="jobs-invalid") from None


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


def _table(value: object, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError(f"{what} must be a table; give each job a header such as [jobs.shop]")
    return value


def _options(value: object) -> dict[str, Any]:
    """A table whose keys may be typed as their flags are: `base-url`."""
    table = _table(value, "this")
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
