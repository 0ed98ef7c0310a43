"""Folds that validate on what comes after their training rows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from outfold.data.times import plain_time, time_like
from outfold.errors import UserError
from outfold.splitters.folds import Cut
from outfold.tasks.dataset import Dataset


@dataclass(frozen=True)
class WalkForward:
    """All lengths count distinct times, so no time lies on both sides.

    expanding                 sliding (window=4)
    ....  vvv                 ....  vvv
    .......  vvv                 ....  vvv          . trains, v validates, blank is the gap
    ..........  vvv                 ....  vvv

    Parameters
    ----------
    folds : how many validation blocks
    start : the share of the times that lies before the first block
    step : the length of a block; if set, it decides the number of folds
    window : how many times a fold trains on; by default all earlier ones
    gap : between training and validation; the roles' gap is kept anyway, so this can only widen it
    cuts : the first time of each block, in place of `start` and `folds`. The last block runs to the table's
        end, in further blocks if `step` is set
    """

    folds: int
    start: float
    step: int | None = None
    window: int | None = None
    gap: int = 0
    cuts: list[str | float] | None = None

    def split(self, dataset: Dataset) -> list[Cut]:
        if dataset.constraints.time is None:
            raise UserError("splitter=walk_forward needs times. Set dataset.time.")
        rows, time = dataset.rows, dataset.constraints.time[dataset.rows]
        times, gap = np.unique(time), max(self.gap, dataset.constraints.gap)
        edges = np.append(times, times[-1] + 1)[self._block_edges(dataset, len(times))]
        return [
            (self.training_rows(dataset, before=start - gap), rows[(time >= start) & (time < end)])
            for start, end in pairwise(edges)
        ]

    def training_rows(self, dataset: Dataset, before: int) -> np.ndarray:
        assert dataset.constraints.time is not None
        age = before - dataset.constraints.time[dataset.rows]
        return dataset.rows[(age > 0) & (age <= (self.window or np.inf))]

    def block_starts(self, dataset: Dataset) -> tuple[str | float, ...]:
        """The `cuts` that would give the same blocks. The table must have a `dataset.time`."""
        times = _labelled_times(dataset)
        return tuple(map(plain_time, times.iloc[self._block_edges(dataset, len(times))[:-1]]))

    def _block_edges(self, dataset: Dataset, times: int) -> np.ndarray:
        if not 0 < self.start < 1:
            raise UserError(f"splitter.start is {self.start}. Give a share between 0 and 1.")
        if min(self.folds, self.step or 1, self.window or 1) < 1:
            raise UserError("splitter.folds, splitter.step and splitter.window must be 1 or more.")
        *earlier, first = [round(self.start * times)] if self.cuts is None else self._given_edges(dataset)
        if self.step or self.cuts is not None:
            return np.array([*earlier, *range(first, times, self.step or times), times])
        if times - first < self.folds:
            raise UserError(
                f"The table has {times} distinct times, too few for {self.folds} forward folds. "
                "Lower splitter.folds or splitter.start."
            )
        return np.linspace(first, times, self.folds + 1).round().astype(np.int64)

    def _given_edges(self, dataset: Dataset) -> list[int]:
        if dataset.table.roles.time is None:
            raise UserError("splitter.cuts are times. Set dataset.time.")
        times, cuts = _labelled_times(dataset), self.cuts if isinstance(self.cuts, list) else [self.cuts]
        try:
            edges = [int((times < time_like(cut, times)).sum()) for cut in cuts]
        except ValueError:
            edges = []
        if not edges or min(np.diff([0, *edges, len(times)])) < 1:
            raise UserError(
                f"splitter.cuts={self.cuts} must be rising times of '{times.name}', after {times.iloc[0]} "
                f"and up to {times.iloc[-1]}, with labelled rows between each two."
            )
        return edges


def _labelled_times(dataset: Dataset) -> pd.Series:
    return dataset.table.frame[dataset.table.roles.time].iloc[dataset.rows].drop_duplicates().sort_values()
