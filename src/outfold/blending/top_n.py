"""The rule for users who act on their best N rows."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.errors import UserError
from outfold.metrics.queries import Ranking

_NEEDS_SLICE = "decision.per=slice needs dataset.slice, group or time, and that column in the input."


@dataclass
class TopN(Decision):
    """Picks the N best of the rows that are scored together, or of each slice. N below 1 is a share.

    Tied rows get one label, so a tie across the cut leaves fewer than N. A number stays the prediction,
    and the picks go in a column of their own.
    """

    tasks = ("binary", "regression")

    n: float
    per: Literal["all", "slice"]
    numeric_: bool = field(init=False, default=False)

    @property
    def row_wise(self) -> bool:
        return False

    def check(self, auxiliary_models: list[str], objective: Objective) -> None:
        if self.n <= 0 or (self.n > 1 and self.n % 1):
            raise UserError(f"decision.n is {self.n}. Give a count of rows, or a share below 1.")
        if self.per == "slice" and objective.truth.query is None:
            raise UserError(_NEEDS_SLICE)

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        self.numeric_ = objective.task == "regression"

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return score[:, 0] if self.numeric_ else self._picked(score, predictions).astype(np.int64)

    def marks(self, score: np.ndarray, predictions: Predictions) -> dict[str, np.ndarray]:
        return {"selected": self._picked(score, predictions)} if self.numeric_ else {}

    def _picked(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        if self.per == "slice" and predictions.query is None:
            raise UserError(_NEEDS_SLICE)
        ranking = Ranking.of(predictions.query if self.per == "slice" else None, score[:, 0])
        count = self.n if self.n >= 1 else np.maximum(np.round(self.n * ranking.size), 1)
        first_out, cut = ranking.place == count, np.full(ranking.query.max() + 1, -np.inf)
        cut[ranking.query[first_out]] = score[first_out, 0]
        return score[:, 0] > cut[ranking.query]
