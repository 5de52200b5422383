"""Every statistic, in every evaluator and printer. One that is added must appear in them all."""

from dataclasses import replace

import numpy as np
import pytest
from learn_cases import NaiveProver, random_data
from report_cases import random_model

import graphstack as gs
from graphstack.engine.prover import holds, values_of
from graphstack.logic.rules import STATISTICS, Aggregate, Leaf, Literal, Quantity, Split
from graphstack.models.boosting.advice import count_advice
from graphstack.models.boosting.jars.loading import from_ensemble

DATA = random_data(3)._sharing_facts(name="statistics")
ROWS, BODY = DATA.labels.rows, (Literal("knows", (0, 1)), Literal("paid", (1, 2, 3)))


def quantity(statistic):
    return Quantity(statistic, None if statistic == "count" else 3, BODY)


def case(statistic):
    """A model of one test on the statistic, and who passes it according to the naive prover."""
    values = np.unique(values_of(DATA, quantity(statistic), ROWS, DATA.target.types))
    middle = np.count_nonzero(~np.isnan(values)) // 2
    test = (Aggregate(quantity(statistic), ">=", float(values[middle - 1 : middle + 1].mean())),)
    passes = NaiveProver(DATA).counts(test, ROWS) > 0
    assert 0 < passes.sum() < len(passes)
    return model_of(test), test, passes


def model_of(test):
    trees = ((Split(test, Leaf(1.0), Leaf(-1.0)),),)
    return from_ensemble(replace(random_model(DATA, 0).ensemble_, trees=trees), DATA)


@pytest.mark.parametrize("statistic", STATISTICS)
def test_the_prover_prolog_advice_and_model_files_agree(statistic, tmp_path):
    model, test, passes = case(statistic)
    assert holds(DATA, test, ROWS).tolist() == passes.tolist()
    clause = next(line for line in model.rules(format="prolog").splitlines() if ":-" in line)
    assert count_advice(clause, DATA, ROWS, model.classes_).tolist() == passes.tolist()
    model.save(tmp_path / "model.json")
    assert gs.load_model(tmp_path / "model.json", DATA).ensemble_ == model.ensemble_


@pytest.mark.slow
@pytest.mark.parametrize("statistic", STATISTICS)
def test_cypher_agrees(graph, statistic):
    model, _, passes = case(statistic)
    if DATA.name not in set(graph.datasets()["name"]):
        graph.load(DATA)
    table = graph.query(model.to_cypher(graph=graph))
    assert list(table["value"]) == list(model.predict(table[["person", "world"]]))
    assert table["value"].sum() == passes.sum()


def test_each_statistic_has_words_of_its_own():
    tests = [(Aggregate(quantity(each), ">=", 1.0),) for each in STATISTICS]
    assert len({model_of(test).rules(format="text") for test in tests}) == len(STATISTICS)


def test_an_unknown_statistic_is_never_taken_for_another():
    model = model_of((Aggregate(quantity("median"), ">=", 1.0),))
    uses = [lambda: model.predict(DATA.examples()[0]), model.to_cypher]
    for use in [*uses, *(lambda f=f: model.rules(format=f) for f in ("text", "prolog"))]:
        with pytest.raises(KeyError, match="median"):
            use()
