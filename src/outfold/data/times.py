"""Columns of times, which may be numbers, dates, or dates with a zone."""

import numpy as np
import pandas as pd

from outfold.data.files.zones import localized


def clock_times(times: pd.Series | pd.Index) -> np.ndarray:
    """The times as local clocks show them, without the zone. Sort by the column itself: clocks go back."""
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = pd.DatetimeIndex(times).tz_localize(None)
    return times.to_numpy()


def plain_time(time: pd.Timestamp | float) -> str | float:
    """A time as a config or a saved run holds it. `time_like` reads it back."""
    return str(time).removesuffix(" 00:00:00") if isinstance(time, pd.Timestamp) else np.asarray(time).item()


def time_like(value: object, column: pd.Series) -> pd.Timestamp | float:
    """`value` as a time to compare with the column's. A date with no offset is in the column's zone.

    Raises ValueError if it is no such time.
    """
    if column.dtype.kind != "M":
        return float(str(value))
    time, zone = pd.to_datetime(str(value), format="ISO8601"), column.dt.tz
    if time.tz is not None:
        return time.tz_convert(zone)
    return time if zone is None else localized(pd.DatetimeIndex([time]), zone)[0]
