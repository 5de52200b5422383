"""Finding the test for one node: a beam over parts, then exact proofs of the few best.

The search has a budget and may miss a test; whichever it picks is proved exactly.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from graphstack.engine.plans import TooCostlyError
from graphstack.engine.proof_kernels import Floats
from graphstack.models.boosting.search import split_kernels as scoring
from graphstack.models.boosting.search.expansion_kernels import NUMBER_OF
from graphstack.models.boosting.search.judge import LITERAL_COST, Candidate, Verdict, choose, judge
from graphstack.models.boosting.search.language import Block, Part, Probe
from graphstack.models.boosting.search.nodes import Choice, Held, Node, Task
from graphstack.models.boosting.search.totals import better_total
from graphstack.models.boosting.search.workspace import Workspace

# Work allowed for one block, by the number of literals in its part. Past it, a sample is scored.
BUDGETS = (600_000, 200_000, 50_000)
# How many literals are followed by another: those that introduce a variable from the head, those
# that introduce one from another variable, and those that gain most by themselves.
FROM_HEAD, FROM_VARIABLES, GAINING = 32, 4, 2
MAX_JUDGED, MAX_JUDGED_IF_COUNTED = 3, 8
# Where a few examples hold most of the gradient, a priority sample stands for the node.
LEAST_SAMPLE, MOST_JUDGED_EXAMPLES = 512, 8192


class _Lead(NamedTuple):
    """A literal that may be worth following. `reach` is its share of the node's gradient."""

    score: float
    reach: float
    origin: Held
    part: Part
    probe: Probe
    key: int


def find_test(task: Task, node: Node, workspace: Workspace) -> Choice | None:
    """The best test found with a positive gain."""
    shape = task.shape
    terms = np.array([shape.l2, shape.max_step, shape.min_samples_leaf, 0, 0, 0, 0], np.float64)
    gradient, curvature, dispersion, effective_size = scoring.totals(task.slopes, node.members)
    if dispersion <= 1e-20 * gradient**2 / curvature / len(node.members):
        return None
    terms[scoring.NOISE], sample = dispersion, max(LEAST_SAMPLE, int(2 * effective_size))
    choice = _Search(task, node, sample, workspace, terms).run(shape.node_size)
    if shape.counted:
        return choice
    choice = better_total(task, node, sample, terms, choice) or choice
    while choice is not None and choice.literals < shape.node_size:
        # A literal that shares no variable with the test so far is sought among those who pass.
        passing = Node(node.number, node.members[choice.passes], choice.context, choice.variables)
        g, h, *_ = scoring.totals(task.slopes, passing.members)
        rest = len(node.members) - len(passing.members)
        terms[scoring.REST_GRADIENT :] = gradient - g, curvature - h, rest
        more = _Search(task, passing, sample, workspace, terms).run(1, choice)
        if more is None:
            break
        passes = choice.passes.copy()
        passes[choice.passes] = more.passes
        literals = choice.literals + more.literals
        choice = more._replace(test=choice.test + more.test, literals=literals, passes=passes)
    return choice


class _Search:
    def __init__(
        self, task: Task, node: Node, sample: int, workspace: Workspace, terms: Floats
    ) -> None:
        self.sample = sample
        self.task, self.node, self.workspace, self.terms = task, node, workspace, terms
        self.literal_cost = LITERAL_COST * terms[scoring.NOISE]
        self.candidates: list[Candidate] = []

    def run(self, literals: int, after: Choice | None = None) -> Choice | None:
        head = tuple(range(self.task.rows.shape[1] - 1))
        roots = [Held(language.root, head) for language in self.task.languages]
        beam = [(root, root.part.block(())) for root in roots]
        if after is None:
            beam += [(held, held.part.block((held.part.joinable,))) for held in self.node.context]
        for remaining in reversed(range(literals)):
            leads: list[_Lead] = []
            for origin, block in beam:
                if block.probes.each:
                    self._score(origin, block)
                    leads += self._leads(origin, block) if remaining else ()
            beam = self._beam(leads) if leads else []
        return self._best(-np.inf if after is None else after.gain + self.literal_cost)

    def _score(self, origin: Held, block: Block) -> None:
        task, part = self.task, block.part
        budget = BUDGETS[min(part.size, len(BUDGETS) - 1)]
        score, gain, probe, key, after = self.workspace.best(
            block, task, self.node, self.sample, self.terms, budget
        )
        if probe >= 0:
            score -= self.literal_cost * (part.size - origin.part.size)
            each = block.probes.each[probe]
            found = Candidate(score, gain, origin, part, each, key, after)
            if task.shape.counted and after >= 0 and each.measure.statistic == NUMBER_OF:
                self.candidates.append(found._replace(after=-1))
            self.candidates.append(found)

    def _leads(self, origin: Held, block: Block) -> Iterator[_Lead]:
        probes, part = block.probes, block.part
        numbers = probes.opening + probes.narrowing if part.joinable else probes.opening
        if numbers:
            openings = self.workspace.openings[: len(probes.measures)].tolist()
            for number in numbers:
                score, key, reach, _ = openings[number]
                if reach:
                    yield _Lead(score, reach, origin, part, probes.each[number], int(key))

    def _beam(self, leads: list[_Lead]) -> list[tuple[Held, Block]]:
        opening = [lead for lead in leads if lead.probe.pattern.opens]
        from_head = [lead for lead in opening if not lead.part.size]
        deeper = [lead for lead in opening if lead.part.size]
        gaining = sorted((each for each in leads if each.part.size), key=lambda each: -each.score)
        beam: dict[int, tuple[Held, Block]] = {}
        for chosen, width in (
            (self._by_reach(from_head, FROM_HEAD), FROM_HEAD),
            (gaining, GAINING),
            (self._by_reach(deeper, FROM_VARIABLES), FROM_VARIABLES),
        ):
            full = len(beam) + width
            for lead in chosen:
                part = lead.part.followed_by(lead.probe.pattern, lead.probe.inputs, lead.key)
                if part.joinable and not part.redundant:
                    block = part.block((part.joinable - lead.part.joinable or part.joinable,))
                    beam.setdefault(block.number, (lead.origin, block))
                    if len(beam) == full:
                        break
        return [*beam.values(), *self._bridges(from_head)]

    def _bridges(self, from_head: list[_Lead]) -> Iterator[tuple[Held, Block]]:
        """A new variable from the head, for a literal that can only relate it to an earlier one."""
        for held in self.node.context:
            language, types = held.part.language, held.part.types
            wanted = {b for a, b in language.bridges for v in held.part.joinable if types[v] == a}
            for lead in from_head if wanted else ():
                pattern = lead.probe.pattern
                if lead.part.language is language and not wanted.isdisjoint(pattern.new_types):
                    part = held.part.followed_by(pattern, lead.probe.inputs, lead.key)
                    focus = held.part.joinable, part.joinable - held.part.joinable
                    yield held, part.block(focus)

    def _by_reach(self, leads: list[_Lead], width: int) -> list[_Lead]:
        """Those that cover most of what is left to learn, with chance so that trees differ."""
        if len(leads) <= width:
            return leads
        draw = random.Random(self.task.seed ^ self.node.number << 32).random
        return sorted(leads, key=lambda lead: -lead.reach * (0.5 + draw()))

    def _best(self, min_gain: float) -> Choice | None:
        """Scores from a sample or from some of the solutions are judged before they are trusted."""
        verdicts: list[Verdict] = []
        # Counting may gain more than the search, which scores only that a test holds, foresaw.
        most, hoped = (
            (MAX_JUDGED_IF_COUNTED, 0.25) if self.task.shape.counted else (MAX_JUDGED, -1e-9)
        )
        sample = min(2 * self.sample, MOST_JUDGED_EXAMPLES)
        for candidate in sorted(self.candidates, key=lambda each: -each.score)[:most]:
            expected = candidate.score + hoped * abs(candidate.gain)
            if any(verdict.score >= expected for verdict in verdicts):
                break
            if candidate.score > min_gain:
                with suppress(TooCostlyError):
                    verdict = judge(self.task, self.node, sample, candidate, self.terms)
                    if verdict.gain > 0 and verdict.score > min_gain:
                        verdicts.append(verdict)
        for verdict in sorted(verdicts, key=lambda each: -each.score):
            with suppress(TooCostlyError):
                return choose(self.task, self.node, verdict)
        return None
