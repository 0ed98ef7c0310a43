"""A long table seen as series: what came before a row, what follows it, and what trades beside it."""

from functools import cached_property

import numpy as np
import pandas as pd

from outfold.data.checks import refuse_rows
from outfold.data.schema import LARGEST
from outfold.data.table import Table
from outfold.data.times import clock_times
from outfold.errors import UserError
from outfold.forecast.calendar import Calendar

# How much of its weight a smoothed level leaves to earlier rows; 0 is the last value.
_MEMORIES = (0.0, 0.3, 0.55, 0.75)
_LEVEL_ROWS = 12


class Panel:
    """All arrays are sorted by series, then time. `unsorted` puts them back in the table's order.

    Dates are as local clocks show them. Only `lead`, `ahead` and `next_times` look past a row's time.
    """

    def __init__(self, table: Table) -> None:
        self.table, nothing = table, np.zeros(len(table), np.int64)
        series, time, product = (table.codes(role) for role in ("series", "time", "product"))
        assert time is not None
        series = nothing if series is None else series
        if product is None:  # series that expire succeed each other; others have nothing in common
            product = nothing if table.roles.expiry else series
        self.order = np.lexsort((time, series))
        self.series, self.time, self.product = series[self.order], time[self.order], product[self.order]
        self.rows = np.arange(len(table))
        self.age = self.rows - np.searchsorted(self.series, self.series)  # earlier rows of the series
        self.rows_left = np.searchsorted(self.series, self.series, "right") - 1 - self.rows
        # A session is one product at one time. They are numbered by product, then time.
        self.session = np.unique(self.product * (time.max() + 1) + self.time, return_inverse=True)[1]

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def role(self, role: str) -> np.ndarray | None:
        """The values of the column that has this role, if there is one."""
        column = self.table.column(role)
        return None if column is None else clock_times(column)[self.order]

    @cached_property
    def times(self) -> np.ndarray:
        return clock_times(self.table.frame[self.table.roles.time])[self.order]

    @cached_property
    def distinct_times(self) -> pd.Index:
        """In order, and with their zone. `time` holds positions in these."""
        return pd.Index(self.table.frame[self.table.roles.time]).unique().sort_values()

    def observed(self, name: str) -> np.ndarray:
        """A target or feature. What is infinite or huge counts as blank."""
        if name in self.table.frame:
            values = self.table.frame[name].to_numpy(np.float64, na_value=np.nan)
        else:
            features, at = self.table.features, self.table.features.names.index(name)
            values = features.values[:, at].astype(np.float64) + features.columns[at].origin
        return np.where(np.abs(values) < LARGEST, values, np.nan)[self.order]

    def filled(self, name: str) -> np.ndarray:
        """Blanks take the series' last value, and stay blank before its first."""
        values = self.observed(name)
        last_seen = np.maximum.accumulate(np.where(np.isnan(values) & (self.age > 0), 0, self.rows))
        return values[last_seen]

    def amount(self, name: str) -> np.ndarray:
        """`filled`, for a column that counts something: 0 before the first value."""
        return np.fmax(self.filled(name), 0)

    def lag(self, values: np.ndarray, rows: int) -> np.ndarray:
        """The value so many rows earlier. A series that is too young repeats its first value."""
        return values[self.rows - np.minimum(self.age, rows)]

    def change(self, values: np.ndarray, rows: int) -> np.ndarray:
        return values - self.lag(values, rows)

    def mean(self, values: np.ndarray, rows: int) -> np.ndarray:
        """Over the last `rows` rows, or as many as there are. Blanks count as 0."""
        running = pd.Series(np.nan_to_num(values)).groupby(self.series).cumsum().to_numpy()
        dropped = np.where(self.age >= rows, self.lag(running, rows), 0)
        return (running - dropped) / np.minimum(self.age + 1, rows)

    def lead(self, values: np.ndarray, steps: int) -> np.ndarray:
        """(rows, steps): the values in the series' next rows, NaN past its end."""
        ahead = np.arange(1, steps + 1)
        later = values[np.minimum(self.rows[:, None] + ahead, len(values) - 1)]
        return np.where(ahead <= self.rows_left[:, None], later, np.nan)

    def ahead(self, values: np.ndarray, steps: int) -> np.ndarray:
        """(rows, steps): the values in force at the table's next times.

        Unlike `lead`, it does not give away which days a series will skip.
        """
        times = self.time.max() + 1
        wanted = self.series[:, None] * times + np.minimum(
            self.time[:, None] + np.arange(1, steps + 1), times - 1
        )
        return values[np.searchsorted(self.series * times + self.time, wanted, "right") - 1]

    def next_times(self, calendar: Calendar, steps: int) -> np.ndarray:
        """(rows, steps). They are the table's own next times only if those are known in advance."""
        times, roles = self.distinct_times, self.table.roles
        if roles.time not in roles.known:
            return clock_times(calendar.following(times, steps)).reshape(-1, steps)[self.time]
        extended = clock_times(times.append(calendar.following(times[-1:], steps)))
        return extended[self.time[:, None] + np.arange(1, steps + 1)]

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over the row's session."""
        return np.bincount(self.session, values)[self.session]

    def largest(self, size: np.ndarray) -> np.ndarray:
        """The row with the largest `size` in each row's session."""
        order = np.lexsort((-size, self.session))
        return order[np.searchsorted(self.session[order], self.session)]

    def level(self, amount: np.ndarray) -> np.ndarray:
        """The recent level of log(1 + amount), from which changes are measured.

        It is the exponential smoothing that has erred least on the product so far: open interest ends
        up with its last value, and noisy volume with an average.
        """
        lags = np.array([self.lag(np.log1p(amount), rows) for rows in range(_LEVEL_ROWS)])
        levels, errors = [], []
        for memory in _MEMORIES:
            weights = memory ** np.arange(_LEVEL_ROWS)
            levels.append(((weights / weights.sum())[:, None] * lags).sum(axis=0))
            errors.append(np.bincount(self.session, np.abs(np.expm1(self.lag(levels[-1], 1)) - amount)))
        product_of_session = np.zeros(len(errors[0]), np.int64)
        product_of_session[self.session] = self.product
        so_far = pd.DataFrame(np.column_stack(errors)).groupby(product_of_session).cumsum().to_numpy()
        return np.choose(so_far.argmin(axis=1)[self.session], levels)


def check_series(table: Table) -> None:
    """Refuses a table that is not a set of series of amounts."""
    roles, time = table.roles, table.column("time")
    if time is None:
        raise UserError("A forecast needs the time of each row. Set dataset.time.")
    for role in ("time", "series", "product", "expiry"):
        if (column := table.column(role)) is not None:
            refuse_rows(
                column, column.isna(), f"dataset.{role}", "blank", "Fill it in, or remove those rows."
            )
    repeated = table.frame.duplicated([name for name in (roles.series, roles.time) if name])
    fix = f"Give one row for each '{roles.series}' and time." if roles.series else "Set dataset.series."
    refuse_rows(time, repeated, "dataset.time", "repeated within a series", fix)
    expiry = table.column("expiry")
    if expiry is not None and expiry.dtype.kind not in ("M" if time.dtype.kind == "M" else "iuf"):
        raise UserError(
            f"dataset.expiry='{expiry.name}' holds '{expiry.iloc[0]}', which is not a time like "
            f"'{time.iloc[0]}' in '{time.name}'. Give each contract's last day."
        )
    for column in (table.frame[name] for name in roles.target):
        if column.dtype.kind not in "iufb":
            raise UserError(
                f"dataset.target='{column.name}' holds '{column.iloc[0]}'. Name a column of numbers."
            )
        fix = "Forecasts are of amounts: correct or blank those rows, or add a constant."
        refuse_rows(column, (column < 0) & (column > -LARGEST), "dataset.target", "negative", fix)


def check_named_features(table: Table) -> None:
    """Refuses a role such as `price` or `known` that names anything but a numeric feature."""
    roles = table.roles
    named = {role: {getattr(roles, role)} for role in roles.ONE_FEATURE}
    named |= {role: set(getattr(roles, role)) for role in roles.MANY_FEATURES}
    named["known"].discard(roles.time)  # there it stands for the calendar
    for role, names in named.items():
        for name in names - {None, *table.features.numeric_names}:
            raise UserError(
                f"dataset.{role}='{name}' must be a column of numbers that has no other role "
                "and is not ignored. Name another column."
            )
