import csv
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstack.formats.tables.spreadsheet import csv_text, guarded, unguarded

TEXTS = st.text("=+-@'\" \t\r\n;,a1", max_size=8)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"])
def test_a_formula_is_text_in_a_cell_and_in_a_heading(text):
    heading, row = csv.reader(io.StringIO(csv_text(pd.DataFrame({text: [text]}))))
    assert heading == row
    assert row[0].startswith("'")


def test_numbers_and_missing_values_stay():
    frame = pd.DataFrame({"a": [-1.5, None], "b": ["-3", "a-b"]})
    assert csv_text(frame) == "a,b\r\n-1.5,-3\r\n,a-b\r\n"


@given(TEXTS, st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_takes(text, separator):
    written = csv_text(pd.DataFrame({"a": ["x"], "b": [text]}))
    for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator):
        for cell in row:
            assert not re.match(r"\s*[-=+@]", cell) or re.fullmatch(r"[-+]1+", cell)


@given(TEXTS)
def test_the_guard_can_be_taken_off(text):
    assert unguarded(guarded(text)) == text
