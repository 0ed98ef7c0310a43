"""Makes blended class scores into probabilities that hold out of fold."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.predictions import Objective
from outfold.numerics.links import log_odds, probability_of
from outfold.numerics.logistic import fit_logistic

# "low" and "high", each in the shape of the score; empty where a task has no interval.
Bounds = dict[str, np.ndarray]

# Even on pure noise, calibration must keep the order of the scores.
_LEAST_SLOPE = 0.05


@dataclass
class Calibrator:
    """Leaves scores as they are. Tasks whose scores need more give a subclass."""

    def fit(self, score: np.ndarray, objective: Objective) -> None:
        pass

    def apply(self, score: np.ndarray) -> np.ndarray:
        return score

    def bounds(self, score: np.ndarray) -> Bounds:
        """An interval for the target, around each entry of the (rows, outputs) calibrated score."""
        return {}


@dataclass
class Platt(Calibrator):
    """One slope on the log odds, and an offset for each class."""

    slope_: float = field(init=False, repr=False)
    offset_: np.ndarray = field(init=False, repr=False)

    def fit(self, score: np.ndarray, objective: Objective) -> None:
        target, outputs = objective.truth.target, score.shape[1]
        y = target[:, None] if outputs == 1 else np.eye(outputs)[target]
        slopes, self.offset_ = fit_logistic(log_odds(score)[:, :, None], y, _LEAST_SLOPE)
        self.slope_ = float(slopes[0])

    def apply(self, score: np.ndarray) -> np.ndarray:
        return probability_of(self.slope_ * log_odds(score) + self.offset_)
