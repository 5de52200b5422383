"""Value iteration on the states that one problem can reach, where the rules grow without end."""

from collections import defaultdict
from dataclasses import replace

from graphstack.decisions.domains import Atom, Problem
from graphstack.decisions.planning.iteration import ROUNDING
from graphstack.decisions.simulator import Simulator

MAX_STATES, MAX_MOVES, MAX_BACKUPS = 20_000, 200_000, 20_000_000

State = frozenset[Atom]
Best = tuple[float, Atom | None]
Moves = list[tuple[Atom, list[tuple[float, int]]]]  # each action, with its chances and next states


def ground_values(
    problem: Problem, discount: float, reward: float, steps: int | None
) -> dict[State, Best]:
    """The value and best action of every reachable state, or of none if they are too many."""
    if (listed := _reachable(problem)) is None:
        return {}
    states, moves, goals = listed
    sources = defaultdict(set)
    for source, own in enumerate(moves):
        for _, outcomes in own:
            for _, end in outcomes:
                sources[end].add(source)
    best: list[Best] = [(0.0, None)] * len(states)
    gained: dict[int, Best] = dict.fromkeys(goals, (reward, None))
    step = backups = 0
    while gained:
        for place, each in gained.items():
            best[place] = each
        if step == steps:
            break
        stale, gained, step = {each for end in gained for each in sources[end]}, {}, step + 1
        for place in stale:
            backups += len(moves[place])
            for action, outcomes in moves[place]:
                value = discount * sum(chance * best[end][0] for chance, end in outcomes)
                # Of equal actions the older stays, since it leads to the goal sooner.
                if value > gained.get(place, best[place])[0] * ROUNDING:
                    gained[place] = value, action
        if backups > MAX_BACKUPS:
            return {}
    return dict(zip(states, best, strict=True))


def _reachable(problem: Problem) -> tuple[list[State], list[Moves], list[int]] | None:
    simulator, places = Simulator(problem.domain), {problem.facts: 0}
    states, moves, goals, count = [problem.facts], list[Moves](), [], 0
    for place, facts in enumerate(states):
        here = replace(problem, facts=facts)
        moves.append([])
        if simulator.is_solved(here):
            goals.append(place)
            continue
        for action in simulator.actions(here):
            outcomes = simulator.outcomes(here, action)
            for _, after in outcomes:
                if places.setdefault(after, len(states)) == len(states):
                    states.append(after)
            moves[place].append((action, [(chance, places[each]) for chance, each in outcomes]))
            count += 1
            # A large state counts for more, since each one is a copy of all its facts.
            if max(len(states) / MAX_STATES, count / MAX_MOVES) * max(len(facts) / 100, 1) > 1:
                return None
    return states, moves, goals
