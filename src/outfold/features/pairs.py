"""Differences and ratios of related columns, which trees can only approach by many small steps."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.pipeline import Step
from outfold.models.losses import sigmoid
from outfold.models.rank_gauss import RankGauss
from outfold.models.sparse import one_response

Pair = tuple[int, str, int]

_OPERATIONS = {"−": np.subtract, "/": np.divide}
_LEAST_CORRELATION = 0.3
_BINS = 16
_FINALISTS = 60
_PROBE = {"num_leaves": 6, "learning_rate": 0.25, "max_bin": 31, "lambda_l2": 10, "feature_fraction": 0.5}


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
        binned = {pair: _binned(_values(values, pair)) for pair in self._candidates(table.features)}
        self.pairs_ = self._select(binned, values, targets) if binned else []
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

    def _select(self, binned: dict[Pair, np.ndarray], values: np.ndarray, targets: Targets) -> list[Pair]:
        y, classes = one_response(targets), targets.has_classes
        margin, chosen = _probe(values, y, classes), list[Pair]()
        while binned and len(chosen) < self.most:
            expected = sigmoid(margin) if classes else margin
            noise = 1.0 if classes else max(float(np.var(y - expected)), 1e-30)
            pull, bend = y - expected, expected * (1 - expected) if classes else None
            sums = {
                pair: (np.bincount(bins, pull), np.bincount(bins, bend) + 3) for pair, bins in binned.items()
            }
            gains = {pair: (total**2 / mass).sum() / noise for pair, (total, mass) in sums.items()}
            best, *others = sorted(gains, key=gains.__getitem__, reverse=True)[:_FINALISTS]
            if gains[best] < self.least_gain:
                break
            chosen.append(best)
            margin = margin + 0.5 * np.divide(*sums[best])[binned[best]]
            binned = {pair: binned[pair] for pair in others}
        return chosen


def _values(values: np.ndarray, pair: Pair) -> np.ndarray:
    first, sign, second = pair
    with np.errstate(all="ignore"):
        result = _OPERATIONS[sign](values[:, first], values[:, second])
    return np.where(np.abs(result) < 1e30, result, np.nan)


def _binned(values: np.ndarray) -> np.ndarray:
    """Blanks get a bin of their own."""
    sample = np.sort(values[:: len(values) // 1000 + 1])
    edges = np.append(np.float32(-np.inf), sample[np.arange(1, _BINS) * len(sample) // _BINS])
    return np.add.reduce((values > edges[:, None]).view(np.uint8), axis=0, dtype=np.uint8)


def _probe(values: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    import lightgbm

    settings = _PROBE | {"objective": "binary" if classes else "l2", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings | {"force_col_wise": True}, lightgbm.Dataset(values, y), 30)
    return np.asarray(booster.predict(values, raw_score=True, num_threads=1))
