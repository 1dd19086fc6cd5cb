import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith.storage.spreadsheet import csv_lines, unguarded


@given(st.text("a;'\"=+-@\t\r\n,", max_size=8))
def test_no_cell_can_start_a_formula_and_each_can_be_read_back(text):
    [[cell]] = csv.reader(io.StringIO(csv_lines([[text]]).decode(), newline=""))
    assert not re.search(r'(^|;)"*[=+@-]', cell)
    assert unguarded(cell) == text
