"""Quantiles of a target, from the errors of scores that were not fitted on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_ROWS_A_BAND, _MOST_BANDS = 100, 12
_LEAST_SPREAD = 0.01  # as a share of the mean error, for a band that is always right


@dataclass(frozen=True)
class ErrorQuantiles:
    """quantile = score + multiple × spread, where the spread is the mean absolute error at that score.

    The spread is measured in bands of the score, and the multiples on all rows together, as in normalised
    conformal prediction. So a far quantile rests on many rows, and still widens where errors are larger.
    """

    scores: np.ndarray  # the mean of each band, rising
    spreads: np.ndarray
    multiples: np.ndarray  # for each quantile
    floor: float | None  # 0 where no target was negative

    @classmethod
    def fit(cls, score: np.ndarray, target: np.ndarray, quantiles: Sequence[float]) -> Self:
        """`score` and `target` are (rows,)."""
        error, bands = target - score, np.clip(len(score) // _ROWS_A_BAND, 1, _MOST_BANDS)
        edges = np.quantile(score, np.arange(1, bands) / bands)
        _, band, rows = np.unique(np.searchsorted(edges, score), return_inverse=True, return_counts=True)
        scores, spreads = (np.bincount(band, each) / rows for each in (score, np.abs(error)))
        spreads = np.maximum(spreads, _LEAST_SPREAD * np.abs(error).mean() or 1.0)
        # Weibull's positions are those that a new row falls below with just the chance that is asked for.
        multiples = np.quantile(error / _spread(score, scores, spreads), quantiles, method="weibull")
        return cls(scores, spreads, multiples, 0.0 if target.min() >= 0 else None)

    def __call__(self, score: np.ndarray) -> np.ndarray:
        """From (rows,) scores to (rows, quantiles)."""
        found = score[:, None] + _spread(score, self.scores, self.spreads)[:, None] * self.multiples
        return found if self.floor is None else np.maximum(found, self.floor)


def _spread(score: np.ndarray, scores: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Beyond the outer bands it goes on growing, if it grows towards them, and otherwise stays."""
    spread, middle = np.interp(score, scores, spreads), len(scores) // 2
    for end in {0, len(scores) - 1} - {middle}:
        further = np.maximum((score - scores[end]) / (scores[end] - scores[middle]), 0)
        spread += further * max(spreads[end] - spreads[middle], 0)
    return spread
