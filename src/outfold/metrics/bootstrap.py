"""Intervals that resample whole groups, or blocks of time, because their rows are not independent."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, stdtrit

from outfold.metrics.metric import MeanLoss, Metric, Truth, WeightedMean

_ROWS_TO_DRAW = 4_000_000
_FEWEST_DRAWS, _MOST_DRAWS = 200, 1000
# On simulated groups, 95% intervals of MCC held the true value in 51% of tables with two units, 76% with
# three, 88% with four, and about 94% from six on. Five all fall on one side of it once in 16 times.
FEWEST_UNITS = 6


def why_no_interval(unit: np.ndarray) -> str | None:
    """A sentence if rows with these unit codes are too few for an interval, else None."""
    if (count := _distinct(unit)) >= FEWEST_UNITS:
        return None
    return (
        f"There is no 95% interval: it takes {FEWEST_UNITS} independent rows, groups or blocks of time, "
        f"and these rows make {count}."
    )


def resamples(truth: Truth, unit: np.ndarray) -> Iterator[tuple[np.ndarray, Truth]]:
    """Rows drawn unit by unit with replacement, and their truth. The draws depend on `unit` alone."""
    order = np.argsort(unit, kind="stable")
    _, starts, sizes = np.unique(unit[order], return_index=True, return_counts=True)
    for times_drawn in _draws(len(sizes), len(unit)):
        drawn = np.repeat(np.arange(len(sizes)), times_drawn)
        rows = order[np.repeat(starts[drawn], sizes[drawn]) + _count_within(sizes[drawn])]
        sample = truth.take(rows)
        # A query or a day that is drawn twice counts as two, not as one of twice the size.
        for name in ("query", "time"):
            if (codes := getattr(sample, name)) is not None:
                copy = np.repeat(_count_within(times_drawn), sizes[drawn])
                sample = replace(sample, **{name: codes + copy * (codes.max() + 1)})
        yield rows, sample


def drawn_means(values: np.ndarray, weights: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """(draws,): the rows' weighted mean in each of the `resamples`, from one sum for each unit."""
    means, totals = WeightedMean.by_part(values, weights, unit)
    return np.array([WeightedMean.mean(means, totals * times) for times in _draws(len(means), len(unit))])


def interval(
    statistic: Callable[[np.ndarray, Truth], float], truth: Truth, unit: np.ndarray, widening: float = 1.0
) -> tuple[float, float]:
    """The statistic's 95% interval. Both ends are NaN if there are too few units."""
    if (count := _distinct(unit)) < FEWEST_UNITS:
        return np.nan, np.nan
    drawn = np.array([statistic(*each) for each in resamples(truth, unit)])
    low, high = bounds(drawn, count, widening).tolist()
    return low, high


def _interval_of_mean(
    values: np.ndarray, weights: np.ndarray, unit: np.ndarray, widening: float
) -> tuple[float, float]:
    """`interval` for a weighted mean of rows. Each unit's totals are enough for that, so no row is copied."""
    if (count := _distinct(unit)) < FEWEST_UNITS:
        return np.nan, np.nan
    low, high = bounds(drawn_means(values, weights, unit), count, widening).tolist()
    return low, high


def bounds(drawn: np.ndarray, units: int, widening: float = 1.0) -> np.ndarray:
    """A 95% percentile interval, widened as Student's t is, since few units make the plain one too narrow."""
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
    """The metric and its 95% interval, under the names that metrics.json uses.

    With too few units, the keys that end in `_low` and `_high` are left out.
    """
    value, function = metric.measure(truth, score, prediction), metric.function
    if isinstance(function, WeightedMean) and (query := getattr(truth, function.over)) is not None:
        values, weights = function.by_row(truth, score[:, 0])
        # Rows that do not count, or that repeat one query's value, show nothing of the noise.
        if min(_distinct(unit[weights > 0]), _distinct(query[weights > 0])) < FEWEST_UNITS:
            return {metric.name: value}
        low, high = _interval_of_mean(values, weights, unit, widening)
    elif isinstance(function, MeanLoss):
        low, high = _interval_of_mean(function.by_row(truth, prediction), np.ones(len(unit)), unit, widening)
    else:
        low, high = interval(metric.on_draws(truth, score, prediction), truth, unit, widening)
    if np.isnan(low):
        return {metric.name: value}
    least, most = metric.value_range
    return {
        metric.name: value,
        f"{metric.name}_low": min(max(low, least), value),
        f"{metric.name}_high": max(min(high, most), value),
    }


def _draws(units: int, rows: int) -> Iterator[np.ndarray]:
    """For each resample, how many times each unit is drawn."""
    rng = np.random.default_rng(0)
    for _ in range(np.clip(_ROWS_TO_DRAW // rows, _FEWEST_DRAWS, _MOST_DRAWS)):
        yield np.bincount(rng.integers(units, size=units), minlength=units)


def _distinct(codes: np.ndarray) -> int:
    return len(np.unique(codes))


def _count_within(sizes: np.ndarray) -> np.ndarray:
    """[2, 3] becomes [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
