"""Colours, and how numbers and names are shown. Nothing here needs matplotlib."""

import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

PALETTE = ("#2563a8", "#e08a2e", "#2f9a78", "#c4483f", "#8265b5", "#4aa8c7", "#a1783f", "#cf6fa5")
INK, SOFT_INK, GREY, GRID = "#1c2733", "#5d6b7a", "#8d99a6", "#e9edf2"
BLUE_TO_RED = ("#2574c9", "#9068b8", "#e0403f")  # dots must show on white in the middle too
RED_WHITE_BLUE = ("#c4483f", "#e2a49f", "#ffffff", "#7fb0dc", "#1b4c85")


def as_numbers_or_dates(values: ArrayLike) -> np.ndarray:
    """Floats, or `datetime64` at the dates' own clock time."""
    array = np.asarray(values)
    if array.dtype.kind == "M" or (array.size > 0 and hasattr(array.flat[0], "year")):
        return pd.DatetimeIndex(array.ravel()).tz_localize(None).to_numpy()
    return array.astype(np.float64)


def as_numbers(values: ArrayLike) -> np.ndarray:
    """Floats; dates become days."""
    array = as_numbers_or_dates(values)
    return (array - np.datetime64(0, "D")) / np.timedelta64(1, "D") if array.dtype.kind == "M" else array


def number(value: float, digits: int = 4) -> str:
    """`value` to `digits` significant figures, with the whole of a long integer part."""
    if abs(value) < 1e15 and (abs(value) >= 10 ** (digits - 1) or value == round(value)):
        return f"{round(value):,}"
    return f"{value:.{digits}g}"


def text_width(text: str) -> float:
    """An estimate in pixels, since only the browser knows the font."""
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    narrow = sum(each.islower() or each == " " for each in text)
    return 11.5 * wide + 5.7 * narrow + 6.8 * (len(text) - wide - narrow)


def shortened(text: str, width: float) -> str:
    """Cuts from the middle, because long names tend to differ at their ends."""
    keep = min(len(text), int(width) // 5) // 2
    short = text
    while text_width(short) > width and keep > 0:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short
