"""The labels that vote in a stacked script. It reads them from the graph each time that it runs.

As in `chain.py`, an example hears the 'training' labels, the 'dataset's or none. A scratch
node's `hears` says which, and its `heard_by` among which of them its own `label` is.
"""

from collections.abc import Sequence
from typing import Any

from graphstack.graph.cypher import literal
from graphstack.models.roll import NUMBER_SCALE, PRIME, SHIFT, STEP, Mask
from graphstack.translate.cypher.places import spellings

AUDIENCES = "['training', 'dataset']"


def ballot(voter: str, hears: str, source: int | None) -> str:
    return (
        f"CASE WHEN {hears} IN {voter}.heard_by THEN {voter}.label ELSE {voter}.level{source} END"
    )


def label_setting(label: str, in_test: str, classes: Sequence[Any]) -> str:
    """Clauses that give `example` its label as a ballot, and the code of `Roll` for it."""
    code = f"toInteger(abs(label * {literal(NUMBER_SCALE)}) % {PRIME})"
    said = "[label]"
    if classes:
        forms = literal(map(spellings, classes))
        places = f"i IN range(0, {len(classes) - 1})"
        label = f"head([{places} WHERE {label} IN {forms}[i]])"
        code, said = "label", f"[{places} | CASE i WHEN label THEN 1.0 ELSE 0.0 END]"
    else:
        label = f"coalesce(toFloatOrNull({label}), toFloat(toIntegerOrNull({label})))"  # true is 1
    return "\n".join([
        f"WITH example, {label} AS label, coalesce({in_test}, false) AS in_test",
        f"SET example.label = CASE WHEN label IS NOT NULL THEN {said} END,",
        f"    example.code = coalesce(1 + {code}, 0),",
        "    example.given = label IS NOT NULL AND NOT in_test",
    ])  # fmt: skip


def hearing(scratch: str, arity: int, mask: Mask | None) -> str:
    """The statement that settles who hears which labels."""
    lines = ["// Which labels vote for whom.", f"MATCH (example:{scratch})"]
    if mask is None or not mask.taught:
        lines.append("WITH example, false AS taught, false AS unchanged")
    else:
        order = ", ".join(f"example.ids[{i}]" for i in range(arity))
        lines += [
            f"WITH example ORDER BY example.world, {order}",
            "WITH collect(example) AS roll",
            "// A 1 marks the place of a training example. The sums tell whether labels changed.",
            f"WITH roll, split({literal(mask.taught)}, '') AS mask",
            "CALL (roll, mask) {",
            "  UNWIND range(0, size(roll) - 1) AS i",
            "  WITH mask[i] AS mark,",
            f"       (i * {STEP} + (1 + roll[i].code) * {SHIFT}) % {PRIME} AS term",
            f"  WITH mark, term * term % {PRIME} * term % {PRIME} AS term",
            f"  RETURN sum(term) % {PRIME} = {mask.of_all} AS unchanged,",
            f"         sum(toInteger(mark) * term) % {PRIME} = {mask.of_taught} AS kept",
            "}",
            "UNWIND range(0, size(roll) - 1) AS i",
            "WITH roll[i] AS example, unchanged,",
            "     kept AND size(mask) = size(roll) AND mask[i] = '1' AS taught",
        ]
    return "\n".join([
        *lines,
        "WITH example.world AS world, collect({",
        "  example: example,",
        f"  heard_by: [each IN {AUDIENCES}",
        "             WHERE CASE each WHEN 'training' THEN taught ELSE example.given END],",
        "  hears: CASE WHEN unchanged OR example.given THEN 'training' ELSE 'dataset' END",
        "}) AS members",
        f"WITH members, [each IN {AUDIENCES}",
        "               WHERE any(member IN members WHERE each IN member.heard_by)] AS spoken",
        "UNWIND members AS member",
        "WITH member.example AS example, member, spoken",
        "SET example.heard_by = member.heard_by,",
        "    example.hears = CASE WHEN member.hears IN spoken THEN member.hears END",
    ])  # fmt: skip
