"""The files that derive from the options. Run this module to write them."""

import json
import re

from sitemapsmith.cli import ALL_COMMANDS
from sitemapsmith.cli.flags import as_flag, flag_groups, negated
from sitemapsmith.commands.registry import Command
from sitemapsmith.options.base import Settings
from sitemapsmith.options.input import QuerySettings
from sitemapsmith.options.site import PluginSettings
from tests.support import ROOT

INTRODUCTION = """\
<!-- Written by `python -m tests.reference` from the declarations in sitemapsmith.options. -->

# Options

An option has one name everywhere. On the command line it is a flag. In Python, in a plugin's
settings and in [a jobs file](../large-sites/run.md) it is the name in the second column. In Python,
`output` is the argument `destination`.

Every command also has `--json`, `-q` and `-v`, [for monitors](../large-sites/run.md#watch-it).
[Commands](commands.md) lists the arguments.
"""
PLUGINS = """
## Plugins

These are the options of [MkDocs](../built-sites/mkdocs.md), [Pelican](../built-sites/pelican.md)
and [Sphinx](../built-sites/sphinx.md), whose guides add the few that are their own.
[Django](../large-sites/django.md) takes those of `write` or `sync`.

| Name | Meaning | Default |
|---|---|---|
"""


def options_page():
    """A table for each command, and one for the plugins."""
    text = INTRODUCTION
    for name, command in ALL_COMMANDS.items():
        text += f"\n## {name}\n\n| Flag | Name | Meaning | Default |\n|---|---|---|---|\n"
        for options in flag_groups(command).values():
            text += "".join(f"| {flag_cell(option)} {row(option)}" for option in options)
    return text + PLUGINS + "".join(map(row, PluginSettings.offered().values()))


def flag_cell(option):
    flag = as_flag(option.name)
    if option.name == "output":
        return f"`-o DEST`, `{flag} DEST`"
    if option.negatable:
        return f"`{flag}`, `{negated(flag)}`"
    shown = f"`{flag} {option.placeholder}`" if option.placeholder else f"`{flag}`"
    return f"{shown}, repeatable" if option.kind.repeatable else shown


def row(option):
    default = option.default
    if option.required:
        shown = "Required"
    elif option.variable:
        shown = f"`${option.variable}`"
    elif isinstance(default, bool):
        shown = "On" if default else "Off"
    elif isinstance(default, int | float):
        shown = f"{default:,}"
    else:
        shown = f"`{default if isinstance(default, str) else ','.join(default)}`" if default else ""
    meaning = re.sub(r"([*<|])", r"\\\1", option.help).replace("\\<", "&lt;")
    return f"| `{option.name}` | {meaning} | {shown} |\n"


def mkdocs_schema():
    """What editors complete and check mkdocs.yml with."""
    enabled = "False leaves MkDocs' own sitemap in place."
    properties = {"enabled": {"description": enabled, "type": "boolean", "default": True}}
    for name, option in PluginSettings.offered().items():
        properties[name] = {"description": option.help, **option.kind.schema}
        if option.default not in (None, (), {}):
            properties[name]["default"] = option.default
    options = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    configured = {
        "type": "object",
        "properties": {"sitemapsmith": options},
        "additionalProperties": False,
    }
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "The sitemapsmith entry under plugins in mkdocs.yml",
        "oneOf": [{"const": "sitemapsmith"}, configured],
    }
    return json.dumps(schema, indent=2) + "\n"


KEYWORDS = '''\
"""The options as typed keyword arguments, for editors and type checkers.

`python -m tests.reference` writes this file from the `Settings` classes. Change those instead.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import tzinfo
from typing import Literal, Required, TypedDict

from sitemapsmith.entry import Change, Number, PathName, When
'''


def keywords_module():
    """A `TypedDict` for each class of settings that a function takes, and for its bases."""
    classes = dict.fromkeys(
        base
        for command in ALL_COMMANDS.values()
        for base in reversed(command.__mro__[:-2])
        if not issubclass(base, Command)
    )
    return KEYWORDS + "".join(typed_dict(cls) for cls in classes if cls is not QuerySettings)


def typed_dict(cls):
    def name_of(settings):
        return "TypedDict" if settings is Settings else settings.__name__[:-8] + "Options"

    text = f"\n\nclass {name_of(cls)}({', '.join(map(name_of, cls.__bases__))}, total=False):\n"
    text += f'    """The keywords of `{cls.__name__}`."""\n\n'
    for name, option in cls.options.items():
        if not any(name in base.options for base in cls.__bases__):
            annotation = option.kind.annotation.replace("'", '"')
            annotation = f"Required[{annotation}]" if option.required else f"{annotation} | None"
            text += f"    {name}: {annotation}\n"
    return text


GENERATED = {
    ROOT / "core/sitemapsmith/options/keywords.py": keywords_module,
    ROOT / "docs/reference/options.md": options_page,
    ROOT / "docs/mkdocs.schema.json": mkdocs_schema,
}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        path.write_text(generate(), "utf-8")
