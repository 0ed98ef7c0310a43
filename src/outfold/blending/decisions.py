"""Rules that turn a calibrated score into the prediction."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from outfold.blending.predictions import Objective, Predictions
from outfold.metrics.catalogue import built_in_metric
from outfold.metrics.classification import MCC


class Decision:
    """Turns scores into predictions. A subclass has `apply`, and `fit` if it learns.

    In each method, `score` is the blended and calibrated (rows, outputs), and `predictions` holds each
    model's own output for the same rows.
    """

    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "regression")

    @property
    def row_wise(self) -> bool:
        """Whether a row's prediction depends on no other row."""
        return True

    def check(self, auxiliary_models: list[str], objective: Objective) -> None:
        """Raise a UserError, before any training, if the rule lacks something."""

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        """Learns from out-of-fold scores, whose labels are in `objective.truth`."""

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        """The predictions, of (rows,): class codes, with 1 the positive of two, or numbers."""
        raise NotImplementedError

    def marks(self, score: np.ndarray, predictions: Predictions) -> dict[str, np.ndarray]:
        """Further output columns by name, each of (rows,)."""
        return {}

    def metrics(
        self, score: np.ndarray, prediction: np.ndarray, objective: Objective, units: np.ndarray
    ) -> dict[str, float]:
        """For metrics.json: what was learned, and what the cross-fitted `prediction` gained by it.

        `units` has a code for each row. A bootstrap draws the rows that share one together.
        """
        return {}


@dataclass
class AsScored(Decision):
    """The score is the prediction."""

    tasks = ("regression",)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return score[:, 0]


@dataclass
class MostLikely(Decision):
    """The class with the highest probability."""

    tasks = ("multiclass",)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return score.argmax(axis=1)


@dataclass
class Threshold(Decision):
    """The cut with the best metric, or with the best MCC if the metric ignores the cut.

    With `trust` at 0 it is the exact maximum, which follows the noise in a few labels. `trust` mixes in
    the curve that the calibrated probabilities expect, which has no label noise.
    """

    tasks = ("binary",)

    trust: float = 0.0
    # In place of the run's; one that ranks scores is given the 0s and 1s. It is saved with the model,
    # so it must be a built-in name: a function's path would be imported without being trusted.
    metric: str | None = None
    threshold_: float = field(init=False, repr=False)

    def check(self, auxiliary_models: list[str], objective: Objective) -> None:
        if self.metric is not None:
            built_in_metric(self.metric, objective.task).check(objective.truth)

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        metric = objective.metric if objective.metric.uses == "prediction" else MCC
        if self.metric is not None:
            metric = built_in_metric(self.metric, objective.task)
        cuts, _, values = metric.by_cut(objective.truth, score[:, 0])
        if self.trust and metric.curve is not None:
            expected = metric.by_cut(replace(objective.truth, target=score[:, 0]), score[:, 0])[2]
            values = values + self.trust * (expected - values)
        self.threshold_ = float(cuts[np.argmax(np.nan_to_num(metric.sign * values, nan=-np.inf))])

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return (score[:, 0] > self.threshold_).astype(np.int64)

    def metrics(
        self, score: np.ndarray, prediction: np.ndarray, objective: Objective, units: np.ndarray
    ) -> dict[str, float]:
        return {"threshold": self.threshold_}
