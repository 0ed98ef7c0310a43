"""The protocol of a feature step, and the chain of steps that one fold fits."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from outfold.data.table import Features, Table, Targets, row_chunks

_PIECE_CELLS = 2_000_000


class Step:
    """Learned state goes in attributes that end in `_`."""

    # Fit on a random sample of at most this many training rows, where more would change nothing.
    sample_rows: ClassVar[int | None] = None
    # Whether the other rows that a row's output depends on are all in its slice.
    within_slices: ClassVar[bool] = False

    @property
    def row_wise(self) -> bool:
        """Whether a row's output depends on no other row, so that a file can be scored in pieces."""
        return True

    def applies_to(self, table: Table) -> bool:
        """Asked before any training. Return False to be left out, or raise a UserError."""
        return True

    def fit(self, table: Table, targets: Targets) -> None:
        """Learn from training rows. `table.features` is the output of the steps before this one."""

    def transform(self, table: Table) -> Features:
        """All the features that the next step should see, not only the new ones."""
        raise NotImplementedError


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Step, ...]

    @property
    def row_wise(self) -> bool:
        return all(step.row_wise for step in self.steps)

    def fit_transform(self, table: Table, targets: Targets, train: np.ndarray) -> tuple["Pipeline", Features]:
        """A copy fitted on the `train` rows, whose `targets` these are, and its features for every row."""
        enough = max((step.sample_rows or len(train) for step in self.steps), default=len(train))
        if len(train) <= enough or (unit := self._units(table)) is None:
            return self._fit_whole(table, targets, train)
        # No step would learn from all the rows, so the widest features need never exist for all at once.
        luck = np.random.default_rng(0).random(unit.max() + 1)[unit]
        drawn = luck <= np.quantile(luck[train], enough / len(train))
        rows, in_train = np.flatnonzero(drawn), np.flatnonzero(drawn[train])
        fitted, _ = self._fit_whole(
            table.take(rows), targets.take(in_train), np.searchsorted(rows, train[in_train])
        )
        return fitted, fitted.transform(table)

    def transform(self, table: Table) -> Features:
        if table.features.values.size <= _PIECE_CELLS or (unit := self._units(table)) is None:
            return self._transform_whole(table)
        order, features = np.argsort(unit, kind="stable"), None
        starts = [rows.start for rows in row_chunks(len(table), len(table.features.columns), _PIECE_CELLS)]
        for rows in np.split(order, np.unique(np.searchsorted(unit[order], unit[order[starts]]))[1:]):
            piece = self._transform_whole(table.take(rows))
            if features is None:
                features = Features(np.empty((len(table), len(piece.columns)), np.float32), piece.columns)
            features.values[rows] = piece.values
        assert features is not None
        return features

    def _units(self, table: Table) -> np.ndarray | None:
        """Sets of rows that can be transformed apart from the others; None if there are none."""
        if self.row_wise:
            return np.arange(len(table))
        return (
            table.codes("slice") if all(step.row_wise or step.within_slices for step in self.steps) else None
        )

    def _fit_whole(self, table: Table, targets: Targets, train: np.ndarray) -> tuple["Pipeline", Features]:
        fitted = copy.deepcopy(self)
        for step in fitted.steps:
            sample = np.arange(len(train))
            if step.sample_rows is not None and len(train) > step.sample_rows:
                sample = np.sort(np.random.default_rng(0).choice(sample, step.sample_rows, replace=False))
            step.fit(table.take(train[sample]), targets.take(sample))
            table = replace(table, features=step.transform(table))
        return fitted, table.features

    def _transform_whole(self, table: Table) -> Features:
        for step in self.steps:
            table = replace(table, features=step.transform(table))
        return table.features
