"""How datasets, models, runs, explanations and the rest appear in a notebook."""

from typing import Any

import pandas as pd

from graphstack.data import Dataset
from graphstack.explanations.explanation import Explanation
from graphstack.explanations.markup import fragment
from graphstack.explanations.rule_list import Rules
from graphstack.explanations.tables import Table, figure, table_of
from graphstack.translate.names import counted, shown
from graphstack.translate.phrases import functional

_PREDICATES_SHOWN = 30
_CLASSES_SHOWN = 12


def dataset_html(data: Dataset) -> str:
    entities = ", ".join(counted(len(rows), name) for name, rows in data.entities.items())
    facts = {
        "Entities": entities or "none",
        "Facts": f"{sum(data.fact_counts.values()):,}",
        **({"Worlds": ", ".join(map(shown, data.worlds))} if len(data.worlds) > 1 else {}),
        "Target": _target(data),
    }
    largest = sorted(data.tables, key=lambda key: -data.fact_counts[key])
    rows = [
        [functional(name, [*map(shown, types)]), f"{data.fact_counts[key]:,}"]
        for key in largest[:_PREDICATES_SHOWN]
        for name, types in [data.tables[key].predicate]
    ]
    if rest := largest[_PREDICATES_SHOWN:]:
        rows.append([f"and {len(rest):,} more", f"{sum(data.fact_counts[k] for k in rest):,}"])
    return fragment("dataset", data.name, facts, Table(["Predicate", "Facts"], rows), data.warnings)


def model_html(model: Any) -> str:
    return fragment("model", type(model).__name__, model.rules())


def rules_html(rules: Rules) -> str:
    return fragment("rules", rules)


def explanation_html(explanation: Explanation) -> str:
    return fragment("explanation", explanation)


def run_html(run: Any) -> str:
    return fragment("run", run)


def diagnosis_html(diagnosis: Any) -> str:
    return fragment("diagnosis", diagnosis)


def experiment_html(experiment: Any) -> str:
    return fragment("experiment", experiment, experiment_table(experiment))


def experiment_table(experiment: Any) -> Table:
    return table_of(experiment.table(), dict.fromkeys(experiment.table().columns, str))


def _target(data: Dataset) -> str:
    if data.target_name is None:
        return "none chosen"
    labels = pd.Series(data.examples()[1])
    lead = f"{shown(data.target.name)}, with {counted(len(labels), 'label')}"
    if not len(labels):
        return lead
    if data.target.kind == "number":
        return f"{lead} from {figure(labels.min())} to {figure(labels.max())}"
    sizes = [f"{shown(name)} {count:,}" for name, count in labels.value_counts().items()]
    rest = ", \u2026" * (len(sizes) > _CLASSES_SHOWN)
    return f"{lead}: {', '.join(sizes[:_CLASSES_SHOWN])}{rest}"
