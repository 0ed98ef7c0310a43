"""A long table laid out as times by series, so that a step in time is a step along an axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.checks import refuse_rows
from outfold.data.roles import Roles
from outfold.errors import UserError

# A grid with more cells than this, and more than so many for each row, is nearly all blank.
_SMALL_GRID, _CELLS_A_ROW = 2_000_000, 30


@dataclass(frozen=True)
class Grid:
    """Where each row lies. Times are the table's distinct times, and a table without series is one series.

    Attributes:
        time: (rows,) codes from 0, in order of time.
        series: (rows,) codes from 0, in order of name.
        shape: The numbers of times and of series.
    """

    time: np.ndarray
    series: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def of(cls, frame: pd.DataFrame, roles: Roles) -> Self:
        """Raises a UserError for a blank time or series, and for two prices of a series at one time."""
        time, times = _codes(frame, roles.time, "time")
        series, count = _codes(frame, roles.series, "series") if roles.series else (np.zeros_like(time), 1)
        if times * count > max(_SMALL_GRID, _CELLS_A_ROW * len(frame)):
            raise UserError(
                f"The {count:,} values of '{roles.series}' share few of the {times:,} times in "
                f"'{roles.time}'. Round the times, as to the day, or unset dataset.series."
            )
        grid = cls(time, series, (times, count))
        if roles.price and not grid.is_one_to_one:
            fix = (
                f"Keep one row for each '{roles.series}' and time." if roles.series else "Set dataset.series."
            )
            repeated = pd.Index(grid.cell).duplicated()
            refuse_rows(frame[roles.time], repeated, "dataset.time", "repeated within a series", fix)
        return grid

    @property
    def cell(self) -> np.ndarray:
        """(rows,): positions in the flattened grid."""
        return self.time * self.shape[1] + self.series

    @property
    def is_one_to_one(self) -> bool:
        """Whether no two rows share a cell."""
        return np.bincount(self.cell).max(initial=0) <= 1

    def wide(self, values: np.ndarray) -> np.ndarray:
        """(times, series) from a value for each row. It is NaN where a series has no row."""
        wide = np.full(self.shape, np.nan)
        wide[self.time, self.series] = values
        return wide

    def long(self, wide: np.ndarray) -> np.ndarray:
        """(rows,) from (times, series)."""
        return wide[self.time, self.series]


def shifted(wide: np.ndarray, times: int) -> np.ndarray:
    """Each cell's value so many times earlier, or later if negative. It is NaN past the table's ends."""
    moved, kept = np.full_like(wide, np.nan), max(len(wide) - abs(times), 0)
    if times >= 0:
        moved[len(wide) - kept :] = wide[:kept]
    else:
        moved[:kept] = wide[len(wide) - kept :]
    return moved


def checked_prices(column: pd.Series) -> np.ndarray:
    """As float64, with NaN for a blank. Raises a UserError unless the others are finite and above 0."""
    if column.dtype.kind not in "iuf":
        raise UserError(f"dataset.price='{column.name}' holds '{column.iloc[0]}'. Name a column of numbers.")
    price = column.to_numpy(np.float64, na_value=np.nan)
    fix = "A return needs a price above 0: correct or blank those cells."
    refuse_rows(column, (price <= 0) | np.isinf(price), "dataset.price", "0 or less, or infinite,", fix)
    return price


def _codes(frame: pd.DataFrame, name: str | None, role: str) -> tuple[np.ndarray, int]:
    if name not in frame:
        raise UserError(f"The input lacks '{name}', which is dataset.{role}. Add the column.")
    codes, distinct = pd.factorize(frame[name], sort=True)
    refuse_rows(frame[name], codes < 0, f"dataset.{role}", "blank", "Fill it in, or remove those rows.")
    return codes, len(distinct)
