"""Turns features into what networks and linear models need: numbers of one scale, with no blanks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.data.table import Features
from outfold.numerics.rank_gauss import RankGauss

_MAX_ONE_HOT = 64
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class DenseEncoder:
    """The columns are RankGauss of each number, then a flag for blanks, then one for each category.

    Categories past the most frequent 64 share the all-zero code with blanks.
    """

    rank_gauss: RankGauss
    numeric: np.ndarray
    flagged: np.ndarray  # one feature for each distinct pattern of blanks
    categorical: np.ndarray  # for each one-hot column, its feature
    code: np.ndarray  # and the category that sets it

    @classmethod
    def fit(cls, features: Features) -> Self:
        sample = features.values[:: -(-len(features) // _SAMPLE_ROWS)]
        numeric = features.numeric
        blanks = np.isnan(sample.take(numeric, axis=1))
        patterns = {blanks[:, at].tobytes(): numeric[at] for at in np.flatnonzero(blanks.any(axis=0))}
        one_hot = [
            (at, code)
            for at, column in enumerate(features.columns)
            for code in range(min(column.categories, _MAX_ONE_HOT))
        ]
        categorical, code = np.array(one_hot, np.int64).reshape(-1, 2).T
        flagged = np.array(sorted(patterns.values()), np.int64)
        return cls(RankGauss.fit(sample.take(numeric, axis=1)), numeric, flagged, categorical, code)

    @property
    def sources(self) -> np.ndarray:
        """The feature behind each column."""
        return np.concatenate([self.numeric, self.flagged, self.categorical])

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.with_flags(self.rank_gauss(values.take(self.numeric, axis=1)), values)

    def with_flags(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`numbers`, then the columns for the blanks and categories of `values`."""
        blanks = np.isnan(values.take(self.flagged, axis=1))
        one_hot = values.take(self.categorical, axis=1) == self.code
        return np.hstack([numbers, blanks, one_hot], dtype=np.float32)
