"""RDN-Boost for a numeric target."""

from dataclasses import dataclass

from graphstack.data import Rows
from graphstack.errors import unknown
from graphstack.models.boosting.estimator import BoostedTrees
from graphstack.models.boosting.losses import Examples, Floats, Huber, Loss, Squared
from graphstack.models.rule_model import RuleRegressor

LOSSES: dict[str, Loss] = {"squared_error": Squared(), "huber": Huber()}


@dataclass(eq=False, repr=False, kw_only=True)
class RDNBoostRegressor(RuleRegressor, BoostedTrees):
    """Boosted relational regression trees that predict a number.

    `loss` is "squared_error", or "huber", which limits the pull of outliers. The other parameters
    are those of `RDNBoostClassifier`.
    """

    loss: str = "squared_error"

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.loss not in LOSSES:
            raise unknown("loss", str(self.loss), LOSSES)

    def _regress(self, rows: Rows, amounts: Floats, weights: Floats) -> None:
        self._boost(Examples(rows, amounts, weights), LOSSES[self.loss])
