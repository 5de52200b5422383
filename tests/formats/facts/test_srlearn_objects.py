import pytest
import srlearn
from fact_files import labels, people
from srlearn.datasets import load_toy_cancer

import graphstack as gs


def test_srlearns_own_example():
    train, test = load_toy_cancer()
    data = gs.from_srlearn(train, test)
    assert data == gs.from_srlearn(train, test, srlearn.Background(modes=train.modes))
    assert len(data.facts(world="train")) == len(train.facts)
    assert len(labels(data, "test")) == len(test.pos) + len(test.neg)
    assert labels(data, "train")["alice",]
    assert {mode.name for mode in data.modes} == {"friends", "smokes"}


def test_every_option_of_a_background_is_understood():
    train, _ = load_toy_cancer()
    background = srlearn.Background(
        modes=train.modes,
        ok_if_unknown=["smokes/1"],
        bridgers=["friends/2"],
        ranges={"level": ["low", "high"]},
        recursion=True,
        line_search=True,
        use_std_logic_variables=True,
        use_prolog_variables=False,
        load_all_libraries=True,
        load_all_basic_modes=True,
    )
    data = gs.from_srlearn(train, background)
    assert (data, data.warnings) == (gs.from_srlearn(train), ())


@pytest.mark.parametrize("lazy", [False, True])
def test_a_database_from_files(tmp_path, lazy):
    train, _ = load_toy_cancer()
    train.write("toy", tmp_path)
    paths = {role: str(tmp_path / f"toy_{role}.txt") for role in ("pos", "neg", "facts")}
    loaded = srlearn.Database.from_files(**paths, lazy_load=lazy)
    assert gs.from_srlearn(loaded, srlearn.Background(modes=train.modes)) == gs.from_srlearn(train)


@pytest.mark.parametrize("target", ["ill", "age", "lives in"])
def test_there_and_back(target):
    data = people(10).with_target(target)
    train, test, background = gs.to_srlearn(data)
    assert isinstance(train, srlearn.Database)
    assert gs.from_srlearn(train, test, background) == data
    assert len(gs.from_srlearn(train).facts()) >= len(data.facts())


def test_bad_objects_are_named():
    train, _ = load_toy_cancer()
    train.facts = ["smokes(alice).", "smokes(bob"]
    with pytest.raises(gs.GraphstackError, match=r"database\.facts, line 2"):
        gs.from_srlearn(train)
    with pytest.raises(gs.GraphstackError, match="Database, not list"):
        gs.from_srlearn([])
    with pytest.raises(gs.GraphstackError, match="Dataset, not Database"):
        gs.to_srlearn(train)
