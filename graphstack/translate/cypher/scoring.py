"""The clauses that turn one example into a model's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from textwrap import indent
from typing import Any

from graphstack.graph.cypher import literal
from graphstack.logic.needs import End, Need, Scorer
from graphstack.logic.rules import Conjunction, Ensemble, Leaf, Literal, Tree
from graphstack.translate.cypher.goals import Translator
from graphstack.translate.cypher.table import NodeTable
from graphstack.translate.names import shown

_LINKS = {
    "identity": ["scores AS outputs"],
    "logistic": ["[1 / (1 + exp(scores[0])), 1 / (1 + exp(-scores[0]))] AS outputs"],
    "softmax": [
        "scores, reduce(m = scores[0], s IN scores | CASE WHEN s > m THEN s ELSE m END) AS top",
        "[s IN scores | exp(s - top)] AS odds",
        "odds, reduce(total = 0.0, each IN odds | total + each) AS total",
        "[each IN odds | each / total] AS outputs",
    ],
}


def scoring(
    estimator: Any,
    translate: Callable[[Ensemble], Translator],
    source: str,
    kept: Sequence[str],
    titles: Sequence[str],
) -> str:
    """Clauses that leave `source`'s variables `kept`, and `outputs`: probabilities or a number.

    An example is scored by the model, or else by the first fallback whose needs it meets.
    """
    main = estimator.ensemble_
    scorers = [Scorer(main, estimator.fallbacks_.needs), *estimator.fallbacks_]
    if len(scorers) == 1:
        return _summing(main, translate(main), source, kept, titles)
    ends = [end for each in scorers for need in each.needs for end in need.ends]
    links = translate(replace(main, trees=(), predicates=tuple(end.predicate for end in ends)))
    tests = [_meets(each.needs, links, len(main.target.types)) for each in scorers]
    named = [f"{text} AS {name}" for name, text in links.found.definitions()]
    lead = f"WITH {', '.join(kept)}"
    choosing = [source, *[f"{lead},\n" + _shifted(",\n".join(named))] * bool(named)]
    branches = []
    for number, each in enumerate(scorers):
        wanted = " AND ".join([*(f"NOT {test}" for test in tests[:number]), tests[number]])
        chosen = "\n".join([*choosing, f"WITH * WHERE {wanted}", lead])
        title = "A fallback, for examples without" if number else "The model, for examples with"
        branches.append(
            f"// {title} the usual links.\n"
            f"{_summing(each.ensemble, translate(each.ensemble), chosen, kept, titles)}\n"
            f"RETURN {', '.join(kept)}, outputs"
        )
    return "CALL () {\n" + _shifted("\nUNION ALL\n".join(branches)) + "\n}"


def _meets(needs: Sequence[Need], translator: Translator, arity: int) -> str:
    def linked(need: Need, end: End) -> str:
        places = range(len(end.predicate.types))
        terms = tuple(need.argument if i == end.place else arity + i for i in places)
        return translator.holds((Literal(end.predicate.name, terms),))

    tests = [" OR ".join(linked(need, end) for end in need.ends) for need in needs]
    return f"coalesce(({') AND ('.join(tests)}), false)" if tests else "true"


def _summing(
    ensemble: Ensemble,
    translator: Translator,
    source: str,
    kept: Sequence[str],
    titles: Sequence[str],
) -> str:
    lead = carried = f"WITH {', '.join(kept)},"
    if translator.is_large:
        table = NodeTable(ensemble, translator)
        source = f"{table.nodes()}\nCALL () {{\n{_shifted(source)}\n  RETURN {', '.join(kept)}\n}}"
        scores, carried = table.scores(), f"{lead} nodes,"
    else:
        scores = _written_out(ensemble, translator, titles)
    named = [f"{text} AS {name}" for name, text in translator.found.definitions()]
    if translator.amounts:
        named.append("[\n" + _shifted(",\n".join(translator.amounts)) + "\n] AS amounts")
    clauses = [source, carried + "\n" + _shifted(",\n".join(named))] if named else [source]
    clauses.append(f"{lead} {scores} AS scores")
    return "\n".join([*clauses, *(f"{lead} {each}" for each in _LINKS[ensemble.link])])


def _written_out(ensemble: Ensemble, translator: Translator, titles: Sequence[str]) -> str:
    sums = [
        f"{comment(f'{title}: the base, and a leaf of each tree')}\n"
        f"reduce(score = {literal(float(base))}, leaf IN [\n"
        + _shifted(",\n".join(_tree(tree, (), ensemble, translator) for tree in trees))
        + "\n] | score + leaf)"
        for title, base, trees in zip(titles, ensemble.base, ensemble.trees, strict=True)
    ]
    return "[\n" + _shifted(",\n".join(sums)) + "\n]"


def comment(text: str) -> str:
    """Neo4j decodes \\u escapes even in comments, and some clients split scripts at any `;`."""
    return "// " + shown(text).replace("\\", "/").replace(";", ",")


def _tree(node: Tree, passed: Conjunction, ensemble: Ensemble, translator: Translator) -> str:
    branches = []
    while not isinstance(node, Leaf):
        test = translator.passes(passed, node.test)
        below = _tree(node.yes, passed + node.test, ensemble, translator)
        then = f" {below}" if isinstance(node.yes, Leaf) else f"\n{_shifted(below)}"
        branches.append(f"WHEN {test} THEN{then}")
        node = node.no
    value = literal(float(node.value))
    if ensemble.counted and node.value and (times := translator.solutions(passed)) != "1.0":
        value = f"{value} * {times}"
    if not branches:
        return value
    return "\n".join(["CASE", *map(_shifted, branches), f"  ELSE {value} END"])


def _shifted(text: str) -> str:
    return indent(text, "  ")
