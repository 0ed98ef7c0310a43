"""What each input column was like in training, and which of them new rows have left behind."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from outfold.data.table import TEXT, Table

_SAMPLE_CELLS, _FEWEST_SAMPLED = 1_000_000, 2000
_MOST_TIMES = 1000  # counted in a batch; more would prove nothing further
_MARGIN = 0.1  # of the range: a value must lie this far beyond it, since new rows always stretch it a little
_SHARE_OUTSIDE, _ROWS_OUTSIDE = 0.1, 5  # fewer rows count only if one lies a whole range's width away
_RISE_IN_BLANKS, _CHANCE = 0.2, 1e-4
_MOST_NAMED = 10


@dataclass(frozen=True)
class ColumnRanges:
    """Each array has an entry for each of a table's features. Where a column has no range to keep to, as with
    categories, dates and counters, the last four are NaN."""

    names: tuple[str, ...]
    blank: np.ndarray  # the share of the rows; 0 only if there was none
    blank_by_time: np.ndarray  # whether it was ever blank in all the rows of a time
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    spread: np.ndarray  # the standard deviation

    @classmethod
    def of(cls, table: Table, dates: Collection[str], used: Collection[str] | None = None) -> Self:
        """`dates` names the inputs that are dates. Given `used`, only the features in it get a range."""
        values, columns, time = table.features.values, table.features.columns, table.codes("time")
        order = np.arange(len(table)) if time is None else time
        size = min(max(_SAMPLE_CELLS // max(len(columns), 1), _FEWEST_SAMPLED), len(table))
        rows = np.sort(np.random.default_rng(0).choice(len(table), size, replace=False))
        sample = pd.DataFrame(values[rows].astype(np.float64))
        low, high = np.fmin.reduce(values).astype(np.float64), np.fmax.reduce(values).astype(np.float64)
        ranged = np.array(
            [
                not column.categories
                and column.kind != TEXT
                and column.block not in dates
                and (used is None or column.name in used)
                for column in columns
            ],
            bool,
        )
        ranged &= (
            (low < high)
            & ~_never_turns(sample)
            & ~_never_turns(sample.iloc[order[rows].argsort(kind="stable")])
        )
        blank = np.maximum(sample.isna().mean().to_numpy(), np.isnan(values.min(axis=0)) / len(table))
        by_time = sample.isna().groupby(order[rows]).all().any().to_numpy() & (time is not None)
        figures = low, high, sample.mean().to_numpy(), sample.std().to_numpy()
        return cls(
            tuple(table.features.names), blank, by_time, *(np.where(ranged, each, np.nan) for each in figures)
        )

    def shifts(self, values: np.ndarray) -> np.ndarray:
        """How far each column's mean in these rows lies from training's, in its standard deviations."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return (pd.DataFrame(values).mean().to_numpy() - self.mean) / np.where(
                self.spread, self.spread, np.nan
            )


def _never_turns(sample: pd.DataFrame) -> np.ndarray:
    """Whether each column only rises or only falls, as a counter does. Its next values will lie outside."""
    steps = sample.ffill().diff()
    return ~((steps > 0).any() & (steps < 0).any()).to_numpy()


@dataclass
class RangeCheck:
    """Counts what is unlike training in new rows, a batch at a time. With no ranges, it finds nothing."""

    ranges: ColumnRanges | None
    _rows: int = 0
    _times: set[object] = field(default_factory=set)
    _counts: list[np.ndarray] = field(default_factory=list)  # of each batch: blank, outside, far outside
    _origins: list[float] = field(default_factory=list)

    def add(self, table: Table) -> None:
        if (ranges := self.ranges) is None:
            return
        values, width = table.features.values, ranges.high - ranges.low
        if values.shape[1] > 1:  # an empty line says nothing about any one column
            values = values[~np.isnan(values).all(axis=1)]
        beyond = [
            (values < ranges.low - margin) | (values > ranges.high + margin)
            for margin in (_MARGIN * width, width)
        ]
        self._counts.append(np.array([each.sum(axis=0) for each in (np.isnan(values), *beyond)]))
        self._rows, self._origins = self._rows + len(values), [each.origin for each in table.features.columns]
        if (time := table.column("time")) is not None:
            self._times.update(time.unique()[:_MOST_TIMES])

    def notes(self, unseen: Mapping[str, int]) -> list[str]:
        """`unseen` counts each column's new categories, which are blanks to the model but not in the file."""
        if (ranges := self.ranges) is None or not (rows := self._rows):
            return []
        blank, outside, far = np.sum(self._counts, axis=0)
        blank = np.maximum(blank - [unseen.get(name, 0) for name in ranges.names], 0)
        # Where a column goes blank for a whole time at once, the rows of a time are one piece of evidence.
        tries = np.where(ranges.blank_by_time, len(self._times) or rows, rows)
        chance = bdtrc(np.ceil(blank * tries / rows) - 1, tries, ranges.blank)
        turned = (blank / rows >= ranges.blank + _RISE_IN_BLANKS) & (chance < _CHANCE)
        left = (outside >= _SHARE_OUTSIDE * rows) & ((outside >= _ROWS_OUTSIDE) | (far > 0))
        names, low, high = ranges.names, ranges.low + self._origins, ranges.high + self._origins
        found = {
            "have turned blank": [
                f"'{names[at]}' in {blank[at] / rows:.0%} of the rows ({ranges.blank[at]:.0%} in training)"
                for at in _worst_first(blank, turned)
            ],
            "have left their training range": [
                f"'{names[at]}' in {outside[at] / rows:.0%} of the rows (it was {low[at]:g} to {high[at]:g})"
                for at in _worst_first(outside, left)
            ],
        }
        return [
            f"These columns {what}, so the scores may be worse than the run claimed: {_listed(each)}."
            for what, each in found.items()
            if each
        ]


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _worst_first(counts: np.ndarray, named: np.ndarray) -> np.ndarray:
    return np.flatnonzero(named)[np.argsort(-counts[named], kind="stable")]
