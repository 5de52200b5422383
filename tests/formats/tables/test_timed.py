import numpy as np
import pandas as pd
import pytest
from timed_cases import visible_facts

import graphstack as gs
from graphstack.data.times import time_text


def racing(**changes):
    days = pd.to_datetime
    tables = {
        "drivers": pd.DataFrame({"driver_id": [1, 2], "dob": days(["1990-01-01", None])}),
        "races": pd.DataFrame(
            {
                "race_id": [10, 11, 12],
                "practice_date": days(["2020-01-30", "2020-02-27", None]),
                "date": days(["2020-02-01", "2020-03-01", None]),
            }
        ),
        "results": pd.DataFrame(
            {"race_id": [10, 11, 12, None], "driver_id": [1, 1, 2, 2], "points": [5.5, 6, 7, 8]}
        ),
        "labels": pd.DataFrame(
            {
                "driver_id": [1, 2, 1, 1],
                "date": days(["2020-02-01", "2020-02-01", "2020-03-01", "2020-03-02"]),
                "won": [True, False, False, True],
            }
        ),
    }
    return tables | changes


def read(tables, **options):
    return gs.from_tables(tables, **{"target": "labels.won", "horizon": "30d", **options})


def seen(data, key, example):
    """The last argument of each fact that an example sees."""
    table, code = data.tables[key], data.domains[data.timing.examples].code(example)
    rows = table.rows[visible_facts(data, table, code)]
    return sorted(data._decode(table.predicate.types, rows)[-1])


def test_examples_have_their_subjects_ids_and_their_times():
    data = read(racing())
    X, y = data.examples()
    assert list(X) == ["drivers", "at"]
    assert X["drivers"].tolist() == ["1", "1", "1", "2"]
    assert X["at"].dt.strftime("%m-%d").tolist() == ["02-01", "03-01", "03-02", "02-01"]
    assert y.tolist() == [True, False, True, False]
    for given in (
        X,
        X[["at", "drivers"]],
        X.to_numpy(),
        X.astype(str),
        data.domains["labels"].values,
    ):
        assert np.array_equal(data._encode(given), data.labels.rows)


def test_an_example_that_is_not_there_is_refused():
    data = read(racing())
    with pytest.raises(gs.GraphstackError, match="no example of '2' at 2020-03-01"):
        data._encode(pd.DataFrame({"driver_id": [2], "at": ["2020-03-01"]}))
    with pytest.raises(gs.GraphstackError, match="needs the columns drivers, at"):
        data._encode(pd.DataFrame({"drivers": [2]}))


def test_a_row_is_dated_by_its_parent_and_seen_strictly_after():
    data = read(racing())
    assert data.timing.dated_by["races"] == "races_date/2"
    assert seen(data, "points/2", "1/2020-02-01") == []
    assert seen(data, "points/2", "1/2020-03-01") == ["5.5"]
    assert seen(data, "points/2", "1/2020-03-02") == ["5.5", "6"]
    assert "  dated by its races" in data.about["inferred"]


def test_undated_rows_are_counted_and_a_birth_dates_no_row():
    data = read(racing())
    assert any(each.startswith("1 of the rows of races have no date") for each in data.warnings)
    assert any(each.startswith("2 of the rows of results have no dated") for each in data.warnings)
    assert data.timing.known("drivers") is None


def test_another_row_of_labels_is_seen_only_once_it_is_complete():
    data = read(racing())
    assert seen(data, "labels_driver_id/2", "1/2020-03-01") == ["1"]
    assert seen(data, "labels_driver_id/2", "1/2020-03-02") == ["1", "1", "2"]


def test_a_day_is_not_over_at_noon():
    labels = racing()["labels"]
    data = read(racing(labels=labels.assign(date=labels["date"] + pd.Timedelta("12h"))))
    assert seen(data, "points/2", "1/2020-03-01T12:00:00") == ["5.5"]


def test_no_fact_links_the_ends_of_a_dated_row_directly():
    data = read(racing())
    assert not [t for t in data.tables.values() if t.predicate.types == ("races", "drivers")]


def flights():
    asked = pd.date_range("2020-01-01 08:00", periods=60, freq="h", tz="Europe/Paris")
    delay = np.where(np.arange(60) % 3 == 0, 40, 0)
    late = pd.array(delay > 15, "boolean")
    late[45:] = None
    return {
        "flights": pd.DataFrame({"flight_id": range(60), "asked_at": asked, "late": late}),
        "departures": pd.DataFrame(
            {"flight_id": range(60), "left": asked + pd.Timedelta("2h"), "delay": delay}
        )[:45],
    }


def test_events_are_their_own_examples_and_their_outcomes_stay_as_history():
    data = read(flights(), target="flights.late", at="asked_at", horizon=pd.Timedelta("4h"))
    X = data.unlabelled()
    assert (list(X), len(X), data.timing.horizon) == (["flights", "at"], 15, 4 * 3600)
    assert time_text(data.timing.at[0]) == "2020-01-01T07:00:00"
    assert seen(data, "delay/2", "2") == []
    assert seen(data, "delay/2", "3") == ["40"]
    assert not [each for each in gs.check(data).warnings if "away" in each]


def test_times_outlast_the_predicates_that_gave_them():
    data = read(racing())
    assert data.without(["races_date", "labels_date", "race_id"]).timing is data.timing
    assert data != read(racing(), horizon="31d")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "3 months"}, "no length of time"),
        ({"horizon": "0d"}, "no length of time"),
        ({"horizon": None, "at": "labels.date"}, "How long after labels.date"),
        ({"at": "labels.dat"}, "Did you mean 'labels.date'"),
        ({"at": "races.date"}, "not in the table of the labels"),
        ({"as_of": "2020-01-01"}, "Keep one of the two"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gs.GraphstackError, match=message):
        read(racing(), **options)


@pytest.mark.parametrize(
    ("text", "message"), [(None, "labels, row 1 has no date"), ("soon", "row 1: date is 'soon'")]
)
def test_a_missing_or_unreadable_time_is_refused(text, message):
    labels = racing()["labels"].assign(date=["2020-02-01", text, "2020-03-01", "2020-03-02"])
    with pytest.raises(gs.GraphstackError, match=message):
        read(racing(labels=labels), at="labels.date")
