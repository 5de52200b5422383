"""Learned weights against their definitions, and against values on which other programs agree."""

import re
from functools import partial

import numpy as np
import pytest
from markov_cases import SMOKERS, Enumeration, as_db, atoms, chain, random_case, spelled, written
from scipy.optimize import minimize
from scipy.special import logsumexp

import graphstack as gs
from graphstack.models.markov import weights as learning
from graphstack.sampling.solver import Solver

UNWEIGHTED = re.sub(r"(?m)^-?[\d.]+ ", "", SMOKERS)
LIKELIHOOD = [1.18790, 0.78192, 0.53382, -0.50419]


@pytest.fixture
def town(tmp_path):
    stated = [*(f"Smokes({each})\n" for each in "ABCH"), *(f"Cancer({each})\n" for each in "ABFH")]
    return written(tmp_path, "town.db", chain("ABCDEFGH") + "".join(stated))


def weights_in(text):
    return [float(each) for each in re.findall(r"(?m)^(-?[\d.]+) ", text)]


def test_the_command_learns_the_pseudo_likelihood_weights(cli, town, tmp_path):
    program, out = written(tmp_path, "a.mln", UNWEIGHTED), tmp_path / "learned.mln"
    for _ in range(2):
        assert (
            cli("weigh", str(program), str(town), "-q", "Smokes,Cancer", "--out", str(out)).status
            == 0
        )
    assert weights_in(out.read_text()) == pytest.approx(
        [1.51702, 1.08513, 1.00059, -0.66308], abs=2e-5
    )
    assert len(gs.infer(out, town, query="Cancer").marginals) == 4
    assert (
        "--force"
        in cli("weigh", str(program), str(town), "-q", "Cancer", "--out", str(program)).stderr
    )


def test_the_conditional_likelihood_weights(town):
    learned = gs.weigh(UNWEIGHTED, town, query="Smokes,Cancer", method="likelihood")
    assert weights_in(learned) == pytest.approx(LIKELIHOOD, abs=2e-5)


@pytest.mark.slow
def test_sampled_gradients_come_near_them(town, monkeypatch):
    monkeypatch.setattr(learning, "Solver", partial(Solver, exact=False))
    learned = gs.weigh(UNWEIGHTED, town, query="Smokes,Cancer", method="likelihood")
    assert weights_in(learned) == pytest.approx(LIKELIHOOD, abs=0.07)


def lesson(seed, folder, hidden=0):
    """A program with base rates, a world that it allows, and its enumeration."""
    text, stated = random_case(seed, hard=0.1)
    text = re.sub(r"(?m)^-?[\d.]+ ", "0 ", text) + "\n0 P(x)\n0 Q(x, y)\n0 L(x, 2)"
    every = Enumeration(text, {atom: stated[atom] for atom in atoms("E")})
    places = np.flatnonzero(
        np.all([np.any([every.worlds[a] for a in atoms(n)], axis=0) for n in "PQ"], axis=0)
    )
    place = np.random.default_rng(seed).choice(places)
    world = {atom: truths[place] for atom, truths in every.worlds.items()}
    unknown = [atom for atom in atoms("Q") if not world[atom]][:hidden]
    stated = {atom: truth for atom, truth in world.items() if atom not in unknown}
    file = written(
        folder, "a.db", as_db(stated) + "".join(f"?{spelled(atom)}\n" for atom in unknown)
    )
    differs = {atom: every.worlds[atom] != truth for atom, truth in stated.items()}
    counts = every.counts[:, [not line.endswith(".") for line in text.splitlines()[6:]]]
    return text, file, counts, place, differs


def best(loss, count, **options):
    return minimize(lambda w: loss(w) + w @ w / 8, np.zeros(count), **{"tol": 1e-10, **options})


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5])
def test_pseudo_likelihood_is_that_of_each_atom_given_the_rest(seed, tmp_path):
    text, file, counts, place, differs = lesson(seed, tmp_path)
    variables = [[atom] for atom in atoms("P") + atoms("Q")] + [atoms("L")[:3], atoms("L")[3:]]
    near = [~np.any([differs[a] for a in differs if a not in own], axis=0) for own in variables]
    expected = best(
        lambda w: sum(logsumexp((counts[each] - counts[place]) @ w) for each in near),
        counts.shape[1],
    )
    assert weights_in(gs.weigh(text, file, query="P,Q,L")) == pytest.approx(expected.x, abs=1e-4)


@pytest.mark.parametrize("seed", range(6, 12))
def test_likelihood_sums_over_what_is_hidden(seed, tmp_path):
    text, file, counts, _, differs = lesson(seed, tmp_path, hidden=seed % 3)
    fitting = ~np.any(list(differs.values()), axis=0)
    expected = best(
        lambda w: logsumexp(counts @ w) - logsumexp(counts[fitting] @ w), counts.shape[1]
    )
    assert weights_in(gs.weigh(text, file, query="P,Q,L", method="likelihood")) == pytest.approx(
        expected.x, abs=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(("method", "slack"), [("max-margin", 0.01), ("online-max-margin", 0.6)])
def test_max_margin_has_the_least_hinge_loss(method, slack, tmp_path):
    for seed in range(12, 15):
        text, file, counts, place, differs = lesson(seed, tmp_path)
        distance = sum(each / (2 if atom[0] == "L" else 1) for atom, each in differs.items())
        gaps = np.unique(np.column_stack([counts - counts[place], distance]), axis=0)
        margins = {"type": "ineq", "fun": lambda p, g=gaps: p[-1] - g[:, :-1] @ p[:-1] - g[:, -1]}
        least = minimize(
            lambda p: p[-1] + p[:-1] @ p[:-1] / 8, np.zeros(gaps.shape[1]), constraints=margins
        ).fun
        found = np.array(weights_in(gs.weigh(text, file, query="P,Q,L", method=method)))
        assert (gaps @ [*found, 1]).max() + found @ found / 8 == pytest.approx(least, abs=slack)


@pytest.mark.parametrize("method", learning.METHODS[:3])
def test_l1_drops_what_does_not_help_and_plus_gives_a_weight_to_each_constant(method, tmp_path):
    jobs = ["Miner", "Clerk", "Pilot", "Nurse"]
    lines = [f"Job(P{n},{jobs[n % 4]})\n" + f"Ill(P{n})\n" * (n % 4 == 0) for n in range(40)]
    learned = gs.weigh(
        "Job(person, job)\nIll(person)\nJob(x, +j) => Ill(x)",
        written(tmp_path, "a.db", "".join(lines)),
        query="Ill",
        prior="l1",
        method=method,
    )
    found = dict(map(reversed, re.findall(r"(?m)^(\S+) Job\(x, (\w+)\) => Ill\(x\)", learned)))
    assert float(found.pop("Miner")) > 1
    assert found == {"Clerk": "0", "Pilot": "0", "Nurse": "0"}


def test_a_given_weight_is_the_mean_of_its_prior(town):
    learned = gs.weigh(SMOKERS, town, query="Smokes,Cancer", prior_deviation=0.001)
    assert weights_in(learned) == pytest.approx(weights_in(SMOKERS), abs=1e-4)


def test_training_data_that_breaks_a_hard_formula_is_refused(town):
    with pytest.raises(
        gs.GraphstackError, match=r"training data.*\n.*line 9: Cancer\(x\) => Smokes"
    ):
        gs.weigh(UNWEIGHTED + "Cancer(x) => Smokes(x).", town, query="Smokes,Cancer")
