"""Transforms that pull in the long tail of a target that is never negative."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_LEAST_SKEW = 0.5
_MOST_ZEROS = 0.02  # with more, a logarithm would turn the target into "zero or not"


@dataclass(frozen=True)
class PowerTransform:
    """(y + shift) ** exponent, or the logarithm for an exponent of 0."""

    exponent: float = 1.0
    shift: float = 0.0

    @classmethod
    def candidates(cls, y: np.ndarray) -> list[Self]:
        """The identity, and then those that make `y` less skewed."""
        y = y[~np.isnan(y)].astype(np.float64)
        if len(y) < 3 or y.min() < 0 or (skew := _skew(y)) < _LEAST_SKEW:
            return [cls()]
        others = [cls(0.5)]
        if np.mean(y == 0) <= _MOST_ZEROS:
            others.append(cls(0.0, 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.01))))
        return [cls(), *(each for each in others if abs(_skew(each(y))) < skew)]

    @classmethod
    def least_skewed(cls, y: np.ndarray) -> Self:
        known = y[~np.isnan(y)].astype(np.float64)
        return min(cls.candidates(y), key=lambda each: abs(_skew(each(known))))

    def __call__(self, y: np.ndarray) -> np.ndarray:
        """Later rows may hold what the transform cannot take. They get the nearest value that it can."""
        if self.exponent == 1:
            return y
        inside = np.maximum(y + self.shift, 1e-30)
        return inside**self.exponent if self.exponent else np.log(inside)

    def inverse(self, z: np.ndarray) -> np.ndarray:
        if self.exponent == 1:
            return z
        return (np.maximum(z, 0) ** (1 / self.exponent) if self.exponent else np.exp(z)) - self.shift

    def smearing(self, errors: np.ndarray) -> float:
        """How far the mean lies from the inverse of an estimate with these errors: `mean` applies it."""
        if self.exponent == 1:
            return 0.0
        return float(np.var(errors) if self.exponent else np.log(np.mean(np.exp(errors - errors.mean()))))

    def mean(self, z: np.ndarray, smearing: float) -> np.ndarray:
        """The mean target, where the transformed one has the mean `z` (Duan, 1983)."""
        return self.inverse(z) + smearing if self.exponent else self.inverse(z + smearing)

    def log_slope(self, y: np.ndarray) -> np.ndarray:
        """The logarithm of the transform's slope. It is taken over a short step, to stay finite at 0."""
        step = 0.01 * np.median(y[y > 0]) if y.any() else 1.0
        return np.log((self(y + step) - self(y)) / step) if self.exponent != 1 else np.zeros_like(y)


def _skew(y: np.ndarray) -> float:
    return float(np.mean(((y - y.mean()) / (y.std() or 1)) ** 3)) if len(y) else 0.0
