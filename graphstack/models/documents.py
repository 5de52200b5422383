"""A model file: JSON with a format version, whatever kind of model it holds."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from graphstack.data.reading import Reading
from graphstack.errors import GraphstackError
from graphstack.files import FileKind, beginning, write_file

FORMAT, FORMAT_VERSION = "graphstack model", 2
POLICY = "Policy"  # in place of an estimator's name


MODEL_FILE = FileKind("a model", lambda file: beginning(file).startswith(f'{{"format": "{FORMAT}"'))


Parsed = TypeVar("Parsed", bound=BaseModel)


def is_policy_file(path: object) -> bool:
    is_file = isinstance(path, str | os.PathLike) and Path(path).is_file()
    return is_file and f'"estimator": "{POLICY}"' in beginning(Path(str(path)))[:100]


def write_document(
    document: Mapping[str, Any], path: str | os.PathLike[str], *, force: bool = False
) -> None:
    text = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **document})
    write_file(path, text + "\n", MODEL_FILE, force=force)


def read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise GraphstackError(
            f"Cannot read the model file {path}: {error.strerror}. Check the path."
        ) from error
    except (ValueError, RecursionError) as error:
        raise GraphstackError(
            f"{path} is cut short, or is not a model file: {error}. Save the model again."
        ) from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise GraphstackError(f"{path} is not a graphstack model file. Name one that save() wrote.")
    version = document.pop("format_version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise GraphstackError(
            f"{path} has the newer format version {version}; this graphstack reads version "
            f"{FORMAT_VERSION}. Upgrade graphstack."
        )
    if version not in (1, FORMAT_VERSION):
        raise damaged(f"{path} has the format version {version!r}")
    return document


def reading_in(document: Any) -> Reading:
    """How the data of a saved model, stack or network was read; empty if it does not say."""
    if isinstance(document, dict) and isinstance(ensemble := document.get("ensemble"), dict):
        reading = ensemble.get("reading")
        return reading if isinstance(reading, dict) else {}
    if isinstance(document, dict) and isinstance(document.get("reading"), dict):
        return dict(document["reading"])
    parts = document.values() if isinstance(document, dict) else document
    return (
        next(filter(None, map(reading_in, parts)), {}) if isinstance(document, dict | list) else {}
    )


def validated(model: type[Parsed], document: object) -> Parsed:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = max(error.errors(), key=lambda each: len(each["loc"]))
        raise damaged(f"{'.'.join(map(str, first['loc'][:4]))}: {first['msg']}") from error


def damaged(fault: str) -> GraphstackError:
    return GraphstackError(f"The saved model is damaged ({fault}). Save it again from its source.")
