"""The protocol of a feature step, and the chain of steps that one fold fits."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from outfold.data.constraints import SplitConstraints
from outfold.data.table import Features, Table, Targets, row_chunks
from outfold.features.cross_fitting import inner_splits
from outfold.models.model import Model

_PIECE_CELLS = 2_000_000


class Step:
    """One stage of making features. A subclass gives `transform`, and `fit` if it learns anything.

    The keys of its config are its constructor's arguments. Each fold fits a copy on its training rows, and
    that copy is saved with the model. Learned state goes in attributes that end in `_`; those that start
    with `_` are not saved.

    Attributes:
        sample_rows: Fit on a random sample of at most this many training rows, where more would change
            nothing. A large table is then transformed in pieces.
        within_slices: Whether the other rows that a row's output depends on are all in its slice.
        cross_fitted: Whether it appends columns that are made of labels. Each training row then gets them
            from a copy that was fitted without that row, so every fit must append the same columns.
        before_raw: Whether it runs ahead of all others, to see the categories that `Raw` turns into blanks.
        same_in_every_fold: Whether `fit` looks only at the columns' names. If it is also `before_raw`, it
            runs first, and once for all folds.
        runs_last: Whether it runs after all others, which must not drop or change what it adds.
    """

    sample_rows: ClassVar[int | None] = None
    within_slices: ClassVar[bool] = False
    cross_fitted: ClassVar[bool] = False
    before_raw: ClassVar[bool] = False
    same_in_every_fold: ClassVar[bool] = False
    runs_last: ClassVar[bool] = False

    @property
    def lookback(self) -> int | None:
        """How many times before its own a row's output depends on. The saved model keeps so many of each
        series, so that new rows need bring no history. Where it is not given, it is measured."""
        return None

    @property
    def row_wise(self) -> bool:
        """Whether a row's output depends on no other row, so that a file can be scored in pieces."""
        return self.lookback is None

    def applies_to(self, table: Table) -> bool:
        """Asked before any training, with all rows. Return False to be left out, or raise a UserError."""
        return True

    def fit(self, table: Table, targets: Targets) -> None:
        """Learns from one fold's training rows.

        Args:
            table: Those rows. `table.features` is the output of the steps before this one.
            targets: Theirs, in the same order.
        """

    def transform(self, table: Table) -> Features:
        """Makes the features of any rows: training, validation or new ones.

        Args:
            table: The rows, with the same feature columns as in `fit`.

        Returns:
            All the features that the next step should see, not only the new ones, with the table's rows in
            its order and the same columns at every call. `Features.widened` adds some, and `select` drops.
        """
        raise NotImplementedError

    def transform_rows(self, table: Table, rows: np.ndarray) -> Features:
        """`transform` for the rows at these positions. The others are only their context."""
        return self.transform(table.take(rows)) if self.row_wise else self.transform(table).take(rows)

    def held_out(
        self, table: Table, targets: Targets, train: np.ndarray, constraints: SplitConstraints
    ) -> np.ndarray | None:
        """A fitted `cross_fitted` step may know a quicker way than a new fit for each of the `inner_splits`.
        It then returns the columns that it appends, for the `train` rows, whose `targets` these are."""
        return None

    def adapt(self, model: Model) -> Model:
        """The model as it must be wrapped to learn after this fitted step."""
        return model


@dataclass(frozen=True)
class Pipeline:
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        ordered = sorted(
            self.steps, key=lambda step: (not step.before_raw, not _is_shared(step), step.runs_last)
        )
        object.__setattr__(self, "steps", tuple(ordered))

    @property
    def row_wise(self) -> bool:
        return all(step.row_wise for step in self.steps)

    @property
    def lookback(self) -> int | None:
        """The sum of the steps'. None if one depends on other rows, and does not say on which."""
        known = all(step.row_wise or step.lookback is not None for step in self.steps)
        return sum(step.lookback or 0 for step in self.steps) if known else None

    def split_shared(self) -> tuple["Pipeline", "Pipeline"]:
        """The first steps, whose output is the same in every fold, and the rest."""
        shared = sum(map(_is_shared, self.steps))
        return Pipeline(self.steps[:shared]), Pipeline(self.steps[shared:])

    def fit_transform(
        self, table: Table, targets: Targets, train: np.ndarray, constraints: SplitConstraints | None = None
    ) -> tuple["Pipeline", Features]:
        """A copy fitted on the `train` rows, whose `targets` these are, and its features for every row.

        Rows outside `train` get what the copy's `transform` gives. Cross-fitted steps respect `constraints`,
        which by default is what the table's roles state.
        """
        # Up to the last cross-fitted step, `transform` would show training rows their own labels.
        if cut := max((at + 1 for at, step in enumerate(self.steps) if step.cross_fitted), default=0):
            first, features = Pipeline(self.steps[:cut])._fit_whole(table, targets, train, constraints)
            table = replace(table, features=features)
            rest, features = Pipeline(self.steps[cut:]).fit_transform(table, targets, train)
            return Pipeline(first.steps + rest.steps), features
        enough = max((step.sample_rows or len(train) for step in self.steps), default=len(train))
        if len(train) <= enough or (unit := self.independent_units(table)) is None:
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
        if table.features.values.size <= _PIECE_CELLS or (unit := self.independent_units(table)) is None:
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

    def transform_rows(self, table: Table, rows: np.ndarray) -> Features:
        """The features of the rows at these positions. The others are only their context, and each step
        makes no more of those than the later steps look back on."""
        if self.row_wise:
            return self.transform(table.take(rows))
        if self.lookback is None or table.roles.time is None:
            return self.transform(table).take(rows)
        first, later = self.steps[0], Pipeline(self.steps[1:])
        needed = np.unique(rows) if later.row_wise else with_history(table, rows, later.lookback or 0)
        table = Table(first.transform_rows(table, needed), table.frame.iloc[needed], table.roles)
        return later.transform_rows(table, np.searchsorted(needed, rows))

    def adapt(self, model: Model) -> Model:
        for step in self.steps:
            model = step.adapt(model)
        return model

    def independent_units(self, table: Table) -> np.ndarray | None:
        """Sets of rows that can be transformed apart from the others; None if there are none."""
        if self.row_wise:
            return np.arange(len(table))
        return (
            table.codes("slice") if all(step.row_wise or step.within_slices for step in self.steps) else None
        )

    def _fit_whole(
        self, table: Table, targets: Targets, train: np.ndarray, constraints: SplitConstraints | None = None
    ) -> tuple["Pipeline", Features]:
        fitted = []
        for step in self.steps:
            fitted.append(_fitted(step, table, targets, train))
            features = fitted[-1].transform(table)
            if step.cross_fitted:
                apart, added = (
                    constraints or SplitConstraints.of(table),
                    features.values[:, len(table.features.columns) :],
                )
                if (held_out := fitted[-1].held_out(table, targets, train, apart)) is not None:
                    added[train] = held_out
                else:
                    for known, rows in inner_splits(apart, train):
                        added[train[rows]] = _added(
                            step, table, targets.take(known), train[known], train[rows]
                        )
            table = replace(table, features=features)
        return Pipeline(tuple(fitted)), table.features

    def _transform_whole(self, table: Table) -> Features:
        for step in self.steps:
            table = replace(table, features=step.transform(table))
        return table.features


def with_history(table: Table, rows: np.ndarray, times: int) -> np.ndarray:
    """The positions of all rows from the first time of `rows` on, and of each series' last `times` before.

    A series that has missed some times goes further back, in case a step counts its rows.
    """
    time, series = table.codes("time"), table.codes("series")
    assert time is not None
    first = time[rows].min()
    kept = time >= first - times
    if series is not None and not kept.all():
        earlier = np.flatnonzero((time < first) & np.isin(series, series[kept]))
        age = pd.Series(time[earlier]).groupby(series[earlier]).rank("dense", ascending=False)
        kept[earlier[age <= times]] = True
    return np.flatnonzero(kept)


def _is_shared(step: Step) -> bool:
    return step.before_raw and step.same_in_every_fold


def _fitted(step: Step, table: Table, targets: Targets, train: np.ndarray) -> Step:
    sample = np.arange(len(train))
    if step.sample_rows is not None and len(train) > step.sample_rows:
        sample = np.sort(np.random.default_rng(0).choice(sample, step.sample_rows, replace=False))
    step = copy.deepcopy(step)
    step.fit(table.take(train[sample]), targets.take(sample))
    return step


def _added(
    step: Step, table: Table, targets: Targets, train: np.ndarray, rows: np.ndarray
) -> np.ndarray | float:
    """The columns that a fit on `train` appends for `rows`: blanks, if there is nothing to fit on."""
    if not len(train):
        return np.nan
    step, width = _fitted(step, table, targets, train), len(table.features.columns)
    return step.transform_rows(table, rows).values[:, width:]
