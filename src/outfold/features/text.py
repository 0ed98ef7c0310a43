"""Scores free text with a linear model of its n-grams, for the other models to build on."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from outfold.data.constraints import SplitConstraints
from outfold.data.table import TEXT, Column, Features, Table, Targets
from outfold.errors import UserError
from outfold.features.cross_fitting import TARGET_MEAN, inner_splits, tamed
from outfold.features.pipeline import Step
from outfold.numerics.ngrams import BUCKETS, count_ngrams
from outfold.numerics.sparse_ridge import sparse_ridge

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_INNER_FOLDS = 5
_PIECE = 500_000  # characters that are counted at a time
_PROBLEMS_AT_A_TIME = 24


@dataclass(frozen=True)
class TfIdf:
    """Weighs the commonest n-grams by their rarity. Words and characters each get a length of 1."""

    buckets: np.ndarray
    rarity: np.ndarray

    @classmethod
    def fit(cls, counts: "csr_array", most: int) -> Self:
        texts = np.bincount(counts.indices, minlength=BUCKETS)
        repeated = np.flatnonzero(texts > 1)
        buckets = np.sort(repeated[np.argsort(-texts[repeated], kind="stable")[:most]])
        return cls(buckets.astype(np.int32), 1 + np.log(counts.shape[0] / texts[buckets], dtype=np.float32))

    def __call__(self, counts: "csr_array") -> "csr_array":
        x = counts[:, self.buckets]
        x.data = (1 + np.log(x.data)) * self.rarity[x.indices]
        row = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
        part = 2 * row + (x.indices >= self.buckets.searchsorted(BUCKETS // 2))
        x.data /= np.sqrt(np.bincount(part, x.data**2)).astype(np.float32)[part]
        return x


@dataclass
class Text(Step):
    """Adds, for each column of free text and each output, a ridge regression's estimate of the target.

    conf/features/text.yaml explains the settings.
    """

    cross_fitted = True
    before_raw = True

    penalty: float
    max_characters: int
    max_ngrams: int
    sample_characters: int
    # By the column's name: its n-grams, their (n-grams, outputs) coefficients, and the intercepts.
    models_: dict[str, tuple[TfIdf, np.ndarray, np.ndarray]] = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        if min(self.penalty, self.max_characters, self.max_ngrams, self.sample_characters) <= 0:
            raise UserError("The settings of features.text must be above 0.")
        return bool(_sources(table))

    def fit(self, table: Table, targets: Targets) -> None:
        self.models_ = {}
        for name in _sources(table):
            tf_idf, x, rows = self._sample(self._texts(table, name))
            self.models_[name] = (tf_idf, *self._solve(x, targets.take(rows), np.ones((len(rows), 1), bool)))
        outputs = targets.y.shape[1]
        endings = ["text score"] if outputs == 1 else [f"text score {at + 1}" for at in range(outputs)]
        self.added_ = tuple(
            Column(f"{name} ({ending})", name, TARGET_MEAN) for name in self.models_ for ending in endings
        )

    def transform(self, table: Table) -> Features:
        features, room = table.features.widened(self.added_)
        for own, (name, model) in zip(np.hsplit(room, len(self.models_)), self.models_.items(), strict=True):
            own[:] = _score(self._texts(table, name), *model)
        return features

    def held_out(
        self, table: Table, targets: Targets, train: np.ndarray, constraints: SplitConstraints
    ) -> np.ndarray:
        """Solves for all inner splits together. They share the n-grams' weights, which no label informs."""
        splits = [each for each in inner_splits(constraints, train, _INNER_FOLDS) if len(each[0])]
        table, outputs = table.take(train), targets.y.shape[1]
        scores = np.full((len(train), len(self.added_)), np.nan, np.float32)
        for own, name in zip(np.hsplit(scores, len(self.models_)), self.models_, strict=True):
            tf_idf, x, sampled = self._sample(texts := self._texts(table, name))
            for start in range(0, len(splits), at_a_time := max(_PROBLEMS_AT_A_TIME // outputs, 1)):
                some = splits[start : start + at_a_time]
                allowed = np.column_stack([np.isin(sampled, known) for known, _ in some])
                coefficients, intercepts = self._solve(x, targets.take(sampled), allowed)
                for number, (_, rows) in enumerate(some):
                    at = slice(number * outputs, (number + 1) * outputs)
                    own[rows] = _score(texts.iloc[rows], tf_idf, coefficients[:, at], intercepts[at])
        return scores

    def _texts(self, table: Table, name: str) -> pd.Series:
        return table.frame[name].astype("string").fillna("").str[: self.max_characters]

    def _sample(self, texts: pd.Series) -> tuple[TfIdf, "csr_array", np.ndarray]:
        """The n-grams' weights, the weighted counts of the rows to learn from, and those rows."""
        from scipy.sparse import vstack

        shuffled = np.random.default_rng(0).permutation(len(texts))
        total = texts.str.len().to_numpy(np.int64)[shuffled].cumsum()
        rows = np.sort(shuffled[: total.searchsorted(self.sample_characters) + 1])
        counts = vstack(list(_counted(texts.iloc[rows])), "csr")
        tf_idf = TfIdf.fit(counts, self.max_ngrams)
        return tf_idf, tf_idf(counts), rows

    def _solve(self, x: "csr_array", targets: Targets, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column of `allowed`, which marks the rows to learn from, and within it for each output."""
        y = tamed(targets)
        known = np.where(np.isnan(y), 0, targets.weight)
        weight = (allowed[:, :, None] * known[:, None]).reshape(len(y), -1)
        spread = np.float32(np.nanstd(y, dtype=np.float64) or 1)  # so that no square overflows
        found = sparse_ridge(x, np.tile(np.nan_to_num(y) / spread, allowed.shape[1]), weight, self.penalty)
        return found[0] * spread, found[1] * spread


def _sources(table: Table) -> list[str]:
    return [column.name for column in table.features.columns if column.kind == TEXT]


def _counted(texts: pd.Series) -> Iterator["csr_array"]:
    """The n-gram counts, in order, in pieces that keep memory flat."""
    piece = (texts.str.len().to_numpy(np.int64) + 2).cumsum() // _PIECE
    for rows in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(piece)) + 1):
        yield count_ngrams(texts.iloc[rows].tolist())


def _score(texts: pd.Series, tf_idf: TfIdf, coefficients: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    return np.concatenate([tf_idf(counts) @ coefficients + intercepts for counts in _counted(texts)])
