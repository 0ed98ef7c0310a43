"""The low and high bounds of a predicted number."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.calibration import Bounds, Calibrator
from outfold.blending.predictions import Objective
from outfold.errors import UserError
from outfold.numerics.error_quantiles import ErrorQuantiles


@dataclass
class PredictionIntervals(Calibrator):
    """Leaves the scores as they are, and sets bounds that hold the share `coverage` of the targets."""

    coverage: float
    quantiles_: ErrorQuantiles = field(init=False, repr=False)

    def fit(self, score: np.ndarray, objective: Objective) -> None:
        tail = (1 - self.coverage) / 2
        self.quantiles_ = ErrorQuantiles.fit(score[:, 0], objective.truth.target, [tail, 1 - tail])

    def bounds(self, score: np.ndarray) -> Bounds:
        low, high = np.hsplit(self.quantiles_(score[:, 0]), 2)
        return {"low": low, "high": high}


def intervals_for(coverage: object, task: str) -> PredictionIntervals:
    """`coverage` is the key `interval`, as the user gave it."""
    if task != "regression":
        raise UserError(f"interval is for regression, and this task is {task}. Unset it.")
    if not isinstance(coverage, float) or not 0 < coverage < 1:
        raise UserError(f"interval is {coverage}. Give the share of targets to hold, as in interval=0.9.")
    return PredictionIntervals(coverage)
