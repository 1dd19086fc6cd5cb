"""A batch that gives its columns at once gives what its rows give one by one."""

import json
from itertools import product

from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import FileError
from sitemapsmith.inputs.columns import Columns
from sitemapsmith.inputs.frames import typed_batches
from sitemapsmith.inputs.objects import line_batches
from sitemapsmith.inputs.tables import table_batches
from sitemapsmith.options.input import FileSettings

HEADERS = [["url"], ["url", "lastmod"], ["id", "path", "priority"], ["url", "deleted"]]
HEADERS += [["loc", "file"], ["url", "indexable"], ["url", "section"]]
ODD_CELLS = [
    "",
    " ",
    "#",
    "#DIV/0!",
    "/a;2026-03-05",
    "# /note",
    "url",
    "word",
    "t",
    "no",
    "'=/a",
    '"',
    '"/a\n/b"',
    '5"',
    "\n",
    ",",
    "\t",
]
USUAL_CELLS = st.sampled_from(["/a", "/b c", " /d ", '"/e"', '"/f,""g"""', "/h#i"])


def padded(row):
    return [value or "" for value in row] + [""] * (len(FIELDS) - len(row))


def assert_both_ways_agree(batch):
    if hasattr(batch, "rows_one_by_one"):
        assert repr(list(batch.rows())) == repr(list(batch.rows_one_by_one()))
    if (columns := batch.columns()) is not None:
        rows = [row for _, row in batch.rows()]
        assert all(isinstance(row, tuple) for row in rows)
        assert list(map(padded, zip(*columns, strict=True))) == list(map(padded, rows))


@settings(max_examples=200)
@given(
    st.sampled_from(HEADERS),
    st.sampled_from(",\t"),
    st.lists(USUAL_CELLS, min_size=3, max_size=9),
    st.dictionaries(st.integers(0, 8), st.sampled_from(ODD_CELLS), max_size=2),
)
@example(["loc", "file"], ",", ["'=/a", "/b"], {})
@example(["url", "lastmod"], ",", ["/a\n/b", "/c,/d"], {})  # a short row, then a long one
@example(["url"], "\t", ["/a\t/b\t/c"], {})
def test_a_block_of_a_table(header, delimiter, cells, odd_cells):
    cells = [odd_cells.get(at, cell) for at, cell in enumerate(cells)]
    rows = zip(*[iter(cells)] * len(header), strict=False)
    blocks = [(2, "".join(delimiter.join(row) + "\n" for row in rows))]
    top = delimiter.join(header) + "\n"
    try:
        for batch in table_batches(
            iter([(1, top), *blocks]), "in", FileSettings(delimiter=delimiter)
        ):
            assert_both_ways_agree(batch)
    except FileError as error:
        assert error.code == "quote-open"  # noqa: PT017


def test_a_quoted_cell_is_whole_wherever_its_block_ends():
    for note in map("".join, product('a",\n', repeat=4)):
        cell = note.replace('"', '""')
        lines = f'url,note\n/a,"{cell}"\n/b,5"\n'.splitlines(keepends=True)
        batches = table_batches(enumerate(lines, 1), "in", FileSettings())
        _ignored_column, *rows = [row for batch in batches for _, row in batch.rows()]
        assert rows == [("/a", None), ("/b", None)], note


NAMES = st.lists(st.sampled_from(["url", "path", "lastmod", "id", "deleted"]), unique=True)
VALUES = st.sampled_from(["/a", "/b", "word", None, 0, 1])


@settings(max_examples=100)
@given(NAMES, st.lists(st.tuples(*[VALUES] * 5), min_size=1, max_size=3), st.just([]) | NAMES)
def test_json_lines_and_typed_columns(names, rows, other_names):
    objects = [dict(zip(["url", *names], row, strict=False)) for row in rows]
    chunk = list(zip(*map(dict.values, objects), strict=True))
    for batch in typed_batches(list(objects[0]), [chunk], "the table"):
        assert_both_ways_agree(batch)
    columns = Columns(objects[0], nested=True)
    assert repr(columns.rows(chunk)) == repr(list(map(columns.row, zip(*chunk, strict=True))))
    objects += [dict.fromkeys(other_names, "/c")] if other_names else []
    for batch in line_batches(iter([(1, "\n".join(map(json.dumps, objects)))]), "in"):
        assert_both_ways_agree(batch)
