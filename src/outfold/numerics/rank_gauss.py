"""Maps each column to a standard normal by its ranks."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from outfold.data.table import row_chunks

_SAMPLE_ROWS = 20_000
# Knots evenly spaced on the normal scale follow the tails as closely as the middle.
_LEVELS = np.array([NormalDist().cdf(z) for z in np.linspace(-3.2, 3.2, 33)])


@dataclass(frozen=True)
class RankGauss:
    """Piecewise linear between sample quantiles, and flat beyond them. Tied values share their middle
    rank, and a blank becomes 0."""

    knots: np.ndarray  # (knots, columns), as are the others
    normal: np.ndarray
    slope: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        from scipy.special import ndtri

        if len(values) > _SAMPLE_ROWS:
            values = values[
                np.sort(np.random.default_rng(0).choice(len(values), _SAMPLE_ROWS, replace=False))
            ]
        columns = np.array(values.T, order="C")
        columns.sort(axis=1)  # blanks sort last
        knots, share = np.zeros((2, len(_LEVELS), len(columns)), np.float32)
        for at, column in enumerate(columns):
            known = column[: np.searchsorted(column, np.float32(np.nan))]
            known = known if len(known) else np.zeros(1, np.float32)
            knots[:, at] = here = known[(_LEVELS * len(known)).astype(np.int64)]
            share[:, at] = (known.searchsorted(here, "left") + known.searchsorted(here, "right")) / (
                2 * len(known)
            )
        normal = ndtri(share)
        rise, run = np.diff(normal, axis=0, append=normal[-1:]), np.diff(knots, axis=0, append=knots[-1:])
        return cls(knots, normal, np.divide(rise, run, out=np.zeros_like(rise), where=run > 1e-30))

    def select(self, columns: list[int]) -> "RankGauss":
        return RankGauss(*(each.take(columns, axis=1) for each in (self.knots, self.normal, self.slope)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        width = values.shape[1]
        result, column = np.empty(values.shape, np.float32), np.arange(width)
        for rows in row_chunks(len(values), width, cells=1 << 14):
            inside = np.minimum(np.maximum(values[rows], self.knots[0]), self.knots[-1])
            # Comparing with every knot runs in vector registers, which beats a binary search.
            passed = np.add.reduce((inside >= self.knots[1:, None]).view(np.uint8), axis=0, dtype=np.uint8)
            at = passed * np.intp(width) + column
            inside -= self.knots.take(at, mode="clip")
            inside *= self.slope.take(at, mode="clip")
            inside += self.normal.take(at, mode="clip")
            inside[np.isnan(inside)] = 0
            result[rows] = inside
        return result
