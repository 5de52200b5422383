"""Ground facts as columns of text, by predicate."""

Key = tuple[str, int]  # a predicate's name and arity
Columns = list[list[str]]
Facts = dict[Key, Columns]


def rows_of(columns: Columns) -> set[tuple[str, ...]]:
    """The distinct facts; no columns stand for the one fact of arity 0."""
    return set(zip(*columns, strict=True)) if columns else {()}


def show(key: Key) -> str:
    return f"{key[0]}/{key[1]}"
