"""RDN-Boost for a numeric target."""

from dataclasses import dataclass

from graphstack.data import Rows
from graphstack.errors import unknown
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.losses import Absolute, Examples, Floats, Huber, Loss, Squared
from graphstack.models.rule_model import RuleRegressor

LOSSES: dict[str, Loss] = {
    "squared_error": Squared(),
    "huber": Huber(),
    "absolute_error": Absolute(),
}
MOST_SKEW = 0.25  # the mean less the median, over the mean distance from the median


@dataclass(eq=False, repr=False, kw_only=True)
class RDNBoostRegressor(RuleRegressor, BoostedTrees):
    """Boosted relational regression trees that predict a number.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    loss : {"squared_error", "huber", "absolute_error", "auto"}
        "huber" limits the pull of outliers, and "absolute_error" predicts the median. "auto" is
        that if the labels' median is near their mean, and else squared error. The other
        parameters are those of `RDNBoostClassifier`.

    Examples
    --------
    >>> people = pd.DataFrame({"id": range(20), "smokes": [False, True] * 10})
    >>> people["cost"] = people.smokes * 4.5
    >>> data = gs.from_tables({"people": people}, target="people.cost")
    >>> model = gs.RDNBoostRegressor(data, n_estimators=30).fit(*data.examples())
    >>> model.predict([1]).round(1).tolist()
    [4.5]
    """

    loss: str = "squared_error"

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.loss not in (*LOSSES, "auto"):
            raise unknown("loss", str(self.loss), [*LOSSES, "auto"])

    def _regress(self, rows: Rows, amounts: Floats, weights: Floats) -> None:
        examples = Examples(rows, amounts, weights)
        self._boost(examples, _suiting(examples) if self.loss == "auto" else LOSSES[self.loss])


def _suiting(examples: Examples) -> Loss:
    """A median would say 0 of everyone's spending, where most spend nothing."""
    errors = examples.y - Absolute().start(examples)[0]
    bias, size = examples.weights @ errors, examples.weights @ abs(errors)
    return Absolute() if abs(bias) < MOST_SKEW * size else Squared()
