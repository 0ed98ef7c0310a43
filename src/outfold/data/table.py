"""The types that carry data through a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from outfold.data.roles import Roles
from outfold.metrics.metric import Truth

Rows = np.ndarray | slice
Loss = Literal["log", "softmax", "squared", "absolute", "huber"]


@dataclass(frozen=True)
class Column:
    name: str
    block: str  # columns of one block are dropped, and explained, together
    kind: str = "raw"  # what made it, so that later steps and models can pick theirs
    categories: int = 0  # if not 0, the values are codes below this number
    origin: float = 0.0  # what was subtracted from the file's values, so that float32 keeps them apart


@dataclass(frozen=True)
class Features:
    values: np.ndarray  # (rows, columns) float32; NaN is blank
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

    def take(self, rows: Rows) -> "Features":
        return Features(self.values[rows], self.columns)

    def select(self, positions: Sequence[int] | np.ndarray) -> "Features":
        return Features(self.values.take(positions, axis=1), tuple(self.columns[at] for at in positions))

    def widened(self, columns: tuple[Column, ...]) -> tuple["Features", np.ndarray]:
        """A copy with room for more columns, and a view of that room for the caller to fill."""
        values = np.empty((len(self), len(self.columns) + len(columns)), np.float32)
        values[:, : len(self.columns)] = self.values
        return Features(values, self.columns + columns), values[:, len(self.columns) :]


@dataclass(frozen=True)
class Table:
    features: Features
    frame: pd.DataFrame  # the columns that have a role; its index is each row's position in the file
    roles: Roles

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: Rows) -> Self:
        return replace(self, features=self.features.take(rows), frame=self.frame.iloc[rows])

    def column(self, role: str) -> pd.Series | None:
        name = getattr(self.roles, role)
        return self.frame[name] if name is not None and name in self.frame else None

    def codes(self, role: str) -> np.ndarray | None:
        """The role's values as 0, 1, 2, ... in sorted order, and -1 for a blank."""
        column = self.column(role)
        return None if column is None else pd.factorize(column, sort=True)[0]


@dataclass(frozen=True)
class Targets:
    """What models learn, which may be a transform of what metrics measure."""

    task: str
    loss: Loss
    y: np.ndarray  # (rows, outputs) float32, one-hot for many classes; NaN is unknown
    weight: np.ndarray  # (rows, 1) or (rows, outputs) float32
    truth: Truth

    @property
    def has_classes(self) -> bool:
        return self.loss in ("log", "softmax")

    @property
    def usable_rows(self) -> np.ndarray:
        """The positions of the rows that have a target, and a weight above 0."""
        known = ~np.isnan(self.y).all(axis=1)
        return np.flatnonzero(known if self.truth.weight is None else known & (self.truth.weight > 0))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, y=self.y[rows], weight=self.weight[rows], truth=self.truth.take(rows))


def row_chunks(rows: int, width: int, cells: int = 1 << 18) -> list[slice]:
    """Slices of about `cells` values each: temporaries stay in the CPU's cache, and memory stays flat."""
    step = max(1, cells // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]
