"""Rows that a search never sees, on which its winner is checked."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.votes import Votes
from outfold.data.table import Table
from outfold.engine.ensemble import Ensemble
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.splitters.structure import Structure
from outfold.tasks.task import Task


@dataclass(frozen=True)
class HeldOut:
    table: Table  # with the search's rows too, since a row's features may look back at them
    rows: np.ndarray
    truth: Truth
    units: np.ndarray  # what a bootstrap draws

    @classmethod
    def of(cls, table: Table, task: Task, structure: Structure, held: np.ndarray) -> Self:
        targets = task.targets(table)
        rows = np.intersect1d(held, targets.usable_rows)
        units = structure.take(rows).units(len(rows)) if len(rows) else rows
        if len(np.unique(units)) < 2:
            raise UserError(
                f"The holdout has {len(rows)} labelled rows, too few groups or times to check a winner on. "
                "Raise holdout."
            )
        return cls(table, rows, targets.truth.take(rows), units)

    def votes(self, ensemble: Ensemble) -> Votes:
        return ensemble.votes(self.table, self.rows)
