"""The clauses that turn one example into a model's outputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from textwrap import indent
from typing import Any

from graphstack.logic.needs import End, Need, Scorer
from graphstack.logic.rules import Ensemble, Literal
from graphstack.markup.text import shown
from graphstack.translate.cypher.goals import Translator
from graphstack.translate.cypher.table import NodeTable

LINKS = {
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
) -> str:
    """Clauses that leave `source`'s variables `kept`, and `outputs`: probabilities or a number.

    An example is scored by the model, or else by the first fallback whose needs it meets.
    """
    main = estimator.ensemble_
    scorers = [Scorer(main, estimator.fallbacks_.needs), *estimator.fallbacks_]
    if len(scorers) == 1:
        return _summing(main, translate(main), source, kept)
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
            f"{_summing(each.ensemble, translate(each.ensemble), chosen, kept)}\n"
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
) -> str:
    lead, table = f"WITH {', '.join(kept)},", NodeTable(ensemble, translator)
    named = [f"{text} AS {name}" for name, text in translator.found.definitions()]
    return "\n".join([
        table.tables(),
        f"CALL () {{\n{_shifted(source)}\n  RETURN {', '.join(kept)}\n}}",
        *[f"{lead} table,\n" + _shifted(",\n".join(named))] * bool(named),
        f"{lead} table, {table.quantities()} AS quantities",
        f"{lead} {table.scores()} AS scores",
        *(f"{lead} {each}" for each in LINKS[ensemble.link]),
    ])  # fmt: skip


def comment(text: str) -> str:
    """Neo4j decodes \\u escapes even in comments, and some clients split scripts at any `;`."""
    return "// " + shown(text).replace("\\", "/").replace(";", ",")


def _shifted(text: str) -> str:
    return indent(text, "  ")
