"""When each row's label ends, where `dataset.horizon` is a duration or a column."""

import numpy as np
import pandas as pd

from outfold.data.checks import refuse_rows
from outfold.data.table import Table
from outfold.errors import UserError


def label_ends(table: Table) -> np.ndarray:
    """For each row, the code of the last time of the table that its label reaches."""
    time, ends = as_numbers(table.frame[table.roles.time]), as_numbers(label_end_times(table))
    return np.searchsorted(np.unique(time), ends, "right") - 1


def label_end_times(table: Table) -> pd.Series:
    """In the time column's own units. A row with a blank end, or in a table without them, ends at once."""
    time, name = table.frame[table.roles.time], table.roles.label_end
    if name is None:
        return time + _duration(str(table.roles.horizon), time)
    if (end := table.column("label_end")) is None:
        return time
    if end.dtype.kind not in ("M" if time.dtype.kind == "M" else "iuf"):
        raise UserError(
            f"dataset.horizon='{name}' holds '{end.iloc[0]}', which is not a time like '{time.iloc[0]}'. "
            "Name the column of each label's end."
        )
    early = as_numbers(end) < as_numbers(time)
    refuse_rows(end, early, "dataset.horizon", "before the row's time", "Give the time when each label ends.")
    return end.fillna(time)


def as_numbers(times: pd.Series) -> np.ndarray:
    """Dates become seconds since 1970."""
    if times.dtype.kind != "M":
        return times.to_numpy(np.float64, na_value=np.nan)
    return (
        (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)
    ).to_numpy()


def _duration(text: str, time: pd.Series) -> pd.Timedelta:
    try:
        duration = pd.Timedelta(text)
    except ValueError:
        duration = pd.NaT
    if not duration >= pd.Timedelta(0) or not any(each.isalpha() for each in text):
        raise UserError(
            f"dataset.horizon='{text}' is neither a column nor a duration. Give a count of times such as 20, "
            "a duration such as 20D or 4h, or the column of each label's end."
        )
    if time.dtype.kind != "M":
        raise UserError(
            f"dataset.horizon={text} is a duration, and '{time.name}' holds no dates. Give a count."
        )
    return duration
