"""Rules that turn a calibrated score into the prediction."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from outfold.blending.votes import Goal, Votes
from outfold.metrics.classification import MCC


class Decision:
    tasks: ClassVar[tuple[str, ...]]

    @property
    def row_wise(self) -> bool:
        """Whether a row's prediction depends on no other row."""
        return True

    def check(self, advisers: list[str], goal: Goal) -> None:
        """Raise a UserError, before any training, if the rule lacks something."""

    def fit(self, score: np.ndarray, votes: Votes, goal: Goal) -> None:
        pass

    def apply(self, score: np.ndarray, votes: Votes) -> np.ndarray:
        """One class code or number a row."""
        raise NotImplementedError

    def figures(self) -> dict[str, float]:
        """What was learned, for metrics.json."""
        return {}


@dataclass
class AsScored(Decision):
    tasks = ("regression",)

    def apply(self, score: np.ndarray, votes: Votes) -> np.ndarray:
        return score[:, 0]


@dataclass
class MostLikely(Decision):
    tasks = ("multiclass",)

    def apply(self, score: np.ndarray, votes: Votes) -> np.ndarray:
        return score.argmax(axis=1)


@dataclass
class Threshold(Decision):
    """The cut with the best metric, or with the best MCC if the metric ignores the cut.

    With both settings at 0 it is the exact maximum. That maximum follows the noise in a few labels, so:
    `trust` mixes in the curve that the calibrated probabilities expect, which has no label noise, and
    `smoothing` averages the curve over cuts that lie within about that many log odds of share.
    """

    tasks = ("binary",)

    trust: float = 0.0
    smoothing: float = 0.0
    threshold_: float = field(init=False)

    def fit(self, score: np.ndarray, votes: Votes, goal: Goal) -> None:
        metric = goal.metric if goal.metric.uses == "prediction" else MCC
        cuts, taken, values = metric.by_cut(goal.truth, score[:, 0])
        if self.trust and metric.curve is not None:
            expected = metric.by_cut(replace(goal.truth, target=score[:, 0]), score[:, 0])[2]
            values = values + self.trust * (expected - values)
        merit = np.nan_to_num(metric.sign * values, nan=-np.inf)
        best = _smooth_peak(taken, merit, self.smoothing) if self.smoothing else np.argmax(merit)
        self.threshold_ = float(cuts[best])

    def apply(self, score: np.ndarray, votes: Votes) -> np.ndarray:
        return (score[:, 0] > self.threshold_).astype(np.int64)

    def figures(self) -> dict[str, float]:
        return {"threshold": self.threshold_}


def _smooth_peak(taken: np.ndarray, merit: np.ndarray, width: float) -> int:
    """The cut nearest to the peak of the smoothed curve."""
    place = np.log((taken + 1) / (taken[-1] - taken + 1))
    grid = np.linspace(place[0], place[-1], 1000)
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / width) ** 2)
    peak = grid[np.argmax(kernel @ np.interp(grid, place, merit) / kernel.sum(axis=1))]
    return int(np.argmin(np.abs(place - peak)))
