"""What a blender and a decision rule work on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.metrics.metric import Metric, Truth


@dataclass(frozen=True)
class Predictions:
    """The models' outputs for some rows.

    Attributes
    ----------
    scores : by model name, each (rows, outputs) and averaged over the seeds
    auxiliary : the same from models that stay out of the blend, each (rows, any)
    query : (rows,) a code for the slice, group or time that a row is ranked within
    """

    scores: dict[str, np.ndarray]
    auxiliary: dict[str, np.ndarray]
    query: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """(rows, outputs), of each model's score."""
        return next(iter(self.scores.values())).shape

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            scores={name: each[rows] for name, each in self.scores.items()},
            auxiliary={name: each[rows] for name, each in self.auxiliary.items()},
            query=None if self.query is None else self.query[rows],
        )


@dataclass(frozen=True)
class Objective:
    """What blend weights and decision rules are chosen for.

    Attributes
    ----------
    task : binary, multiclass, regression or forecast
    metric : the run's
    truth : of the rows that are being fitted on
    """

    task: str
    metric: Metric
    truth: Truth

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, truth=self.truth.take(rows))

    def signed_value(self, score: np.ndarray) -> float:
        """The metric of a (rows, outputs) score, with the sign that makes higher better."""
        return self.metric.signed_value(self.task, self.truth, score)
