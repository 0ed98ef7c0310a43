"""Differences and ratios of related columns, which trees can only approach by many small steps."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.candidates import binned, select_candidates
from outfold.features.pipeline import Step
from outfold.numerics.rank_gauss import RankGauss

Pair = tuple[int, str, int]

_OPERATIONS = {"−": np.subtract, "/": np.divide}
_LEAST_CORRELATION = 0.3


@dataclass
class Pairs(Step):
    """Tries the most correlated pairs, and keeps those that explain what a small booster leaves over."""

    sample_rows = 20_000

    candidates: int
    most: int
    least_gain: float  # a χ² with 15 degrees of freedom
    with_time: bool
    pairs_: list[Pair] = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return self.with_time or table.roles.time is None

    def fit(self, table: Table, targets: Targets) -> None:
        values, columns = np.asfortranarray(table.features.values), table.features.columns
        bins = {pair: binned(_values(values, pair)) for pair in self._candidates(table.features)}
        self.pairs_ = (
            select_candidates(bins, table.features, targets, self.most, self.least_gain) if bins else []
        )
        self.added_ = tuple(
            Column(f"{columns[first].name} {sign} {columns[second].name}", columns[first].block, "pair")
            for first, sign, second in self.pairs_
        )

    def transform(self, table: Table) -> Features:
        if not self.pairs_:
            return table.features
        features, room = table.features.widened(self.added_)
        for at, pair in enumerate(self.pairs_):
            room[:, at] = _values(table.features.values, pair)
        return features

    def _candidates(self, features: Features) -> list[Pair]:
        numeric = features.numeric
        sample = features.values[:: len(features) // 5000 + 1].take(numeric, axis=1)
        z = RankGauss.fit(sample)(sample)
        z -= z.mean(axis=0)
        z /= np.maximum(np.linalg.norm(z, axis=0), 1e-6)
        likeness = np.triu(np.abs(z.T @ z), 1)
        first, second = np.nonzero(likeness >= _LEAST_CORRELATION)
        best = np.argsort(-likeness[first, second], kind="stable")[: self.candidates]
        return [
            (int(numeric[first[at]]), sign, int(numeric[second[at]])) for at in best for sign in _OPERATIONS
        ]


def _values(values: np.ndarray, pair: Pair) -> np.ndarray:
    first, sign, second = pair
    with np.errstate(all="ignore"):
        result = _OPERATIONS[sign](values[:, first], values[:, second])
    return np.where(np.abs(result) < 1e30, result, np.nan)
