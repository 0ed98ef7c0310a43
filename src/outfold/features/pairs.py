"""Differences and ratios of related columns, which trees can only approach by many small steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.pipeline import Step
from outfold.numerics.categories import category_limits, category_positions
from outfold.numerics.links import sigmoid
from outfold.numerics.rank_gauss import RankGauss
from outfold.numerics.term_selection import responses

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
        self.pairs_ = self._select(binned, table.features, targets) if binned else []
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

    def _select(self, binned: dict[Pair, np.ndarray], features: Features, targets: Targets) -> list[Pair]:
        """Each class has a search of its own, and the one with the most to gain picks the next pair."""
        classes, chosen = targets.has_classes, list[Pair]()
        ys = list(np.ascontiguousarray(responses(targets).T))
        searches = [
            _Search(y, classes, margin, binned)
            for y, margin in zip(ys, _probes(features, ys, classes), strict=True)
        ]
        while len(chosen) < self.most:
            search = max(searches, key=lambda each: each.gain)
            if search.gain < self.least_gain:
                break
            if (pair := search.take_best()) not in chosen:
                chosen.append(pair)
        return chosen


class _Search:
    """Ranks the pairs by what they explain of one response, beyond a margin that grows with each pick."""

    def __init__(
        self, y: np.ndarray, classes: bool, margin: np.ndarray, binned: dict[Pair, np.ndarray]
    ) -> None:
        self._y, self._classes, self._margin, self._binned = y, classes, margin, binned
        self._rank()

    def take_best(self) -> Pair:
        best, *others = sorted(self._gains, key=self._gains.__getitem__, reverse=True)[:_FINALISTS]
        self._margin = self._margin + 0.5 * np.divide(*self._sums[best])[self._binned[best]]
        self._binned = {pair: self._binned[pair] for pair in others}
        self._rank()
        return best

    def _rank(self) -> None:
        expected = sigmoid(self._margin) if self._classes else self._margin
        residual, hessian = self._y - expected, expected * (1 - expected) if self._classes else None
        noise = 1.0 if self._classes else max(float(np.var(residual)), 1e-30)
        self._sums = {
            pair: (np.bincount(bins, residual), np.bincount(bins, hessian) + 3)
            for pair, bins in self._binned.items()
        }
        self._gains = {pair: (total**2 / mass).sum() / noise for pair, (total, mass) in self._sums.items()}
        self.gain = max(self._gains.values(), default=-np.inf)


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


def _probes(features: Features, ys: list[np.ndarray], classes: bool) -> Iterator[np.ndarray]:
    """A small booster's margin for each response."""
    import lightgbm

    settings = _PROBE | {"objective": "binary" if classes else "l2"}
    settings |= {"verbose": -1, "num_threads": 1, "force_col_wise": True}
    rows = lightgbm.Dataset(features.values, ys[0], categorical_feature=category_positions(features))
    for y in ys:
        booster = lightgbm.train(settings | category_limits(features, y[:, None]), rows.set_label(y), 30)
        yield np.asarray(booster.predict(features.values, raw_score=True, num_threads=1))
