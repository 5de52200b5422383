"""How a dataset shows itself in a notebook."""

from typing import TYPE_CHECKING

import pandas as pd

from graphstack.markup.html import fragment, render
from graphstack.markup.tables import Table, figure
from graphstack.markup.text import shown

if TYPE_CHECKING:
    from graphstack.data.dataset import Dataset

_PREDICATES_SHOWN = 30
_CLASSES_SHOWN = 12


def dataset_html(data: "Dataset") -> str:
    entities = ", ".join(f"{shown(name)} {len(rows):,}" for name, rows in data.entities.items())
    facts = {
        "Entities": entities or "none",
        "Facts": f"{sum(data.fact_counts.values()):,}",
        **({"Worlds": ", ".join(map(shown, data.worlds))} if len(data.worlds) > 1 else {}),
        "Target": _target(data),
    }
    largest = sorted(data.tables, key=lambda key: -data.fact_counts[key])
    rows = [
        [shown(f"{name}({', '.join(types)})" if types else name), f"{data.fact_counts[key]:,}"]
        for key in largest[:_PREDICATES_SHOWN]
        for name, types in [data.tables[key].predicate]
    ]
    if rest := largest[_PREDICATES_SHOWN:]:
        rows.append([f"and {len(rest):,} more", f"{sum(data.fact_counts[k] for k in rest):,}"])
    table = Table(["Predicate", "Facts"], rows)
    return fragment(render("data/display.html", data=data, facts=facts, predicates=table))


def _target(data: "Dataset") -> str:
    if data.target_name is None:
        return "none chosen"
    labels = pd.Series(data.examples()[1])
    lead = f"{shown(data.target.name)}, with {len(labels):,} label{'s' * (len(labels) != 1)}"
    if not len(labels):
        return lead
    if data.target.kind == "number":
        return f"{lead} from {figure(labels.min())} to {figure(labels.max())}"
    sizes = [f"{shown(name)} {count:,}" for name, count in labels.value_counts().items()]
    rest = ", \u2026" * (len(sizes) > _CLASSES_SHOWN)
    return f"{lead}: {', '.join(sizes[:_CLASSES_SHOWN])}{rest}"
