"""Statistics of the last rows of a (times, series) array. Blanks are skipped.

A result is made from its own window alone, in a fixed order. So unlike a running sum, it is the same to the
last bit wherever the array starts or ends.
"""

import numpy as np


def rolling_sum(values: np.ndarray, window: int) -> np.ndarray:
    """NaN where the whole window is blank, as for the others."""
    total, count = _sum_and_count(values, window)
    return np.where(count > 0, total, np.nan)


def rolling_mean(values: np.ndarray, window: int) -> np.ndarray:
    total, count = _sum_and_count(values, window)
    with np.errstate(invalid="ignore"):
        return total / count


def rolling_std(values: np.ndarray, window: int) -> np.ndarray:
    """The sample standard deviation. NaN with fewer than two values."""
    total, count = _sum_and_count(values, window)
    squares = _fold(np.add, _known(values) ** 2, window)
    with np.errstate(invalid="ignore", divide="ignore"):
        deviations = squares - total**2 / count
        # What is left of equal values is rounding, and a ratio to it would be noise.
        return np.sqrt(np.where(deviations > 1e-14 * squares, deviations, 0) / np.maximum(count - 1, 0))


def rolling_max(values: np.ndarray, window: int) -> np.ndarray:
    return _fold(np.fmax, values, window)


def rolling_min(values: np.ndarray, window: int) -> np.ndarray:
    return _fold(np.fmin, values, window)


def _sum_and_count(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    known = (~np.isnan(values)).astype(np.min_scalar_type(-window - 1))
    return _fold(np.add, _known(values), window), _fold(np.add, known, window)


def _known(values: np.ndarray) -> np.ndarray:
    """As float64, with 0 for a blank."""
    return np.where(np.isnan(values), 0, values).astype(np.float64, copy=False)


def _fold(join: np.ufunc, values: np.ndarray, window: int) -> np.ndarray:
    """Joins each row with the `window` - 1 before it, by doubling the span: log2(window) passes."""
    result, span = values, 1
    for bit in f"{window:b}"[1:]:
        result, span = _join_earlier(join, result, result, span), 2 * span
        if bit == "1":
            result, span = _join_earlier(join, result, values, span), span + 1
    return result


def _join_earlier(join: np.ufunc, values: np.ndarray, earlier: np.ndarray, rows: int) -> np.ndarray:
    joined = np.empty_like(values)
    joined[:rows] = values[:rows]
    join(values[rows:], earlier[:-rows], out=joined[rows:])
    return joined
