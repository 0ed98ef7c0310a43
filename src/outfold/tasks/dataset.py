"""A table that is ready to train on: its task, its targets, and what any split of it must respect."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.constraints import SplitConstraints
from outfold.data.schema import Schema
from outfold.data.table import Features, Table, Targets
from outfold.data.weights import Power, Weighting
from outfold.dependence.find import Dependence
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline
from outfold.hashing.fingerprint import fingerprint, fit_code_version
from outfold.tasks.task import Task

Fitted = tuple[Pipeline, Features]
Once = Callable[[str, Callable[[], Fitted]], Fitted]

_NO_STEPS, _AS_GIVEN = Pipeline(()), Power(1)


@dataclass(frozen=True)
class Dataset:
    """All that the fits of a run have in common. A splitter is given this.

    Every array has an entry for each row of `table`, and "rows" are positions in it.
    """

    table: Table  # without the holdout
    schema: Schema  # reads later files as this one was read
    task: Task
    targets: Targets
    dependence: Dependence  # between the rows, as the roles state it and as it was found
    constraints: SplitConstraints  # the one of those two that the folds keep
    holdout: np.ndarray  # positions in the file of the rows that were set aside
    notes: tuple[str, ...] = ()
    pipeline: Pipeline = _NO_STEPS  # not yet fitted: each fold fits a copy
    weighting: Weighting = _AS_GIVEN
    index: pd.Index | None = None  # of the whole DataFrame, if the table came as one

    @cached_property
    def rows(self) -> np.ndarray:
        """Those with a target and a weight. The others are only context, for slice features."""
        return self.targets.usable_rows

    @cached_property
    def strata(self) -> np.ndarray:
        """What a stratified splitter spreads evenly: the class, or the tenth of a numeric target."""
        return self.task.strata(self.targets)

    def take(self, rows: np.ndarray) -> Self:
        """Only these rows. The targets are made again, since a forecast's would reach into the others."""
        table = self.table.take(rows)
        return replace(
            self,
            table=table,
            targets=self.task.targets(table),
            dependence=self.dependence.take(rows),
            constraints=self.constraints.take(rows),
        )

    def check(self) -> None:
        """Raises a UserError if nothing can be learned from it."""
        if not len(self.rows):
            raise UserError(
                "No row has both a target and a weight above 0. Check dataset.target and dataset.weight."
            )
        self.task.check_training_rows(self.targets.take(self.rows), "the table")

    def weighted_targets(self, rows: np.ndarray) -> Targets:
        """The rows' targets, with training weights of mean 1."""
        targets = self.targets.take(rows)
        if not len(rows):
            return targets
        weight = targets.weight
        if targets.truth.weight is not None:
            weight = weight * self.weighting(targets.truth.weight)[:, None]
        return replace(targets, weight=(weight / weight.mean()).astype(np.float32))

    def shared_features(self, once: Once) -> Fitted:
        """The steps that all folds share, and their features. `once` makes them, or finds them by key."""
        table, shared = self.task.visible(self.table), self.pipeline.split_shared()[0]
        if not shared.steps:
            return shared, table.features
        key = fingerprint(self.data_hash, table.roles, table.features.columns, shared, fit_code_version())
        make = partial(shared.fit_transform, table, self.targets.take(self.rows), self.rows)
        shared, features = once(f"shared-{key}", make)
        return shared, replace(features, values=np.asarray(features.values))

    def fit_features(self, targets: Targets, train: np.ndarray, shared: Fitted) -> Fitted:
        """The pipeline fitted on the `train` rows, whose `targets` these are, and its features for every row.

        It goes on from the `shared_features` of this table's rows.
        """
        table = replace(self.task.visible(self.table), features=shared[1])
        own, features = self.pipeline.split_shared()[1].fit_transform(table, targets, train, self.constraints)
        return Pipeline(shared[0].steps + own.steps), features

    @cached_property
    def data_hash(self) -> str:
        return data_hash(self.table)

    @cached_property
    def rows_hash(self) -> str:
        """Equal for tables with the same rows and targets, whatever their features."""
        return fingerprint(self.table.frame.index.to_numpy(), self.targets.truth.target)

    @cached_property
    def cache_key(self) -> str:
        """Of all that a fold's features and targets depend on."""
        return fingerprint(
            self.data_hash,
            self.table.roles,
            self.table.features.columns,
            self.task,
            self.pipeline,
            self.weighting,
            self.constraints,
            fit_code_version(),
        )


def data_hash(table: Table) -> str:
    """Of plain content only, so that a later release gets the same hash from the same file."""
    return fingerprint(table.features.values, table.features.names, table.frame)
