import random
import sys
from dataclasses import replace

import markdown
import pytest

from sitemapsmith.dating.includes import Markup
from sitemapsmith.dating.sources import SourceReader, lines_not_in
from sitemapsmith.dating.views import words
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from tests.projects import html, write

PARTS = dict.fromkeys(("a.md", "b.md", "c d.py", "docs/near.md", "docs/sub/deep.md"), "")


def views_of(root, text, markup, name="docs/page.md", built="", **fields):
    """The views of what a page pulls in."""
    write(root, {name: text, "page.html": html(built)})
    page = Page("https://example.com/", source=root / name, file=root / "page.html", **fields)
    SourceReader(markup, root).follow(page, Html(page.file.read_bytes(), page.url))
    return page.views[1:]


def follow(root, *arguments, **fields):
    """The files that a page pulls in."""
    views = views_of(root, *arguments, **fields)
    return sorted({view.file.relative_to(root).as_posix() for view in views})


def every_form(root):
    docs = [root / "docs"]
    return Markup(snippets=[root], braces=[root], include_markdown=docs, jinja=docs, rst=docs)


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ('--8<-- "a.md"', ["a.md"]),
        ("```py\n    -8<- 'c d.py:3:5,9:'\n```", ["c d.py"]),
        ('--8<-- "a.md:intro"\r\n--8<-- "b.md::-2"\r\n', ["a.md", "b.md"]),
        ("--8<--\na.md\n\n; b.md\nc d.py:4\n--8<--\nb.md", ["a.md", "c d.py"]),
        (';--8<-- "a.md"\n--8<-- "; b.md"\nSay --8<-- "a.md"\n# --8<-- [start:x]', []),
        ("{!a.md!} and {! b.md !lines=1 3-4}", ["a.md", "b.md"]),
        ("{!> a.md [ln:1-4] | utf-8 !} \\{!b.md!}", ["a.md"]),
        ("{* a.md ln[1:2] hl[2] *}\n{*b.md*}", ["a.md", "b.md"]),
        ('{%\n  include-markdown "../a.md"\n  start="<!--x-->"\n%}', ["a.md"]),
        ("{% include-markdown '**/*p.md' %}", ["docs/sub/deep.md"]),
        ("{%- include 'near.md' -%}{% from 'sub/deep.md' import x %}", sorted(PARTS)[3:]),
        ("{# {% import 'near.md' as n #}{% raw %}{% from 'a.md' {{ x }}{% endraw %}", []),
        ("# Title {#anchor}\n{{ page.title }} {% import 'near.md' as n %}", ["docs/near.md"]),
        ("```{include} ../a.md\n```\n:::{literalinclude} /near.md\n:::", ["a.md", "docs/near.md"]),
        ("````{note}\n```{include} near.md\n```\n````\n```\n```", ["docs/near.md"]),
        ("```{eval-rst}\n.. literalinclude:: near.md\n```", ["docs/near.md"]),
        ("````md\n```{include} near.md\n```\n````\n```rst\n.. include:: near.md\n```", []),
    ],
)
def test_each_form_of_include(tmp_path, text, files):
    write(tmp_path, PARTS)
    assert follow(tmp_path, text, every_form(tmp_path)) == files
    assert follow(tmp_path, text, Markup()) == []


def test_restructuredtext_obeys_no_directive_in_a_sample_or_a_comment(tmp_path):
    write(tmp_path, {**PARTS, "docs/code.py": ".. include:: ../b.md", "docs/rows.csv": ""})
    text = """
        .. include:: <isonum.txt>
        .. note::

           .. include:: ../a.md

        .. literalinclude:: code.py
        .. csv-table::
           :file: rows.csv

        Write this::

            .. include:: near.md

        .. code-block:: rst

           .. include:: near.md

        ..
           .. include:: near.md
        """
    found = follow(tmp_path, text, every_form(tmp_path), "docs/page.rst")
    assert found == ["a.md", "docs/code.py", "docs/rows.csv"]


def test_the_variants_of_a_sample_count_too(tmp_path):
    names = ["app.py", "app_an_py310.py", "big_py39/main.py", "big_py310/main.py"]
    write(tmp_path, dict.fromkeys([*names, "app2.py", "big_py39/other.py"], ""))
    text = "{* app.py *}\n{* big_py39/main.py *}"
    assert follow(tmp_path, text, every_form(tmp_path)) == sorted(names)


@pytest.mark.parametrize(
    "text",
    [
        '--8<-- "https://example.org/a.md"',
        '--8<-- "gone.md"',
        f'--8<-- "{"x" * 5_000}"',
        '{% include-markdown "a\0*" %}',
        "{% include name %}",
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_directive_that_leads_to_no_file_is_passed_over(tmp_path, text):
    assert follow(tmp_path, text, every_form(tmp_path)) == []


@pytest.mark.parametrize(
    ("option", "files"), [("", ["a.md", "b.md"]), ("recursive=false", ["a.md"])]
)
def test_include_markdown_can_leave_inner_directives_as_text(tmp_path, option, files):
    write(tmp_path, {"a.md": '{% include-markdown "b.md" %}', "b.md": ""})
    text = f'{{% include-markdown "a.md" {option} %}}'
    assert follow(tmp_path, text, Markup(include_markdown=[tmp_path])) == files


def test_a_page_can_turn_macros_off_or_on(tmp_path):
    write(tmp_path, PARTS)
    markup, text = Markup(jinja=[tmp_path]), "{% include 'a.md' %}"
    assert follow(tmp_path, text, markup, meta={"render_macros": False}) == []
    markup = replace(markup, is_template=lambda _: False)
    assert follow(tmp_path, text, markup) == []
    assert follow(tmp_path, text, markup, meta={"render_macros": True}) == ["a.md"]


def test_a_guess_looks_in_the_project_and_not_in_the_current_folder(tmp_path, monkeypatch):
    write(tmp_path, {"a.md": "", "elsewhere/b.md": ""})
    monkeypatch.chdir(tmp_path / "elsewhere")
    markup = Markup.guessed([tmp_path / "web/docs"], tmp_path)
    text = '--8<-- "a.md"\n--8<-- "b.md"'
    assert follow(tmp_path, text, markup, "web/docs/page.md") == ["a.md"]


def test_a_guess_takes_no_box_or_variable_for_a_directive(tmp_path):
    write(tmp_path, {**PARTS, "docs/_includes/note.html": "", "src/tides.py": ""})
    text = "::: tip\n\n::: warnings\n\n::: tides\n\n{{ site.url }} {% include note.html a=1 %}"
    text += '\n--8<-- "a.md"'
    markup = Markup.guessed([tmp_path / "docs"], tmp_path)
    files = ["a.md", "docs/_includes/note.html", "src/tides.py"]
    assert follow(tmp_path, text, markup) == files


@pytest.mark.parametrize("seed", range(25))
def test_snippets_are_those_that_the_extension_renders(tmp_path, seed):
    """Each file holds its own name, so the page's HTML tells which were pulled in."""
    draw, names = random.Random(seed), [f"f{number}.md" for number in range(8)]
    forms = ['--8<-- "@"', ';--8<-- "@"', "  -8<- '@'", "--8<--\n@\n--8<--", "--8<--\n; @\n--8<--"]

    def includes():
        return "\n\n".join(draw.choice(forms).replace("@", name) for name in draw.sample(names, 3))

    write(tmp_path, {name: f"shown:{name}\n\n{includes()}" for name in names})
    text, config = includes(), {"pymdownx.snippets": {"base_path": str(tmp_path)}}
    html = markdown.markdown(text, extensions=list(config), extension_configs=config)
    shown = [name for name in names if f"shown:{name}" in html]
    assert follow(tmp_path, text, Markup.of_markdown(config, tmp_path)) == shown


SAMPLE = "import os\n# from\ndef a():\n    pass\n# to\nb = 1\n"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('--8<-- "code.py:2:3,6"', "2 3 6"),
        ('--8<-- "code.py:5"', "5 6"),
        ('--8<-- "code.py::-4"', "1 2"),
        ("{!code.py!lines=1 3-4}", "1 3 4"),
        ("{!> code.py [ln:3-4,6] !}", "3 4 6"),
        ("{!code.py [ln:4-3] !}", "1 2 3 4 5 6"),
        (".. literalinclude:: ../code.py\n   :lines: 1, 5-", "1 5 6"),
        (".. literalinclude:: ../code.py\n   :language: py\n   :pyobject: a", "3 4"),
        (".. literalinclude:: ../code.py\n   :pyobject: gone", "1 2 3 4 5 6"),
        (".. literalinclude:: ../code.py\n   :start-at: a()\n   :end-at: pa", "3 4"),
        (".. include:: ../code.py\n   :start-line: 1\n   :end-line: 3", "2 3"),
        ("```{literalinclude} ../code.py\n:start-after: '# from'\n:end-before: '# to'\n```", "3 4"),
        ("```{literalinclude} ../code.py\n---\nlines: 1\n---\n```", "1 2 3 4 5 6"),
    ],
)
def test_the_part_that_an_include_shows(tmp_path, text, lines):
    write(tmp_path, {"code.py": SAMPLE})
    [view] = views_of(tmp_path, text, every_form(tmp_path))
    expected = [SAMPLE.splitlines()[int(number) - 1] for number in lines.split()]
    assert view.read().strip().splitlines() == expected


@pytest.mark.parametrize(("text", "counts"), [("@", False), ("```\n@\n```", True)])
def test_rewrapping_an_included_file_counts_only_where_it_is_shown_as_code(tmp_path, text, counts):
    write(tmp_path, PARTS)
    [view] = views_of(tmp_path, text.replace("@", '--8<-- "a.md"'), every_form(tmp_path))
    assert view.differs(b"high tide", b"high\ntide") == counts


def test_an_include_outside_the_part_shown_is_not_followed(tmp_path):
    parts = '--8<-- [start:x]\n--8<-- "b.md"\n--8<-- [end:x]\n--8<-- "c d.py"'
    write(tmp_path, {**PARTS, "a.md": parts})
    assert follow(tmp_path, '--8<-- "a.md:x"', every_form(tmp_path)) == ["a.md", "b.md"]


PACKAGE = {
    "tides/__init__.py": """
        raise SystemExit("this must never be imported")
        from ._api import *
        from . import moon as _moon
        from tides._model import Gauge as Meter
        from ._private import helper
        from pathlib import Path
        from ._fast import speed
        __all__ = ["Meter", "Path"]
        __all__.extend(_moon.__all__)
        from .moon import phase
        """,
    "tides/_api.py": "def predict(): '\\d'",
    "tides/_model.py": """
        from typing import Generic
        from . import _base
        class Gauge(_base.Base[int], Generic):
            def read(self): ...
        class Probe(Gauge):
            def __init__(self): self.reset = None
        """,
    "tides/_base.py": "class Base:\n    def __init__(self): ...\n    def reset(self): ...",
    "tides/_private.py": "def helper(): ...",
    "tides/_fast.pyi": "def speed(): ...",
    "tides/_phase.py": "def phase(): ...",
    "tides/moon.py": "from ._phase import phase\n__all__ = ['phase']",
    "tides/circle.py": "from tides.circle import loop",
    "tides/extras/__init__.py": "",
    "tides/extras/plot.py": "",
}


@pytest.mark.parametrize(
    ("name", "anchors", "modules"),
    [
        ("tides.predict", "tides.predict", "_api"),
        ("tides.speed", "tides.speed", "_fast"),
        ("tides.Meter", "tides.Meter", "_model"),
        ("tides.Meter", "tides.Meter Meter(size)", "_base _model"),
        ("tides.Meter.read", "", "_model"),
        ("tides._model.Probe.reset", "", "_base _model"),
        ("tides.Meter.reset", "", "_base"),
        ("tides.extras.plot", "", "plot"),
        ("tides", "tides", "__init__"),
        ("tides", "tides tides.helper os.path", "__init__ _private"),
        ("tides.moon", "", "_phase moon"),
        ("tides.circle.loop", "", "circle"),
        ("broken.x", "", ""),
        ("mkdocs-click", "", ""),
        (".tides", "", ""),
        ("::", "", ""),
    ],
)
def test_docstrings_come_from_the_files_that_define_the_objects(tmp_path, name, anchors, modules):
    write(tmp_path, {**PACKAGE, "broken.py": "def x(:"})
    text = f"# ::: {name}\n\n```\n::: tides.helper\n```"
    built = "".join(f'<h2 id="{anchor}">{anchor}</h2>' for anchor in anchors.split())
    files = follow(tmp_path, text, Markup(python=[tmp_path]), built=built)
    assert [file.rpartition("/")[2].partition(".")[0] for file in files] == modules.split()
    assert "tides" not in sys.modules


def test_a_submodule_in_a_summary_table_counts_but_not_a_link_to_another_module(tmp_path):
    write(tmp_path, PACKAGE)
    built = '<h1 id="tides.extras"></h1><a href="p/#tides.extras.plot"><a href="m/#tides.moon">'
    files = follow(tmp_path, "::: tides.extras", Markup(python=[tmp_path]), built=built)
    assert files == ["tides/extras/__init__.py", "tides/extras/plot.py"]


def test_an_installed_copy_counts_only_as_the_same_file_in_the_project(tmp_path, monkeypatch):
    installed = tmp_path / ".venv/lib/site-packages"
    write(installed, {"same.py": "x = 1", "stale.py": "x = 1"})
    write(tmp_path, {"src/same.py": "x = 1", "src/stale.py": "x = 2"})
    monkeypatch.syspath_prepend(installed)
    text = "::: same.x\n\n::: stale.x"
    assert follow(tmp_path, text, Markup(python=[tmp_path])) == ["src/same.py"]


@pytest.mark.parametrize("seed", range(20))
def test_leaving_out_the_lines_of_a_source_loses_no_foreign_word(seed):
    draw = random.Random(seed)
    lines = [" ".join(f"w{draw.randrange(9_000):04}" for _ in range(9)) for _ in range(200)]
    source = "\n\n".join(f"- {line}" for line in lines if draw.random() < 0.9)
    shown = [line for line in lines if draw.random() < seed / 20]
    text = "\n".join(shown + draw.sample(lines, 5))

    assert words(lines_not_in(source, text)) - words(source) == words(text) - words(source)
    assert not lines_not_in("\n\n".join(lines), "\n".join(lines[::2]))


def test_odd_code_logs_no_warning_that_would_fail_a_strict_build(tmp_path, caplog):
    pytest.importorskip("mkdocstrings_handlers.python")  # which renames griffe's logger
    odd = "from odd import plain\n__all__ = ['x', *plain.__all__]\nx = 1"
    write(tmp_path, {"odd/__init__.py": odd, "odd/plain.py": ""})

    assert follow(tmp_path, "::: odd.x", Markup(python=[tmp_path])) == ["odd/__init__.py"]
    assert not caplog.records


def test_directives_nested_without_end_do_not_exhaust_the_stack(tmp_path):
    fences = ["`" * length for length in range(3, 600)]
    text = "{note}\n".join(reversed(fences)) + "{include} near.md\n" + "\n".join(fences)
    assert follow(write(tmp_path, PARTS), text, every_form(tmp_path)) == ["docs/near.md"]
