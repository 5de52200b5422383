"""`weigh`: a program's weights, learned from worlds in which the truth is known."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from graphstack.data.rows import find_rows
from graphstack.errors import InputError
from graphstack.files import SEAL, FileKind, beginning, check_file, sealed, write_file
from graphstack.logic.formulas import Declared, Formula, Negation, Program
from graphstack.logic.rules import Literal
from graphstack.models.markov.evidence import Evidence
from graphstack.models.markov.grounding import MAX_GROUNDINGS, Grounder
from graphstack.models.markov.inference import Names, check_counts, costs, read_both, split_names
from graphstack.models.markov.weights import HIDDEN, Lesson, Prior, check_method, learn_weights
from graphstack.translate.alchemy import formula_text, program_text

_TITLE = "// Weights learned by graphstack."
_PROGRAM = FileKind("a learned program", lambda file: beginning(file).startswith(_TITLE))

_log = logging.getLogger("graphstack")


def weigh(
    program: str | PathLike[str],
    evidence: Any,
    *,
    query: Names = None,
    method: str = "pseudo-likelihood",
    prior: str = "gaussian",
    prior_deviation: float = 2.0,
    seed: int = 0,
    max_groundings: int = MAX_GROUNDINGS,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    encoding: str = "utf-8",
) -> str:
    """Learn the weights of a Markov logic program, and give the program back with them.

    Parameters
    ----------
    program : path or str
        An .mln file or its text. A weight that it gives is the mean of that formula's prior.
    evidence : path, list of paths, Dataset or source
        Alchemy's .db files, each a world. An atom is false unless it is stated, or marked with `?`
        as unknown.
    query : str or list of str
        The predicates that will be asked about. Each gets a formula for its base rate, if it has
        none.
    method : {"pseudo-likelihood", "likelihood", "max-margin", "online-max-margin"}
        What the weights maximise.
    prior : {"gaussian", "l1"}
        Under "l1", formulas that do not help get the weight 0.
    prior_deviation : float
        The prior's standard deviation.
    seed : int
        One seed gives one program.
    max_groundings : int
        The most groundings to hold in memory.
    out : path, optional
        A file to write as well.
    force : bool
        Replace a file at `out` that is not an earlier result.
    encoding : str
        That of the .mln and .db files that are read.

    Returns
    -------
    str
        The program, for `infer`.

    Examples
    --------
    >>> from pathlib import Path
    >>> size = Path("seen.db").write_text("Smokes(Ann)\\nSmokes(Bob)\\nSmokes(Cy)\\n!Smokes(Di)")
    >>> print(gs.weigh("Smokes(person)\\nSmokes(x)", "seen.db", query="Smokes").splitlines()[-1])
    0.8... Smokes(x)
    """
    check_method(method, prior, prior_deviation)
    check_counts(seed=seed, max_groundings=max_groundings)
    if out is not None:
        check_file(out, _PROGRAM, force=force)
    parsed, truth, names = read_both(
        program, evidence, split_names(query), (), encoding, learning=True
    )
    formulas, asked = with_base_rates(parsed, names), truth
    for name in names:
        if not len(truth.relations[name].true):
            raise InputError(
                f"The evidence has no true atom of {name}, so there is nothing to learn from."
            )
        relation = truth.relations[name]
        every = truth.every(name, relation.types)
        asked = asked.having(name, relation._replace(true=relation.true[:0], unknown=every))
    for added in formulas[len(parsed.formulas) :]:
        _log.info("Added the formula %s, for its base rate.", formula_text(added))
    costs(grounder := Grounder(asked, max_groundings), formulas)
    lesson = lesson_of(grounder, formulas, truth, names, seed)
    weights = learn_weights(lesson, method, Prior.of(lesson.ground, prior, prior_deviation))
    text = program_text(replace(parsed, formulas=lesson.ground.with_weights(weights)))
    if out is not None:
        _log.info(
            "Wrote %s.", write_file(out, sealed(f"{_TITLE} {SEAL}\n{text}"), _PROGRAM, force=force)
        )
    return text


def with_base_rates(program: Program, names: Sequence[str]) -> tuple[Formula, ...]:
    """Without a formula that is just the atom, the others would have to make up for its rarity."""

    def is_plain(formula: Formula, name: str, declared: Declared) -> bool:
        atom = formula.body.part if isinstance(formula.body, Negation) else formula.body
        if not isinstance(atom, Literal) or atom.name != name or formula.hard:
            return False
        about = [term for place, term in enumerate(atom.args) if place not in declared.one_of]
        return len({term for term in about if isinstance(term, int)}) == len(about)

    added = []
    for name in names:
        declared = program.predicates[name]
        if not any(is_plain(each, name, declared) for each in program.formulas):
            places = tuple(range(len(declared.types)))
            added.append(
                Formula(
                    Literal(name, places),
                    variable_names(len(places)),
                    per=declared.one_of,
                    where="The base rate",
                )
            )
    return (*program.formulas, *added)


def variable_names(count: int) -> tuple[str, ...]:
    return tuple("xyzabcde"[place] if place < 8 else f"x{place}" for place in range(count))


def lesson_of(
    grounder: Grounder,
    formulas: Sequence[Formula],
    truth: Evidence,
    names: Sequence[str],
    seed: int,
) -> Lesson:
    """The grounder has all atoms of these predicates as unknown, and `truth` says what they are."""
    ground = grounder.ground(formulas)
    network = ground.network
    observed, worlds = np.full(len(network.sizes), HIDDEN), np.zeros(len(network.sizes), np.int64)
    for name in grounder.evidence.relations:
        atoms, relation = grounder.atoms[name], truth.relations[name]
        variables = network.owners[atoms.slots]
        worlds[variables] = atoms.unknown[:, 0]
        if name in names:
            true = find_rows(atoms.unknown, relation.true) >= 0
            if not relation.one_of:
                observed[variables] = np.where(
                    find_rows(atoms.unknown, relation.unknown) < 0, atoms.slots - 1, HIDDEN
                )
            observed[variables[true]] = atoms.slots[true]
    return Lesson(ground, observed, np.ones(len(observed)), worlds, seed)
