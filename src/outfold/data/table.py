"""The types that carry data through a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from outfold.data.roles import Roles
from outfold.metrics.metric import Truth

Rows = np.ndarray | slice
Loss = Literal["log", "softmax", "squared", "absolute", "huber", "poisson", "tweedie", "quantile"]
# Kinds of column: a date as a number of days, and free text, whose strings are in `Table.frame`.
DATE, TEXT = "date", "text"
AS_READ = ("raw", DATE, TEXT)  # the kinds that no step has made


@dataclass(frozen=True)
class Column:
    """Describes one column of `Features`.

    Attributes:
        name: A derived column's starts with its source's, as in "price rank", so `explain` can trace it.
        block: Columns of one block are dropped, and explained, together.
        kind: What made it, so that later steps and models can pick theirs.
        categories: If not 0, the values are codes below this number.
        origin: What was subtracted from the file's values, so that float32 keeps them apart.
        sequence: The name that it shares with the same quantity at other times, as "volume lag 3" has
            "volume lag". `explain` credits a sequence as one.
        offset: Its place in that sequence, in rows of the series: -3 for three earlier, 1 for the next.
    """

    name: str
    block: str
    kind: str = "raw"
    categories: int = 0
    origin: float = 0.0
    sequence: str | None = None
    offset: int = 0


@dataclass(frozen=True)
class Features:
    """What feature steps pass on, and models learn from. Its length is its number of rows.

    Attributes:
        values: (rows, columns) float32. NaN is blank, and a category is a code from 0.
        columns: A `Column` for each.
    """

    values: np.ndarray
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def numeric(self) -> np.ndarray:
        """The positions of the columns that are not categories."""
        return np.flatnonzero([not column.categories for column in self.columns])

    @property
    def numeric_names(self) -> list[str]:
        return [self.columns[at].name for at in self.numeric]

    def take(self, rows: Rows) -> "Features":
        """Only these rows: positions, a mask or a slice."""
        return Features(self.values[rows], self.columns)

    def select(self, positions: Sequence[int] | np.ndarray) -> "Features":
        """A copy with only the columns at these positions, in their order."""
        return Features(self.values.take(positions, axis=1), tuple(self.columns[at] for at in positions))

    def widened(self, columns: tuple[Column, ...]) -> tuple["Features", np.ndarray]:
        """A copy with room for more `columns`, and a (rows, len(columns)) view of that room to fill."""
        values = np.empty((len(self), len(self.columns) + len(columns)), np.float32)
        values[:, : len(self.columns)] = self.values
        return Features(values, self.columns + columns), values[:, len(self.columns) :]


@dataclass(frozen=True)
class Table:
    """Rows as a feature step is given them. Its length is its number of rows.

    Attributes:
        features: The file's columns that have no role, or the output of the steps so far.
        frame: The columns that have a role, such as the time, the group and the weight, and those of free
            text, under their names in the file. Its index is each row's position in the file. Steps are not
            shown the target, except in a forecast, and new rows may lack a column that predicting does not
            need.
        roles: The name of the column that has each role, or None, by its `dataset` key:
            `table.frame[table.roles.time]` is each row's time. `roles.target` is a tuple of names.
    """

    features: Features
    frame: pd.DataFrame
    roles: Roles

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Rows) -> Self:
        """Only these rows: positions in this table, a mask or a slice."""
        return replace(self, features=self.features.take(rows), frame=self.frame.iloc[rows])

    def column(self, role: str) -> pd.Series | None:
        """The column that has a role such as "time", or None if the table has none."""
        name = getattr(self.roles, role)
        return self.frame[name] if name is not None and name in self.frame else None

    def codes(self, role: str) -> np.ndarray | None:
        """(rows,): the role's values as 0, 1, 2, ... in sorted order, and -1 for a blank; or None."""
        column = self.column(role)
        return None if column is None else pd.factorize(column, sort=True)[0]


@dataclass(frozen=True)
class Targets:
    """What models learn, which may be a transform of what metrics measure.

    Attributes:
        task: "binary", "multiclass", "regression" or "forecast".
        loss: What a model should minimise: "log" for two classes, "softmax" for more.
        y: (rows, outputs) float32; NaN is unknown. Two classes are one column of 0 and 1, and more are
            one-hot. A forecast has a column for each target and step.
        weight: (rows, 1) or (rows, outputs) float32, to train with.
        truth: The targets as metrics measure them.
        loss_parameter: The quantile, or Tweedie's power.
    """

    task: str
    loss: Loss
    y: np.ndarray
    weight: np.ndarray
    truth: Truth
    loss_parameter: float = 0.0

    @property
    def has_classes(self) -> bool:
        return self.loss in ("log", "softmax")

    @property
    def usable_rows(self) -> np.ndarray:
        """The positions of the rows that have a target, and a weight above 0."""
        known = ~np.isnan(self.y).all(axis=1)
        return np.flatnonzero(known if self.truth.weight is None else known & (self.truth.weight > 0))

    def take(self, rows: np.ndarray) -> Self:
        """Only the rows at these positions."""
        return replace(self, y=self.y[rows], weight=self.weight[rows], truth=self.truth.take(rows))


def row_chunks(rows: int, width: int, cells: int = 1 << 18) -> list[slice]:
    """Slices of about `cells` values each: temporaries stay in the CPU's cache, and memory stays flat."""
    step = max(1, cells // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]
