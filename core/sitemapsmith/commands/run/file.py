"""Reads and checks a jobs file."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitemapsmith.commands.run.commands import COMMANDS
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.inputs.choice import choose_source
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.destination import find_target

MAX_FILE_BYTES = 1_000_000
DEFAULT_MAX_SHRINK = 50  # nobody watches a job

_SOURCES = ("input", "query", "query_file")
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}", re.ASCII)


@dataclass(frozen=True)
class Job:
    """A command with the checked values of its keys, defaults and secrets filled in."""

    name: str
    command: str
    values: Mapping[str, Any]


def read_tables(path: Path) -> dict[str, dict[str, Any]]:
    """Each job's keys, with the defaults that apply to it. Every key is known to its command."""
    document = _parsed(path)
    with _located(path):
        _check_keys(document, ("defaults", "jobs"))
        jobs = _table(document.get("jobs", {}), "jobs")
        if not jobs:
            raise ConfigError('there is no job; add [jobs.NAME] with a command, such as "sync"')
    with _located(path, "defaults"):
        defaults = _options(document.get("defaults", {}))
        _check_keys(defaults, {"command"}.union(*(command.keys for command in COMMANDS.values())))
    tables = {}
    for name, table in jobs.items():
        with _located(path, f"jobs.{name}"):
            tables[name] = _with_defaults(_options(table), defaults)
    return tables


def checked_jobs(path: Path, tables: Mapping[str, Any], wanted: Collection[str]) -> list[Job]:
    """The wanted jobs, once the values of all have been checked. Paths start from here."""
    jobs = []
    for name, table in tables.items():
        try:
            with _located(path, f"jobs.{name}"):
                job = _job(name, table)
                if name in wanted:
                    _check_query(job)
                    jobs.append(job)
        except ConfigError as error:
            # A machine need not hold the secrets of jobs that it does not run.
            if name in wanted or error.code != "variable-missing":
                raise
    return jobs


def _parsed(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it has over {MAX_FILE_BYTES:,} bytes")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        problem = f"cannot read {path}: {error.strerror}; name the jobs file with "
        raise ConfigError(problem + "`config`", code="jobs-invalid") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not TOML in UTF-8: {error}", code="jobs-invalid") from None


def _with_defaults(table: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    name = str(table.get("command", defaults.get("command", "")))
    if name not in COMMANDS:
        advice = did_you_mean(name, COMMANDS) or f"; use one of {', '.join(COMMANDS)}"
        raise ConfigError(
            (f"there is no command {quoted(name)}" if name else "command is missing") + advice
        )
    keys = COMMANDS[name].keys
    _check_keys(table, {"command", *keys})
    inherited = {key: value for key, value in defaults.items() if key in keys}
    if table.keys() & _SOURCES:  # it has rows of its own, whatever the other jobs read
        inherited = {key: value for key, value in inherited.items() if key not in _SOURCES}
    if not (inherited | table).keys() & {"query", "query_file"}:
        inherited.pop("db", None)
    return inherited | table | {"command": name}


def _job(name: str, table: Mapping[str, Any]) -> Job:
    command = COMMANDS[table["command"]]
    values = {key: _expanded(value) for key, value in table.items() if key != "command"}
    for key, declared in command.keys.items():
        if os.environ.get(declared.variable):
            values.setdefault(key, os.environ[declared.variable])
    if "max_shrink" in command.keys and not values.get("force"):
        values.setdefault("max_shrink", DEFAULT_MAX_SHRINK)

    for declaration in (command.arguments, *command.declarations):
        settings = declaration(**{k: v for k, v in values.items() if k in declaration.options})
        values |= settings.given
        if isinstance(settings, WriteSettings) and "output" in values:
            find_target(values["output"], settings)
    if values.get("sitemap") == []:
        raise ConfigError("sitemap is empty; name a file, a folder or a URL")
    sources = [key for key in _SOURCES if values.get(key)]
    if "input" in command.keys and not sources and values.get("compact"):
        values |= {"input": [os.devnull], "partial": True}
    elif "input" in command.keys and len(sources) != 1:
        raise ConfigError("set one of input, query and query_file", code="input-unclear")
    return Job(name, table["command"], values)


def _check_query(job: Job) -> None:
    """Read the SQL and the database's URL, without connecting."""
    if job.values.keys() & {"db", "query", "query_file"}:
        with suppress(InputError):  # an SQLite file that is missing fails its own job alone
            choose_source(job.values.get("input", ()), dict(job.values))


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
    """Say where in the file. The message becomes plain text, so it names keys and not flags."""
    try:
        yield
    except ConfigError as error:
        code = "jobs-invalid" if error.code == ConfigError.code else error.code
        where = f"{path} [{table}]" if table else path
        raise ConfigError(f"{where}: {error}", code=code) from None
