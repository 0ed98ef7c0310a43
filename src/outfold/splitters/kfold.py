"""K-fold in its four forms: plain or stratified, by row or by group."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from outfold.data.weights import weight_buckets
from outfold.errors import UserError
from outfold.splitters.folds import Cut
from outfold.tasks.dataset import Dataset

Stratify = Literal["none", "label", "weight"]

# Above this many groups, dealing them out like cards balances the folds well enough.
_GROUPS_TO_PLACE_ONE_BY_ONE = 20_000


@dataclass(frozen=True)
class KFold:
    """Every row is validated once in each repeat. Where the table has groups, they always stay whole.

    fold 0  vvv.........
    fold 1  ...vvv......     v validates, . trains; rows or groups are shuffled first
    fold 2  ......vvv...

    Parameters
    ----------
    folds : how many
    seed : of the shuffle
    stratify : what to spread evenly over the folds: nothing, the label, or buckets of the weight
    needs_groups : whether a table without groups is refused
    repeats : how many times to shuffle and cut, with the seeds from `seed` up
    """

    folds: int
    seed: int
    stratify: Stratify
    needs_groups: bool = False
    repeats: int = 1

    def split(self, dataset: Dataset) -> list[Cut]:
        if self.repeats < 1:
            raise UserError(f"splitter.repeats is {self.repeats}. Give 1 or more.")
        shuffles = (replace(self, seed=self.seed + repeat) for repeat in range(self.repeats))
        return [cut for each in shuffles for cut in each._split_once(dataset)]

    def _split_once(self, dataset: Dataset) -> list[Cut]:
        rows, group = dataset.rows, dataset.constraints.group
        if group is None and self.needs_groups:
            raise UserError("This splitter needs groups. Set dataset.group, or use splitter=kfold.")
        unit = np.arange(len(rows)) if group is None else np.unique(group[rows], return_inverse=True)[1]
        check_fold_count(self.folds, unit.max() + 1, "rows" if group is None else "groups")
        if group is None and self.stratify == "none":
            fold = shuffled_folds(len(rows), self.folds, np.random.RandomState(self.seed))
        else:
            fold = self._balanced_folds(unit, self._strata(dataset), by_row=group is None)[unit]
        return [(rows[fold != number], rows[fold == number]) for number in range(self.folds)]

    def _strata(self, dataset: Dataset) -> np.ndarray:
        if self.stratify == "none":
            return np.zeros(len(dataset.rows), np.int64)
        if self.stratify == "label":
            return dataset.strata[dataset.rows]
        if (column := dataset.table.column("weight")) is None:
            raise UserError("splitter.stratify=weight needs a weight column. Set dataset.weight.")
        weight = column.to_numpy(np.float64)[dataset.rows]
        return weight_buckets(weight, weight)

    def _balanced_folds(self, unit: np.ndarray, strata: np.ndarray, by_row: bool) -> np.ndarray:
        """The fold of each unit."""
        rng, sizes = np.random.default_rng(self.seed), np.bincount(unit)
        fold = np.empty(len(sizes), np.int64)
        if by_row or len(sizes) > _GROUPS_TO_PLACE_ONE_BY_ONE:
            order = np.lexsort((rng.random(len(sizes)), sizes, np.bincount(unit, strata) / sizes))
            fold[order] = np.arange(len(sizes)) % self.folds
            return fold
        share = np.zeros((len(sizes), strata.max() + 1))  # of each stratum, in each group
        np.add.at(share, (unit, strata), 1 / np.bincount(strata)[strata])
        filled = np.zeros((self.folds, share.shape[1]))
        # Large groups go first, so that small ones can even out the rest. The noise lets the seed matter.
        order = np.argsort(-share.sum(axis=1) * rng.lognormal(0, 0.5, len(sizes)))
        for placed, at in enumerate(order):
            fold[at] = placed if placed < self.folds else np.argmin(filled @ share[at])
            filled[fold[at]] += share[at]
        return fold


def check_fold_count(folds: int, count: int, unit: str) -> None:
    if folds < 2:
        raise UserError(f"splitter.folds is {folds}. K-fold needs 2 or more.")
    if count < folds:
        raise UserError(
            f"The table has {count} {unit}, too few for {folds} folds. "
            f"Lower splitter.folds, or give more {unit}."
        )


def shuffled_folds(rows: int, folds: int, generator: np.random.RandomState) -> np.ndarray:
    """The fold of each row, as scikit-learn's KFold(shuffle=True) has it with the same generator."""
    sizes = rows // folds + (np.arange(folds) < rows % folds)
    fold = np.empty(rows, np.int64)
    fold[generator.permutation(rows)] = np.repeat(np.arange(folds), sizes)
    return fold
