"""A table's prices, looked up by series and time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from outfold.errors import UserError

TRADING_DAYS = 252
_YEAR = pd.Timedelta(days=365.25)


@dataclass(frozen=True)
class Prices:
    """Rows may come in any order, and a series may lack any time. Memory follows the rows, not the grid.

    Attributes
    ----------
    times : the table's distinct times, in order
    time, series : (rows,) codes from 0. `time` is a position in `times`
    price : (rows,), NaN where it is blank
    lag, horizon : of the run's label, counted in times
    """

    times: pd.Index
    time: np.ndarray
    series: np.ndarray
    price: np.ndarray
    lag: int = 1
    horizon: int = 1

    @property
    def is_one_series(self) -> bool:
        return not self.series.any()

    @property
    def is_dated(self) -> bool:
        return isinstance(self.times, pd.DatetimeIndex)

    @property
    def times_a_year(self) -> float:
        """Times that are plain numbers count as trading days."""
        if not self.is_dated or len(self.times) < 2:
            return TRADING_DAYS
        return (len(self.times) - 1) / ((self.times[-1] - self.times[0]) / _YEAR)

    def take(self, rows: np.ndarray) -> Self:
        """Only these rows, and the times up to their last."""
        time = self.time[rows]
        times = self.times[: time.max() + 1]
        return replace(self, times=times, time=time, series=self.series[rows], price=self.price[rows])

    def check(self) -> None:
        """Raises a UserError unless each row is the one price of a known series and time."""
        if (self.series < 0).any() or (self.time < 0).any():
            raise UserError("Some prices have a blank time or series. Fill it in, or remove those rows.")
        key = self._sorted[0]
        if len(repeats := key[1:][np.diff(key) == 0]):
            raise UserError(
                f"{len(repeats):,} rows repeat a series and time, first at "
                f"{self.times[self.time_of(repeats).min()]}, so the price is in doubt. "
                "Keep one row for each, or set dataset.series."
            )
        if len(bad := self.time[(self.price <= 0) | np.isinf(self.price)]):
            raise UserError(
                f"{len(bad):,} prices are infinite, 0 or less, first at {self.times[bad.min()]}, so they "
                "give no return. Correct or blank them."
            )

    def key(self, time: np.ndarray, series: np.ndarray) -> np.ndarray:
        """One number that sorts by series and then time. All times after the last share one."""
        return series.astype(np.int64) * (len(self.times) + 1) + np.minimum(time, len(self.times))

    def time_of(self, key: np.ndarray) -> np.ndarray:
        return key % (len(self.times) + 1)

    def forward_return(self, time: np.ndarray, series: np.ndarray, lag: int, hold: int) -> np.ndarray:
        """p(time + lag + hold) / p(time + lag) − 1, or NaN where either price is missing."""
        return self._at(self.key(time + lag + hold, series)) / self._at(self.key(time + lag, series)) - 1

    def returns(self) -> tuple[np.ndarray, np.ndarray]:
        """Sorted keys, and the return that ends at each. Only those with a price at both ends."""
        key, price = self._sorted
        gain = price[1:] / price[:-1] - 1
        known = (np.diff(key) == 1) & ~np.isnan(gain)
        return key[1:][known], gain[known]

    def market(self) -> np.ndarray:
        """(times,): the mean of the returns that end at each, or 0 where there is none."""
        key, gain = self.returns()
        time, count = self.time_of(key), len(self.times)
        return np.bincount(time, gain, count) / np.maximum(np.bincount(time, minlength=count), 1)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(key := self.key(self.time, self.series))
        return key[order], self.price[order].astype(np.float64)

    def _at(self, wanted: np.ndarray) -> np.ndarray:
        key, price = self._sorted
        place = np.searchsorted(key, wanted).clip(max=len(key) - 1)
        return np.where(key[place] == wanted, price[place], np.nan)
