"""Writes the fixture of today's stored format: python scripts/pin_stored_format.py

Run it once for each new format; the fixture of a released one never changes. It uses the server
that `graphstack` would, and drops what it loads.
"""

import json
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from neo4j.time import DateTime

import graphstack as gs
from graphstack.graph.catalog import FORMAT_VERSION

TESTS = Path(__file__).parents[1] / "tests"
FOLDER = TESTS / "graph" / f"format_{FORMAT_VERSION}"
SMALL = {"templates": "adjacent", "iterations": 1, "folds": 2, "trees": 2}
NODES = """
MATCH (load:GsLoad) WHERE load.name IN $names
WITH collect(load.load) AS loads
MATCH (node) WHERE node.load IN loads
   OR EXISTS { (run:GsRun)-[:HAS_LEVEL]->(node) WHERE run.load IN loads }
RETURN elementId(node) AS id, labels(node) AS labels, properties(node) AS properties,
       [(node)-[link]->(end) | [type(link), elementId(end), properties(link)]] AS links
"""


def jobs() -> list[tuple[gs.Dataset, list[dict]]]:
    """Each dataset, with the options of its runs."""
    sys.path.insert(0, str(TESTS))
    from graph.support import every_form
    from stack_data import friendships, town
    from timed_data import labelled_shop

    return [
        (every_form("kept forms"), []),
        (town(90, kind="classes", camps=3, name="kept classes"), [SMALL]),
        (town(20, name="kept binary"), [{**SMALL, "paper": True}]),
        (town(20, kind="number", name="kept numbers"), [SMALL]),
        (friendships(6, name="kept pairs"), [{"iterations": 0, "trees": 2}]),
        (labelled_shop(customers=6), [{"iterations": 1, "trees": 2}]),
    ]


def describe_dataset(data: gs.Dataset) -> dict:
    examples = {name: data.with_target(name).examples() for name in data.declared}
    return {
        "facts": {world: sorted(data.facts(world=world)) for world in data.worlds},
        "modes": sorted(data.modes),
        "labels": {
            name: [X.astype(str).to_numpy().tolist(), y.tolist()]
            for name, (X, y) in examples.items()
        },
    }


def describe_run(run: gs.Run) -> dict:
    predictions = run.predictions.astype(dict.fromkeys(run.predictions.filter(["at"]), str))
    predictions = predictions.astype(object)
    X = run.data.examples()[0]
    return {
        "levels": run.to_dict()["levels"],
        "predictions": predictions.where(predictions.notna(), None).to_dict("list"),
        "outputs": getattr(run.model, "predict_proba", run.model.predict)(X).tolist(),
    }


def dump(graph: gs.Graph, names: list[str]) -> list[dict]:
    """A record for each node. A link names its end by that node's place in the list."""
    nodes = graph.query(NODES, names=names).to_dict("records")
    places = {node.pop("id"): place for place, node in enumerate(nodes)}
    for node in nodes:
        node["links"] = [[kind, places[end], values] for kind, end, values in node["links"]]
    return nodes


def tagged(time: DateTime) -> dict:
    return {"datetime": time.to_native().isoformat()}


def untagged(record: dict) -> dict | datetime:
    return datetime.fromisoformat(record["datetime"]) if list(record) == ["datetime"] else record


def pin() -> None:
    if FOLDER.exists():
        raise SystemExit(f"{FOLDER} exists. Delete it only if its format was never released.")
    datasets, runs = {}, {}
    with gs.connect() as graph, ExitStack() as cleanup:
        for data, options in jobs():
            datasets[data.name] = describe_dataset(graph.load(data))
            cleanup.callback(graph.drop, data.name)
            for each in options:
                run = graph.run(data.name, **each)
                runs[run.id] = describe_run(run)
        graph.predict("kept numbers", write=True)
        nodes = dump(graph, list(datasets))
    FOLDER.mkdir()
    files = {"nodes.jsonl": nodes, "expected.json": [{"datasets": datasets, "runs": runs}]}
    for name, records in files.items():
        text = "".join(f"{json.dumps(each, sort_keys=True, default=tagged)}\n" for each in records)
        (FOLDER / name).write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    pin()
