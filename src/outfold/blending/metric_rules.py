"""Decision rules for metrics that the likeliest class, or the score as it is, does not serve."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.errors import UserError
from outfold.metrics.classification import BALANCED_ACCURACY, KAPPA, MACRO_F1, confusion
from outfold.metrics.regression import MAPE, pinball_quantile

_F1_STEPS = 12
_MOST_LEVELS = 100
_STRETCHES = np.geomspace(0.8, 30, 80)


def rule_for(metric: str, task: str) -> Decision | None:
    """The rule that suits the metric of this name, or None where the task's usual one does."""
    rule: Decision | None = None
    if metric == BALANCED_ACCURACY.name:
        rule = EqualPriors()
    elif metric == MACRO_F1.name:
        rule = MacroF1Weights()
    elif metric == KAPPA.name:
        rule = CutPoints()
    elif metric == MAPE.name:
        rule = RelativeScale()
    elif (quantile := pinball_quantile(metric)) is not None:
        rule = QuantileShift(quantile)
    return rule if rule is not None and task in rule.tasks else None


@dataclass
class EqualPriors(Decision):
    """The class that would be likeliest if all were equally common, which maximises balanced accuracy."""

    tasks = ("multiclass",)

    weights_: np.ndarray = field(init=False, repr=False)  # for each class; 0 for one without rows

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        rows = np.bincount(objective.truth.target, minlength=score.shape[1])
        self.weights_ = (rows > 0) / np.maximum(rows, 1)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return (score * self.weights_).argmax(axis=1)


@dataclass
class MacroF1Weights(Decision):
    """The class whose F1 a row is expected to raise most.

    Predicting a class adds (2 × its probability − its F1) ÷ (its rows + its predictions) to its F1. Those
    counts depend on the rule, so the two are found in turn. No weight is searched for, which keeps the noise
    in a rare class's few labels out of them.
    """

    tasks = ("multiclass",)

    weights_: np.ndarray = field(init=False, repr=False)  # for each class, as is the hurdle
    hurdles_: np.ndarray = field(init=False, repr=False)

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        target, classes = objective.truth.target, score.shape[1]
        counts = confusion(target, score.argmax(axis=1), classes).astype(np.float64)
        for _ in range(_F1_STEPS):
            size = counts.sum(axis=0) + counts.sum(axis=1)
            self.weights_ = counts.any(axis=1) / np.maximum(size, 1)
            self.hurdles_ = np.diag(counts) * self.weights_
            # Halfway, since a whole step swings to and fro.
            counts = (counts + confusion(target, self.apply(score, predictions), classes)) / 2

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        gain = (score - self.hurdles_) * self.weights_
        return np.where(self.weights_ > 0, gain, -np.inf).argmax(axis=1)


@dataclass
class CutPoints(Decision):
    """Cuts the expected level into the target's ordered levels: its classes, or its whole numbers.

    Kappa is highest where the expected level is stretched away from the mean, by about 1 ÷ kappa, and then
    rounded. So only that stretch is searched for, not each cut.
    """

    tasks = ("multiclass", "regression")

    levels_: np.ndarray = field(init=False, repr=False)
    cuts_: np.ndarray = field(init=False, repr=False)  # between neighbouring levels

    def check(self, auxiliary_models: list[str], objective: Objective) -> None:
        levels = np.unique(objective.truth.target)
        if len(levels) > _MOST_LEVELS:
            raise UserError(
                f"{KAPPA.name} is for grades, and the target has {len(levels):,} distinct values. "
                f"Round it to at most {_MOST_LEVELS}, or choose another metric."
            )

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        truth, expected = objective.truth, _expected_level(score)
        levels = np.unique(truth.target)
        self.levels_ = levels if (levels % 1).any() else levels.astype(np.int64)
        between = (self.levels_[:-1] + self.levels_[1:]) / 2 - truth.target.mean()
        rising = np.argsort(expected)  # sorted values are found much faster
        truth, expected = truth.take(rising), expected[rising]
        self.cuts_ = max(
            (expected.mean() + between / stretch for stretch in _STRETCHES),
            key=lambda cuts: KAPPA.function(truth, self.levels_[np.searchsorted(cuts, expected)]),
        )

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return self.levels_[np.searchsorted(self.cuts_, _expected_level(score))]


@dataclass
class RelativeScale(Decision):
    """The score times the factor with the least MAPE. That is below 1, as small targets weigh most."""

    tasks = ("regression",)

    factor_: float = field(init=False, repr=False)

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        # |y − factor × score| ÷ |y| is |ratio| × |1 ÷ ratio − factor|, which a weighted median minimises.
        ratio = score[:, 0] / objective.truth.target
        ratio, self.factor_ = ratio[ratio != 0], 1.0
        if len(ratio):
            median = np.quantile(1 / ratio, 0.5, weights=np.abs(ratio), method="inverted_cdf")
            self.factor_ = max(float(median), 0.0)

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return self.factor_ * score[:, 0]


@dataclass
class QuantileShift(Decision):
    """The score, moved so that this share of the targets lies below it, which minimises the pinball loss."""

    tasks = ("regression",)

    quantile: float
    shift_: float = field(init=False, repr=False)

    def fit(self, score: np.ndarray, predictions: Predictions, objective: Objective) -> None:
        self.shift_ = float(np.quantile(objective.truth.target - score[:, 0], self.quantile))

    def apply(self, score: np.ndarray, predictions: Predictions) -> np.ndarray:
        return score[:, 0] + self.shift_

    def metrics(
        self, score: np.ndarray, prediction: np.ndarray, objective: Objective, units: np.ndarray
    ) -> dict[str, float]:
        return {"share_below": float(np.mean(objective.truth.target <= prediction))}


def _expected_level(score: np.ndarray) -> np.ndarray:
    return score[:, 0] if score.shape[1] == 1 else score @ np.arange(score.shape[1])
