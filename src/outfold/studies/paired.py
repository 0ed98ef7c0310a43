"""Whether one set of predictions is really better than another on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from outfold.metrics.bootstrap import FEWEST_UNITS, drawn_means, resamples
from outfold.metrics.metric import Metric, Truth, WeightedMean

Verdict = Literal["better", "worse", "cannot tell"]

_FALSE_ALARMS = 0.05
_SEEDS_THAT_HALVE_THE_FLOOR = 2


@dataclass(frozen=True)
class Entry:
    score: np.ndarray
    prediction: np.ndarray
    fold: np.ndarray | None = None  # for out-of-fold rows: rows of one fold share their models' luck
    seed_variance: float = 0.0  # how much the metric would vary with other seeds, where that is known
    seeds: int = 1

    def measure(self, metric: Metric, truth: Truth, rows: np.ndarray | slice = slice(None)) -> float:
        """`truth` is that of the `rows`."""
        return metric.measure(truth, self.score[rows], self.prediction[rows])


@dataclass(frozen=True)
class Difference:
    """The other's metric minus the baseline's. It has no interval if there are too few units."""

    value: float
    low: float | None
    high: float | None
    verdict: Verdict


def differences(
    baseline: Entry, others: Sequence[Entry], metric: Metric, truth: Truth, units: np.ndarray, pairs: int
) -> list[Difference]:
    """The intervals hold all at once for that many `pairs`, 19 times in 20 (Bonferroni's bound).

    A bootstrap of the units sees the luck of the rows. A jackknife also sees luck that a fold shares, such
    as its threshold, but it has few folds to go by, so the larger counts. Seed noise comes on top.
    """
    first, *rest = measured = [_Measured(each, metric, truth) for each in (baseline, *others)]
    values = [other.value - first.value for other in rest]
    if (count := len(np.unique(units))) < FEWEST_UNITS:
        return [Difference(value, None, None, "cannot tell") for value in values]
    drawn = _on_draws(measured, units)
    by_rows = np.nanvar(drawn[:, 1:] - drawn[:, :1], axis=0, ddof=1) * count / (count - 1)
    reach = stdtrit(count - 1, 1 - _FALSE_ALARMS / (2 * pairs))
    found = []
    for other, value, variance in zip(rest, values, by_rows, strict=True):
        variance = max(variance, _by_folds(first, other))
        margin = float(reach * np.sqrt(variance + _by_seeds(baseline, other.entry, variance)))
        found.append(
            Difference(value, value - margin, value + margin, verdict_of(metric.sign * value, margin))
        )
    return found


@dataclass(frozen=True)
class _Measured:
    """An entry under a metric. A mean over times or queries, such as rank IC, ranks the rows only once."""

    entry: Entry
    metric: Metric
    truth: Truth

    @cached_property
    def value(self) -> float:
        if isinstance(self.metric.function, WeightedMean):
            return float(WeightedMean.mean(*self._by_row))
        return self.entry.measure(self.metric, self.truth)

    def by_row(self, part: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Each row's value and weight, if those stay the same whichever parts are taken."""
        function = self.metric.function
        is_mean = isinstance(function, WeightedMean) and function.keeps_whole(self.truth, part)
        return self._by_row if is_mean else None

    def without_each(self, fold: np.ndarray) -> np.ndarray:
        """(folds,): the metric of the other folds' rows."""
        rests = [np.flatnonzero(fold != number) for number in np.unique(fold)]
        if (by_row := self.by_row(fold)) is not None:
            return np.array([WeightedMean.mean(by_row[0][rows], by_row[1][rows]) for rows in rests])
        return np.array([self.entry.measure(self.metric, self.truth.take(rows), rows) for rows in rests])

    @cached_property
    def _by_row(self) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self.metric.function, WeightedMean)
        return self.metric.function.by_row(self.truth, self.entry.score[:, 0])


def _on_draws(measured: Sequence[_Measured], units: np.ndarray) -> np.ndarray:
    """(draws, entries): all on the same draws."""
    if by_rows := [by_row for each in measured if (by_row := each.by_row(units)) is not None]:
        return np.column_stack([drawn_means(*by_row, units) for by_row in by_rows])
    metric, truth = measured[0].metric, measured[0].truth
    measures = [metric.on_draws(truth, each.entry.score, each.entry.prediction) for each in measured]
    return np.array([[measure(*draw) for measure in measures] for draw in resamples(truth, units)])


def _by_folds(baseline: _Measured, other: _Measured) -> float:
    """The jackknife's variance of the difference, averaged over the two runs' ways to fold the rows."""
    folds = [fold for fold in (baseline.entry.fold, other.entry.fold) if fold is not None and np.ptp(fold)]
    if len(folds) == 2 and np.array_equal(folds[0], folds[1]):
        del folds[1]
    left_out = [other.without_each(fold) - baseline.without_each(fold) for fold in folds]
    return float(np.mean([(len(each) - 1) * np.var(each) for each in left_out])) if left_out else 0.0


def _by_seeds(baseline: Entry, other: Entry, seen: float) -> float:
    """With single seeds it is taken to be as large as the variance that was `seen`. A few seeds measure it
    poorly, so that floor only sinks as their number grows."""
    further_seeds = baseline.seeds + other.seeds - 2
    floor = seen * _SEEDS_THAT_HALVE_THE_FLOOR / (_SEEDS_THAT_HALVE_THE_FLOOR + further_seeds)
    return max(baseline.seed_variance + other.seed_variance, floor)


def verdict_of(gain: float, margin: float) -> Verdict:
    return "better" if gain > margin else "worse" if gain < -margin else "cannot tell"
