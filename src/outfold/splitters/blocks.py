"""K-fold for rows that have an order, but no direction in which new rows come."""

from dataclasses import dataclass

import numpy as np

from outfold.splitters.folds import Cut
from outfold.splitters.kfold import check_fold_count
from outfold.tasks.dataset import Dataset


@dataclass(frozen=True)
class Blocks:
    """Each fold is one unbroken stretch of the order, and trains on what lies a gap or more away from it.

    fold 0  vvv .........
    fold 1  .. vvv ......     v validates, . trains, blank is the gap
    fold 2  ..... vvv ...
    """

    folds: int

    def split(self, dataset: Dataset) -> list[Cut]:
        rows, constraints = dataset.rows, dataset.constraints
        assert constraints.position is not None
        _, place, sizes = np.unique(constraints.position[rows], return_inverse=True, return_counts=True)
        check_fold_count(self.folds, len(sizes), "groups")
        fold = ((np.cumsum(sizes) - sizes / 2) * self.folds // len(rows)).astype(np.int64)[place]
        if len(np.unique(fold)) < self.folds:  # a few large slices, so each counts as one
            fold = place * self.folds // len(sizes)
        stretches = [(rows[fold != number], rows[fold == number]) for number in range(self.folds)]
        return [(constraints.apart_from(others, valid), valid) for others, valid in stretches]
