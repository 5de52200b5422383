"""`infer`: the marginals or the likeliest world of a Markov logic program, given evidence."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphstack.data import Dataset, Rows
from graphstack.data.origins import origins_of
from graphstack.data.rows import find_rows, unique_rows
from graphstack.data.targets import match_name
from graphstack.errors import InputError, listing, unknown
from graphstack.formats.facts.layout import files_ending, is_alchemy
from graphstack.formats.source import read
from graphstack.logic.formulas import (
    Declared,
    Formula,
    Negation,
    Program,
    TooManyCases,
    cases,
    facts_in,
    free_variables,
    joined,
)
from graphstack.logic.mln import read_program
from graphstack.logic.source import Source
from graphstack.models.markov import evidence as known
from graphstack.models.markov.evidence import Evidence
from graphstack.models.markov.grounding import MAX_GROUNDINGS, Ground, Grounder
from graphstack.models.markov.pushes import pushes
from graphstack.sampling.convergence import refuse_disagreement
from graphstack.sampling.solver import Marginals, Solver
from graphstack.templates.voters import everyone
from graphstack.translate.alchemy import formula_text
from graphstack.translate.names import counted

Names = Iterable[str] | str | None

_log = logging.getLogger("graphstack")


@dataclass(frozen=True, eq=False, repr=False)
class Inference:
    """What `infer` found.

    Attributes
    ----------
    marginals : dict
        The probability of each atom of the query that the evidence does not state.
    world : dict
        With `likeliest`, each such atom's truth value in the likeliest world, in their place.
    table : DataFrame
        The same as rows, with the `standard_error` and `r_hat` of sampled marginals.
    exact : bool
        Whether nothing had to be sampled or searched for.
    cost : dict
        For each formula, a bound on the groundings that the evidence leaves open.
    """

    table: pd.DataFrame
    exact: bool
    cost: dict[str, int]
    _figures: dict[str, Any] = field(default_factory=dict)
    _parts: Any = None

    @property
    def marginals(self) -> dict[str, float]:
        return self._column("probability")

    @property
    def world(self) -> dict[str, bool]:
        return self._column("value")

    def explain(self, atom: str) -> pd.DataFrame:
        """The ground formulas that push an atom, each with what it adds to the atom's log-odds.

        The other unknown atoms stand at their marginals, or at their values in the likeliest world.
        """
        if self._parts is None:
            raise InputError("Only a Markov logic program that was solved has ground formulas.")
        grounder, formulas, chances = self._parts
        name, at = _located(grounder, atom)
        found = pushes(grounder, formulas, chances, name, at)
        rows = [
            (each.value, formula_text(each.grounding), formulas[each.place].where) for each in found
        ]
        return pd.DataFrame(rows, columns=["push", "formula", "source"])

    def to_dict(self) -> dict[str, Any]:
        """What `graphstack infer --json` prints."""
        answer: dict[str, Any] = {}
        if "probability" in self.table:
            answer = {"marginals": self.marginals, "exact": self.exact}
        elif "value" in self.table:
            answer = {"world": self.world, "exact": self.exact}
        return {**answer, **self._figures, "cost": self.cost}

    def _by_predicate(self) -> Iterator[tuple[str, pd.DataFrame, tuple[str, ...], Rows, Any]]:
        """Each predicate's part of the table, with its types, codes and domains."""
        evidence = self._parts[0].evidence
        for name, table in self.table.groupby("predicate"):
            types, _, rows, _ = evidence.relations[name]
            places = pd.Index(evidence.names(name, rows)).get_indexer(table["atom"])
            yield name, table, types, rows[places], evidence.domains

    def _column(self, name: str) -> dict[str, Any]:
        if name not in self.table:
            raise AttributeError(
                "This answer has either marginals or, with likeliest=True, a world."
            )
        return dict(zip(self.table["atom"], self.table[name].tolist(), strict=True))

    def __repr__(self) -> str:
        return repr(self.table)


def infer(
    program: str | PathLike[str],
    evidence: Any = None,
    *,
    query: Names = None,
    open_world: Names = None,
    likeliest: bool = False,
    per_clause: bool = False,
    steps: int | None = None,
    seed: int = 0,
    max_groundings: int = MAX_GROUNDINGS,
    dry_run: bool = False,
    encoding: str = "utf-8",
) -> Inference:
    """Ask a Markov logic program about the atoms that the evidence leaves open.

    Small components are solved exactly, and the rest by MC-SAT or MaxWalkSAT.

    Parameters
    ----------
    program : path or str
        An .mln file in Alchemy's syntax, or its text.
    evidence : path, list of paths, Dataset or source, optional
        Alchemy's .db files, each a world; or anything that `read` takes.
    query : str or list of str
        Predicates, as in "Smokes,Cancer", or single atoms. Their atoms are unknown unless the
        evidence states them. By default, the target of a Dataset.
    open_world : str or list of str, optional
        More predicates that are unknown where they are not stated, and not false.
    likeliest : bool
        Find the likeliest world, in place of marginals.
    per_clause : bool
        Divide each formula's weight among its clauses, as Alchemy does.
    steps : int, optional
        Steps of each chain. By default the chains run until they agree, and an answer on which
        they do not is refused.
    seed : int
        One seed gives one answer.
    max_groundings : int
        The most groundings to hold in memory.
    dry_run : bool
        Only say what grounding will cost.
    encoding : str
        That of the .mln and .db files.

    Returns
    -------
    Inference

    Examples
    --------
    >>> program = '''
    ... person = {Ann}
    ... Smokes(person)
    ... Cancer(person)
    ... 1.5 Smokes(x) => Cancer(x)
    ... Smokes(Ann).
    ... '''
    >>> round(gs.infer(program, query="Cancer").marginals["Cancer(Ann)"], 4)
    0.8176
    """
    check_counts(steps=steps, seed=seed, max_groundings=max_groundings)
    asked, others = split_names(query), split_names(open_world)
    parsed, given, names = read_both(
        program, evidence, [_predicate(each) for each in asked], others, encoding
    )
    for formula in (each for each in parsed.formulas if each.weight is None and not each.hard):
        raise formula.error(
            f"{formula_text(formula)} has no weight. Write one before it, end it with a period to "
            "make it hard, or learn the weights with `graphstack weigh`."
        )
    formulas = _as_clauses(parsed.formulas, per_clause)
    grounder = Grounder(given, max_groundings)
    cost = costs(grounder, formulas)
    if dry_run:
        return Inference(pd.DataFrame({"atom": []}), True, cost)
    ground = grounder.ground(formulas)
    columns: dict[str, Any]
    with ground.naming_contradictions():
        solver = Solver(ground.network, ground.hard)
        if likeliest:
            chances, exact = (
                ground.network.taken(solver.likeliest(ground.scores, seed=seed)),
                not solver.to_sample.any(),
            )
            columns, figures = {"value": chances > 0}, {}
        else:
            found = solver.marginals(ground.scores, steps=steps, seed=seed)
            chances, exact = found.chances, not found.sampled.any()
            columns = {
                "probability": chances,
                "standard_error": found.standard_error,
                "r_hat": found.r_hat,
            }
    table = pd.concat([_rows(grounder, name, columns) for name in names], ignore_index=True)
    table = _chosen(table, asked, grounder)
    if not len(table):
        _log.info(
            "The evidence settles every atom of %s, so there is nothing to infer.", listing(names)
        )
    if not likeliest:
        figures = _convergence(table, found, refuse=steps is None)
    figures |= {
        "unknown_atoms": sum(len(grounder.atoms[name].unknown) for name in given.relations),
        "groundings": ground.groundings,
    }
    return Inference(table, exact, cost, figures, (grounder, formulas, chances))


def check_counts(**given: Any) -> None:
    for name, value in given.items():
        least = {"steps": 2, "seed": 0}.get(name, 1)
        if (value is not None or name != "steps") and not (
            isinstance(value, Integral) and int(value) >= least
        ):
            raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")


def source_of(program: Any, encoding: str = "utf-8") -> Source:
    """Text has a bracket or several lines, and does not name a file."""
    if isinstance(program, list | tuple) and all(isinstance(each, str) for each in program):
        return Source("The formulas", "\n".join(program))
    if not isinstance(program, str | PathLike):
        raise InputError(
            f"Give the formulas as text or as the path of an .mln file, not {program!r}."
        )
    is_text = (
        isinstance(program, str) and re.search(r"[(\n]", program) and not program.endswith(".mln")
    )
    return Source("The formulas", str(program)) if is_text else Source.read(Path(program), encoding)


def read_both(
    program: Any,
    evidence: Any,
    query: Sequence[str],
    others: Sequence[str],
    encoding: str = "utf-8",
    *,
    learning: bool = False,
) -> tuple[Program, Evidence, list[str]]:
    """The program, the evidence, and the query's predicates by their declared names."""
    source, files = source_of(program, encoding), _files(evidence)
    if files is None:
        data = evidence if isinstance(evidence, Dataset) else read(evidence)
        return _on_dataset(source, data, query, others, learning)
    parsed = read_program(source)
    bare = {
        each.name: Declared(())
        for f in parsed.formulas
        for each in facts_in(f.body)
        if not each.args
    }
    parsed = replace(parsed, predicates={**bare, **parsed.predicates})
    for formula in parsed.formulas:
        known.types_in(formula, parsed.predicates)
    names, opened = _declared(query, parsed), _declared(others, parsed, required=False)
    return (
        parsed,
        known.from_files(
            parsed, files, {*names, *opened}, encoding, unstated_are_open=not learning
        ),
        names,
    )


def parsed_for(source: Source, data: Dataset, classes: Sequence[str]) -> Program:
    names = [each.predicate.name for each in data.tables.values()]
    names += [*(table.predicate.name for table, _ in data._aside.values()), *data.declared]
    return known.about(
        read_program(source, lambda name: bool(match_name(name, names)), data.domains),
        data,
        classes,
    )


def costs(grounder: Grounder, formulas: Sequence[Formula]) -> dict[str, int]:
    found: dict[str, int] = {}
    for formula in formulas:
        found[formula_text(formula)] = found.get(formula_text(formula), 0) + grounder.cost(formula)
    _log.info(
        "Grounding %s: at most %s are open.",
        counted(len(formulas), "formula"),
        counted(sum(found.values()), "grounding"),
    )
    return found


def solved(ground: Ground, steps: int | None, seed: int) -> Marginals:
    with ground.naming_contradictions():
        return Solver(ground.network, ground.hard).marginals(ground.scores, steps=steps, seed=seed)


def _files(evidence: Any) -> list[Path] | None:
    """The .db files that are meant, or None for any other source."""
    if evidence is None or isinstance(evidence, list | tuple):
        return [Path(each) for each in evidence or ()]
    if not isinstance(evidence, str | PathLike):
        return None
    path = Path(evidence)
    if path.is_dir():
        return files_ending(path, ".db") if is_alchemy(path) else None
    if path.suffix.lower() != ".db":
        return None
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(16)
        if start.startswith(b"SQLite format") or b"DUCK" in start[8:12]:
            return None
    return [path]


def _on_dataset(
    source: Source, data: Dataset, query: Sequence[str], others: Sequence[str], learning: bool
) -> tuple[Program, Evidence, list[str]]:
    """The labels are evidence, and the examples that have none are unknown."""
    classes = data.target.classes if data.target_name else ()
    parsed, target = (
        parsed_for(source, data, classes),
        known.target_of(data.target)[0] if known.has_target(data) else None,
    )
    names = _declared(query or [target] * bool(target), parsed)  # type: ignore[list-item]
    opened = [] if learning else [*names, *_declared(others, parsed, required=False)]
    evidence = known.from_dataset(data, parsed.predicates, classes, opened)
    for name, relation in evidence.relations.items():
        if name == target:
            labels = data.labels
            evidence = evidence.having(
                name,
                known.labelled(
                    relation,
                    labels.rows,
                    labels.values,
                    data._encode(data.unlabelled()),
                    len(classes),
                ),
            )
            listed = known.labelled(
                relation, labels.rows[:0], labels.values[:0], everyone(data), len(classes)
            )
            evidence = replace(evidence, listed={name: listed.unknown})
            continue
        is_new = f"{name}/{len(relation.types)}" not in data.tables
        if is_new or name in opened:
            if not (is_new or relation.one_of) and _has_one_value(data, name, relation):
                relation = relation._replace(one_of=(len(relation.types) - 1,))
            evidence = evidence.having(name, relation).opened(name)
        if relation.one_of:
            evidence = known.with_one_value_each(evidence, name)
    return parsed, evidence, names


def _has_one_value(data: Dataset, name: str, relation: known.Relation) -> bool:
    """Whether it is a table's column or a node's property, and no row has two values of it."""
    origin, rows = origins_of(data).get(f"{name}/{len(relation.types)}"), relation.true
    is_cell = origin is not None and origin.kind in ("column", "link", "property")
    return is_cell and rows.shape[1] > 2 and len(unique_rows(rows[:, :-1])) == len(rows)


def split_names(names: Names) -> list[str]:
    texts = [names] if isinstance(names, str) else list(names or ())
    return [
        each.strip()
        for text in texts
        for each in re.findall(r"(?:[^,(]|\([^)]*\)?)+", text)
        if each.strip()
    ]


def _predicate(atom: str) -> str:
    return atom.partition("(")[0].rpartition(": ")[2].strip()


def _declared(names: Sequence[str], program: Program, *, required: bool = True) -> list[str]:
    if required and not names:
        raise InputError(
            "Name the predicates to ask about with --query (query=), from: "
            f"{listing(program.predicates)}."
        )
    for name in (name for name in names if not match_name(name, program.predicates)):
        raise unknown("predicate", name, program.predicates)
    return list(dict.fromkeys(str(match_name(name, program.predicates)) for name in names))


def _as_clauses(formulas: Sequence[Formula], divide: bool) -> list[Formula]:
    """Says which formulas Alchemy would weigh otherwise, unless they are to be divided as there."""
    found, differing = [], []
    for formula in formulas:
        try:
            clauses = [{}] if formula.hard else cases(formula.body, False, disjoint=False)
        except TooManyCases:
            if divide:
                raise formula.error("this formula has too many clauses to divide it.") from None
            clauses = [{}, {}]
        if len(clauses) < 2 or not divide:
            found.append(formula)
            differing += [formula.where] * (len(clauses) > 1)
            continue
        for clause in clauses:
            body = joined(
                "v", [Negation(node) if truth else node for node, truth in clause.items()]
            )
            per = tuple(each for each in formula.per if each in free_variables(body))
            found.append(
                replace(formula, body=body, per=per, weight=(formula.weight or 0) / len(clauses))
            )
    if differing:
        _log.info(
            "A formula of several clauses counts whole (%s). --per-clause divides its weight, as "
            "Alchemy does.",
            listing(differing, 1),
        )
    return found


def _rows(grounder: Grounder, name: str, columns: dict[str, Any]) -> pd.DataFrame:
    """An atom with no slot is a rival of a value that is stated."""
    atoms, rows = grounder.atoms[name], unique_rows(grounder.evidence.relations[name].unknown)
    slots = np.append(atoms.slots, -1)[find_rows(rows, atoms.unknown)]
    settled = {"value": False, "r_hat": 1.0}
    table = {
        column: np.append(values, settled.get(column, 0.0))[slots]
        for column, values in columns.items()
    }
    return pd.DataFrame({"atom": grounder.evidence.names(name, rows), "predicate": name, **table})


def _spelling(atom: str) -> str:
    return re.sub(r'[\s"]', "", atom)


def _chosen(table: pd.DataFrame, asked: Sequence[str], grounder: Grounder) -> pd.DataFrame:
    if not any("(" in each for each in asked):
        return table
    whole = [match_name(each, grounder.evidence.relations) for each in asked if "(" not in each]
    single = [
        grounder.evidence.names(name, grounder.atoms[name].unknown[at : at + 1])[0]
        for name, at in (_located(grounder, each) for each in asked if "(" in each)
    ]
    return table[table["predicate"].isin(whole) | table["atom"].isin(single)].reset_index(drop=True)


def _located(grounder: Grounder, atom: str) -> tuple[str, int]:
    name = match_name(_predicate(atom), grounder.evidence.relations)
    if name is None:
        raise unknown("predicate", _predicate(atom), grounder.evidence.relations)
    names = grounder.evidence.names(name, grounder.atoms[name].unknown)
    spellings = list(map(_spelling, names))
    if _spelling(atom) not in spellings:
        raise InputError(
            f"{atom} is not among the atoms that the evidence leaves open: {listing(names, 5)}."
        )
    return name, spellings.index(_spelling(atom))


def _convergence(table: pd.DataFrame, found: Marginals, *, refuse: bool) -> dict[str, Any]:
    if not found.sampled.any():
        return {}
    r_hat, error = (
        np.max(table["r_hat"].to_numpy(), initial=1),
        np.max(table["standard_error"].to_numpy(), initial=0),
    )
    if refuse:
        refuse_disagreement(
            table["r_hat"].to_numpy(),
            "atoms",
            "Soften the strongest formulas, or ask for --likeliest. With --steps N (steps=) you "
            "get the estimates as they are, with their errors.",
        )
    _log.info(
        "Sampled for %s steps. The standard error is at most %.2g, and R-hat at most %.3g.",
        f"{found.steps:,}",
        error,
        r_hat,
    )
    return {"steps": found.steps, "standard_error": float(error), "r_hat": float(r_hat)}
