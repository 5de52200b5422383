"""MLN-Boost: the same trees, with each clause counted once for each true grounding."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from graphstack.errors import InputError, unknown
from graphstack.models.boosting.boosting import Schedule
from graphstack.models.boosting.classifier import BoostedClassifier
from graphstack.models.boosting.losses import Loss
from graphstack.models.boosting.search.grower import Shape
from graphstack.models.checks import check_number

FORMS = ("trees", "clauses")


@dataclass(eq=False, repr=False, kw_only=True)
class MLNBoostClassifier(BoostedClassifier):
    """A Markov logic network learned by boosting (Khot et al., ICDM 2011), for two classes.

    A leaf adds its weight once for each solution of the tests passed on the way to it.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    form : {"trees", "clauses"}
        With "clauses", a round learns `max_depth` separate clauses in place of a tree.
    count_draws : int, optional
        While learning, estimate the solutions of a cyclic test from this many draws for each
        example. Predictions always count exactly. The other parameters are those of
        `RDNBoostClassifier`.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "smokes": [False, True] * 10})
    >>> data = gs.from_tables({"people": people.assign(ill=people.smokes)}, target="people.ill")
    >>> gs.MLNBoostClassifier(data).fit(*data.examples()).predict([0, 1]).tolist()
    [False, True]
    """

    form: str = "trees"
    count_draws: int | None = None

    def _check_classes(self, classes: NDArray[Any]) -> None:
        if self.form not in FORMS:
            raise unknown("form", str(self.form), FORMS)
        if self.count_draws is not None:
            check_number("count_draws", self.count_draws, 2, 10_000)
        if len(classes) > 2:
            raise InputError(
                f"A Markov logic network here predicts one atom, true or false, and y has "
                f"{len(classes)} classes. Use RDNBoostClassifier, or a target such as "
                f"{self.data.target.name}={classes[0]}."
            )

    def _for_votes(self) -> Self:
        return super()._for_votes().set_params(form="trees")

    def _shape(self, loss: Loss) -> Shape:
        shape = (
            super()
            ._shape(loss)
            ._replace(counted=True, count_draws=self.count_draws and int(self.count_draws))
        )
        return shape._replace(max_depth=1, flat=True) if self.form == "clauses" else shape

    def _schedule(self, negative_ratio: float | None) -> Schedule:
        schedule = super()._schedule(negative_ratio)
        clauses = int(self.max_depth) if self.form == "clauses" else 1
        return schedule._replace(
            rounds=schedule.rounds * clauses, patience=schedule.patience * clauses
        )
