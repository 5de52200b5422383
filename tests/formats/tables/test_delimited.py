"""The reader of delimited text, against Python's csv module."""

import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphstack as gs
from graphstack.formats import content
from graphstack.formats.recipe_format import TableRecipe
from graphstack.formats.tables.delimited import parse

PIECES = ["007", "7", "1.50", "9007199254740993", "a", "é", ",", ";", '"', '""', "\n", "\r\n", " "]
CELLS = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
TABLES = st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=6)
HEADER = "a,b,c\n"
quick = settings(max_examples=400, deadline=None, derandomize=True)


def ours(text, verbatim):
    sheet = parse("t", text.encode(), "t.csv", TableRecipe(verbatim=verbatim, separator=","))
    rows = zip(*(column.cells().tolist() for column in sheet.columns.values()), strict=True)
    return list(zip(sheet.lines.tolist(), map(list, rows), strict=True))


def pythons(text, **options):
    reader, rows, line = csv.reader(io.StringIO(text, newline=""), **options), [], 1
    for row in reader:
        rows += [(line, row)] * any(row)
        line = reader.line_num + 1
    return rows[1:]


@quick
@given(TABLES, st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_python_writes_is_read_back_with_its_lines(rows, quoting):
    file = io.StringIO(newline="")
    csv.writer(file, quoting=quoting).writerows(rows)
    text = HEADER + file.getvalue()
    assert ours(text, verbatim=True) == pythons(text)


@quick
@given(TABLES)
def test_any_text_is_read_as_python_does_or_is_refused(rows):
    """The cells are not quoted, so quotes stay open and rows come out long or short."""
    text = HEADER + "\n".join(map(",".join, rows))
    try:
        expected = pythons(text, strict=True)
    except csv.Error as error:
        is_open = "end of data" in str(error) or "END" in pythons(f"{text}\nEND")[-1][1][-1][1:]
        expected = None if is_open else pythons(text)
    is_sound = expected is not None and not any("".join(r[3:]).strip() for _, r in expected)
    try:
        found = ours(text, verbatim=True)
    except gs.GraphstackError as error:
        # Python lets a stray quote swallow the lines down to the next one.
        swallows = any("\n" in cell for _, row in expected or () for cell in row)
        assert not is_sound or swallows
        assert "t.csv, line " in str(error)
    else:
        assert is_sound
        padded = [(line, [*row, "", ""][:3]) for line, row in expected]
        assert found == [(line, row) for line, row in padded if any(row)]


def test_ids_keep_their_zeros_and_digits():
    text = "id,n,x\n007,9007199254740993,1\n7,9007199254740992,2\n"
    assert ours(text, verbatim=False) == pythons(text)


def test_a_quote_left_open_in_the_last_column_is_refused():
    rows = [f"{i},x,{'open' if i != 5 else chr(34) + 'open'}" for i in range(60)]
    with pytest.raises(gs.GraphstackError, match="line 7: a quote is never closed"):
        ours(HEADER + "\n".join(rows), verbatim=False)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.graphml.gz", "t.json.xz"])
def test_a_file_that_expands_too_far_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(content, "ALWAYS_UNPACKED", 100_000)
    pack = gzip.compress if name.endswith("gz") else lzma.compress
    (tmp_path / name).write_bytes(pack(b"a,b\n" * 500_000))
    with pytest.raises(gs.GraphstackError, match="expands to over 100 times"):
        gs.read(tmp_path / name)


@pytest.mark.parametrize(
    "text", ["c0,70,yes\nc1,57,no\nc2,41,yes\n", "Ann,red,yes\nBo,red,no\nCy,red,yes\n"]
)
def test_a_first_line_of_data_is_no_header(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(gs.GraphstackError, match="line 1 is like the rows below it"):
        gs.read(tmp_path)


def test_years_may_be_headings(tmp_path):
    (tmp_path / "t.csv").write_text("land,2019,2020\nPeru,1.5,2\nChad,3,4\nFiji,5,6\n")
    assert gs.read(tmp_path).fact_counts == {"2019/2": 3, "2020/2": 3, "land/2": 3}
