"""Blends a forecast's models, with weights for each target and step."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.blending.weighting import CLOSE
from outfold.errors import UserError
from outfold.metrics.forecast import ForecastTruth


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
class PointForecast(Decision):
    """The prediction is the (rows, outputs) score itself."""

    tasks = ("forecast",)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return score


def _of_output(predictions: Predictions, output: int) -> Predictions:
    return replace(predictions, scores={name: each[:, [output]] for name, each in predictions.scores.items()})
