"""Losses, and the link from a model's raw margin to its output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import xlogy

from outfold.data.table import Loss, Targets
from outfold.errors import UserError
from outfold.metrics.regression import pinball_losses
from outfold.numerics.links import TINY, logit, sigmoid, softmax

TrainingObjective = Literal["loss", "pearson", "pairwise"]
# From y, margin and weight, one entry a row, to the gradient and the hessian.
Gradients = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

# Losses for counts and amounts, whose margin is the logarithm of the output.
LOG_LINKED = ("poisson", "tweedie")
LARGEST_LOG = 30.0  # of such a margin, so that its output stays finite


@dataclass(frozen=True)
class Link:
    """output = squash(offset + scale * margin). Numbers are learned standardised, or under a log link as
    multiples of their mean, so that one set of defaults suits every unit."""

    loss: Loss
    offset: np.ndarray  # (outputs,)
    scale: float

    @classmethod
    def fit(cls, targets: Targets) -> Self:
        """The link under which a margin of 0 gives the best constant."""
        y = targets.y
        weight = np.where(np.isnan(y), 0, targets.weight)
        mean = np.nansum(y * weight, axis=0, dtype=np.float64) / np.maximum(weight.sum(axis=0), TINY)
        if targets.loss == "log":
            return cls("log", logit(mean), 1.0)
        if targets.loss == "softmax":
            return cls("softmax", np.log(np.maximum(mean, TINY)), 1.0)
        if targets.loss in LOG_LINKED:
            return cls(targets.loss, np.log(np.where(mean > 0, mean, 1)), 1.0)
        if targets.loss == "quantile":
            mean = np.quantile(y.astype(np.float64), targets.loss_parameter, axis=0)
        return cls(targets.loss, mean, float(np.nanstd(y, dtype=np.float64)) or 1.0)

    def label(self, y: np.ndarray) -> np.ndarray:
        if self.loss in LOG_LINKED:
            return (y / np.exp(self.offset)).astype(np.float32)
        return y if self.loss in ("log", "softmax") else ((y - self.offset) / self.scale).astype(np.float32)

    def __call__(self, margin: np.ndarray) -> np.ndarray:
        moved = self.offset + self.scale * margin
        if self.loss == "log":
            moved = sigmoid(moved)
        elif self.loss == "softmax":
            moved = softmax(moved)
        elif self.loss in LOG_LINKED:
            moved = np.exp(self.offset + margin.clip(-LARGEST_LOG, LARGEST_LOG))
        return moved.astype(np.float32)


def row_losses(targets: Targets, output: np.ndarray, spread: float) -> np.ndarray:
    """Each row's weighted loss. Huber's turns from squared to absolute at `spread`."""
    y = targets.y
    if targets.loss == "log":
        losses = -np.log(np.maximum(np.abs(1 - y - output), TINY))
    elif targets.loss == "softmax":
        losses = -y * np.log(np.maximum(output, TINY))
    elif targets.loss == "quantile":
        losses = pinball_losses(y - output.astype(np.float64), targets.loss_parameter)
    elif targets.loss in LOG_LINKED:
        losses = _deviances(targets, output.astype(np.float64))
    else:
        error = np.nan_to_num(np.abs(y - output).astype(np.float64))
        clipped = np.minimum(error, spread)
        losses = {"squared": error**2, "absolute": error, "huber": clipped * (error - clipped / 2)}[
            targets.loss
        ]
    return (losses * targets.weight).sum(axis=1)


def _deviances(targets: Targets, mean: np.ndarray) -> np.ndarray:
    y, power = targets.y.astype(np.float64), targets.loss_parameter
    if targets.loss == "poisson":
        return 2 * (xlogy(y, y / mean) - y + mean)
    at_best = y ** (2 - power) / ((1 - power) * (2 - power))
    return 2 * (at_best - y * mean ** (1 - power) / (1 - power) + mean ** (2 - power) / (2 - power))


def pearson_gradients(y: np.ndarray, margin: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the negative correlation, up to a positive factor. Without the r·z_p term the margins only grow."""

    def standardise(values: np.ndarray) -> np.ndarray:
        centred = values - np.average(values, weights=weight)
        return centred / np.sqrt(np.average(centred**2, weights=weight)) if np.ptp(values) else 0 * centred

    z_y, z_p = standardise(y), standardise(margin)
    r = np.average(z_y * z_p, weights=weight)
    return -(z_y - r * z_p) * weight, weight


@dataclass(frozen=True)
class PairwiseGradients:
    """Of the logistic loss on pairs: each row meets one random row of the other class."""

    rng: np.random.Generator

    def __call__(
        self, y: np.ndarray, margin: np.ndarray, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        positives, negatives = np.flatnonzero(y == 1), np.flatnonzero(y == 0)
        if not len(positives) or not len(negatives):
            return np.zeros(len(y)), weight
        high = np.concatenate([positives, self.rng.choice(positives, len(negatives))])
        low = np.concatenate([self.rng.choice(negatives, len(positives)), negatives])
        wrong, pair_weight = sigmoid(margin[low] - margin[high]), weight[high] * weight[low] / 2
        pair_gradient, pair_hessian = wrong * pair_weight, wrong * (1 - wrong) * pair_weight
        gradient = np.bincount(low, pair_gradient, len(y)) - np.bincount(high, pair_gradient, len(y))
        return gradient, np.bincount(low, pair_hessian, len(y)) + np.bincount(high, pair_hessian, len(y))


def custom_gradients(objective: TrainingObjective, seed: int) -> Gradients | None:
    if objective == "pairwise":
        return PairwiseGradients(np.random.default_rng(seed))
    return pearson_gradients if objective == "pearson" else None


def check_objective(objective: TrainingObjective, scale_pos_weight: float, task: str) -> None:
    allowed = {"binary": ("loss", "pearson", "pairwise"), "regression": ("loss", "pearson")}.get(
        task, ("loss",)
    )
    if objective not in allowed:
        raise UserError(
            f"objective={objective} does not suit a {task} task. Choose from: {', '.join(allowed)}."
        )
    if scale_pos_weight != 1 and (task != "binary" or objective != "loss" or scale_pos_weight <= 0):
        raise UserError("scale_pos_weight must be above 0, and needs two classes and objective=loss.")


def scale_free_metric(task: str) -> str:
    """What to stop on when the objective leaves the margin's scale open, so that the loss means little."""
    return "auc" if task == "binary" else "pearson"
