"""Tables as people save them."""

import csv
import gzip
import io
import unicodedata

import pandas as pd
import pytest

import graphstack as gs
from graphstack.formats.tables import delimited, sheet

HEADER = ["id", "city", "zip", "income", "joined", "referred_by", "ill"]
ROWS = [
    ["1", "Köln", "01234", "52000.5", "2021-03-14", "", "yes"],
    ["2", "Paris, TX", "75460", "1234.25", "2020-12-25", "1", "no"],
    ["3", "Köln", "01234", "-800", "2022-01-02", "1", "no"],
    ["4", "Lyon", "69001", "", "2019-07-30", "2", ""],
]


def text(rows=ROWS, header=HEADER, *, delimiter=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n", **options).writerows([header, *rows])
    return file.getvalue()


def changed(column, spell):
    place = HEADER.index(column)
    return [[spell(c) if c and i == place else c for i, c in enumerate(row)] for row in ROWS]


def dated(spelling):
    return text(changed("joined", lambda day: pd.Timestamp(day).strftime(spelling)))


def serial(day):
    return str((pd.Timestamp(day) - pd.Timestamp("1899-12-30")).days)


@pytest.fixture
def read(tmp_path):
    def read(content, name="people.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gs.read(tmp_path / name, target="people.ill", **{"as_of": "2023-01-01", **options})

    return read


def test_the_clean_file(read):
    facts = set(read(text()).facts())
    assert len(facts) == 18
    assert {fact for fact in facts if fact[1] == "3"} == {
        ("city", "3", "Köln"),
        ("days_since_joined", "3", "364"),
        ("income", "3", "-800"),
        ("referred_by", "3", "1"),
        ("zip", "3", "01234"),
    }


VARIANTS = {
    "semicolons": text(changed("income", lambda x: x.replace(".", ",")), delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "byte-order mark": "\ufeff" + text(),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last line break": text().rstrip(),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "upper case": text(header=[name.upper() for name in HEADER]),
    "padding": text([[f" {c} " for c in row] for row in ROWS], [f" {h} " for h in HEADER]),
    "empty rows": "\n" + text([ROWS[0], [], [""] * 7, *ROWS[1:], [], [" "]]),
    "empty last column": text([[*row, ""] for row in ROWS], [*HEADER, ""]),
    "title": "People of 2023\nExported, with care\n\n" + text(),
    "title in a spreadsheet": "People,,,,,,\n,,,,,,\n" + text(),
    "row of units": text([["", "", "", "EUR", "", "", ""], *ROWS]),
    "total": text([*ROWS, ["Total", "", "", "52434.75", "", "", ""]]),
    "German total": text([*ROWS, ["Summe", "", "", "52434.75", "", "", ""]]),
    "some keys as floats": text().replace(",1,no", ",1.0,no", 1),
    "code fence": f"```csv\n{text()}```\n",
    "header again": text([*ROWS[:2], HEADER, *ROWS[2:]]),
    "comment": text([*ROWS[:2], ["# checked", " twice"], *ROWS[2:]]),
    "footnotes": text([*ROWS, ["Total", "", "", "1"], ["Source: our records"], ["Page 1"]]),
    "macOS accents": unicodedata.normalize("NFD", text()),
    "guarded zeros": text(changed("zip", '="{}"'.format)),
    "currency code": text(changed("income", "EUR {}".format)),
    "minus last": text(changed("income", lambda x: x.replace("-800", "800.00-"))),
    "wide digits": text(changed("income", lambda x: "".join(chr(0xFEE0 + ord(c)) for c in x))),
    "mixed yes and no": text().replace(",no\n", ",N\n", 1),
    "R's row names": text([[f"{i}", *row] for i, row in enumerate(ROWS, start=1)]),
    "pandas' index": text([[i, *row] for i, row in enumerate(ROWS)], ["", *HEADER]),
    "keys as floats": text(changed("referred_by", "{}.0".format)),
    "thousands": text(changed("income", lambda x: f"{float(x):,.2f}")),
    "currency": text(changed("income", "{} €".format)),
    "NA": text([[cell or "NA" for cell in row] for row in ROWS]),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "named months": dated("%b %d, %Y"),
    "compact dates": dated("%Y%m%d"),
    "East Asian dates": dated("%Y年%m月%d日"),
    "a named zone": dated("%Y-%m-%d 01:00 CET"),
    "midnight": dated("%Y-%m-%dT00:00:00Z"),
    "serial dates": text(changed("joined", serial)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_same_dataset(read, name):
    assert read(VARIANTS[name]) == read(text())


def test_a_row_that_is_left_out_is_reported(read):
    assert "line 6 is a total" in read(VARIANTS["total"]).warnings[0]


def test_gzip_and_parquet(read):
    frame = pd.read_csv(io.StringIO(text()), dtype={"zip": str}, parse_dates=["joined"])
    clean = read(text())
    assert read(gzip.compress(VARIANTS["tabs"].encode()), "people.tsv.gz") == clean
    assert read(frame.to_parquet(), "people.parquet") == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_an_option_that_the_error_names(read, encoding):
    with pytest.raises(gs.GraphstackError, match=r"people\.csv is not UTF-8.*--encoding"):
        read(text().encode(encoding))
    assert read(text().encode(encoding), encoding=encoding) == read(text())


def test_an_ambiguous_date_is_a_question(read):
    content = "id,joined,ill\n1,01/12/2022,yes\n2,02/03/2020,no\n"
    with pytest.raises(gs.GraphstackError, match=r"line 2: joined is '01/12/2022'.*--day-first"):
        read(content)
    assert ("days_since_joined", "1", "31") in read(content, day_first=True).facts()
    assert ("days_since_joined", "1", "354") in read(content, day_first=False).facts()


def test_an_ambiguous_number_is_a_question(read):
    content = "id;income;ill\n1;1.234;yes\n2;5.678;no\n"
    with pytest.raises(gs.GraphstackError, match=r"line 2: income is '1\.234'.*--decimal"):
        read(content)
    assert ("income", "1", "1234") in read(content, decimal=",", as_of=None).facts()
    assert ("income", "1", "1.234") in read(content, decimal=".", as_of=None).facts()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("1,2\n3,4\n", "line 1: these are numbers"),
        (text() + '5,"Rome\n', "line 6: a quote is never closed"),
        (text() + "5,Rome,1,2,2020-01-01,1,no,more\n", "line 6: 8 cells, but the header has 7"),
        (text() + "4,Rome,1,2,2020-01-01,1,no\n", "line 6: id '4' is also the key"),
        (text() + "5,Rome,1,2,2020-02-31,1,no\n", "line 6: joined is '2020-02-31'"),
        (text() + "5,Rome,1,2,,,\n6,Rome,1,lots,,,\n", "line 7: income is 'lots'"),
        ('id,v,ill\n1,"3 nail,no\n2,"x",no\n', "line 2: a quote is never closed"),
        ("id,v,ill\n1,a\0,no\n", "line 2 has a NUL"),
        ("id,ID,ill\n1,2,no\n", "two columns named 'id'"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(read, content, message):
    with pytest.raises(gs.GraphstackError, match=rf"people\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["people.csv.gz", "people.parquet"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(gs.GraphstackError, match=name):
        read(text(), name)


@pytest.mark.parametrize("limit", ["MAX_LINE_LENGTH", "MAX_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(sheet if limit == "MAX_CELLS" else delimited, limit, 20)
    with pytest.raises(gs.GraphstackError, match="the limit"):
        read(text())


def test_a_folder_its_recipe_and_its_stray_files(tmp_path):
    folder = tmp_path / "clinic"
    folder.mkdir()
    (folder / "people.csv").write_text(text(), "utf-8")
    (folder / "visits.TSV").write_text("person_id\tward\n1\tA\n1\tB\n")
    for stray in ("._people.csv", "~$people.csv", "notes.md"):
        (folder / stray).write_bytes(b"\xff")
    data = gs.read(folder, target="people.ill", write_recipe=tmp_path / "clinic.toml")
    assert data.name == "clinic"
    assert {("ward", "1", "A"), ("ward", "1", "B")} <= set(data.facts())
    assert gs.read(tmp_path / "clinic.toml") == data


def test_pubmed_needs_only_its_target(shared_data):
    checked = gs.check(gs.read(shared_data / "pubmed", target="papers.topic"))
    assert checked.types == {"papers": 19_717}
    assert checked.predicates == {"links/2": 44_324, "words/3": 988_031}
    assert checked.warnings == ()


def test_mutagenesis_with_its_three_header_rows(shared_data):
    checked = gs.check(gs.read(shared_data / "mutagenesis_csv", target="molecule.mutagenic"))
    assert checked.types == {"atom": 4893, "molecule": 188}
    assert (checked.positives, checked.predicates["bond/2"]) == (125, 5243)


@pytest.mark.parametrize(
    ("variant", "warning"),
    [
        ("header again", "line 4 is the header again"),
        ("comment", "line 4 is a comment"),
        ("footnotes", "line 6 is a total or a footer, and was left out, with 2 more"),
        ("row of units", "line 2 is a row of units"),
    ],
)
def test_rows_that_are_not_data_are_reported(read, variant, warning):
    (said,) = read(VARIANTS[variant]).warnings
    assert warning in said


def test_a_last_row_with_only_its_key_is_data(read):
    assert (
        read("name,ill\nAnn Lee,yes\nBob,no\nMary Jo Smith,\n", as_of=None).unlabelled().size == 1
    )


def test_a_row_that_is_cut_short_is_reported(read):
    (said,) = read(text() + "5,Rome").warnings
    assert "fewer cells" in said
    assert said.endswith("line 6.")


def test_a_cell_may_span_lines(read):
    data = read('id,motto,ill\n1, "say ""hi"",\nthen go" ,yes\n2,5" nail,no\n', as_of=None)
    assert set(data.facts()) == {("motto", "1", 'say "hi",\nthen go'), ("motto", "2", '5" nail')}


def test_values_that_look_alike_stay_apart_and_are_reported(read):
    data = read(text([*ROWS, ["5", "KÖLN.", "69001", "1", "2020-01-01", "", "no"]]))
    assert ("city", "5", "KÖLN.") in data.facts()
    assert "line 6: city is 'KÖLN.', which is kept apart from 'Köln'" in data.warnings[0]


def test_nobody_is_born_in_the_future(read):
    data = read("id,dob,ill\n1,14/03/66,yes\n2,31/12/22,no\n")
    days = (pd.Timestamp("2023-01-01") - pd.Timestamp("1966-03-14")).days
    assert data.facts() == [("days_since_dob", "1", str(days)), ("days_since_dob", "2", "1")]


def test_a_databases_dates_for_never_and_for_ever(tmp_path):
    rows = "id,due,y\n1,0000-00-00,a\n2,9999-01-01,b\n3,2020-01-01,b\n4,2021-01-01,a\n"
    (tmp_path / "t.csv").write_text(rows)
    days = [fact[2] for fact in gs.read(tmp_path, target="y").facts()]
    assert days == ["9999-01-01", "2020-01-01", "2021-01-01"]


def test_a_heading_in_words_answers_to_underscores(tmp_path):
    (tmp_path / "t.txt").write_text("Id\tIs Ill\n1\tyes\n2\tno\n")
    assert gs.read(tmp_path / "t.txt", target="t.is_ill").target.name == "is ill"


def test_files_beside_the_tables(tmp_path):
    (tmp_path / "people.csv").write_text(text(), "utf-8")
    (tmp_path / "background.txt").write_text("Why we collected this")
    (tmp_path / "visits.sav").touch()
    assert "background.txt, visits.sav" in gs.read(tmp_path, target="people.ill").warnings[-1]


@pytest.mark.parametrize(
    "title", ["People, 2024\n", "People, all wards\n\n", "Exported,2024-01-05\nBy,Ann\n,\n"]
)
def test_a_title_as_wide_as_the_table(read, title):
    table = "id,ill\n1,yes\n2,no\n3,no\n"
    assert read(title + table, as_of=None) == read(table, as_of=None)


def test_a_first_row_that_looks_like_a_heading_is_data(read):
    assert read("state,ill\nID,yes\nOH,no\n", as_of=None).examples()[0]["people"].tolist() == [
        "ID",
        "OH",
    ]


def test_dates_that_are_not_read_are_reported(read):
    data = read("id,datum,ill\n1,31. März 2020,yes\n2,1. Mai 2024,no\n", as_of=None)
    assert "line 2: datum is '31. März 2020', which was not read as a date" in data.warnings[0]


def test_links_with_no_header_keep_their_first_line(tmp_path):
    (tmp_path / "people.csv").write_text("id,ill\nAnn,yes\nBob,no\nCy,no\n")
    (tmp_path / "knows.csv").write_text("Ann,Bob\nBob,Cy\nBob,Ann\n")
    assert ("knows", "Ann", "Bob") in gs.read(tmp_path, target="ill").facts()
