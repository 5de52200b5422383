import numpy as np
import pytest

import graphstack as gs
from graphstack.data import DatasetBuilder, Predicate


def university():
    builder = DatasetBuilder("university")
    builder.add_facts(Predicate("publication", ("title", "person")), [["t"], ["ann"]])
    for name in ("taught", "ta"):
        builder.add_facts(Predicate(name, ("person", "course")), [["ann"], ["c"]])
    return builder.build()


def test_there_are_as_many_walks_as_boostsrl_lists():
    assert len(gs.walks(university(), "person", "person", max_length=4)) == 30
    assert len(gs.walks(university(), "person", "person", max_length=4, turn_back=False)) == 4


def test_inverses_and_repeats_can_be_forbidden():
    limits = {"no_inverse": "ta", "no_repeat": ["publication", "taught"]}
    found = gs.walks(university(), "person", "person", max_length=4, **limits)
    assert found == ["ta(A, C), taught(B, C)"]
    with pytest.raises(gs.GraphstackError, match="Did you mean 'person'"):
        gs.walks(university(), "persons", "person")


def test_boosting_uses_a_walk_that_its_search_would_not_reach():
    builder, ids = DatasetBuilder("chain"), np.arange(60).astype(str).astype(object)
    builder.add_facts(Predicate("next", ("stop", "stop")), [[*ids], [*np.roll(ids, -1)]])
    for apart in (4, 9, 20):
        ends, labels = [[*ids], [*np.roll(ids, -apart)]], [apart == 4] * 60
        builder.add_labels(Predicate("express", ("stop", "stop")), "binary", ends, labels)
    data = builder.build()
    walks, (X, y) = gs.walks(data, "stop", "stop", max_length=4, turn_back=False), data.examples()
    model = gs.RDNBoostClassifier(data, n_estimators=3, node_size=1)
    assert model.fit(X, y).score(X, y) < 0.7
    assert model.set_params(candidates=walks).fit(X, y).score(X, y) == 1
    with pytest.raises(gs.GraphstackError, match=r"The candidate `nxt\(A, B\)` cannot be used"):
        model.set_params(candidates="nxt(A, B)").fit(X, y)
