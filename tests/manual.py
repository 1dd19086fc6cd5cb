"""Reads the examples in a manual, which may be today's or a release's."""

import re

from tests.support import commands, flags


def python_examples(pages):
    """The blocks of Python by page. A comment right above a block says that it cannot run."""
    return {
        name: blocks
        for name, text in sorted(pages.items())
        if (blocks := re.findall(r"(?<!-->\n)```python\n(.*?)```", text, re.DOTALL))
    }


def run_examples(page, blocks):
    """Run one page's blocks in order, as one program."""
    names = {"__name__": "example"}
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    return names


def command_lines(text):
    """The name and the arguments of each command that a text shows."""
    names = "|".join(commands())
    return re.findall(rf"sitemapsmith ({names}) ([^|>`\n]*)", text.replace("\\\n", ""))


def unknown_flags(text):
    """The flags in a text's command lines that their command does not have."""
    known = {name: {*flags(command), "--help"} for name, command in commands().items()}
    return [
        f"{name} {flag}"
        for name, arguments in command_lines(text)
        for flag in re.findall(r"(?<!\S)--?[a-z][a-z-]*", arguments)
        if flag not in known[name]
    ]
