"""Adding to a task the facts that its background rules derive."""

from collections import defaultdict
from collections.abc import Sequence

from graphstack.data.origins import Origin
from graphstack.errors import listing
from graphstack.formats.facts.program import Program
from graphstack.formats.facts.task import Task
from graphstack.logic.clauses import is_comparison
from graphstack.logic.datalog import Row, derive
from graphstack.logic.facts import Key, rows_of, show
from graphstack.logic.rules import Rule, literals
from graphstack.logic.stratify import NO_FACTS_NEEDED, stratify


def add_derived(task: Task, programs: Sequence[Sequence[Program]]) -> None:
    """Add to each world of the task what the rules of its programs derive."""
    targets = {each.key for each in task.examples}
    skipped = task.skipped
    derived: dict[Key, set[Row]] = defaultdict(set)
    needs: dict[Key, set[Key]] = defaultdict(set)
    stated = [dict(facts) for facts in task.worlds.values()]
    known = {key for facts in stated for key in facts}
    for facts, its_programs in zip(task.worlds.values(), programs, strict=True):
        rules = [rule for program in its_programs for rule in program.rules]
        for program in its_programs:
            skipped.update(program.skipped)
        if not rules:
            continue
        strata = stratify(rules, known, targets, skipped)
        for rule in (rule for stratum in strata for rule in stratum):
            needs[rule.head.signature] |= {
                c.signature for c in literals(rule.body) if not is_comparison(c)
            }
        for key, rows in derive(strata, facts).items():
            facts[key] = [list(column) for column in zip(*sorted(rows), strict=True)]
            derived[key] |= rows
        task.warnings += _undefined(rules, known, skipped)
    for key, body in needs.items():
        task.origins[key] = Origin("rule", needs=sorted(f"{name}/{arity}" for name, arity in body))
    for key, rows in derived.items():
        task.derived += len(rows.difference(*(rows_of(f[key]) for f in stated if key in f)))
    if skipped:
        reasons = [f"{show(key)} ({reason})" for key, reason in skipped.items()]
        task.warnings.append(f"Skipped rules that are not plain Datalog: {listing(reasons, 50)}.")


def _undefined(rules: list[Rule], known: set[Key], skipped: dict[Key, str]) -> list[str]:
    used = {
        call.signature
        for rule in rules
        for call in literals(rule.body)
        if not is_comparison(call) and rule.head.signature not in skipped
    }
    absent = used - known - {rule.head.signature for rule in rules}
    names = sorted(show(key) for key in absent if key[0] not in NO_FACTS_NEEDED)
    return [f"Rules take {listing(names)} as false, having no facts of it."] if names else []
