"""Turns the library's options into flags.

A flag that is not given is not passed on, so the defaults live in the declarations alone.
"""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from sitemapsmith.cli.console import Console, as_flag, negated
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import FILE, SWITCH

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def of(*declarations: type[Settings]) -> Decorator:
    """A flag for each option that the classes offer, and those that every command has."""
    offered = [option for settings in declarations for option in settings.offered().values()]
    decorators = [*map(_flag, offered), *_COMMON]

    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def start(*, quiet: bool, verbose: bool, **options: Any) -> None:
            console = Console.current()
            console.quiet = quiet
            console.stdout_has_data = _prints_data(command.__module__.rpartition(".")[2], options)
            if quiet or verbose:
                level = logging.DEBUG if verbose else logging.WARNING
                logging.getLogger("sitemapsmith").setLevel(level)
            command(**options)

        decorated: Callable[..., Any] = start
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return apply


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user passed."""
    return {name: option for name, option in options.items() if option not in (None, ())}


def destination(text: str, *, required: bool = True) -> Decorator:
    """The `-o` flag."""
    return click.option(
        "-o", "--output", "destination", metavar="DEST", required=required, help=text
    )


def _flag(option: Option[Any]) -> Decorator:
    flag = as_flag(option.name)
    if option.kind is SWITCH:
        if option.negatable:
            flag += "/" + negated(flag)
        return click.option(flag, option.name, is_flag=True, default=None, help=option.help)

    text = option.help + (" Repeatable." if option.kind.repeatable else "")
    if isinstance(option.default, tuple) and option.default:
        text += f" [{','.join(option.default)}]"
    elif option.default or option.variable:
        text += f" [{option.default or '$' + option.variable}]"
    return click.option(
        flag,
        option.name,
        metavar=option.placeholder,
        help=text,
        type=_click_type(option),
        required=option.required,
        multiple=option.kind.repeatable,
        envvar=option.variable or None,
        **_MAPPINGS.get(option.name, {}),
    )


def _click_type(option: Option[Any]) -> Any:
    if option.kind is FILE:
        return click.Path(dir_okay=False, allow_dash=True, readable=False)
    if not option.kind.description:  # the job reads the text itself
        return str
    return {"integer": int, "number": float}.get(str(option.kind.schema["type"]), str)


def _rules(_context: click.Context, _flag: click.Parameter, pairs: Any) -> Any:
    rules: dict[str, dict[str, str]] = {}
    for pattern, setting in pairs:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter("write a pattern and a setting, such as blog/ section=blog")
        rules.setdefault(pattern, {})[key] = value
    return rules or None


def _followers(_context: click.Context, _flag: click.Parameter, pairs: Any) -> Any:
    followers: dict[str, list[str]] = {}
    for pair in pairs:
        section, equals, page = pair.partition("=")
        if not equals:
            raise click.UsageError(f"--follow {pair} must be SECTION=URL, such as posts=/posts.")
        followers.setdefault(section, []).append(page)
    return followers or None


def _prints_data(command: str, options: dict[str, Any]) -> bool:
    """Whether standard output is a sitemap or a list, which no summary may get into."""
    if command == "sync":
        return bool(options["changes"] == "-")
    return command in ("diff", "list") or options.get("destination") == "-"


# The options whose value is a mapping, and how their flags build it.
_MAPPINGS: dict[str, dict[str, Any]] = {
    "rules": {"nargs": 2, "callback": _rules},
    "follow": {"callback": _followers},
}
_COMMON = (
    click.option("--json", "as_json", is_flag=True, help="Print the summary or the error as JSON."),
    click.option("-q", "--quiet", is_flag=True, help="Print only warnings and failures."),
    click.option("-v", "--verbose", is_flag=True, help="Give the reason for each decision."),
)
