"""Computes expressions on a table."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from outfold.data.grid import Grid
from outfold.data.schema import LARGEST
from outfold.data.table import Column, Features, Table, row_chunks
from outfold.features.history.expressions import ROW_FUNCTIONS, WINDOW_FUNCTIONS, Expression


class Evaluator:
    """Gives each row's value from the rows of its own time and earlier ones, whatever the file's order.

    Rows are held by time, then series, so those from some time on are a slice. Each part of an expression
    is computed only from the first time that is needed of it, which makes scoring the last day cheap.
    Where several rows share a series and a time, a window sees their mean.
    """

    def __init__(self, table: Table, reused: Collection[Expression] = ()) -> None:
        """The values of `reused` are kept, since several expressions hold them."""
        grid = Grid.of(table.frame, table.roles)
        self._features, (self._times, self._width) = table.features, grid.shape
        self._time_of_row, self._order = grid.time, np.argsort(grid.cell, kind="stable")
        self._time, self._cell = grid.time[self._order], grid.cell[self._order]
        self._start = np.searchsorted(self._time, np.arange(self._times))  # of each time, in that order
        self._place = np.empty_like(self._order)  # of each row, counted from the end, where all slices meet
        self._place[self._order] = np.arange(-len(table), 0)
        self._shares_cells = not grid.is_one_to_one
        self._kept = dict.fromkeys(reused, np.zeros(0, np.float32))

    def widened(
        self, kept: Features, columns: tuple[Column, ...], expressions: Sequence[Expression], rows: np.ndarray
    ) -> Features:
        """`kept`, which holds the table's `rows`, with a column for each expression. What is undefined,
        such as a division by 0, is blank."""
        first = int(self._time_of_row[rows].min())
        found = [self._finite(each, first).astype(np.float32, copy=False) for each in expressions]
        features, room = kept.widened(columns)
        for part in row_chunks(len(rows) if found else 0, len(found)):
            at = self._place[rows[part]]
            room[part] = np.array([each[at] for each in found]).T
        return features

    def values(self, expression: Expression, rows: np.ndarray) -> np.ndarray:
        """(rows,): one column of `widened`."""
        return self._finite(expression, int(self._time_of_row[rows].min()))[self._place[rows]]

    @np.errstate(all="ignore")
    def _finite(self, expression: Expression, first: int) -> np.ndarray:
        values = self._values(expression, first)
        return np.where(huge, np.nan, values) if (huge := np.abs(values) >= LARGEST).any() else values

    def _values(self, expression: Expression, first: int) -> np.ndarray:
        """For the rows from the time `first` on."""
        rows = len(self._order) - self._start[first]
        if expression not in self._kept:
            return self._computed(expression, first, rows)
        if len(self._kept[expression]) < rows:
            self._kept[expression] = self._computed(expression, first, rows)
        return self._kept[expression][-rows:]

    def _computed(self, expression: Expression, first: int, rows: int) -> np.ndarray:
        function, arguments = expression.function, expression.arguments
        if function == "number":
            return np.full(rows, expression.value, np.float32)
        if function == "column":
            at = self._features.names.index(str(expression.value))
            values, origin = self._features.values[self._order[-rows:], at], self._features.columns[at].origin
            return values + np.float64(origin) if origin else values
        if function in ROW_FUNCTIONS:
            return ROW_FUNCTIONS[function][0](*(self._values(each, first) for each in arguments))
        if function in WINDOW_FUNCTIONS:
            begin = max(first - expression.own_lookback, 0)
            values = self._finite(arguments[0], begin)
            wide = WINDOW_FUNCTIONS[function](self._wide(values, begin), int(expression.value))
            return wide.ravel()[self._cell[-rows:] - begin * self._width].astype(values.dtype)
        values, time = self._finite(arguments[0], first), self._time[-rows:] - first
        if function == "market":
            return _means(values, time, self._times - first)[time].astype(values.dtype)
        ranks = pd.Series(values).groupby(time, sort=False).rank().to_numpy()
        return ((ranks - 0.5) / np.bincount(time, ~np.isnan(values))[time] - 0.5).astype(np.float32)

    def _wide(self, values: np.ndarray, first: int) -> np.ndarray:
        """(times from `first` on, series) float64, with NaN where a series has no row."""
        cell, size = self._cell[-len(values) :] - first * self._width, (self._times - first) * self._width
        if self._shares_cells:
            wide = _means(values, cell, size)
        else:
            wide = np.full(size, np.nan)
            wide[cell] = values
        return wide.reshape(-1, self._width)


def _means(values: np.ndarray, code: np.ndarray, codes: int) -> np.ndarray:
    """The mean of each code's known values. They are added one by one, so other codes change no bit."""
    known = ~np.isnan(values)
    return np.bincount(code, np.where(known, values, 0), codes) / np.bincount(code, known, codes)
