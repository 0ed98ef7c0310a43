"""Standardises columns without bending them, so that sums and differences of columns keep their meaning."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

_DECILES_APART = 2.563  # of a standard normal's first and ninth


@dataclass(frozen=True)
class SoftClip:
    """Linear near the median, and never beyond ±`limit`. A blank becomes 0."""

    median: np.ndarray
    spread: np.ndarray
    limit: float = 3.0

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        values = values.astype(np.float64)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may be all blank
            low, median, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0).reshape(3, -1)
            # A column that is mostly one value has no spread between its deciles.
            spread = np.where(high > low, (high - low) / _DECILES_APART, 2 * np.nanstd(values, axis=0))
        return cls(np.nan_to_num(median), np.where(spread > 0, spread, 1.0))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        z = np.nan_to_num((values - self.median) / self.spread)
        return (z / np.hypot(1, z / self.limit)).astype(np.float32)
