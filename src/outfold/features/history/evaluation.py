"""Computes expressions on a table."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from outfold.data.grid import Grid
from outfold.data.schema import LARGEST
from outfold.data.table import Column, Features, Table, row_chunks
from outfold.features.history.expressions import ROW_FUNCTIONS, WINDOW_FUNCTIONS, Expression


class Evaluator:
    """Gives each row's value from the rows of its own time and earlier ones, whatever the file's order.

    Rows are held by time, then series, so those from some time on are a slice. Each part of an expression
    is computed once, and only from the first time that is needed of it, which makes scoring the last day
    cheap. Where several rows share a series and a time, a window sees their mean.
    """

    def __init__(self, table: Table) -> None:
        grid = Grid.of(table.frame, table.roles)
        self._features, (self._times, self._width) = table.features, grid.shape
        self._time_of_row, self._order = grid.time, np.argsort(cell := grid.cell, kind="stable")
        self._time, self._cell = grid.time[self._order], cell[self._order]
        self._start = np.searchsorted(self._time, np.arange(self._times))  # of each time, in that order
        self._place = np.empty_like(self._order)  # of each row, counted from the end, where all slices meet
        self._place[self._order] = np.arange(-len(table), 0)
        self._shares_cells = not grid.is_one_to_one
        self._has_row = np.zeros(grid.shape, bool)
        self._has_row.ravel()[self._cell] = True

    def values(self, expressions: Iterable[Expression], rows: np.ndarray) -> Iterator[np.ndarray]:
        """(rows,) for each expression. What is undefined, such as a division by 0, is blank."""
        at = self._place[rows]
        return (each[at] for each in self._evaluated([*expressions], rows))

    def widened(self, kept: Features, added: dict[Column, Expression], rows: np.ndarray) -> Features:
        """`kept`, which holds the table's `rows`, with the `values` of these columns."""
        found = [each.astype(np.float32, copy=False) for each in self._evaluated([*added.values()], rows)]
        features, room = kept.widened(tuple(added))
        for part in row_chunks(len(rows) if found else 0, len(found)):
            at = self._place[rows[part]]
            room[part] = np.array([each[at] for each in found]).T
        return features

    def _evaluated(self, expressions: list[Expression], rows: np.ndarray) -> Iterator[np.ndarray]:
        """Each one's values, in the order that rows are held in, from the first time of `rows` on."""
        first = int(self._time_of_row[rows].min())
        needed_from, kept = _first_times(expressions, first), dict[Expression, np.ndarray]()
        uses = Counter([*expressions, *(each for whole in needed_from for each in whole.arguments)])

        def take(expression: Expression, first: int) -> np.ndarray:
            if expression not in kept:
                own = needed_from[expression]
                begin = max(own - expression.own_lookback, 0)
                arguments = [take(each, begin) for each in expression.arguments]
                kept[expression] = self._computed(expression, arguments, begin, own)
            uses[expression] -= 1
            values = kept[expression] if uses[expression] else kept.pop(expression)
            return values[self._start[first] - len(self._order) :]

        return (_finite(take(each, first)) for each in expressions)

    @np.errstate(all="ignore")
    def _computed(
        self, expression: Expression, arguments: list[np.ndarray], begin: int, first: int
    ) -> np.ndarray:
        """For the rows from the time `first` on. `arguments` has the values of its own from `begin` on."""
        function, rows = expression.function, len(self._order) - self._start[first]
        if function == "number":
            return np.broadcast_to(np.float32(expression.value), rows)
        if function == "column":
            at = self._features.names.index(str(expression.value))
            values, origin = self._features.values[:, at], self._features.columns[at].origin
            return values[self._order[-rows:]] + (np.float64 if origin else np.float32)(origin)
        if function in ROW_FUNCTIONS:
            return ROW_FUNCTIONS[function][0](*arguments)
        values = _finite(arguments[0])
        if function in WINDOW_FUNCTIONS:
            wide = WINDOW_FUNCTIONS[function](self._wide(values, begin), int(expression.value))
            return self._long(wide[first - begin :], first).astype(values.dtype, copy=False)
        starts = self._start[first:] - self._start[first]
        sizes, known = np.diff(starts, append=rows), ~np.isnan(values)
        count = np.add.reduceat(known, starts, dtype=np.int64)
        if function == "market":
            total = np.add.reduceat(np.where(known, values, 0), starts, dtype=np.float64)
            return (total / count).astype(values.dtype).repeat(sizes)
        ranks = pd.Series(values).groupby(self._time[-rows:], sort=False).rank().to_numpy()
        return ((ranks - 0.5) / count.repeat(sizes) - 0.5).astype(np.float32)

    def _wide(self, values: np.ndarray, first: int) -> np.ndarray:
        """(times from `first` on, series), with NaN where a series has no row."""
        has_row = self._has_row[first:]
        if self._shares_cells:
            cell, known = self._cell[-len(values) :] - first * self._width, ~np.isnan(values)
            total, count = (
                np.bincount(cell, each, has_row.size) for each in (np.where(known, values, 0), known)
            )
            return (total / count).reshape(has_row.shape)
        wide = np.full(has_row.shape, np.nan, values.dtype)
        wide[has_row] = values
        return wide

    def _long(self, wide: np.ndarray, first: int) -> np.ndarray:
        """The other way: a value for each row."""
        if self._shares_cells:
            return wide.ravel()[self._cell[self._start[first] :] - first * self._width]
        return wide[self._has_row[first:]]


def _first_times(expressions: list[Expression], first: int) -> dict[Expression, int]:
    """From which time on each of their parts is needed, for them to have values from `first` on."""
    needed_from, waiting = dict[Expression, int](), [(each, first) for each in expressions]
    while waiting:
        expression, first = waiting.pop()
        if expression not in needed_from or first < needed_from[expression]:
            needed_from[expression] = first
            waiting += [(each, max(first - expression.own_lookback, 0)) for each in expression.arguments]
    return needed_from


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(huge, np.nan, values) if (huge := np.abs(values) >= LARGEST).any() else values
