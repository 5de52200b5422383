from collections import Counter

import pytest
from random_domains import RandomDomain, holds

import graphstack as gs
from graphstack.data import Predicate
from graphstack.data.builder import DatasetBuilder
from graphstack.decisions.simulator import Simulator


def test_it_equals_the_slow_twin():
    compared = 0
    for twin in map(RandomDomain, range(40)):
        problem = gs.read_problem(*twin.files)
        simulator = Simulator(problem.domain)
        for state in twin.states[::7]:
            now, expected = problem.with_facts(state), twin.successors(state)
            assert simulator.is_solved(now) == holds(twin.goal, state, {})
            assert simulator.actions(now) == tuple(sorted(expected))
            for action, chances in expected.items():
                found = Counter()
                for chance, facts in simulator.outcomes(now, action):
                    found[facts] += chance
                assert found == pytest.approx(dict(chances))
                compared += 1
    assert compared > 1000


def test_a_state_is_the_same_after_it_has_been_a_dataset():
    for twin in map(RandomDomain, range(15)):
        problem = gs.read_problem(*twin.files)
        again = gs.read_problem(problem, state=problem.to_dataset())
        assert (again.facts, again.objects) == (problem.facts, problem.objects)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("parcel", "packet"), "does not have parcel"),
        (lambda text: text.replace("box_in", "box_at"), "Unknown predicate 'box_at'"),
        (lambda text: text.replace("lorry", "rome"), "rome has both the types"),
    ],
)
def test_a_dataset_that_does_not_fit_the_domain_is_refused(change, message):
    def state(text):
        builder = DatasetBuilder("today")
        for name, *terms in map(str.split, text.split(",")):
            builder.add_facts(Predicate(name, (name, "place")), [[each] for each in terms])
        return builder.build()

    text = "box_in parcel rome,truck_in lorry rome,truck_in van paris"
    assert gs.plan("logistics", state=state(text), steps=3).action[0] == "load"
    with pytest.raises(gs.GraphstackError, match=message):
        gs.plan("logistics", state=state(change(text)))
