"""Intervals that resample whole groups, or blocks of time, because their rows are not independent."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, stdtrit

from outfold.metrics.metric import Metric, Truth, WeightedMean

_ROWS_TO_DRAW = 4_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 200, 1000


def resamples(truth: Truth, unit: np.ndarray) -> Iterator[tuple[np.ndarray, Truth]]:
    """Rows drawn unit by unit with replacement, and their truth. The draws depend on `unit` alone."""
    order = np.argsort(unit, kind="stable")
    _, starts, sizes = np.unique(unit[order], return_index=True, return_counts=True)
    rng = np.random.default_rng(0)
    for _ in range(np.clip(_ROWS_TO_DRAW // len(unit), _FEWEST_DRAWS, _MOST_DRAWS)):
        times_drawn = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        drawn = np.repeat(np.arange(len(sizes)), times_drawn)
        rows = order[np.repeat(starts[drawn], sizes[drawn]) + _count_within(sizes[drawn])]
        sample = truth.take(rows)
        # A query or a day that is drawn twice counts as two, not as one of twice the size.
        for name in ("query", "time"):
            if (codes := getattr(sample, name)) is not None:
                copy = np.repeat(_count_within(times_drawn), sizes[drawn])
                sample = replace(sample, **{name: codes + copy * (codes.max() + 1)})
        yield rows, sample


def interval(
    statistic: Callable[[np.ndarray, Truth], float], truth: Truth, unit: np.ndarray, widening: float = 1.0
) -> tuple[float, float]:
    drawn = np.array([statistic(*each) for each in resamples(truth, unit)])
    low, high = bounds(drawn, len(np.unique(unit)), widening).tolist()
    return low, high


def bounds(drawn: np.ndarray, units: int, widening: float = 1.0) -> np.ndarray:
    """A 95% percentile interval, widened as Student's t is, since few units make the plain one too narrow."""
    units = max(units, 2)
    tail = ndtr(np.sqrt(units / (units - 1)) * stdtrit(units - 1, 0.025))
    middle = np.nanmedian(drawn, axis=0)
    return middle + widening * (np.nanquantile(drawn, [tail, 1 - tail], axis=0) - middle)


def with_interval(
    metric: Metric,
    truth: Truth,
    score: np.ndarray,
    prediction: np.ndarray,
    unit: np.ndarray,
    widening: float = 1.0,
) -> dict[str, float]:
    """The metric and its 95% interval, under the names that metrics.json uses."""
    value = metric.measure(truth, score, prediction)
    if isinstance(metric.function, WeightedMean):
        values, weights = metric.function.by_row(truth, score[:, 0])
        low, high = interval(
            lambda rows, _: WeightedMean.mean(values[rows], weights[rows]), truth, unit, widening
        )
    else:
        low, high = interval(
            lambda rows, drawn: metric.measure(drawn, score[rows], prediction[rows]), truth, unit, widening
        )
    # Widening must not pass the best that a metric can be: 0 for an error, and 1 for a share.
    low = max(low, 0) if not metric.maximise and value >= 0 else low
    high = min(high, 1) if metric.maximise and value <= 1 else high
    return {
        metric.name: value,
        f"{metric.name}_low": min(low, value),
        f"{metric.name}_high": max(high, value),
    }


def _count_within(sizes: np.ndarray) -> np.ndarray:
    """[2, 3] becomes [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
