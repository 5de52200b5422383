"""The calls of `Graph` that use a Markov logic program on a stored dataset."""

import logging
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphstack.data import Dataset, Labels, Target
from graphstack.errors import InputError
from graphstack.graph import catalog
from graphstack.graph.connection import Connection
from graphstack.graph.predictions import write_predictions

if TYPE_CHECKING:
    from graphstack.models.markov.inference import Inference

_log = logging.getLogger("graphstack")


class MarkovCalls:
    """A part of `Graph`."""

    _connection: Connection

    def infer(
        self, program: Any, evidence: Any = None, *, write: bool = False, **options: Any
    ) -> "Inference":
        """As `graphstack.infer`, where `evidence` may be the name of a stored dataset.

        With `write`, each atom's result is stored as a GsPrediction node that points at its
        entities, in place of the same program's earlier one.
        """
        from graphstack.models.markov.inference import infer

        evidence = self._evidence(evidence)
        if write:
            if not isinstance(evidence, Dataset):
                raise InputError(
                    "Results are stored with the entities of a stored dataset. Load the evidence "
                    "with `graphstack load`, and give the dataset's name."
                )
            catalog.layout_for(self._connection, evidence)  # refuse before the work
        found = infer(program, evidence, **options)
        if write and len(found.table):
            is_file = isinstance(program, PathLike) or str(program).endswith(".mln")
            self._write_atoms(found, evidence, Path(program).name if is_file else "formulas")
        return found

    def weigh(self, program: Any, evidence: Any, **options: Any) -> str:
        """As `graphstack.weigh`, where `evidence` may be the name of a stored dataset."""
        from graphstack.models.markov.weighing import weigh

        return weigh(program, self._evidence(evidence), **options)

    def _evidence(self, given: Any) -> Any:
        is_stored = isinstance(given, str) and not Path(given).suffix and self._is_stored(given)  # type: ignore[attr-defined]
        return self.dataset(given) if is_stored else given  # type: ignore[attr-defined]

    def _write_atoms(self, found: "Inference", data: Dataset, model: str) -> None:
        for name, table, types, rows, domains in found._by_predicate():
            if "probability" in table:
                table = table.assign(value=table["probability"] > 0.5)
            values = table[[each for each in ("value", "probability") if each in table]]
            labels = Labels.none(Target(name, types, "binary"))
            about = data._sharing_facts(declared={name: labels}, target_name=name, domains=domains)
            write_predictions(
                self._connection, about, rows, values.to_dict("records"), model=model, run=None
            )
        _log.info("Stored them as (:GsPrediction {model: %r}) nodes.", model)
