"""Turns the weight column of a fold's training rows into the weights that models use."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outfold.data.files import find_column, read_table
from outfold.errors import UserError

BUCKETS = 10


class Weighting(Protocol):
    def __call__(self, weight: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Power:
    """weight ** power, capped at `cap` times the median so that no few rows decide a split."""

    power: float
    cap: float | None = None

    def __call__(self, weight: np.ndarray) -> np.ndarray:
        raised = weight**self.power
        return raised if self.cap is None else np.minimum(raised, self.cap * np.median(raised))


@dataclass(frozen=True)
class Resampled:
    """Gives each weight bucket the share of training that it has in new data.

    Rows are reweighted by how often a resample would draw them on average, which matches the
    shares exactly and throws no row away.
    """

    new_weight: np.ndarray
    base: Power

    def __call__(self, weight: np.ndarray) -> np.ndarray:
        have, want = bucket_shares(weight, self.new_weight)
        bucket = weight_buckets(weight, weight)
        return self.base(weight) * want[bucket] / have[bucket]


def resampled_like(like: str | None, column: str | None, power: float, cap: float | None) -> Resampled:
    if like is None or column is None:
        raise UserError("weights=resample needs dataset.weight, and the new data as weights.like=FILE.")
    frame = read_table(like).frame
    if (name := find_column(column, list(frame))) is None:
        raise UserError(f"weights.like={like} has no column '{column}'. Give a file with the weight column.")
    weight = frame[name].to_numpy(np.float64)
    return Resampled(weight[weight > 0], Power(power, cap))


def weight_buckets(weight: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Which tenth of the training weights each weight falls in."""
    return np.searchsorted(np.quantile(training, np.arange(1, BUCKETS) / BUCKETS), weight)


def bucket_shares(training: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    have, want = (np.bincount(weight_buckets(each, training), minlength=BUCKETS) for each in (training, new))
    return have / len(training), want / len(new)
