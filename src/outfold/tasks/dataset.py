"""All that the fits of a run have in common."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from outfold.data.table import Table, Targets
from outfold.data.weights import Weighting
from outfold.hashing.fingerprint import fingerprint, fit_code_version
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline
from outfold.splitters.folds import Fold, Dataset, Splitter, make_folds
from outfold.data.constraints import SplitConstraints
from outfold.tasks.task import Task


@dataclass(frozen=True)
class Dataset:
    table: Table
    task: Task
    pipeline: Pipeline
    weighting: Weighting
    targets: Targets
    constraints: SplitConstraints
    rows: np.ndarray  # those with a target and a weight; the others are context for slice features

    @classmethod
    def of(
        cls, table: Table, task: Task, pipeline: Pipeline, weighting: Weighting, constraints: SplitConstraints
    ) -> Self:
        targets = task.targets(table)
        rows = targets.usable_rows
        if not len(rows):
            raise UserError(
                "No row has both a target and a weight above 0. Check dataset.target and dataset.weight."
            )
        task.check_training_rows(targets.take(rows), "the table")
        return cls(table, task, pipeline, weighting, targets, constraints, rows)

    @cached_property
    def data_hash(self) -> str:
        return data_hash(self.table)

    @cached_property
    def key(self) -> str:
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

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.rows, self.table, self.constraints, self.task.strata(self.targets))

    def folds(self, splitter: Splitter) -> list[Fold]:
        folds = make_folds(splitter, self.dataset)
        for number, fold in enumerate(folds):
            self.task.check_training_rows(
                self.targets.take(fold.train), f"the training rows of fold {number}"
            )
        return folds

    def weighted_targets(self, rows: np.ndarray) -> Targets:
        """The rows' targets, with training weights of mean 1."""
        targets = self.targets.take(rows)
        if not len(rows):
            return targets
        weight = targets.weight
        if targets.truth.weight is not None:
            weight = weight * self.weighting(targets.truth.weight)[:, None]
        return replace(targets, weight=(weight / weight.mean()).astype(np.float32))


def data_hash(table: Table) -> str:
    """Of plain content only, so that a later release gets the same hash from the same file."""
    return fingerprint(table.features.values, table.features.names, table.frame)
