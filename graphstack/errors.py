"""The errors and warnings that a user can cause, and help with wording them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

ONE_CLASS = (
    "To rank the unlabelled by those of one class, use --learner one-class (OneClassClassifier)."
)


class GraphstackError(Exception):
    """A mistake that the user can mend. The message gives the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     gs.read("cora", target="topik")
    ... except gs.GraphstackError as error:
    ...     print("topic" in str(error))
    True
    """


class InputError(GraphstackError, ValueError):
    """A bad argument to an estimator or dataset; a ValueError too, as scikit-learn expects."""


class Questions(InputError):
    """What only the user can settle, each with the option that does.

    `meanwhile` has options with which reading can go on, to find what else must be asked.
    """

    def __init__(self, questions: Sequence[str], meanwhile: Mapping[str, object] = {}) -> None:
        super().__init__(list(questions))
        self.questions, self.meanwhile = list(questions), meanwhile

    def __str__(self) -> str:
        if len(self.questions) == 1:
            return self.questions[0]
        numbered = (f"{number}. {each}" for number, each in enumerate(self.questions, start=1))
        return "\n".join([f"There are {len(self.questions)} things to settle.", *numbered])


class Drift(InputError):
    """New data is too unlike the training data. `changes` has all that were found."""

    def __init__(self, message: str, changes: Sequence[Mapping[str, object]] = ()) -> None:
        super().__init__(message)
        self.changes = changes


class BelowMinimum(GraphstackError):
    """A run scored worse than was demanded of it."""


class GraphstackWarning(UserWarning):
    """Something that works but may not be what the user meant.

    Examples
    --------
    To stop at any of them:

    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=gs.GraphstackWarning):
    ...     gs.read("cora").name
    'cora'
    """


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest if texts else "none"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one if any is near."""
    choices = sorted(known)
    near = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(choices, 16)}.")


@contextmanager
def needing(extra: str, task: str) -> Iterator[None]:
    """Around the import of a package that only an extra installs."""
    try:
        yield
    except ImportError as error:
        also = f" {error.name}" if extra == "sql" and error.name != "sqlalchemy" else ""
        raise GraphstackError(
            f"{task} needs the package {error.name or extra}. Install it with: "
            f'pip install "graphstack[{extra}]"{also}'
        ) from None
