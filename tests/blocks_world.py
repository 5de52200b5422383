"""The fewest moves that put a on b, and the log of an expert who makes no more."""

import random
from collections import defaultdict

import pandas as pd

import graphstack as gs
from graphstack.decisions.simulator import Simulator


def fewest_moves(problem):
    below = {fact[1]: fact[2] for fact in problem.facts if fact[0] == "on"}

    def is_in_the_way(block):
        return block in below and (below[block] in ("a", "b") or is_in_the_way(below[block]))

    return 1 + sum(map(is_in_the_way, problem.objects))


def solved_best(policy, size, count, seed=12345):
    problems = gs.random_problems("blocks", size, count, seed=seed)
    played = zip(gs.play(policy, problems, max_steps=size + 1), problems, strict=True)
    return sum(each.solved and len(each) == fewest_moves(problem) for each, problem in played)


def expert_log(seed, is_tidy):
    """Fifty episodes of an expert who picks among the optimal moves at random.

    A tidy one always puts a block that is in the way on the table.
    """
    chance, rows = random.Random(seed), defaultdict(list)
    for problem in gs.random_problems("blocks", "3-6", 50, seed=seed):
        simulator = Simulator(problem.domain)
        for left in range(fewest_moves(problem) - 1, -1, -1):
            after = {a: simulator.step(problem, a, chance) for a in simulator.actions(problem)}
            costs = {a: 0 if simulator.is_solved(p) else fewest_moves(p) for a, p in after.items()}
            best = [each for each, cost in costs.items() if cost == left]
            action = chance.choice([a for a in best if a[0] == "unstack" or not (is_tidy and left)])
            for name, *terms in (*sorted(problem.facts), action):
                rows[name].append([f"{problem.name}_{left}", *terms])
            problem = after[action]
    return {name: pd.DataFrame(each) for name, each in rows.items()}
