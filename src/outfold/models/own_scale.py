"""Finds the numbers that a target follows in their own units, which their ranks would bend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.data.table import Features, Targets
from outfold.models.dense import DenseEncoder

_SAMPLE_ROWS, _SAMPLE_CELLS, _MOST_COLUMNS = 5_000, 2_000_000, 150
# A column is followed this many lengths of its tail (its outer 5%) past the training rows, and no further.
# For a Pareto tail of index 1.5, the largest of as many new values lies within that 96 times in 100.
_TAILS_BEYOND, _TAIL = 8, 0.05
_LEAST_GAIN = 10.0  # a χ², beyond the 2 ln n that the best of n useless columns reaches


@dataclass(frozen=True)
class OwnScale:
    """Some numeric features, bounded and standardised. A blank becomes the median."""

    sources: np.ndarray
    low: np.ndarray
    high: np.ndarray
    median: np.ndarray
    std: np.ndarray

    @classmethod
    def choose(cls, features: Features, targets: Targets, encoder: DenseEncoder) -> Self:
        """The features that lower a linear fit's leave-one-out error, when added to the `encoder`'s.

        That error counts the damage that a column's wildest values do where the target does not follow them.
        """
        rows = slice(
            None, None, -(-len(features) // min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(encoder.sources)))
        )
        sample, root = features.take(rows), np.sqrt(targets.weight[rows, :1], dtype=np.float64)
        every = cls.fit(sample, features.numeric, 0)
        y = targets.y[rows, 0] - np.average(targets.y[rows, 0], weights=root[:, 0] ** 2)
        chosen = _forward(
            encoder(sample.values) * root, every(sample.values) * root, root[:, 0], y * root[:, 0]
        )
        # Undoing a transform, such as a log, would blow up what a line gives beyond the training rows.
        transformed = not np.allclose(targets.y[:, 0], targets.truth.target)
        return cls.fit(features, features.numeric[chosen], 0 if transformed else _TAILS_BEYOND)

    @classmethod
    def fit(cls, features: Features, sources: np.ndarray, tails_beyond: float) -> Self:
        ordered = np.sort(features.values.take(sources, axis=1).T, axis=1).astype(np.float64)  # blanks last
        last = np.maximum(np.sum(~np.isnan(ordered), axis=1) - 1, 0)
        at = np.rint(last[:, None] * [0, _TAIL, 0.5, 1 - _TAIL, 1]).astype(np.int64)
        least, lower, median, upper, most = np.nan_to_num(np.take_along_axis(ordered, at, axis=1)).T
        std = np.sqrt(np.nansum((ordered - median[:, None]) ** 2, axis=1) / ordered.shape[1])
        low, high = least - tails_beyond * (lower - least), most + tails_beyond * (most - upper)
        return cls(sources, low, high, median, np.where(std > 0, std, 1.0))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        bounded = values.take(self.sources, axis=1).clip(self.low, self.high)
        return np.nan_to_num((bounded - self.median) / self.std).astype(np.float32)


def _forward(base: np.ndarray, candidates: np.ndarray, constant: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The positions of the candidates that forward selection adds to a least-squares fit on `base`."""
    rows, most = len(y), min(_MOST_COLUMNS, len(y) // 4)
    base = np.column_stack([constant, base[:, _most_related(base, y, most)]])
    # Orthonormal columns with the same span. Repeated and empty columns add nothing to it.
    variances, directions = np.linalg.eigh(base.T @ base)
    spanning = variances > 1e-9 * variances[-1]
    basis = base @ (directions[:, spanning] / np.sqrt(variances[spanning]))
    residual, freedom = y - basis @ (basis.T @ y), 1 - np.einsum("ij,ij->i", basis, basis)
    left = candidates - basis @ (basis.T @ candidates)
    places = _most_related(left, residual, most)
    left, chosen = np.array(left[:, places].T), []
    bar = 2 * np.log(max(candidates.shape[1], 1)) + _LEAST_GAIN
    while len(places):
        # A row's leave-one-out error is its residual over 1 less its leverage.
        error = np.sum((residual / np.maximum(freedom, 1e-12)) ** 2)
        unit = left / np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-3)
        residuals, freedoms = residual - (unit @ residual)[:, None] * unit, freedom - unit**2
        errors = np.sum((residuals / np.maximum(freedoms, 1e-12)) ** 2, axis=1)
        if errors[best := int(errors.argmin())] * (1 + bar / rows) >= error:
            break
        chosen.append(places[best])
        residual, freedom = residuals[best], freedoms[best]
        left = np.delete(left - np.outer(left @ unit[best], unit[best]), best, axis=0)
        places = np.delete(places, best)
    return np.sort(np.array(chosen, np.int64))


def _most_related(columns: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-((y @ columns) ** 2) / (np.einsum("ij,ij->j", columns, columns) + 1e-6))[:count]
