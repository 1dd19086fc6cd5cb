"""Options as the command line spells them: in what it parses, in `--help` and in messages."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Container
from typing import Any

import click

from sitemapsmith.commands.registry import Command
from sitemapsmith.messages import OPTION_MENTION
from sitemapsmith.options.base import Option
from sitemapsmith.options.kinds import FILE, SWITCH
from sitemapsmith.options.topics import by_topic

# The flags that are not named as their options. One that is given once for each item is singular.
_RENAMED = {
    "destination": "output",
    "headers": "header",
    "params": "param",
    "rules": "rule",
    "extra_sitemaps": "extra_sitemap",
}
_OF_EVERY_COMMAND = {
    "--json": "Print the summary or the error as JSON, with the warnings.",
    "-q --quiet": "Print only warnings and failures.",
    "-v --verbose": "Give the reason for each decision.",
}


class ClickCommand(click.Command):
    """A command of the registry, for click. Its help groups the flags under headings."""

    def __init__(self, command: type[Command], call: Callable[..., None]) -> None:
        arguments = command.arguments()
        positional = [_argument(option) for option in arguments.values() if option.name != "output"]
        self._groups = {
            heading: [_flag(option, command) for option in options]
            for heading, options in flag_groups(command).items()
        }
        self._groups["Messages"] = [
            click.Option(flags.split(), is_flag=True, help=text)
            for flags, text in _OF_EVERY_COMMAND.items()
        ]
        flags = [flag for group in self._groups.values() for flag in group]
        # Click leaves the lines of a paragraph as they are if it starts with \b.
        text = inspect.cleandoc(command.__doc__ or "").replace("Example:", "\b\nExample:")
        super().__init__(command.name(), callback=call, params=[*positional, *flags], help=text)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each group of flags under its heading."""
        for heading, flags in self._groups.items():
            with formatter.section(heading):
                formatter.write_dl(list(filter(None, (f.get_help_record(ctx) for f in flags))))


def flag_groups(command: type[Command]) -> dict[str, list[Option[Any]]]:
    """The options that are flags, by heading. Those that most users need come first."""
    positional = command.arguments().keys() - {"output"}
    options = {name: o for name, o in command.offered().items() if name not in positional}
    first = [options.pop(name) for name in ("output", *command.essentials) if name in options]
    if not first:
        return {"Options": list(options.values())}
    return {"Main options": first, **by_topic(options)}


def as_flag(name: str) -> str:
    """An option's flag."""
    return "--" + _RENAMED.get(name, name).replace("_", "-")


def negated(flag: str) -> str:
    """The flag that turns a switch off."""
    return flag.replace("--", "--no-", 1)


def with_flags(message: str, only: Container[str] | None = None) -> str:
    """A message in which the options that it names, or `only` some, are spelled as flags."""

    def spelled(mention: re.Match[str]) -> str:
        if only is not None and mention["name"] not in only:
            return mention[0]
        flag, value = as_flag(mention["name"]), mention["value"]
        if value == "False":
            return negated(flag)
        return flag if value in (None, "True") else f"{flag} {value[1:-1]}"

    return OPTION_MENTION.sub(spelled, message)


def _argument(option: Option[Any]) -> click.Argument:
    count = -1 if option.kind.repeatable else 1
    return click.Argument([option.name], nargs=count, required=option.required)


def _flag(option: Option[Any], command: type[Command]) -> click.Option:
    flag, text = as_flag(option.name), with_flags(option.help)
    if option.name == "output":
        required = option.required and not command.prints_data
        return click.Option(["-o", flag], metavar="DEST", required=required, help=text)
    if option.kind is SWITCH:
        if option.negatable:
            flag += "/" + negated(flag)
        text += " [on]" if option.default else ""
        return click.Option([flag, option.name], is_flag=True, default=None, help=text)

    if option.kind.repeatable:
        text += " Repeatable."
    if isinstance(option.default, tuple) and option.default:
        text += f" [{','.join(option.default)}]"
    elif option.default or option.variable:
        text += f" [{option.default or '$' + option.variable}]"
    return click.Option(
        [flag, option.name],
        metavar=option.placeholder,
        help=text,
        type=_click_type(option),
        required=option.required,
        multiple=option.kind.repeatable,
        envvar=option.variable or None,
        **_MAPPINGS.get(option.placeholder, {}),
    )


def _click_type(option: Option[Any]) -> Any:
    if option.kind is FILE:
        return click.Path(dir_okay=False, allow_dash=True, readable=False)
    if not option.kind.description:  # the job reads the text itself
        return str
    return {"integer": int, "number": float}.get(str(option.kind.schema["type"]), str)


def _pair(text: str, flag: click.Parameter) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"{text} has no =; write it as {flag.metavar}")
    return name, value


def _value_by_name(_context: click.Context, flag: click.Parameter, given: Any) -> Any:
    return dict(_pair(text, flag) for text in given) or None


def _pages_by_section(_context: click.Context, flag: click.Parameter, given: Any) -> Any:
    pages = defaultdict(list)
    for text in given:
        section, page = _pair(text, flag)
        pages[section].append(page)
    return dict(pages) or None


def _values_by_pattern(_context: click.Context, flag: click.Parameter, given: Any) -> Any:
    rules: dict[str, dict[str, str]] = defaultdict(dict)
    for pattern, text in given:
        key, value = _pair(text, flag)
        rules[pattern][key] = value
    return dict(rules) or None


# How a flag builds a mapping, by the form that its value is written in.
_MAPPINGS: dict[str, dict[str, Any]] = {
    "NAME=VALUE": {"callback": _value_by_name},
    "SECTION=URL": {"callback": _pages_by_section},
    "GLOB KEY=VALUE": {"callback": _values_by_pattern, "nargs": 2},
}
