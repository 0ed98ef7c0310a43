"""Measures whether rows that share a value of one column are alike in the others, and in the target.

A group makes rows of one value more alike than rows of the next value. A mere cause of the target does
not: its effect is smooth, so both kinds of pair look much the same.
"""

from dataclasses import dataclass

import numpy as np

from outfold.dependence.evidence import some
from outfold.studies.audit.sample import Sample

_PAIRS, _COLUMNS = 1_500, 24


@dataclass(frozen=True)
class Likeness:
    """0 is no more alike, and 1 is identical."""

    target: float
    features: float


def of_same_value(sample: Sample, at: int) -> Likeness:
    """Over the values that repeat. The target's is the share of its variance that they explain."""
    rng, (first, size) = np.random.default_rng(0), _runs(sample, at)
    value = rng.choice(np.flatnonzero(size > 1), _PAIRS)
    own = rng.integers(size[value])
    mate = (own + rng.integers(1, size[value])) % size[value]
    near = _member(first, size, _moved(value, 1, len(size), rng), rng)
    smooth = _compare(sample, at, first[value] + own, first[value] + mate, near)
    y = sample.y[sample.order[at, : size.sum()]]
    within = (y**2).sum() - (np.add.reduceat(y, first) ** 2 / size[:, None]).sum()
    explained = 1 - within / (len(y) - len(size)) / max(y.var(axis=0).sum(), 1e-9)
    # Ids are often handed out in the order of the label. Then only the features show that they are ids.
    return Likeness(explained if smooth.features > 0.1 else min(explained, smooth.target), smooth.features)


def commonest_share(sample: Sample, at: int) -> float:
    return float(_runs(sample, at)[1].max() / len(sample.y))


def _runs(sample: Sample, at: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each value starts in the sorted column, and how many rows have it."""
    first = np.flatnonzero(sample.starts[at])
    return first, np.diff(first, append=np.sum(~np.isnan(sample.ordered[at])))


def _moved(value: np.ndarray, step: int, values: int, rng: np.random.Generator) -> np.ndarray:
    move = rng.choice([-step, step], len(value))
    return np.where((value + move >= 0) & (value + move < values), value + move, value - move)


def _member(first: np.ndarray, size: np.ndarray, value: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return first[value] + rng.integers(size[value])


def _compare(sample: Sample, at: int, own: np.ndarray, close: np.ndarray, far: np.ndarray) -> Likeness:
    """The three arrays hold positions in the sorted column."""
    own, close, far = (sample.order[at, each] for each in (own, close, far))
    nearby, distant = (((sample.y[own] - sample.y[each]) ** 2).sum(axis=1) for each in (close, far))
    # Only what exceeds twice its standard error counts. Pairs repeat in a small table.
    noise = 2 * np.std(distant - nearby) / np.sqrt(min(len(own), len(sample.y) / 2))
    target = max(np.mean(distant - nearby) - noise, 0) / max(2 * sample.y.var(axis=0).sum(), 1e-9)
    others = some(np.delete(np.arange(len(sample.features.columns)), at), _COLUMNS)
    values = [sample.features.values[np.ix_(each, others)] for each in (own, close, far)]
    closer = np.nan_to_num(np.sign(np.abs(values[0] - values[2]) - np.abs(values[0] - values[1])))
    features = np.median(closer.mean(axis=0)) - 1.5 * len(sample.y) ** -0.5 if len(others) else 0
    return Likeness(float(target), float(max(features, 0)))
