"""Turns features into what networks and linear models need: numbers of one scale, with no blanks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.data.table import Features
from outfold.numerics.rank_gauss import RankGauss
from outfold.numerics.soft_clip import SoftClip

_MAX_ONE_HOT = 64
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class DenseEncoder:
    """The columns are each number as `scaler` gives it, then flags for blanks, then one for each category.

    Categories past a column's most frequent 64 share the all-zero code with blanks, unless it is embedded.
    """

    scaler: Callable[[np.ndarray], np.ndarray]
    numeric: np.ndarray
    flagged: np.ndarray  # one feature for each distinct pattern of blanks
    categorical: np.ndarray  # for each one-hot column, its feature
    code: np.ndarray  # and the category that sets it
    embedded: tuple[tuple[int, int], ...] = ()  # the features that go as codes, and their categories

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Its scaler is RankGauss."""
        numeric = features.numeric
        numbers = _sample(features, numeric)
        blanks = np.isnan(numbers)
        patterns = {blanks[:, at].tobytes(): numeric[at] for at in np.flatnonzero(blanks.any(axis=0))}
        one_hot = [
            (at, code)
            for at, column in enumerate(features.columns)
            for code in range(min(column.categories, _MAX_ONE_HOT))
        ]
        categorical, code = np.array(one_hot, np.int64).reshape(-1, 2).T
        flagged = np.array(sorted(patterns.values()), np.int64)
        return cls(RankGauss.fit(numbers), numeric, flagged, categorical, code)

    def with_own_scale(self, features: Features) -> Self:
        """A copy whose numbers keep their shape, in place of going by their ranks."""
        return replace(self, scaler=SoftClip.fit(_sample(features, self.numeric)))

    def with_embeddings(self, features: Features) -> Self:
        """A copy that leaves to `with_codes` the columns whose categories do not all get a one-hot column."""
        counts = {at: each.categories for at, each in enumerate(features.columns)}
        large = {at: count for at, count in counts.items() if count > _MAX_ONE_HOT}
        kept = ~np.isin(self.categorical, list(large))
        return replace(
            self, categorical=self.categorical[kept], code=self.code[kept], embedded=tuple(large.items())
        )

    @property
    def sources(self) -> np.ndarray:
        """The feature behind each column."""
        return np.concatenate([self.numeric, self.flagged, self.categorical])

    @property
    def vocabulary(self) -> int:
        """How many codes `with_codes` can give."""
        return 1 + sum(count for _, count in self.embedded)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.with_flags(self.scaler(values.take(self.numeric, axis=1)), values)

    def with_flags(self, numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`numbers`, then the columns for the blanks and categories of `values`."""
        blanks = np.isnan(values.take(self.flagged, axis=1))
        one_hot = values.take(self.categorical, axis=1) == self.code
        return np.hstack([numbers, blanks, one_hot], dtype=np.float32)

    def with_codes(self, values: np.ndarray) -> np.ndarray:
        """The columns, then a number for each embedded category: unique among all of them, and 0 if blank."""
        if not self.embedded:
            return self(values)
        sources, counts = np.array(self.embedded).T
        codes = np.nan_to_num(values.take(sources, axis=1) + (1 + counts.cumsum() - counts))
        return np.hstack([self(values), codes], dtype=np.float32)


def _sample(features: Features, columns: np.ndarray) -> np.ndarray:
    return features.values[:: -(-len(features) // _SAMPLE_ROWS)].take(columns, axis=1)
