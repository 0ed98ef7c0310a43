"""Tells from the first fold which models the blend has no use for, so that the other folds can do without."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.blending.blender import Blender
from outfold.blending.predictions import Objective
from outfold.blending.weighting import as_outputs, squared_error
from outfold.engine.ensemble import as_predictions, average
from outfold.engine.experiment import Experiment
from outfold.engine.jobs import Fit, FitName
from outfold.numerics.links import log_odds

_FEWEST_ROWS = 50  # in each half
_LEAST_SHARE = 0.15  # for the model with the least error; the others need more
_LEADERS = 2
_CLEARLY_POOR = 1.5  # times the least squared error


@dataclass(frozen=True)
class Screening:
    """What each half of the first fold's early-stopping rows says of each model. With a time, those rows
    are never scored. Otherwise they are, so a model goes only if each half would have dropped it alone."""

    models: list[str]
    shares: np.ndarray  # (halves, models): of the movement of a blend's score
    errors: np.ndarray  # the same shape; squared
    dated: bool = False

    @classmethod
    @threadpool_limits.wrap(1)
    def of(cls, experiment: Experiment, fits: Mapping[FitName, Fit]) -> Self:
        dataset, fold = experiment.dataset, experiment.folds[0]
        first = {name: fit for name, fit in fits.items() if name.fold == 0}
        models = {name.model: fit.model for name, fit in first.items()}
        outputs = {
            model: average([fit.trace.eval_output for name, fit in first.items() if name.model == model])
            for model in models
        }
        predictions = as_predictions(outputs, models, dataset.task, dataset.table, fold.evaluated)
        objective = Objective(
            dataset.task.name, experiment.metric, dataset.targets.truth.take(fold.evaluated)
        )
        shares, errors, dated = [], [], dataset.constraints.time is not None
        for rows in _halves(experiment):
            blender, own, half = Blender("margin", "regress"), predictions.take(rows), objective.take(rows)
            blender.fit(own, half)
            y = as_outputs(half.truth.target, own.shape[1])
            # A weight alone says little: that of a model which hardly moves can be anything.
            spreads = [_spread(each, dataset.targets.has_classes) for each in own.scores.values()]
            moves = np.array(list(blender.weights_.values())) * spreads
            shares.append(moves / (moves.sum() or 1))
            errors.append(
                [squared_error(each, y, dataset.targets.has_classes) for each in own.scores.values()]
            )
        return cls(list(predictions.scores), np.array(shares), np.array(errors), dated)

    @property
    def usefulness(self) -> dict[str, float]:
        """Each model's mean share."""
        return dict(zip(self.models, self.shares.mean(axis=0).tolist(), strict=True))

    def weak(self, candidates: Collection[str]) -> list[str]:
        """Those that have only a small share. The best few stay, as does the first model, which users may
        count on finding, unless they are clearly poor. With a time all are favoured so: the first fold is
        the smallest, and a poor guide to which model does best later."""
        favoured = (self.errors.argsort().argsort() < _LEADERS) | self.dated
        favoured[:, 0] = True
        ratio = self.errors / np.maximum(self.errors.min(axis=1, keepdims=True), 1e-30)
        idle = (self.shares < _LEAST_SHARE * ratio**2) & ~(favoured & (ratio <= _CLEARLY_POOR))
        return [name for at, name in enumerate(self.models) if idle[:, at].all() and name in candidates]


def can_screen(experiment: Experiment) -> bool:
    """Whether there are later folds to save time on, and enough rows to judge by."""
    enough = min(map(len, _halves(experiment))) >= _FEWEST_ROWS
    return enough and len(experiment.folds) > 1 and experiment.dataset.task.name != "forecast"


def _spread(score: np.ndarray, has_classes: bool) -> float:
    margin = log_odds(score) if has_classes else score.astype(np.float64)
    return float(np.sqrt(margin.var(axis=0).sum()))


def _halves(experiment: Experiment) -> list[np.ndarray]:
    """Positions among the first fold's evaluated rows."""
    halves = [stop.stopping_rows for stop in experiment.folds[0].stops]
    return halves if len(halves) == 2 else np.array_split(halves[0], 2)
