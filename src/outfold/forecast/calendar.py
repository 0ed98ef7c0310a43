"""Guesses the times that follow an origin, from the rhythm of earlier ones."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from outfold.data.files.zones import localized
from outfold.data.times import clock_times

_DAY = 86_400.0
# For a step of so many seconds, the steps in the cycle that is likeliest to matter.
_SEASONS = {900.0: 96, 1800.0: 48, 3600.0: 24, 7 * _DAY: 52}


@dataclass(frozen=True)
class Calendar:
    """It knows no holidays. A user who has them marks the time column as known in advance."""

    unit: Literal["number", "seconds", "days", "months"]
    step: float
    weekmask: str = "1111111"  # Monday first

    @classmethod
    def fit(cls, times: np.ndarray) -> Self:
        """`times` are numbers, or dates as local clocks show them."""
        times = np.unique(times)
        if times.dtype.kind != "M":
            return cls("number", float(np.median(np.diff(times))) if len(times) > 1 else 1.0)
        step = float(np.median(np.diff(times) / np.timedelta64(1, "s"))) if len(times) > 1 else _DAY
        if step >= 28 * _DAY:
            return cls("months", round(step / _DAY / 30.4))
        if step != _DAY:
            return cls("seconds", step)
        counts = np.bincount(pd.DatetimeIndex(times).weekday, minlength=7)
        return cls("days", 1, "".join("01"[int(4 * count > counts.max())] for count in counts))

    @property
    def season(self) -> int:
        """The length of the likeliest cycle in steps, or 1."""
        if self.unit == "days":
            return self.weekmask.count("1")
        if self.unit == "months":
            return max(12 // int(self.step), 1)
        return _SEASONS.get(self.step, 1) if self.unit == "seconds" else 1

    def after(self, times: np.ndarray, steps: int) -> np.ndarray:
        """(times, steps): the next times."""
        ahead = np.arange(1, steps + 1)
        if self.unit == "number":
            return (times[:, None] + self.step * ahead).astype(times.dtype)
        if self.unit == "seconds":
            return times[:, None] + pd.to_timedelta(self.step * ahead, unit="s").to_numpy()
        if self.unit == "days":
            days = times.astype("M8[D]")[:, None]
            return np.busday_offset(days, ahead, "backward", self.weekmask) + (times[:, None] - days)
        index = pd.DatetimeIndex(times)
        later = [index + pd.DateOffset(months=int(self.step) * each) for each in ahead.tolist()]
        return np.column_stack(
            [each.where(~index.is_month_end, each + pd.offsets.MonthEnd(0)) for each in later]
        )

    def following(self, times: pd.Index, steps: int) -> pd.Index:
        """`after`, flattened, for times that may have a zone. Days keep their hour when the clocks change."""
        if (zone := getattr(times, "tz", None)) is None:
            return pd.Index(self.after(times.to_numpy(), steps).ravel())
        if self.unit == "seconds" and self.step < _DAY:
            in_utc = self.after(times.tz_convert(None).to_numpy(), steps)
            return pd.DatetimeIndex(in_utc.ravel(), tz="UTC").tz_convert(zone)
        return localized(pd.DatetimeIndex(self.after(clock_times(times), steps).ravel()), zone)

    def days_between(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Trading days from `start` to `end`; for times that are numbers, their difference."""
        if self.unit == "number":
            return end - start
        return np.busday_count(start.astype("M8[D]"), end.astype("M8[D]"), self.weekmask)
