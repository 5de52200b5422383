import numpy as np
import pytest
from learn_cases import NaiveProver, random_data, random_goals

from graphstack.engine import plans, prover
from graphstack.errors import InputError
from graphstack.logic.rules import Comparison, Literal


@pytest.mark.parametrize("arity", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_coverage_and_counts_equal_a_naive_provers(seed, arity):
    data, random = random_data(seed, arity), np.random.default_rng(seed)
    naive, rows, covered = NaiveProver(data), data.labels.rows[::arity], 0
    for _ in range(40):
        goals = random_goals(random, arity)
        expected = naive.counts(goals, rows)
        covered += 0 < np.count_nonzero(expected) < len(rows)
        for _ in ("planned afresh", "from the cached plan"):
            assert prover.holds(data, goals, rows).tolist() == (expected > 0).tolist(), goals
            assert prover.count_solutions(data, goals, rows).tolist() == expected.tolist(), goals
    assert covered >= 4


def test_pausing_for_signals_changes_no_answer(monkeypatch):
    monkeypatch.setattr(plans, "STEPS_BETWEEN_SIGNALS", 3)
    data, random = random_data(0), np.random.default_rng(0)
    for goals in (random_goals(random, 1) for _ in range(40)):
        expected = NaiveProver(data).counts(goals, data.labels.rows)
        assert prover.count_solutions(data, goals, data.labels.rows).tolist() == expected.tolist()
        assert prover.holds(data, goals, data.labels.rows).tolist() == (expected > 0).tolist()


def test_solutions_are_facts():
    data = random_data(1, worlds=("all",))
    goals, facts = (Literal("knows", (0, 1)), Literal("owns", (1, 2))), set(data.facts())
    found = [each for row in data.labels.rows for each in prover.solutions(data, goals, row, 99)]
    assert len(found) == NaiveProver(data).counts(goals, data.labels.rows).sum() > 0
    assert all({("knows", s[0], s[1]), ("owns", s[1], s[2])} <= facts for s in found)


def test_only_numbers_compare():
    data, goals = random_data(0), (Literal("owns", (0, 1)), Comparison(1, ">=", 2.0))
    with pytest.raises(InputError, match="values of thing"):
        prover.holds(data, goals, data.labels.rows)
