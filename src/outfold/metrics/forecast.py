"""Metrics of forecasts. Targets are (rows, outputs), and NaN where the future is unknown."""

import numpy as np

from outfold.metrics.metric import Metric, Truth


def accuracy(truth: Truth, forecast: np.ndarray) -> float:
    return 1 - np.nansum(np.abs(truth.target - forecast)) / np.nansum(np.abs(truth.target))


METRICS = (Metric("accuracy", accuracy, ("forecast",), uses="score"),)
