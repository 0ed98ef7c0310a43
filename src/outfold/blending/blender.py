"""A weighted average of the models' scores, taken on one of three scales."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from outfold.blending.predictions import Objective, Predictions
from outfold.blending.weighting import (
    as_outputs,
    pinball_error,
    regress,
    regress_quantile,
    search,
    shrink,
    squared_error,
)
from outfold.errors import UserError, nearest
from outfold.metrics.regression import pinball_quantile
from outfold.numerics.links import log_odds, probability_of

_LEVELS = np.linspace(0, 1, 513)
_METHODS = ("even", "search", "regress")
_CLASSES = ("binary", "multiclass")


@dataclass
class Blender:
    """Combines the models' scores into one, in the scores' own units. A subclass overrides `apply`, and `fit`
    if it learns.

    Parameters
    ----------
    scale : what is averaged. mean: the scores as they are. margin: log odds for classes, else as mean.
        rank: percentiles among the out-of-fold scores, never among the batch that is being scored.
    weights : even, search, regress, a list in the models' order, or a weight for each model's name
    shrinkage : moves searched or regressed weights this share of the way to even among the good models

    Attributes
    ----------
    weights_ : each model's share by name, which the summary and the report show
    """

    scale: Literal["mean", "margin", "rank"] = "mean"
    weights: Any = "even"
    shrinkage: float = 0.0
    task_: str = field(init=False, repr=False)
    weights_: dict[str, float] = field(init=False, repr=False)
    quantiles_: np.ndarray = field(init=False, repr=False)  # (levels, outputs, models)

    @property
    def learns_weights(self) -> bool:
        """Whether it can blend any set of models, which fixed weights cannot."""
        return isinstance(self.weights, str)

    def check(self, models: Sequence[str]) -> None:
        """Raise a UserError, before any training, if the models of these names cannot be blended."""
        if isinstance(self.weights, str):
            if self.weights not in _METHODS:
                raise UserError(f"blender.weights is '{self.weights}'. {nearest(self.weights, _METHODS)}")
            return
        if len(models) == 1:
            return
        by_name = isinstance(self.weights, dict)
        if not (set(models) <= set(self.weights) if by_name else np.size(self.weights) == len(models)):
            raise UserError(
                f"blender.weights={self.weights} does not fit the models {', '.join(models)}. "
                f"Give one weight for each, or choose from: {', '.join(_METHODS)}."
            )
        if (given := self._fixed(models)).min() < 0 or not given.sum():
            raise UserError(f"blender.weights={self.weights} must be 0 or more, and not all 0.")

    def fit(self, predictions: Predictions, objective: Objective) -> None:
        """Learns from out-of-fold predictions, whose labels are in `objective.truth`. Sets `weights_`."""
        models, scores = list(predictions.scores), _stack(predictions.scores)
        self.task_, weights = objective.task, np.full(len(models), 1 / len(models))
        if len(models) > 1:
            if self.scale == "rank":
                self.quantiles_ = np.quantile(scores, _LEVELS, axis=0)
            weights = self._choose(models, self._to_scale(scores), objective)
        self.weights_ = dict(zip(models, (weights / weights.sum()).tolist(), strict=True))

    def apply(self, predictions: Predictions) -> np.ndarray:
        """The blended score, of (rows, outputs)."""
        scores = _stack({name: predictions.scores[name] for name in self.weights_})
        if len(self.weights_) == 1:
            return scores[:, :, 0]
        return self._from_scale(self._to_scale(scores) @ np.array(list(self.weights_.values())))

    def _choose(self, models: list[str], scaled: np.ndarray, objective: Objective) -> np.ndarray:
        if self.weights == "even":
            return np.full(len(models), 1 / len(models))
        target, quantile = objective.truth.target, pinball_quantile(objective.metric.name)
        if self.weights == "search":
            chosen = search(
                len(models), lambda weights: objective.signed_value(self._from_scale(scaled @ weights))
            )
        elif self.weights == "regress" and quantile is not None and self.scale != "rank":
            chosen = regress_quantile(scaled[:, 0], target, quantile)
        elif self.weights == "regress":
            chosen = regress(scaled, target, logistic=self._is_log_odds)
        else:
            return self._fixed(models)
        if not self.shrinkage:
            return chosen
        y = as_outputs(target, scaled.shape[1])

        def error(weights: np.ndarray) -> float:
            score = self._from_scale(scaled @ weights)
            if quantile is not None:
                return pinball_error(score[:, 0], target, quantile)
            # Class scores are calibrated after the blend, so their scale is no fault.
            return squared_error(score, y, rescaled=self.task_ in _CLASSES)

        return shrink(chosen, self.shrinkage, error)

    def _fixed(self, models: Sequence[str]) -> np.ndarray:
        given = [self.weights[name] for name in models] if isinstance(self.weights, dict) else self.weights
        return np.array(given, np.float64)

    @property
    def _is_log_odds(self) -> bool:
        return self.scale == "margin" and self.task_ in _CLASSES

    def _to_scale(self, scores: np.ndarray) -> np.ndarray:
        if self._is_log_odds:
            return log_odds(scores)
        if self.scale != "rank":
            return scores
        ranks = np.empty_like(scores)
        for output, model in np.ndindex(scores.shape[1:]):
            knots, place = np.unique(self.quantiles_[:, output, model], return_inverse=True)
            middle_level = np.bincount(place, _LEVELS) / np.bincount(place)  # tied scores share it
            ranks[:, output, model] = np.interp(scores[:, output, model], knots, middle_level)
        return ranks

    def _from_scale(self, blended: np.ndarray) -> np.ndarray:
        if self._is_log_odds:
            return probability_of(blended)
        if self.scale != "rank":
            return blended
        typical = self.quantiles_.mean(axis=2)
        return np.column_stack(
            [np.interp(ranks, _LEVELS, knots) for ranks, knots in zip(blended.T, typical.T, strict=True)]
        )


def _stack(scores: dict[str, np.ndarray]) -> np.ndarray:
    return np.stack(list(scores.values()), axis=2, dtype=np.float64)  # (rows, outputs, models)
