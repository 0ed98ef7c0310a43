"""The protocol of a feature step, and the chain of steps that one fold fits."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from outfold.data.table import Features, Table, Targets


class Step:
    """Learned state goes in attributes that end in `_`."""

    # Fit on a random sample of at most this many training rows, where more would change nothing.
    sample_rows: ClassVar[int | None] = None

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
        fitted = copy.deepcopy(self)
        for step in fitted.steps:
            sample = np.arange(len(train))
            if step.sample_rows is not None and len(train) > step.sample_rows:
                sample = np.sort(np.random.default_rng(0).choice(sample, step.sample_rows, replace=False))
            step.fit(table.take(train[sample]), targets.take(sample))
            table = replace(table, features=step.transform(table))
        return fitted, table.features

    def transform(self, table: Table) -> Features:
        for step in self.steps:
            table = replace(table, features=step.transform(table))
        return table.features
