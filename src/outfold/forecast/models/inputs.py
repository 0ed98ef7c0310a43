"""Draws the rows that are worth learning from, and scales their features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.data.table import Features, Targets
from outfold.models.model import FoldData, StoppingSplit


def known_weight(targets: Targets) -> np.ndarray:
    """(rows, outputs): the training weight, and 0 where the target is unknown."""
    return np.where(np.isnan(targets.y), 0, targets.weight).astype(np.float64)


def draw(weight: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` positions, drawn by weight, and the chance that each had.

    Dividing a weight by its chance leaves the loss unbiased. Most contracts are thin, so a sample
    like this holds nearly all that the whole table can teach.
    """
    if np.count_nonzero(weight) <= count:
        return (at := np.flatnonzero(weight)), np.ones(len(at))
    # Priority sampling: it gives exactly `count`, and no position twice.
    priority = weight / (1 - rng.random(len(weight)))
    bar = np.partition(priority, -count - 1)[-count - 1]
    at = np.flatnonzero(priority > bar)
    return at, np.minimum(weight[at] / bar, 1)


def stopping_rows(data: FoldData) -> tuple[Features, Targets]:
    """The rows that early stopping follows. They precede all that are validated."""
    rows = data.stops[0].stopping_rows if data.stops else np.zeros(0, np.int64)
    return data.eval_features.take(rows), data.eval_targets.take(rows)


def sampled_fold(
    train: tuple[Features, Targets], stopping: tuple[Features, Targets], threads: int, rounds: tuple[int, ...]
) -> FoldData:
    """Data for a fit that stops on a sample. Scoring every evaluation row at each check costs too much."""
    if not rounds and not len(stopping[0]):  # the target is blank in all early-stopping rows
        stopping = train
    rows = np.arange(len(stopping[0]))
    return FoldData(*train, *stopping, (StoppingSplit(rows, rows),) if len(rows) else (), threads, rounds)


@dataclass(frozen=True)
class SoftScaler:
    """Linear near the median and logarithmic far from it; a blank becomes 0.

    Ranks would hide how large a change is, and a roll is a change of ten times the usual.
    """

    centre: np.ndarray
    spread: np.ndarray
    gain: float = 1.5

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        known = np.ma.masked_invalid(values.astype(np.float64))
        centre = np.ma.median(known, axis=0)
        spread = np.ma.maximum(np.abs(known - centre).mean(axis=0), known.std(axis=0) / 2).filled(0)
        return cls(
            centre.filled(0).astype(np.float32),
            np.where(spread > 1e-12, 2 * spread, np.inf).astype(np.float32),
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.gain * np.arcsinh(np.nan_to_num((values - self.centre) / self.spread))
