"""Markov logic: speed, learned structure, duplicates and counts. Times are CPU seconds.

    python benchmarks/markov.py [speed] [structure] [duplicates] [triangles]

`structure` and `duplicates` read uwcse/ and cora_er/ in the folder that GRAPHSTACK_DATA names.
"""

import os
import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss

import graphstack as gs
from graphstack.models.markov.grounding import Grounder
from graphstack.models.markov.inference import read_both
from graphstack.sampling.chains import Sampler

SMOKERS = """
Smokes(person)
Cancer(person)
Friends(person, person)
1.5 Smokes(x) => Cancer(x)
0.2 Friends(x, y) ^ Smokes(x) => Smokes(y)
-0.5 Smokes(x)
-1 Cancer(x)
"""
STEPS, FLIPS = 20, 200_000


def timed(work, *arguments, **options):
    started = time.process_time()
    return work(*arguments, **options), time.process_time() - started


def public(name, target):
    return gs.read(Path(os.environ["GRAPHSTACK_DATA"], name), target=target)


def speed():
    """Each person has ten friends at random. The first size only warms up."""
    print("people  groundings  grounded/s  redrawn/s  flips/s  infer")
    for people in (500, 3000, 30_000):
        pairs = np.random.default_rng(0).integers(people, size=(10 * people, 2))
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "friends.db")
            file.write_text("".join(f"Friends(P{a},P{b})\n" for a, b in pairs))
            whole = timed(gs.infer, SMOKERS, file, query="Smokes,Cancer", steps=STEPS)[1]
            program, evidence, _ = read_both(SMOKERS, file, ["Smokes", "Cancer"], [])
        ground, grounding = timed(Grounder(evidence).ground, program.formulas)
        field = np.zeros(ground.network.firsts[-1])
        sampler = Sampler(ground.network, field, ground.scores, 0)
        walker = sampler.start(0)
        sampling = timed(sampler.run, walker, STEPS)[1]
        (_, flips), walking = timed(sampler.walk, walker.state, field, ground.scores, FLIPS)
        rates = ground.groundings / grounding, STEPS * 2 * people / sampling, flips / walking
        if people > 500:
            print(people, ground.groundings, *(f"{each:,.0f}" for each in rates), f"{whole:.2f}")


def structure(searches=("top-down", "bottom-up", "l1", "max-margin")):
    """UW-CSE, leaving one area out, over all pairs of people."""
    data = public("uwcse", "advisedBy")
    X, y = data.examples()

    def precision(model, test):
        chances = model.fit(X[~test], y[~test]).predict_proba(X[test])[:, 1]
        return average_precision_score(y[test], chances)

    for search in searches:
        model = gs.MarkovLogicNetwork(data, structure=search)
        found = [timed(precision, model, (X["world"] == each).to_numpy()) for each in data.worlds]
        precisions, seconds = np.transpose(found)
        print(f"{search}: average precision {precisions.mean():.3f} in {seconds.sum():.1f} s")


def duplicates():
    """Learn from two worlds of Cora's citations, and test on each of the other three."""
    data = public("cora_er", "SameBib").without(["SameAuthor", "SameTitle", "SameVenue"])
    X, y = data.examples()
    train = X["world"].isin(data.worlds[:2]).to_numpy()
    guide = (Path(__file__).parents[1] / "docs" / "duplicates.md").read_text("utf-8")
    *plain, transitive = guide.partition("```text\n")[2].partition("```")[0].splitlines()
    for name, formulas in (("without", plain), ("with", [*plain, transitive])):
        model = gs.MarkovLogicNetwork(data, formulas=formulas, method="likelihood", steps=20)
        learning = timed(model.fit, X[train], y[train])[1]
        print(f"{name} transitivity: learned in {learning:.0f} s", model.weights_.round(2).tolist())
        for world in data.worlds[2:]:
            test = (X["world"] == world).to_numpy()
            with warnings.catch_warnings(action="ignore", category=gs.GraphstackWarning):
                chances, seconds = timed(model.predict_proba, X[test])
            rough = (model.convergence(X[test])["r_hat"] > 1.1).mean()
            print(
                f"  {world}: average precision "
                f"{average_precision_score(y[test], chances[:, 1]):.3f}, log loss "
                f"{log_loss(y[test], chances):.3f}, {rough:.0%} rough, {seconds:.0f} s",
                flush=True,
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


def triangles(seeds=300):
    """Cora's citations, taken in both directions."""
    cites = nx.Graph(fact[1:] for fact in gs.read("cora").facts() if fact[0] == "cites")
    links = pd.DataFrame(list(nx.DiGraph(cites).edges), columns=["paper_id", "other_paper_id"])
    data = gs.from_tables({"paper": pd.DataFrame({"id": list(cites)}), "link": links})
    formula = "link(a, b) ^ link(b, c) ^ link(c, a)"
    exact = gs.count(data, formula).value
    found = [gs.count(data, formula, draws=10_000, seed=seed) for seed in range(seeds)]
    values, errors = np.transpose(found)
    print(
        f"{exact:,.0f} exactly; standard error at most {(errors / values).max():.1%}; "
        f"within three of them in {(abs(values - exact) < 3 * errors).sum()} of {seeds} seeds"
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "structure", "duplicates", "triangles"]:
        globals()[part]()
