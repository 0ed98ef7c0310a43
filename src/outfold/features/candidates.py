"""Chooses, among many candidate features, those that explain what a small booster leaves over."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Generic, TypeVar

import numpy as np

from outfold.data.table import Features, Targets
from outfold.numerics.categories import category_limits, category_positions
from outfold.numerics.links import sigmoid
from outfold.numerics.term_selection import responses
from outfold.startup import lightgbm_core

Candidate = TypeVar("Candidate", bound=Hashable)

_BINS = 16
_FINALISTS = 60
_PROBE = {"num_leaves": 6, "learning_rate": 0.25, "max_bin": 31, "lambda_l2": 10, "feature_fraction": 0.5}


def select_candidates(
    bins: Mapping[Candidate, np.ndarray], features: Features, targets: Targets, most: int, least_gain: float
) -> list[Candidate]:
    """Up to `most`, best first. `bins` has each candidate `binned`, and `least_gain` is a χ² with 15 degrees
    of freedom. Each class has a search of its own, and the one with the most to gain picks the next."""
    classes, chosen = targets.has_classes, list[Candidate]()
    ys = list(np.ascontiguousarray(responses(targets).T))
    margins = probe_margins(features, ys, classes, features)
    searches = [_Search(y, classes, margin, bins) for y, margin in zip(ys, margins, strict=True)]
    while len(chosen) < most:
        search = max(searches, key=lambda each: each.gain)
        if search.gain < least_gain:
            break
        if (best := search.take_best()) not in chosen:
            chosen.append(best)
    return chosen


class _Search(Generic[Candidate]):
    """Ranks the candidates by what they explain of one response, beyond a margin that each pick adds to."""

    def __init__(
        self, y: np.ndarray, classes: bool, margin: np.ndarray, binned: Mapping[Candidate, np.ndarray]
    ) -> None:
        self._y, self._classes, self._margin, self._binned = y, classes, margin, binned
        self._rank()

    def take_best(self) -> Candidate:
        best, *others = sorted(self._gains, key=self._gains.__getitem__, reverse=True)[:_FINALISTS]
        self._margin = self._margin + 0.5 * np.divide(*self._sums[best])[self._binned[best]]
        self._binned = {each: self._binned[each] for each in others}
        self._rank()
        return best

    def _rank(self) -> None:
        expected = sigmoid(self._margin) if self._classes else self._margin
        residual, hessian = self._y - expected, expected * (1 - expected) if self._classes else None
        noise = 1.0 if self._classes else max(float(np.var(residual)), 1e-30)
        self._sums = {
            each: (np.bincount(bins, residual), np.bincount(bins, hessian) + 3)
            for each, bins in self._binned.items()
        }
        self._gains = {each: (total**2 / mass).sum() / noise for each, (total, mass) in self._sums.items()}
        self.gain = max(self._gains.values(), default=-np.inf)


def binned(values: np.ndarray) -> np.ndarray:
    """Blanks get a bin of their own."""
    sample = np.sort(values[:: len(values) // 1000 + 1])
    edges = np.append(np.float32(-np.inf), sample[np.arange(1, _BINS) * len(sample) // _BINS])
    return np.add.reduce((values > edges[:, None]).view(np.uint8), axis=0, dtype=np.uint8)


def probe_margins(
    features: Features, ys: list[np.ndarray], classes: bool, scored: Features
) -> Iterator[np.ndarray]:
    """For each response of `features`, a small booster's margin on the rows of `scored`."""
    lightgbm = lightgbm_core()
    settings = _PROBE | {"objective": "binary" if classes else "l2"}
    settings |= {"verbose": -1, "num_threads": 1, "force_col_wise": True}
    rows = lightgbm.Dataset(features.values, ys[0], categorical_feature=category_positions(features))
    for y in ys:
        booster = lightgbm.train(settings | category_limits(features, y[:, None]), rows.set_label(y), 30)
        yield np.asarray(booster.predict(scored.values, raw_score=True, num_threads=1))
