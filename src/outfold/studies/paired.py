"""Whether one set of predictions is really better than another on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from outfold.metrics.bootstrap import FEWEST_UNITS, resamples
from outfold.metrics.metric import Metric, Truth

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
    values = [other.measure(metric, truth) - baseline.measure(metric, truth) for other in others]
    if (count := len(np.unique(units))) < FEWEST_UNITS:
        return [Difference(value, None, None, "cannot tell") for value in values]
    measures = [metric.on_draws(truth, each.score, each.prediction) for each in (baseline, *others)]
    drawn = np.array([[measure(*draw) for measure in measures] for draw in resamples(truth, units)])
    by_rows = np.nanvar(drawn[:, 1:] - drawn[:, :1], axis=0, ddof=1) * count / (count - 1)
    reach = stdtrit(count - 1, 1 - _FALSE_ALARMS / (2 * pairs))
    found = []
    for other, value, variance in zip(others, values, by_rows, strict=True):
        variance = max(variance, _by_folds(baseline, other, metric, truth))
        margin = float(reach * np.sqrt(variance + _by_seeds(baseline, other, variance)))
        found.append(
            Difference(value, value - margin, value + margin, verdict_of(metric.sign * value, margin))
        )
    return found


def _by_folds(baseline: Entry, other: Entry, metric: Metric, truth: Truth) -> float:
    """The jackknife's variance of the difference, averaged over the two runs' ways to fold the rows."""
    variances = []
    for fold in (baseline.fold, other.fold):
        if fold is not None and len(numbers := np.unique(fold)) > 1:
            rests = [np.flatnonzero(fold != number) for number in numbers]
            left_out = [
                other.measure(metric, rest, rows) - baseline.measure(metric, rest, rows)
                for rows, rest in zip(rests, map(truth.take, rests), strict=True)
            ]
            variances.append((len(numbers) - 1) * np.var(left_out))
    return float(np.mean(variances)) if variances else 0.0


def _by_seeds(baseline: Entry, other: Entry, seen: float) -> float:
    """With single seeds it is taken to be as large as the variance that was `seen`. A few seeds measure it
    poorly, so that floor only sinks as their number grows."""
    further_seeds = baseline.seeds + other.seeds - 2
    floor = seen * _SEEDS_THAT_HALVE_THE_FLOOR / (_SEEDS_THAT_HALVE_THE_FLOOR + further_seeds)
    return max(baseline.seed_variance + other.seed_variance, floor)


def verdict_of(gain: float, margin: float) -> Verdict:
    return "better" if gain > margin else "worse" if gain < -margin else "cannot tell"
