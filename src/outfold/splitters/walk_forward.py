"""Folds that validate on what comes after their training rows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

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
    """

    folds: int
    start: float
    step: int | None = None
    window: int | None = None
    gap: int = 0

    def split(self, dataset: Dataset) -> list[Cut]:
        if dataset.constraints.time is None:
            raise UserError("splitter=walk_forward needs times. Set dataset.time.")
        rows, time = dataset.rows, dataset.constraints.time[dataset.rows]
        times, gap = np.unique(time), max(self.gap, dataset.constraints.gap)
        edges = np.append(times, times[-1] + 1)[self._block_edges(len(times))]
        return [
            (self.training_rows(dataset, before=start - gap), rows[(time >= start) & (time < end)])
            for start, end in pairwise(edges)
        ]

    def training_rows(self, dataset: Dataset, before: int) -> np.ndarray:
        assert dataset.constraints.time is not None
        age = before - dataset.constraints.time[dataset.rows]
        return dataset.rows[(age > 0) & (age <= (self.window or np.inf))]

    def _block_edges(self, times: int) -> np.ndarray:
        if not 0 < self.start < 1:
            raise UserError(f"splitter.start is {self.start}. Give a share between 0 and 1.")
        if min(self.folds, self.step or 1, self.window or 1) < 1:
            raise UserError("splitter.folds, splitter.step and splitter.window must be 1 or more.")
        first = round(self.start * times)
        if self.step:
            return np.append(np.arange(first, times, self.step), times)
        if times - first < self.folds:
            raise UserError(
                f"The table has {times} distinct times, too few for {self.folds} forward folds. "
                "Lower splitter.folds or splitter.start."
            )
        return np.linspace(first, times, self.folds + 1).round().astype(np.int64)
