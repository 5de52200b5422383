"""Plans against ground value iteration, and learned policies against their marks.

    python benchmarks/decisions.py [plan] [blocks] [demonstrations] [cartpole] [frozenlake]

Times are CPU seconds. With `--oracle FILE`, the logistics table is also compared with that JSON.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import reduce
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse

import graphstack as gs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from blocks_world import expert_log, solved_best

# Each row: the parcel's city (None on a truck), the trucks' city, and rain. City 0 is Paris.
ROWS = [(0, 1, False)]
ROWS += [(*row, rain) for row in [(None, 0), (None, 1), (1, 1), (1, 2)] for rain in (False, True)]


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def ground_table(boxes=3, trucks=3, cities=6):
    """List the states, make a sparse matrix for each ground action, and iterate ten times."""
    shape = [cities + trucks] * boxes + [cities] * trucks + [2]
    states = np.indices(shape, np.int32).reshape(len(shape), -1)
    size, matrices = states.shape[1], []
    strides = [int(np.prod(shape[place + 1 :])) for place in range(len(shape))]
    chances = np.where(states[-1], 0.7, 0.9)

    def add(legal, place, to, chance):
        """The action sets one part of the state, and otherwise changes nothing."""
        rows = np.flatnonzero(legal)
        after = rows + ((to - states[place]) * strides[place])[rows]
        entries = chance[rows], (rows, after)
        if chance is chances:
            entries = np.r_[chance[rows], 1 - chance[rows]], (np.r_[rows, rows], np.r_[after, rows])
        matrices.append(sparse.csr_array(entries, shape=(size, size)))

    for truck, at in enumerate(states[boxes:-1]):
        for city in range(cities):
            add(at != city, boxes + truck, city, np.ones(size))
        for box in range(boxes):
            add(states[box] == at, box, cities + truck, chances)
            add(states[box] == cities + truck, box, at, chances)
    goal = states[0] == 0
    wanted = [
        np.dot(strides, [cities if box is None else box, *[1] * (boxes - 1), *[at] * trucks, rain])
        for box, at, rain in ROWS
    ]
    values, columns = 10.0 * goal, []
    for _ in range(10):
        values = np.where(goal, 10.0, 0.9 * reduce(np.maximum, [m @ values for m in matrices]))
        columns.append(values[wanted])
    return np.transpose(columns), size


def lifted_table():
    found, cities = gs.plan("logistics", steps=10), ["paris", "rome", "berlin"]
    states = [
        [
            ("on", "parcel", "van") if box is None else ("box-in", "parcel", cities[box]),
            ("truck-in", "van", cities[at]),
            *[("rain",)] * rain,
        ]
        for box, at, rain in ROWS
    ]
    return np.array([[found.value_of(each, steps + 1) for steps in range(10)] for each in states])


def plan(options):
    gs.plan("logistics", steps=0)  # imports
    runs = [(timed(lifted_table), timed(ground_table)) for _ in range(3)]
    (table, _), ((ground, size), _) = runs[0]
    quick, slow = np.median([(first[1], second[1]) for first, second in runs], axis=0)
    print(
        f"The table: rules {quick:.3f} s, {size:,} ground states {slow:.2f} s: {slow / quick:.0f}x"
    )
    print(f"Greatest difference from the ground table: {abs(ground - table).max():.1g}")
    if options.oracle:
        oracle = np.array(json.loads(options.oracle.read_text())["V1_to_V10"])
        print(f"From {options.oracle.name}: {abs(oracle - table).max():.1g}")
    (problem,) = gs.random_problems("logistics", 5000, 1)
    objects = " ".join(f"{name} - {its}" for name, its in problem.objects.items())
    facts = "\n".join(f"({' '.join(fact)})" for fact in sorted(problem.facts))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "large.pddl"
        file.write_text(
            f"(define (problem large) (:domain logistics) (:objects {objects})\n(:init {facts})\n"
            "(:goal (box-in parcel paris)) (:goal-reward 10))"
        )
        found, whole = timed(lambda: gs.plan("logistics", file))
        before = sum(psutil.Process().cpu_times()[2:4])
        command = [sys.executable, "-m", "graphstack", "plan", "logistics", file]
        subprocess.run(command, check=True, capture_output=True)
        shell = sum(psutil.Process().cpu_times()[2:4]) - before
    print(
        f"5,000 boxes: the best action {timed(lambda: found.act(problem))[1]:.2f} s, with reading "
        f"and planning {whole:.2f} s, as a command {shell:.2f} s"
    )


def blocks(options):
    for seed in options.seeds:
        policy, seconds = timed(lambda: gs.train("blocks", sizes="3-6", seed=seed))  # noqa: B023
        print(f"Blocks, seed {seed}: {solved_best(policy, 20, 100)} of 100, in {seconds:.0f} s")


def demonstrations(options):
    for expert in ("tidy", "erratic"):
        for seed in options.seeds:
            log = expert_log(seed, expert == "tidy")
            found = solved_best(gs.train("blocks", demonstrations=log), 20, 100)
            print(f"Demonstrations of the {expert} expert, seed {seed}: {found} of 100", flush=True)


def cartpole(options):
    for seed in options.seeds:
        policy, seconds = timed(lambda: gs.train("CartPole-v1", seed=seed))  # noqa: B023
        mean = gs.play(policy, seed=12345).table["return"].mean()
        print(f"CartPole, seed {seed}: {mean:.1f} over 100 episodes, in {seconds:.0f} s")


def frozenlake(options):
    import gymnasium

    moves = gymnasium.make("FrozenLake-v1").unwrapped.P

    def start_value(choices):
        values = np.zeros(16)
        for _ in range(2000):
            values = [
                max(sum(p * (r + 0.99 * values[to]) for p, to, r, _ in moves[s][a]) for a in own)
                for s, own in enumerate(choices)
            ]
        return values[0]

    best = start_value([range(4)] * 16)
    for seed in options.seeds:
        policy, seconds = timed(lambda: gs.train("FrozenLake-v1", seed=seed))  # noqa: B023
        value = start_value([[policy.act(state)] for state in range(16)])
        print(f"FrozenLake, seed {seed}: {value:.3f} of {best:.3f}, in {seconds:.0f} s")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (plan, blocks, demonstrations, cartpole, frozenlake)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Some of: {', '.join(parts)}. Default: all.")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--oracle", type=Path)
    given = parser.parse_args()
    for name in given.parts or parts:
        parts[name](given)
