"""Round ticks, short numbers and colours."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

PALETTE = ("#2563a8", "#e08a2e", "#2f9a78", "#c4483f", "#8265b5", "#4aa8c7", "#a1783f", "#cf6fa5")
INK, GREY, GRID = "#1c2733", "#8d99a6", "#e9edf2"
BLUE_TO_RED = ("#2574c9", "#9068b8", "#e0403f")  # dots must show on white in the middle too
DIVERGING = ("#c4483f", "#ffffff", "#2563a8")
SEQUENTIAL = ("#ffffff", "#7fb0dc", "#1b4c85")

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
# The days between two ticks, their pandas frequency, and their format.
_CALENDAR = (
    *((minutes / 1440, f"{minutes}min", "%H:%M") for minutes in (1, 5, 15, 60, 180)),
    (0.5, "12h", "%m-%d %H:%M"),
    *((days, f"{days}D", "%Y-%m-%d") for days in (1, 2, 7, 14)),
    *((30 * months, f"{months}MS", "%Y-%m") for months in (1, 2, 3, 6)),
    *((365 * years, f"{years}YS", "%Y") for years in (1, 2, 5, 10, 25, 200)),
)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] = ()
    label: str = ""

    def share(self, values: ArrayLike) -> np.ndarray:
        """0 at the low end and 1 at the high end."""
        return (as_numbers(values) - self.low) / (self.high - self.low)


def as_numbers(values: ArrayLike) -> np.ndarray:
    """Floats; dates become days."""
    array = np.asarray(values)
    if _are_dates(array):
        return (pd.DatetimeIndex(array.ravel()).tz_localize(None).to_numpy() - _EPOCH) / _DAY
    return array.astype(np.float64)


def axis_over(arrays: list[ArrayLike], label: str = "", margin: float = 0.04) -> Axis:
    """An axis that holds every finite value of the arrays."""
    values = np.concatenate([np.empty(0), *(as_numbers(each).ravel() for each in arrays)])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    dated = len(values) > 0 and any(_are_dates(np.asarray(each)) for each in arrays)
    if math.isclose(low, high, rel_tol=1e-12, abs_tol=1e-30):
        pad = 1.0 if dated else abs(low) / 10 or 1.0
    else:
        pad = (high - low) * margin
    low, high = low - pad, high + pad
    whole = len(values) > 0 and bool((values == values.round()).all()) and high - low > 1
    return Axis(low, high, _date_ticks(low, high) if dated else _round_ticks(low, high, whole), label)


def number(value: float, digits: int = 4) -> str:
    if abs(value) < 1e15 and (abs(value) >= 10 ** (digits - 1) or value == round(value)):
        return f"{round(value):,}"
    return f"{value:.{digits}g}"


def shade(share: float, stops: tuple[str, ...]) -> str:
    """The colour at `share`, from 0 to 1, along evenly spaced stops."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    return "#" + bytes(round(np.interp(share, places, channel)) for channel in channels).hex()


def _are_dates(array: np.ndarray) -> bool:
    return array.dtype.kind == "M" or (array.size > 0 and hasattr(array.flat[0], "year"))


def _round_ticks(low: float, high: float, whole: bool) -> tuple[tuple[float, str], ...]:
    rough = max((high - low) / 7.5, 1.0 if whole else 0.0)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    ticks = [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    units = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
    unit, suffix = next((each for each in units if 2 * each[0] <= step < 1e12), (1.0, ""))
    return tuple((tick, f"{tick / unit:.10g}{suffix}" if tick else "0") for tick in ticks)


def _date_ticks(low: float, high: float) -> tuple[tuple[float, str], ...]:
    _, frequency, form = next((each for each in _CALENDAR if 5 * each[0] >= high - low), _CALENDAR[-1])
    first, last = pd.to_datetime([round(low * 86400), round(high * 86400)], unit="s")
    dates = pd.date_range(first.normalize(), last, freq=frequency)
    dates = dates[dates >= first]
    return tuple(zip(as_numbers(dates).tolist(), dates.strftime(form), strict=True))
