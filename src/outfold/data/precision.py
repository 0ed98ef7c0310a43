"""Keeps apart the numbers that float32 would merge, such as 20180128 and 20180129."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_EXACT_IN_FLOAT32 = 2**24
_SAMPLE_ROWS = 1000
_COMMON_SHARE = 1 / 500  # half a bin of a booster: rarer values would share their bin anyway


@dataclass(frozen=True)
class Shift:
    """What is done to a column before it is rounded to float32. It keeps the order of the values."""

    origin: float  # subtracted
    common: tuple[
        float, ...
    ]  # the frequent values less the origin, if some are still too large to stay apart
    nudges: tuple[float, ...]  # what moves each of those to a float32 of its own

    @classmethod
    def fit(cls, column: pd.Series, is_date: bool = False) -> Self | None:
        """None where rounding does no harm. Amounts keep their zero, since features may take their ratios."""
        column = column[column.abs() < np.finfo(np.float32).max].dropna()
        if column.empty:
            return None
        values = column.to_numpy(np.float64)
        low, median, high = np.quantile(values, [0.05, 0.5, 0.95], method="lower")
        is_large = is_date or np.abs(values).max() >= _EXACT_IN_FLOAT32
        distinct, counts = np.unique(_minus(column, median), return_counts=True)
        # Among small numbers, the last digits are the noise of arithmetic: 0.1 + 0.2 is 0.3.
        differ = np.diff(distinct) > (0 if is_large else 1e-12 * abs(median))
        if not (differ & (np.diff((distinct + median).astype(np.float32)) == 0)).any():
            return None
        is_narrow = is_date or abs(median) > (4 if is_large else 10_000) * (high - low)
        origin = float(median) if is_narrow else 0.0
        common = distinct[is_large & (counts >= max(2, _COMMON_SHARE * len(values)))] + (median - origin)
        apart = common.astype(np.float32)
        for at in range(1, len(apart)):
            apart[at] = max(apart[at], np.nextafter(apart[at - 1], np.float32(np.inf)))
        if np.array_equal(apart, common.astype(np.float32)):
            return cls(origin, (), ()) if origin else None
        return cls(origin, tuple(common.tolist()), tuple((apart - common).tolist()))

    def __call__(self, column: pd.Series) -> np.ndarray:
        values = _minus(column, self.origin)
        return values + np.interp(values, self.common, self.nudges) if self.common else values


def fit_shifts(numbers: pd.DataFrame, names: list[str]) -> dict[str, Shift]:
    """A shift for each named column that needs one. A look at some rows spares the others a sort."""
    sample = numbers.iloc[:: len(numbers) // _SAMPLE_ROWS + 1][names].to_numpy(np.float64, na_value=np.nan)
    if not sample.size:
        return {}
    ordered = np.sort(np.abs(sample), axis=0).clip(max=np.finfo(np.float32).max)  # blanks sort last
    last = np.sum(~np.isnan(ordered), axis=0) - 1
    low, high, top = (ordered[last * quarter // 4, np.arange(len(names))] for quarter in (1, 3, 4))
    is_rounded = (np.abs(ordered - ordered.astype(np.float32)) > 0).any(axis=0)
    at_risk = (top >= _EXACT_IN_FLOAT32) | (is_rounded & (low > 1000 * (high - low)))
    shifts = {names[at]: Shift.fit(numbers[names[at]]) for at in np.flatnonzero(at_risk)}
    return {name: shift for name, shift in shifts.items() if shift}


def _minus(column: pd.Series, origin: float) -> np.ndarray:
    """Exact for 64-bit integers too, whose last bits float64 lacks."""
    if column.dtype.kind not in "iu" or column.dtype.itemsize < 8:
        return column.to_numpy(np.float64, na_value=np.nan) - origin
    last_bits = column % 4096
    return _minus((column - last_bits).astype(float), origin) + _minus(last_bits.astype(float), 0)
