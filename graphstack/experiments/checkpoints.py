"""The finished parts of an experiment, kept until the whole of it is done."""

import json
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from graphstack.data import Dataset
from graphstack.files import write_whole
from graphstack.models.origin import hash_of_facts
from graphstack.server.folders import cache_folder, writing_to


def digest(data: Dataset) -> str:
    """A hash of all that results depend on in a dataset, and of the code's version."""
    labels = data.labels
    ids = data._frame(labels.rows).to_numpy().tolist()
    timing = data.timing and data.timing.to_json()
    described = repr([version("graphstack"), data.modes, labels.target, ids, timing])
    times = data.timing and [data.timing.at, *data.timing.dated.values()]
    return joblib.hash([described, hash_of_facts(data), times, labels.values, labels.unlabelled])


def recall(key: str) -> Any:
    """What was kept under `key`. A file that is missing or damaged only means more work."""
    try:
        return json.loads(_file(key).read_bytes())
    except (OSError, ValueError):
        return None


def keep(key: str, value: Any) -> None:
    file = _file(key)
    with writing_to(file.parent, "GRAPHSTACK_CACHE"):
        write_whole({file: json.dumps(value).encode()})


def forget(keys: Iterable[str]) -> None:
    for key in keys:
        with suppress(OSError):
            _file(key).unlink()


def _file(key: str) -> Path:
    return cache_folder() / "experiments" / f"{key}.json"
