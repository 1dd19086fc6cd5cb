"""Which edits a reader would see."""

import random
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest
from markdown_it import MarkdownIt

from sitemapsmith.dating import views
from sitemapsmith.dating.api import Objects
from sitemapsmith.dating.views import Prose

MARKDOWN = """\
---
title: Tides
tags: [sea]
---
# High water

It gives a list[int] of *depths* & [times](a.md), for 3 days.

* one
* two

1. first
2. second

![Map](map.png)

```py
if x:
    y()
```

!!! note
    ```py title="a.py"
    if a:
        b()
    ```

[shared]: https://example.org/one
"""

RST = """\
:tocdepth: 2

High water
~~~~~~~~~~

It gives a list of depths
for 3 days.

- one item that is
  long
- two

.. a comment

Run this::

    make
    clean
"""


def counts(view, text, old, new):
    assert old in text
    return view.differs(text.encode(), text.replace(old, new).encode())


def page(dialect):
    return Prose(Path("page"), dialect=dialect, is_page=True)


@pytest.mark.parametrize("dialect", [views.COMMONMARK, views.PYTHON_MARKDOWN])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("tags: [sea]", "tags:\n  - ocean\nweight: 2", False),
        ("title: Tides", 'title: "Tides"', False),
        ("# High water", "High water\n===", False),
        ("list[int] of", "list\\[int]\nof", False),
        ("*depths*", "_depths_", False),
        ("&", "&amp;", False),
        ("[times](a.md), for 3 days.", "[times][when], for 3 days.\n\n[when]: a.md", False),
        ("\n* ", "\n- ", False),
        ("2. second", "1. second", False),
        ("![Map]", "<!-- lint-disable alt -->\n\n![Map]", False),
        ("\n", " \r\n", False),
        ("title: Tides", "title: Seas", True),
        ("tags: [sea]", "description: Of the sea", True),
        ("tags: [sea]", "template: home.html", True),
        ("# High", "## High", True),
        ("High water", "high water", True),
        ("It gives a", "a It gives", True),
        ("3 days", "4 days", True),
        ("3 days", "-3 days", True),
        ("a.md", "b.md", True),
        ("map.png", "chart.png", True),
        ("*depths*", "depths", True),
        ("    y()", "y()", True),
        ("        b()", "    b()", True),
        ("a.py", "py.a", True),
        ("org/one", "org/two", True),
        ("![Map]", "<!-- material/tags -->\n\n![Map]", True),
    ],
)
def test_markdown(dialect, old, new, expected):
    assert counts(page(dialect), MARKDOWN, old, new) == expected


def test_an_escape_that_only_another_renderer_needs_counts():
    assert counts(page(views.COMMONMARK), "x.y.Z | x > 0", "|", "\\|")


def test_each_dialect_is_judged_by_its_own_renderer():
    edit = ("Take these\n- one", "these\n", "these\n\n")
    assert counts(page(views.PYTHON_MARKDOWN), *edit)
    assert not counts(page(views.COMMONMARK), *edit)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nprice: 5\n---\nText", False),
        ("+++\nprice = 5\n+++\nText", False),
        ("Title: A\nPrice: 5\n\nText", False),
        ("---\nlayout: post\nprice: 5\n---\nText", False),
        ("---\nprice: 5\n---\n", True),
        ("---\ntemplate: shop.html\nprice: 5\n---\nText", True),
        ("---\nprice: 5\n---\nIt costs {{ page.meta.price }}", True),
    ],
)
def test_other_front_matter_counts_only_where_the_page_may_show_it(text, expected):
    assert counts(page(views.PYTHON_MARKDOWN), text, "5", "9") == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (":tocdepth: 2", ":orphan:", False),
        ("depths\nfor", "depths for", False),
        ("that is\n  long", "that\n  is long", False),
        ("~~~~~~~~~~", "~~~~~~~~~~~~", False),
        (".. a comment", ".. a comment\n   a", False),
        ("3 days", "4 days", True),
        ("\n- two", " - two", True),
        ("make\n    clean", "make clean", True),
        ("    clean", "        clean", True),
        ("depths\nfor", "depths\n\nfor", True),
    ],
)
def test_restructuredtext(old, new, expected):
    assert counts(page(views.SPHINX_RST), RST, old, new) == expected


def test_fields_below_the_title_are_metadata_to_pelican_and_text_to_sphinx():
    edit = ("Tides\n#####\n\n:tags: sea\n\nText\n", "sea", "ocean")
    assert not counts(page(views.PELICAN_RST), *edit)
    assert counts(page(views.SPHINX_RST), *edit)


@pytest.mark.parametrize("seed", range(20))
def test_comparing_words_and_blocks_gives_the_answer_of_rendering_it_all(seed):
    draw = random.Random(seed)
    pieces = ["tide", "*sea*", "_sea_", "&amp;", "&", "3", "[a](b.md)", "moon.", "\n\nx", "\n\n# x"]
    old = draw.choices(pieces, k=12)
    for _ in range(20):
        new = list(old)
        new.insert(draw.randrange(12), new.pop(draw.randrange(12)))
        new[draw.randrange(12)] = draw.choice(pieces)
        texts = ["Start " + " ".join(old), "Start " + " ".join(draw.choice([old, new]))]
        texts[1] = texts[1].replace(*draw.choice([("*", "_"), ("&amp;", "&"), (" t", "\nt")]))
        before, after = (MarkdownIt().render(text).split() for text in texts)
        assert page(views.COMMONMARK).differs(*map(str.encode, texts)) == (before != after)


MODULE = dedent('''\
    """The module."""
    import os
    __version__ = "1.0"
    __all__ = ["Buoy", "borrowed"]

    def other():
        """Another function."""

    class Buoy:
        """A buoy that
        floats."""

        def __init__(self, size=1):
            #: Its colour.
            self.colour = "red"

        def depth(self, at: int = 0) -> float:
            """Give the depth.

            >>> if deep:
            ...     dive()
            """
            return at

        def sink(self): ...
        def _bob(self): ...
    ''')


def objects(*names, with_source=()):
    return Objects(Path("tides.py"), names=frozenset(names), with_source=frozenset(with_source))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("import os", "import sys", False),
        ("1.0", "2.0", False),
        ("Another", "A second", False),
        ("return at", "return abs(at)", False),
        ("that\n    floats", "that floats", False),
        ("at: int = 0", "\n        at: int = 0,\n    ", False),
        ("    def _bob(self): ...\n", "", False),
        ("def sink(self)", "def sink(self, fast)", False),
        ("floats", "drifts", True),
        ("at: int = 0", "at: int = 1", True),
        ("-> float", "-> int", True),
        ("...     dive", "... dive", True),
        ("Its colour", "Its hue", True),
        ("class Buoy", "class Buoy(Base)", True),
        ("    def sink(self): ...\n", "", True),
        ("import os", "import (", True),
    ],
)
def test_python_objects(old, new, expected):
    assert counts(objects("Buoy", "Buoy.depth", "Buoy.colour"), MODULE, old, new) == expected


def test_a_body_counts_where_the_page_shows_the_source():
    view = objects("Buoy.depth", with_source=["Buoy.depth"])
    assert counts(view, MODULE, "return at", "return abs(at)")
    assert not counts(view, MODULE, "import os", "import os\nimport sys")


def test_what_is_computed_for_a_signature_or_a_docstring_counts():
    code = "DEPTH = 5\ndef dive(to=DEPTH): ...\ndive.__doc__ = 'Down'\n"
    assert counts(objects("dive"), code, "Down", "Under")
    assert not counts(objects("dive"), code, "5", "9")
    assert counts(replace(objects("dive"), shows_values=True), code, "5", "9")


def test_code_that_is_nested_too_deeply_counts_as_a_whole():
    assert counts(objects("SUM"), "import os\nSUM = " + "1 + " * 900 + "1", "os", "re")


def test_a_module_changes_when_it_stops_exporting_a_name():
    assert counts(objects("", "__all__"), MODULE, ', "borrowed"', "")
    assert not counts(objects("other"), MODULE, ', "borrowed"', "")
