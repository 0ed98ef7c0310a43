"""The metrics of the Jane Street contests of 2020 and 2024."""

import numpy as np

from outfold.metrics.metric import AT_MOST_ONE, NOT_NEGATIVE, Metric, Truth

_TRADING_DAYS, _MAX_SHARPE = 250, 6


def utility(truth: Truth, action: np.ndarray) -> float:
    """Total profit, times its annualised Sharpe ratio clipped to [0, 6]."""
    assert truth.time is not None and truth.weight is not None and truth.gain is not None
    traded = np.bincount(truth.time) > 0
    daily = np.bincount(truth.time, truth.weight * truth.gain * action)[traded]
    if not daily.any():
        return 0.0
    sharpe = daily.sum() / np.sqrt(daily @ daily) * np.sqrt(_TRADING_DAYS / len(daily))
    return np.clip(sharpe, 0, _MAX_SHARPE) * daily.sum()


def weighted_r2(truth: Truth, prediction: np.ndarray) -> float:
    """R² against a forecast of zero, not against the mean."""
    error = np.average((truth.target - prediction) ** 2, weights=truth.weight)
    of_zero = np.average(truth.target**2, weights=truth.weight)
    return 1 - error / of_zero if of_zero else 0.0


METRICS = (
    Metric("utility", utility, ("binary",), needs=("time", "weight", "gain"), value_range=NOT_NEGATIVE),
    Metric("weighted_r2", weighted_r2, ("regression",), value_range=AT_MOST_ONE),
)
