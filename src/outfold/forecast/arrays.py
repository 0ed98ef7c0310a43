"""A forecast's features as named arrays.

Steps, the cache and `explain` all handle one flat (rows, columns) matrix. So each entry of an array is a
column of it: `Column.kind` names the array, and `Column.offset` is its place along the days or steps.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.data.table import AS_READ, Column, Features
from outfold.errors import UserError

ArrayName = Literal["window", "history", "level", "age", "ahead"]


def array_column(array: ArrayName, sequence: str, offset: int, block: str) -> Column:
    """The column that holds one channel of an array, `offset` rows after the origin (before, if negative)."""
    return Column(f"{sequence} {abs(offset)}", block, array, sequence=sequence, offset=offset)


@dataclass(frozen=True)
class SeriesArrays:
    """What a model reads of each origin. A day is a row of the series; days and steps run forward in time,
    so the origin is the last day. Each access copies its array out of `features`."""

    features: Features

    @property
    def window(self) -> np.ndarray:
        """(rows, days, channels): the recent log(1 + amount) of each measure, less its level."""
        return self._values("window")

    @property
    def history(self) -> np.ndarray:
        """(rows, days, targets): a longer past of log(1 + target), blank before the series starts."""
        return self._values("history")

    @property
    def level(self) -> np.ndarray:
        """(rows, targets): the recent level of log(1 + target). Models predict the change from it."""
        return self._values("level")[:, 0]

    @property
    def age(self) -> np.ndarray:
        """(rows,): how many rows the series has before the origin."""
        return self._values("age")[:, 0, 0].astype(np.int64)

    @property
    def ahead(self) -> np.ndarray:
        """(rows, steps, channels): what is known at the origin about each step, such as its weekday."""
        return self._values("ahead")

    @property
    def steps(self) -> int:
        return len(self.positions("ahead"))

    def positions(self, array: ArrayName) -> np.ndarray:
        """(days or steps, channels): where an array's entries lie among the features' columns."""
        by_offset: dict[int, list[int]] = {}
        for at, column in enumerate(self.features.columns):
            if column.kind == array:
                by_offset.setdefault(column.offset, []).append(at)
        if not by_offset:
            raise UserError("it needs the history of each series. Use features=futures.")
        return np.array([by_offset[offset] for offset in sorted(by_offset)])

    def _values(self, array: ArrayName) -> np.ndarray:
        return self.features.values.take(self.positions(array), axis=1)


def without_history(features: Features) -> np.ndarray:
    """The positions of the columns for models that learn across series: all but `history`, `level`, `age`
    and what later steps made of those."""
    return np.flatnonzero(
        [column.block != "history" or column.kind in AS_READ for column in features.columns]
    )
