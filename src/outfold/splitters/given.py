"""Folds that the user brings: a column of the table, a function, or a scikit-learn splitter."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.errors import UserError
from outfold.splitters.folds import Cut
from outfold.tasks.dataset import Dataset

MAX_FOLDS = 200


@dataclass(frozen=True)
class FoldColumn:
    """A fold for each value of `dataset.fold`. With times, a fold trains on earlier rows only.

    Rows of fold -1 only train, as in scikit-learn's PredefinedSplit.
    """

    def split(self, dataset: Dataset) -> list[Cut]:
        if (codes := dataset.table.codes("fold")) is None:
            raise UserError("splitter=column needs the column. Set dataset.fold.")
        rows, fold = dataset.rows, codes[dataset.rows]
        values = dataset.table.frame[dataset.table.roles.fold].iloc[rows]
        if not len(numbers := np.unique(fold[~values.isin([-1, "-1"])])):
            raise UserError("dataset.fold is -1 in every row, and those rows only train. Give others a fold.")
        if len(numbers) > MAX_FOLDS:
            raise UserError(
                f"dataset.fold='{dataset.table.roles.fold}' has {len(numbers):,} values and the limit is "
                f"{MAX_FOLDS} folds. If its rows only belong together, make it dataset.group."
            )
        cuts = [(rows[fold != number], rows[fold == number]) for number in numbers]
        if (time := dataset.constraints.time) is None:
            return cuts
        cuts = [(train[time[train] < time[valid].min()], valid) for train, valid in cuts]
        if not (cuts := [cut for cut in cuts if len(cut[0])]):
            raise UserError(
                "No fold of dataset.fold starts after another. Fix the column, or unset dataset.time."
            )
        return sorted(cuts, key=lambda cut: time[cut[1]].min())


@dataclass(frozen=True)
class FunctionSplitter:
    """A function that does what `Splitter.split` does."""

    function: Callable[[Dataset], Iterable[Cut]]

    def split(self, dataset: Dataset) -> Iterable[Cut]:
        return self.function(dataset)


@dataclass(frozen=True)
class SklearnSplitter:
    """Gives `splitter` the rows in order of time, with the strata as `y`, and the groups."""

    splitter: Any

    def split(self, dataset: Dataset) -> list[Cut]:
        rows, constraints = dataset.rows, dataset.constraints
        if constraints.time is not None:
            rows = rows[np.argsort(constraints.time[rows], kind="stable")]
        groups = None if constraints.group is None else constraints.group[rows]
        try:
            cuts = list(self.splitter.split(rows[:, None], dataset.strata[rows], groups))
        except ValueError as error:
            raise UserError(f"{type(self.splitter).__name__} cannot split this table: {error}") from error
        return [(np.sort(rows[train]), np.sort(rows[valid])) for train, valid in cuts]
