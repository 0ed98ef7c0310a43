"""Makes blended class scores into probabilities that hold out of fold."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.predictions import Objective
from outfold.numerics.links import log_odds, probability_of

# "low" and "high", each in the shape of the score; empty where a task has no interval.
Bounds = dict[str, np.ndarray]

# Even on pure noise, calibration must keep the order of the scores.
_LEAST_SLOPE = 0.05
_SCARCE_ROWS = 5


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


def fit_logistic(margins: np.ndarray, y: np.ndarray, least_slope: float) -> tuple[np.ndarray, np.ndarray]:
    """A slope for each model of the (rows, outputs, models) margins, and an offset for each output.

    A prior worth a few rows pulls towards the plain average, so few or separable rows do no harm.
    """
    from scipy.optimize import minimize

    rows, outputs, models = margins.shape
    centre = margins.mean(axis=0)
    if outputs > 1:
        # A fold that lacked a scarce class gave it next to no chance. Centred on that, a slope above 1 would
        # make it the likeliest class in the folds that had it.
        count = y.sum(axis=0)[:, None]
        centre = np.where(count < _SCARCE_ROWS, np.log(np.maximum(count, 1) / rows), centre)
    flat, y = (margins - centre).reshape(-1, models), y.astype(np.float64)
    start = np.concatenate([np.full(models, 1 / models), centre.mean(axis=1)])

    def loss_and_gradient(both: np.ndarray) -> tuple[float, np.ndarray]:
        probability = probability_of((flat @ both[:models]).reshape(rows, outputs) + both[models:])
        of_truth = np.abs(1 - y - probability) if outputs == 1 else (y * probability).sum(axis=1)
        error, moved = probability - y, both - start
        gradient = np.concatenate([error.ravel() @ flat, error.sum(axis=0)]) + moved
        return (moved @ moved / 2 - np.log(np.maximum(of_truth, 1e-300)).sum()) / rows, gradient / rows

    bounds = [(least_slope, None)] * models + [(None, None)] * outputs
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, bounds=bounds).x
    return found[:models], found[models:] - centre @ found[:models]


def gradient_and_hessian(
    terms: np.ndarray, output: np.ndarray, y: np.ndarray, logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Of the log loss, or of half the squared error, in the coefficients of (rows, outputs, terms) terms that
    add to the margin. `output` and `y` are (rows, outputs)."""
    curvature = np.ones_like(output)
    if logistic and output.shape[1] == 1:
        curvature = output * (1 - output)
    elif logistic:  # what is added to every class changes nothing
        curvature, terms = output, terms - output[:, None] @ terms
    flat = terms.reshape(output.size, -1)
    weighted = flat * np.sqrt(curvature).reshape(-1, 1)
    return (output - y).ravel() @ flat, weighted.T @ weighted
