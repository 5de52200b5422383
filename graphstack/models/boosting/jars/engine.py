"""Learning with one of srlearn's jars, on files written to a temporary folder."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from graphstack.data import Dataset, Rows
from graphstack.formats.facts.fact_text import FactText, background_text, mode_texts
from graphstack.logic.rules import Ensemble
from graphstack.models.boosting.jars.process import run_jar
from graphstack.models.boosting.jars.read import read_model_file

_SHORT_RUN = 20_000  # examples times trees


def fit_jar(
    data: Dataset,
    rows: Rows,
    y: ArrayLike,
    *,
    jar: str,
    n_estimators: int,
    max_depth: int,
    node_size: int,
) -> Ensemble:
    """RDN-Boost by "BoostSRL" or "SRLBoost", for truth values `y`. The jars take no seed."""
    truth = np.asarray(y, bool)
    # The jars cannot keep a test to the example itself, and a neighbour's would leak its label.
    usable = {mode.key for mode in data.modes if not data.tables[mode.key].example_only}
    seen = replace(
        data,
        tables={key: table for key, table in data.tables.items() if key in usable},
        modes=tuple(mode for mode in data.modes if mode.key in usable),
    )
    name, types = "label", data.target.types
    while name in {table.predicate.name.lower() for table in seen.tables.values()}:
        name += "_"
    text = FactText(seen, np.unique(rows[:, 0]))
    modes = mode_texts(seen, name, types)
    files = {
        "pos": text.examples(name, types, rows[truth]),
        "neg": text.examples(name, types, rows[~truth]),
        "facts": text.facts(),
        "bk": background_text(modes, node_size=node_size, max_depth=max_depth),
    }
    with tempfile.TemporaryDirectory(prefix="graphstack-") as scratch:
        train = Path(scratch, "train")
        train.mkdir()
        for role, content in files.items():
            (train / f"train_{role}.txt").write_text(content, "ascii")
        arguments = ["-l", "-train", "train", "-target", name, "-trees", str(n_estimators)]
        run_jar(jar, arguments, Path(scratch), short=len(rows) * n_estimators <= _SHORT_RUN)
        return read_model_file(train / "models" / "bRDNs" / f"{name}.model", data, "rdn")
