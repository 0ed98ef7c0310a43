"""What follows a forecast's models: weights for each target and step, and an interval."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.blending.weighting import CLOSE
from outfold.errors import UserError
from outfold.metrics.forecast import ForecastTruth

COVERAGE = 0.8
_ROWS_A_BAND, _MOST_BANDS = 200, 8


@dataclass
class Fusion(Blender):
    """A blender for each output. `weights_` is the mean of theirs.

    Shrinkage goes towards the even blend of the models that come close to the best, not of all: the
    search cannot tell those apart on few origins, but it can tell that a baseline is far behind.
    """

    parts_: list[Blender] = field(init=False, repr=False)

    def fit(self, predictions: Predictions, objective: Objective) -> None:
        if not isinstance(objective.truth, ForecastTruth):
            raise UserError(
                f"blender=fusion is for forecasts, not a {objective.task} task. Use blender=auto."
            )
        truth = objective.truth
        self.parts_ = [
            self._fit_part(_of_output(predictions, output), replace(objective, truth=truth.of_output(output)))
            for output in range(truth.target.shape[1])
        ]
        self.weights_ = {
            name: float(np.mean([part.weights_[name] for part in self.parts_])) for name in predictions.scores
        }

    def apply(self, predictions: Predictions) -> np.ndarray:
        return np.hstack(
            [part.apply(_of_output(predictions, output)) for output, part in enumerate(self.parts_)]
        )

    def _fit_part(self, predictions: Predictions, objective: Objective) -> Blender:
        known = np.flatnonzero(~np.isnan(objective.truth.target))
        part = Blender(self.scale, self.weights if len(known) else "even")
        if len(known):
            predictions, objective = predictions.take(known), objective.take(known)
        part.fit(predictions, objective)
        if part.weights in ("search", "regress"):
            errors = np.array(
                [np.abs(each - objective.truth.target).sum() for each in predictions.scores.values()]
            )
            close = errors <= CLOSE * errors.min()
            for name, even in zip(predictions.scores, (close / close.sum()).tolist(), strict=True):
                part.weights_[name] += self.shrinkage * (even - part.weights_[name])
        return part


@dataclass
class Intervals(Calibrator):
    """Widens (rows, outputs) forecasts to three times the columns: the forecasts, the lows and the highs.

    The bounds are quantiles of the out-of-fold log errors, for each output and each band of forecast size,
    because a thin contract is far less predictable than a main one.
    """

    bands_: list[np.ndarray] = field(
        init=False, repr=False
    )  # for each output (3, bands): the size, and both bounds

    def fit(self, score: np.ndarray, objective: Objective) -> None:
        sizes, actuals = np.log1p(score.T), np.log1p(objective.truth.target.T)
        self.bands_ = [_bands(size, actual - size) for size, actual in zip(sizes, actuals, strict=True)]

    def apply(self, score: np.ndarray) -> np.ndarray:
        low, high = np.empty((2, *score.shape))
        for output, (centres, *errors) in enumerate(self.bands_):
            size = np.log1p(score[:, output])
            low[:, output], high[:, output] = (
                np.expm1(size + np.interp(size, centres, each)) for each in errors
            )
        return np.hstack([score, low.clip(0, score), np.maximum(high, score)])


@dataclass
class PointForecast(Decision):
    tasks = ("forecast",)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return np.hsplit(score, 3)[0]


def _of_output(predictions: Predictions, output: int) -> Predictions:
    return replace(predictions, scores={name: each[:, [output]] for name, each in predictions.scores.items()})


def _bands(size: np.ndarray, error: np.ndarray) -> np.ndarray:
    if not len(known := np.flatnonzero(~np.isnan(error))):
        return np.zeros((3, 1))
    bands = np.array_split(
        known[np.argsort(size[known])], np.clip(len(known) // _ROWS_A_BAND, 1, _MOST_BANDS)
    )
    levels = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    return np.array([[np.median(size[band]), *np.quantile(error[band], levels)] for band in bands]).T
