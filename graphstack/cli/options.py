"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphstack.errors import InputError

Command = Callable[..., None]


def option(*names: str, help: str, metavar: str | None = None) -> Any:
    """An option whose help says what its default is."""
    return Option(*names, help=help, metavar=metavar, show_default=False)


Target = Annotated[str | None, option(help="What to predict, such as topic or topic=Theory.")]
Exclude = Annotated[
    list[str] | None, option(help="Leave out a predicate; may repeat.", metavar="PREDICATE")
]
TestSize = Annotated[
    float | None, option(help="The share to test on. Default: the source's split, or 0.4.")
]
Group = Annotated[
    str | None, option(help="Hold out whole groups of this predicate.", metavar="PREDICATE")
]
Latest = Annotated[
    str | None, option(help="Hold out the latest by this date or number.", metavar="PREDICATE")
]
SplitKind = Annotated[
    str,
    Option(
        help="auto holds out later examples or other groups if the use does; or random, "
        "or the name of a split column."
    ),
]
TestFrom = Annotated[
    str | None,
    option(
        help="If examples have times, test from this one on. Default: the latest fifth.",
        metavar="DATE",
    ),
]
Method = Annotated[
    str | None,
    option(
        help="For weights: pseudo-likelihood, likelihood, max-margin or online-max-margin. "
        "For one-class: boosting or distance."
    ),
]
PriorKind = Annotated[
    str | None, option(help="On formulas' weights: gaussian, or l1 to drop some.")
]
PriorDeviation = Annotated[float | None, option(help="That prior's deviation. Default: 2.")]
Seed = Annotated[int, Option(help="One seed gives one result.")]
Threshold = Annotated[
    float | None,
    option(
        help="Predict the positive class above this probability. Default: 0.5, unless it is rare."
    ),
]
WithIds = Annotated[bool, Option("--with-ids", help="Let the file name examples by their ids.")]


def with_options(group: Callable[..., dict[str, Any]]) -> Callable[[Command], Command]:
    """Give a command the options in `group`'s signature. It gets what `group` makes of them."""
    added = signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**given: Any) -> None:
            made = group(**{name: given.pop(name) for name in added})
            command(**given, **made)

        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        parameters = [*own[:-1], *added.values(), own[-1]]  # --json stays last
        wrapper.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


def learner_options(
    max_rules: Annotated[
        int | None, option(help="Learn a whole model of at most this many rules.", metavar="N")
    ] = None,
    max_depth: Annotated[
        int | None, option(help="Tests on a path. Default: 4; 3 from five classes.")
    ] = None,
    node_size: Annotated[int | None, option(help="How complex a test may be. Default: 2.")] = None,
    learning_rate: Annotated[
        float | None, option(help="The share of each step to take. Default: by --trees.")
    ] = None,
    loss: Annotated[
        str | None,
        option(help="For a numeric target: squared_error, huber, absolute_error or auto."),
    ] = None,
    negative_ratio: Annotated[
        float | None, option(help="Negatives drawn for each positive. Default: all.")
    ] = None,
    cost_false_negative: Annotated[
        float | None, option(help="A margin, in log-odds, demanded of positives.")
    ] = None,
    cost_false_positive: Annotated[
        float | None, option(help="A margin, in log-odds, demanded of negatives.")
    ] = None,
    advice: Annotated[
        list[str] | None,
        option(help="A Prolog rule, or a file of them; may repeat.", metavar="RULE"),
    ] = None,
    advice_weight: Annotated[
        float | None, option(help="The advice's share of the loss, 0 to 1. Default: 0.5.")
    ] = None,
    candidates: Annotated[
        Path | None, option(help="Also try the walks that this file lists.", metavar="FILE")
    ] = None,
    formulas: Annotated[
        Path | None, option(help="Learn a Markov logic network of this .mln file.", metavar="FILE")
    ] = None,
    structure: Annotated[
        str | None, option(help="Search for formulas: top-down, bottom-up, l1 or max-margin.")
    ] = None,
    rules: Annotated[
        Path | None, option(help="Learn the probabilities of these Prolog rules.", metavar="FILE")
    ] = None,
    combine: Annotated[
        str | None, option(help="How those rules combine: noisy-or, mean or weighted-mean.")
    ] = None,
    max_length: Annotated[
        int | None, option(help="For --learner paths: steps in a path. Default: 5.")
    ] = None,
    method: Method = None,
    prior: PriorKind = None,
    prior_deviation: PriorDeviation = None,
) -> dict[str, Any]:
    """The parameters of the estimators that have an option on the command line."""
    given = {**locals(), "advice": [_rules(each) for each in advice] if advice else None}
    return given | {"candidates": candidates and candidates.read_text("utf-8-sig", "replace")}


def _rules(advice: str) -> str:
    """A rule has a head with arguments; anything else names a file of rules."""
    if "(" in advice and ":-" in advice:
        return advice
    try:
        return Path(advice).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(
            f"The advice {advice!r} is neither a rule nor a UTF-8 file that can be read. "
            "Write a rule as `head(X) :- body(X).`, or give the path of a file of rules."
        ) from error
