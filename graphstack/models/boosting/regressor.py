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


@dataclass(eq=False, repr=False, kw_only=True)
class RDNBoostRegressor(RuleRegressor, BoostedTrees):
    """Boosted relational regression trees that predict a number.

    Parameters
    ----------
    data : Dataset
        The facts, and the target.
    loss : {"squared_error", "huber", "absolute_error"}
        "huber" limits the pull of outliers, and "absolute_error" predicts the median. The other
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
        if self.loss not in LOSSES:
            raise unknown("loss", str(self.loss), LOSSES)

    def _regress(self, rows: Rows, amounts: Floats, weights: Floats) -> None:
        self._boost(Examples(rows, amounts, weights), LOSSES[self.loss])
