"""Finds a column that holds part of a return which the label measures, such as tomorrow's of next week's.

Such a column is far from a copy of the label. It stands out only because returns are so hard to predict.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from outfold.metrics.metric import Truth
from outfold.studies.audit.findings import Finding, ignore_it
from outfold.studies.audit.sample import Sample

# One day's part of a 20-day return has a correlation of 0.22 with it. Honest signals stay well under 0.1.
_HONEST_CORRELATION, _STANDARD_ERRORS = 0.1, 4
_BLOCKS, _FEWEST_ROWS, _HISTORY_ROWS = 20, 200, 100_000
_LARGEST_FRACTION_SPREAD, _HEAVY_KURTOSIS = 0.25, 2
# Labels that overlap correlate at 1 - lag / horizon, and not at all beyond the horizon.
_OVERLAPPING, _UNRELATED = 0.4, 0.12


@dataclass(frozen=True)
class _Labels:
    """Known labels of some series, each series in time order."""

    rows: np.ndarray  # positions in the table
    series: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, truth: Truth, outcome: np.ndarray, known: np.ndarray) -> Self:
        assert truth.time is not None
        rows = np.flatnonzero(known)
        codes = truth.series if truth.series is not None else truth.query
        if codes is None or np.array_equal(codes, truth.time):
            codes = np.zeros(len(known), np.int64)
        if len(rows) > _HISTORY_ROWS:  # whole series, so that neighbours in time stay neighbours
            rows = rows[(codes[rows] - codes[rows[0]]) % -(-len(rows) // _HISTORY_ROWS) == 0]
        rows = rows[np.lexsort((truth.time[rows], codes[rows]))]
        # Where several rows share a time and no role tells them apart, no row follows another.
        apart = (np.diff(codes[rows]) != 0) | (np.diff(truth.time[rows]) == 0)
        return cls(rows, np.concatenate([[0], np.cumsum(apart)]), _standard_ranks(outcome[rows])[:, 0])

    def later(self, lag: int) -> np.ndarray:
        """Each row's label `lag` rows on in its series; NaN past the end."""
        return pd.Series(self.value).groupby(self.series).shift(-lag).to_numpy()

    def autocorrelation(self, lag: int) -> float:
        products = self.value * self.later(lag)
        return float(np.nanmean(products)) if np.isfinite(products).sum() >= _FEWEST_ROWS else np.nan


def by_part_of_return(sample: Sample, truth: Truth) -> list[Finding]:
    """Numeric columns that predict a dated return, or a label cut from one, better than markets allow."""
    if truth.time is None or sample.y.shape[1] > 1 or len(sample.rows) < _FEWEST_ROWS:
        return []
    outcome = truth.target if truth.gain is None else truth.gain
    is_number = truth.gain is not None or not sample.classes
    labels = _Labels.of(truth, outcome, ~np.isnan(outcome) if is_number else outcome >= 0)
    horizon = _overlap(labels, is_number)
    if not (_is_return(outcome[labels.rows], labels, horizon) if is_number else horizon):
        return []
    numeric = sample.features.numeric
    columns, label = (
        _standard_ranks(sample.features.values[:, numeric]),
        _standard_ranks(outcome[sample.rows]),
    )
    block = _blocks(truth.time[sample.rows])
    correlation, error = _mean_and_error(columns * label, block)
    # A lasting trait, such as volatility, tells as much about later labels. A part of one label does not.
    later = pd.Series(labels.later(horizon or 1), labels.rows).reindex(sample.rows).to_numpy()
    lasting = np.abs(columns.T @ np.nan_to_num(later)) / max(np.isfinite(later).sum(), _FEWEST_ROWS)
    excess = np.abs(correlation) - lasting - _STANDARD_ERRORS * error - _HONEST_CORRELATION
    # Classes overlap in the same way if they mark a coming event, which may well be foreseen.
    premise = "The target behaves like a return, so" if is_number else "If the label is cut from a return,"
    return [
        Finding(
            "values",
            "leak" if is_number else "warning",
            f"{premise} '{column.name}' is a likely leak: alone, it has a rank correlation of "
            f"{correlation[at]:.2f} with the target, as a part of that return would.",
            ignore_it(column.block),
            (column.name,),
        )
        for at in np.argsort(-excess)
        if excess[at] > 0
        for column in [sample.features.columns[numeric[at]]]
    ]


def _overlap(labels: _Labels, is_number: bool) -> int | None:
    """A lag just past the horizon, if labels overlap as sums of unpredictable steps do."""

    def correlation(lag: int) -> float:
        found = labels.autocorrelation(lag)
        return found if is_number else float(np.sin(np.pi / 2 * found))  # of the numbers behind two classes

    if not _OVERLAPPING < (neighbours := correlation(1)) < 0.999:
        return None
    beyond = int(1.4 / (1 - neighbours))
    return beyond if abs(correlation(beyond)) < _UNRELATED else None


def _is_return(values: np.ndarray, labels: _Labels, horizon: int | None) -> bool:
    """Whether the numbers behave as returns do, or as the percentiles of returns that overlap."""
    spread = values.std()
    centred = values.min() < 0 and abs(values.mean()) < spread
    if horizon is not None:
        return bool(centred or (values.min() >= 0 and values.max() <= 1))
    neighbours = labels.autocorrelation(1)
    if not centred or neighbours < -_UNRELATED:  # changes that undo each other are easy to foresee
        return False
    heavy_tailed = abs(neighbours) < _UNRELATED and pd.Series(values).kurt() > _HEAVY_KURTOSIS
    return bool(spread < _LARGEST_FRACTION_SPREAD or heavy_tailed)


def _standard_ranks(values: np.ndarray) -> np.ndarray:
    """(rows, columns) ranks of mean 0 and variance 1. A blank or a constant is 0."""
    ranks = pd.DataFrame(values).rank()
    return ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()


def _blocks(time: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(time, np.arange(1, _BLOCKS) / _BLOCKS), time)


def _mean_and_error(values: np.ndarray, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard error when only the blocks are independent."""
    return values.mean(axis=0), pd.DataFrame(values).groupby(block).mean().sem().to_numpy()
