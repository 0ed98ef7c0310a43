"""The features that any series has: its own past, and what is known about its next steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outfold.data.table import Column
from outfold.forecast.arrays import array_column
from outfold.forecast.calendar import Calendar
from outfold.forecast.panel import Panel

# Names, each with (rows,) values, or with (rows, steps) where every step ahead has its own.
NamedValues = Iterator[tuple[str, np.ndarray]]
# Columns, each with its (rows,) values.
ColumnValues = Iterator[tuple[Column, np.ndarray]]

_SEASONS_BACK = 3


@dataclass(frozen=True)
class Measure:
    """A column that counts something, such as volume. Each array is (rows,)."""

    amount: np.ndarray
    log: np.ndarray  # log(1 + amount)
    level: np.ndarray  # of `log`, as `Panel.level` smooths it


@dataclass(frozen=True)
class SeriesContext:
    """What features are made from. All their values are in the panel's order."""

    panel: Panel
    calendar: Calendar
    horizon: int
    measured: tuple[str, ...]  # the targets, and any other amounts that get a window
    known: tuple[str, ...]  # the columns whose future values the user has

    @cached_property
    def measures(self) -> dict[str, Measure]:
        amounts = {name: self.panel.amount(name) for name in self.measured}
        return {name: Measure(each, np.log1p(each), self.panel.level(each)) for name, each in amounts.items()}

    @cached_property
    def next_times(self) -> np.ndarray:
        """(rows, steps)."""
        return self.panel.next_times(self.calendar, self.horizon)


def own_past(context: SeriesContext, window: int, history: int) -> ColumnValues:
    """The `window`, `history`, `level` and `age` of `SeriesArrays`, the first two so many days long."""
    panel = context.panel
    for name, measure in context.measures.items():
        for lag in range(window):
            column = array_column("window", f"{name} lag", -lag, block="window")
            yield column, panel.lag(measure.log, lag) - measure.level
    for name in panel.table.roles.target:
        measure, sequence = context.measures[name], f"{name} history"
        # Models measure the history from the level, so `explain` must change the two together.
        yield Column(f"{name} base", "history", "level", sequence=sequence), measure.level
        for lag in range(history):
            column = array_column("history", sequence, -lag, block="history")
            yield column, np.where(panel.age >= lag, panel.lag(measure.log, lag), np.nan)
    yield Column("rows so far", "history", "age"), panel.age


def as_columns(block: str, features: NamedValues) -> ColumnValues:
    """Values that have steps become a channel of `SeriesArrays.ahead`."""
    for name, values in features:
        if values.ndim == 1:
            yield Column(name, block, block), values
        else:
            for step, each in enumerate(values.T, 1):
                yield array_column("ahead", f"{name} step", step, block), each


def recent_behaviour(panel: Panel, name: str, measure: Measure) -> NamedValues:
    """A measure's level, its noise, and its means less that level."""
    yield f"{name} level", measure.level
    yield f"{name} is blank", np.isnan(panel.observed(name))
    yield f"{name} noise", panel.mean(np.abs(panel.change(measure.log, 1)), 10)
    for rows in 5, 20, 60:
        yield f"{name} mean of {rows}", panel.mean(measure.log, rows) - measure.level


def known_in_advance(context: SeriesContext) -> NamedValues:
    """The calendar, and the columns whose future values the user has."""
    panel, later = context.panel, context.next_times
    yield "at", np.broadcast_to(np.arange(1, context.horizon + 1), later.shape)
    for name in context.known:
        now = panel.filled(name)
        ahead = panel.ahead(now, context.horizon)
        yield f"{name} at", ahead
        yield f"{name} change at", relative_change(ahead, now[:, None])
    if later.dtype.kind != "M":
        return
    day, month = later.astype("M8[D]"), later.astype("M8[M]")
    yield "day of year", pd.DatetimeIndex(panel.times).dayofyear.to_numpy()
    yield "days since last row", panel.change(panel.times, 1) / np.timedelta64(1, "D")
    yield "days from origin at", (later - panel.times[:, None]) / np.timedelta64(1, "D")
    yield "weekday at", (day.astype(np.int64) + 3) % 7
    yield "day of month at", context.calendar.days_between(month, day)
    yield "days to month end", context.calendar.days_between(panel.times, panel.times.astype("M8[M]") + 1)
    if context.calendar.unit == "seconds":
        yield "hour at", (later - day) / np.timedelta64(1, "h")


def earlier_seasons(context: SeriesContext, measure: Measure) -> np.ndarray:
    """(rows, steps): the mean of the latest rows at the same point of the week, day or year."""
    season = context.calendar.season
    steps = [
        np.mean(
            [context.panel.lag(measure.log, -step % season + back * season) for back in range(_SEASONS_BACK)],
            0,
        )
        for step in range(1, context.horizon + 1)
    ]
    return np.column_stack(steps) - measure.level[:, None]


def relative_change(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """A change as a share of the two values' mean size, so that one from 0 is finite."""
    return 2 * (new - old) / np.maximum(np.abs(new) + np.abs(old), np.finfo(np.float32).tiny)
