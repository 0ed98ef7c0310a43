"""What a blender and a decision rule work on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.metrics.metric import Metric, Truth


@dataclass(frozen=True)
class Predictions:
    """The models' scores for some rows."""

    scores: dict[str, np.ndarray]  # by model, each (rows, outputs)
    auxiliary: dict[str, np.ndarray]  # from models that do not vote, each (rows, any)
    query: np.ndarray | None = None  # the slice, time or group that a row competes within

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            scores={name: each[rows] for name, each in self.scores.items()},
            auxiliary={name: each[rows] for name, each in self.auxiliary.items()},
            query=None if self.query is None else self.query[rows],
        )


@dataclass(frozen=True)
class Objective:
    """What blend weights and decision rules are chosen for."""

    task: str
    metric: Metric
    truth: Truth

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, truth=self.truth.take(rows))

    def signed_value(self, score: np.ndarray) -> float:
        return self.metric.signed_value(self.task, self.truth, score)
