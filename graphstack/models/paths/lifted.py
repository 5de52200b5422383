"""The paths that a schema allows between two types, whatever the facts are."""

from collections.abc import Iterable

from graphstack.data import Dataset
from graphstack.errors import InputError, unknown
from graphstack.models.checks import check_count
from graphstack.models.paths.links import TRUE, links_of
from graphstack.models.paths.walks import MAX_LENGTH, Path
from graphstack.models.paths.wording import body

MAX_WALKS = 100_000


def walks(
    data: Dataset,
    start: str,
    end: str,
    *,
    max_length: int = 3,
    turn_back: bool = True,
    no_inverse: Iterable[str] | str = (),
    no_repeat: Iterable[str] | str = (),
) -> list[str]:
    """List the lifted walks from one type to another (Lao and Cohen, Machine Learning, 2010).

    Parameters
    ----------
    data : Dataset
        Its relations between two entities, or an entity and a category, are the steps. Its target
        is not among them.
    start, end : str
        The types of the variables A and B.
    max_length : int
        The most steps in a walk.
    turn_back : bool
        Whether a step may be followed at once by its own inverse.
    no_inverse, no_repeat : list of str
        Relations that are never followed backward; and those that a walk uses at most once.

    Returns
    -------
    list of str
        Each walk as the body of a Prolog clause, the shortest first. `RDNBoostClassifier` takes
        them as its `candidates`.

    Examples
    --------
    >>> gs.walks(gs.read("cora"), "paper", "paper", max_length=1)
    ['cites(A, B)', 'cites(B, A)']
    """
    check_count("max_length", max_length, MAX_LENGTH)
    links = links_of(data)
    for name in {start, end} - (links.spans.keys() - {TRUE}):
        raise unknown("type", str(name), links.spans.keys() - {TRUE})
    forward, once = (
        {r for name in ([names] if isinstance(names, str) else names) for r in links.named(name)}
        for names in (no_inverse, no_repeat)
    )
    steps = [
        step
        for step in range(2 * len(links.relations))
        if links.relations[step // 2].key in data.tables and TRUE not in links.ends(step)
        if not (step % 2 and step // 2 in forward)
    ]
    found: list[Path] = []
    paths: list[Path] = [()]
    for _ in range(max_length):
        if len(paths) * len(steps) > 10 * MAX_WALKS or len(found) > MAX_WALKS:
            raise InputError(
                f"{data.name} has too many walks of {max_length} steps to list. Lower "
                "--max-length (max_length=), or let a PathRanker find those that the facts support."
            )
        paths = [
            (*path, step)
            for path in paths
            for step in steps
            if links.ends(step)[0] == (links.ends(path[-1])[1] if path else start)
            if turn_back or path[-1:] != (step ^ 1,)
            if not (step // 2 in once and {step, step ^ 1} & set(path))
        ]
        found += [path for path in paths if links.ends(path[-1])[1] == end]
    return [body(links, path) for path in found]
