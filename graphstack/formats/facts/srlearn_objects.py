"""srlearn's Database and Background objects, read into a Dataset."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from graphstack.data import Dataset
from graphstack.data.dataset import checked_dataset
from graphstack.data.schema import Kind
from graphstack.data.screen import screened
from graphstack.data.snapshots import snapshot
from graphstack.errors import InputError
from graphstack.formats.facts.boostsrl import Texts, read_task
from graphstack.formats.facts.exported import read_export
from graphstack.formats.facts.writer import to_texts
from graphstack.logic.source import Source

# Where `to_srlearn` leaves what an export keeps in graphstack.json.
NOTES_ATTRIBUTE = "graphstack_notes"

_ROLES = ("pos", "neg", "facts")


def from_srlearn(
    train: Any,
    test: Any = None,
    background: Any = None,
    *,
    target: str | None = None,
    name: str = "srlearn",
    kinds: Mapping[str, Kind] | None = None,
) -> Dataset:
    """Make a Dataset from srlearn's objects.

    Parameters
    ----------
    train : srlearn.Database
        The training examples and facts.
    test : srlearn.Database, optional
        The test examples and facts. The Background may come here instead.
    background : srlearn.Background, optional
        Without one, the modes are the training Database's.
    target : str, optional
        The predicate to predict, if the examples have several.
    name : str
        The dataset's name.
    kinds : dict, optional
        For some types, whether they are an "entity", a "category" or a "number".

    Returns
    -------
    Dataset
        With a test Database, it has its own split.

    Examples
    --------
    >>> from srlearn.datasets import load_toy_cancer
    >>> data = gs.from_srlearn(*load_toy_cancer())
    >>> data.target.name, data.worlds
    ('cancer', ('train', 'test'))
    """
    if background is None and hasattr(test, "use_prolog_variables"):
        test, background = None, test
    texts: dict[str | None, Texts] = {}
    if test is None:
        texts[None] = {**_texts(train, "database"), "bk": _background(train, background)}
    else:
        texts["train"] = {**_texts(train, "train"), "bk": _background(train, background)}
        texts["test"] = _texts(test, "test")
    if test is not None and (notes := getattr(train, NOTES_ATTRIBUTE, None)):
        data = read_export(Source(NOTES_ATTRIBUTE, notes), texts, target=target, kinds=kinds)
    else:
        data = read_task(name, texts, target=target, kinds=kinds)
    return screened(data)


def _texts(database: Any, name: str) -> Texts:
    if not all(hasattr(database, role) for role in _ROLES):
        raise InputError(
            f"Expected an srlearn Database, not {type(database).__name__}. "
            "Call from_srlearn(train, test, background)."
        )
    return {role: [_source(getattr(database, role), f"{name}.{role}")] for role in _ROLES}


def _source(lines: Any, name: str) -> Source:
    """A Database holds lines or, if it was loaded lazily, a path."""
    if isinstance(lines, str | PathLike):
        return Source.read(Path(lines))
    return Source(name, "\n".join(str(line).rstrip("\r\n") for line in lines or ()))


def _background(train: Any, background: Any) -> list[Source]:
    sources = [] if background is None else [Source("background", str(background))]
    if not getattr(background, "modes", None):
        sources.append(_source(getattr(train, "modes", None), "modes"))
    return sources


def to_srlearn(data: Dataset) -> tuple[Any, Any, Any]:
    """Turn a Dataset into srlearn's objects, with what `export` would write.

    Parameters
    ----------
    data : Dataset
        A dataset that has a target.

    Returns
    -------
    train, test : srlearn.Database
        The examples and facts.
    background : srlearn.Background
        The modes.

    Examples
    --------
    >>> ill = [False, True] * 5 + [None, None]
    >>> people = pd.DataFrame({"id": range(12), "smokes": [False, True] * 6, "ill": ill})
    >>> data = gs.from_tables({"people": people}, target="people.ill")
    >>> train, test, background = gs.to_srlearn(data)
    >>> len(train.pos) + len(test.pos)
    5
    >>> gs.from_srlearn(train, test, background) == data
    True
    """
    from srlearn import Background, Database

    modes, folders, notes = to_texts(snapshot(checked_dataset(data)).with_all_pairs())
    train, test = Database(), Database()
    for database, texts in ((train, folders["train"]), (test, folders["test"])):
        database.modes = list(modes)
        for role, text in texts.items():
            setattr(database, role, text.splitlines())
    setattr(train, NOTES_ATTRIBUTE, notes)
    return train, test, Background(modes=list(modes))
