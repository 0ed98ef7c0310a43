"""Standardises columns so that a few wild values cannot dominate what is built from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_TAIL = 0.001


@dataclass(frozen=True)
class Scaler:
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        ordered = np.sort(values.T, axis=1)  # blanks sort last
        known = np.maximum(np.sum(~np.isnan(ordered), axis=1), 1)
        cut, columns = (
            np.minimum(np.ceil(_TAIL * known), (known - 1) // 2).astype(np.int64),
            np.arange(len(known)),
        )
        low, high = (np.nan_to_num(ordered[columns, at]).astype(np.float64) for at in (cut, known - 1 - cut))
        clipped = ordered.clip(low[:, None], high[:, None])
        mean = np.nansum(clipped, axis=1) / known
        std = np.sqrt(np.nansum((clipped - mean[:, None]) ** 2, axis=1) / known)
        return cls(low, high, mean, np.where(high > low, std, 1.0))

    def select(self, columns: np.ndarray | slice) -> "Scaler":
        return Scaler(self.low[columns], self.high[columns], self.mean[columns], self.std[columns])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """In float64, so that a row rounds to the same float32 alone as in a batch. Blanks stay blank."""
        scaled = values.clip(self.low, self.high)
        scaled -= self.mean
        scaled /= self.std
        return scaled
