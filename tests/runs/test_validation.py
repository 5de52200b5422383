"""A source's validation examples choose settings, and are neither learned from nor scored."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from stack_data import town, with_flipped

import graphstack as gs
from graphstack.data.schema import SPLITS
from graphstack.data.splits import make_splits
from graphstack.errors import InputError
from graphstack.runs.evaluation import evaluate
from graphstack.runs.settings import Settings

PARTS = np.array(["train", "train", "val", "test"] * 15)


def people(**more):
    random = np.random.default_rng(0)
    columns = {"age": random.normal(size=60).round(3), "ill": random.random(60) < 0.5, **more}
    return pd.DataFrame({"id": [f"p{n}" for n in range(60)], **columns})


def masks(parts=PARTS):
    return {f"{part}_mask": parts == part for part in ("train", "val", "test")}


def as_graph():
    graph = nx.path_graph(people()["id"])
    nx.set_node_attributes(graph, people(**masks()).set_index("id").to_dict("index"))
    return gs.read(graph, target="ill")


def as_folders(folder):
    for part in set(PARTS):
        (folder / part).mkdir()
        rows = people()[part == PARTS]
        for role, ids in (("pos", rows["id"][rows["ill"]]), ("neg", rows["id"][~rows["ill"]])):
            (folder / part / f"{part}_{role}.txt").write_text("".join(f"ill({i}).\n" for i in ids))
        facts = "".join(
            f"age({i}, {age}).\n" for i, age in zip(rows["id"], rows["age"], strict=True)
        )
        (folder / part / f"{part}_facts.txt").write_text(facts)
    return gs.read(folder)


SOURCES = {
    "column": lambda _: gs.from_tables({"people": people(part=PARTS)}, target="people.ill"),
    "masks": lambda _: gs.from_tables({"people": people(**masks())}, target="people.ill"),
    "tables": lambda _: gs.from_tables(
        {part: people()[part == PARTS] for part in ("train", "val", "test")}, target="train.ill"
    ),
    "graph": lambda _: as_graph(),
    "folders": as_folders,
}


def ids_at(data, places):
    return set(data.examples()[0].iloc[places, 0])


@pytest.mark.parametrize("source", SOURCES)
def test_each_way_to_give_a_split(source, tmp_path):
    data = SOURCES[source](tmp_path)
    (split,) = make_splits(data)

    for part, places in (("train", split.train), ("val", split.validation), ("test", split.test)):
        assert ids_at(data, places) == set(people()["id"][part == PARTS])
    assert not [key for key in data.tables if "mask" in key or "part" in key]
    assert gs.read(gs.export(data, tmp_path / "out")) == data


def test_with_no_test_labels_the_test_comes_from_the_training_examples():
    table = people(split=np.where(PARTS == "test", "train", PARTS))
    data = gs.from_tables({"people": table}, target="people.ill")
    (split,) = make_splits(data)

    assert ids_at(data, split.validation) == set(table["id"][PARTS == "val"])
    assert sorted([*split.train, *split.test, *split.validation]) == list(range(60))


def test_other_values_of_a_split_column_are_never_learned_from():
    for values, tested in ((["test_id", "test_ood"], 30), (["none", "none"], 6)):
        table = people(subset=["train", "val", *values] * 15)
        (split,) = make_splits(gs.from_tables({"people": table}, target="people.ill"))
        assert len(split.validation) == 15 and len(split.test) == pytest.approx(tested, abs=1)
        assert len(split.train) <= 15


def test_a_run_names_each_role_and_one_of_several_splits():
    other = np.where(np.arange(60) < 4, "none", np.roll(PARTS, 1))
    table = people(split_1=PARTS, split_2=other)
    run = gs.run({"people": table}, target="people.ill", split="split_2", trees=2, refit=True)

    roles = {"train": "out_of_fold", "val": "validation", "test": "test", "none": "unused"}
    found = run.predictions.set_index(run.predictions.columns[0])["role"]
    assert found[table["id"]].tolist() == [roles[each] for each in other]
    assert run.model.levels()[0].estimator.n_examples_ == 56
    with pytest.raises(InputError, match="split_1"):
        make_splits(run.data, split="split_3")


def test_what_only_looks_like_a_split_stays_a_fact():
    table = people(team=["training", "dev"] * 30, is_test=PARTS == "test", by=["train", "bus"] * 30)
    data = gs.from_tables({"people": table}, target="people.ill")
    assert not data.labels.splits.any() and len(data.tables) == 4


def test_masks_that_overlap_are_refused():
    table = people(**masks() | {"test_mask": PARTS != "train"})
    with pytest.raises(InputError, match="15 examples in two splits"):
        gs.from_tables({"people": table}, target="people.ill")


@pytest.mark.slow
def test_validation_labels_choose_the_level_and_teach_nothing():
    data = town(500, agreement=0.9)
    parts = np.array([SPLITS.index(each) for each in ("train", "validation", "test")], np.int8)
    labels = replace(data.labels, splits=parts[np.arange(len(data.labels.rows)) % 3])
    data = replace(data, declared={"camp": labels})
    (split,) = make_splits(data)

    true, false = (
        evaluate(each, split, Settings.of(trees=3, folds=3))
        for each in (data, with_flipped(data, split.validation))
    )

    assert len(true.levels) > 1 and len(false.levels) == 1
    assert true.levels[:2] == (false.levels + false.candidates)[:2]
