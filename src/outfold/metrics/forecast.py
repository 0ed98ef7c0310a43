"""Metrics of forecasts. Each is worked out for every target, and those are averaged."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.metrics.metric import AT_MOST_ONE, NOT_NEGATIVE, Metric, Truth


@dataclass(frozen=True, kw_only=True)
class ForecastTruth(Truth):
    """`target` holds all steps of the first target, then those of the next; NaN where they are unknown."""

    last: np.ndarray  # (rows, targets): the value at the origin
    scale: np.ndarray  # (rows, targets): the series' mean absolute change so far, which MASE divides by
    moment: np.ndarray  # the origin's time; a date is in seconds since 1970
    product: np.ndarray
    days_to_expiry: np.ndarray  # NaN without an expiry
    is_main: np.ndarray

    @property
    def steps(self) -> int:
        return self.target.shape[1] // self.last.shape[1]

    @property
    def last_value(self) -> np.ndarray:
        """The baseline's forecast."""
        return np.repeat(self.last, self.steps, axis=1)

    def of_output(self, output: int) -> Self:
        """Of one target at one step."""
        own = [output // self.steps]
        return replace(
            self, target=self.target[:, [output]], last=self.last[:, own], scale=self.scale[:, own]
        )


@dataclass(frozen=True)
class Ratio:
    """Each metric is a ratio of two sums, so any subset or resample of rows can be scored from these."""

    above: np.ndarray  # (rows, targets, steps)
    below: np.ndarray


def ratio(name: str, truth: Truth, forecast: np.ndarray) -> Ratio:
    shape = (len(forecast), truth.last.shape[1] if isinstance(truth, ForecastTruth) else 1, -1)
    actual = truth.target.reshape(shape)
    known = ~np.isnan(actual)
    error = np.where(known, np.abs(forecast.reshape(shape) - actual), 0)
    if name == "mae":
        return Ratio(error, known)
    if name == "mase":  # a series that has never moved has no scale, and is left out
        assert isinstance(truth, ForecastTruth)
        scale = truth.scale[:, :, None]
        return Ratio(error / np.where(scale > 0, scale, np.inf), known & (scale > 0))
    actual = np.where(known, actual, 0)
    return Ratio(actual - error, actual)


def by_target(name: str, truth: Truth, forecast: np.ndarray) -> np.ndarray:
    """NaN for a target with nothing to measure against, such as one that is always 0."""
    parts = ratio(name, truth, forecast)
    above, below = (each.sum(axis=0, dtype=np.float64).sum(axis=1) for each in (parts.above, parts.below))
    return above / np.where(below > 0, below, np.nan)


def accuracy(truth: Truth, forecast: np.ndarray) -> float:
    """1 − Σ|error| / Σ actual. No row is divided by its own value, so a zero is never a perfect forecast."""
    return _mean(by_target("accuracy", truth, forecast))


def mae(truth: Truth, forecast: np.ndarray) -> float:
    return _mean(by_target("mae", truth, forecast))


def mase(truth: Truth, forecast: np.ndarray) -> float:
    return _mean(by_target("mase", truth, forecast))


def coverage(truth: Truth, low: np.ndarray, high: np.ndarray) -> float:
    return float(((low <= truth.target) & (truth.target <= high))[~np.isnan(truth.target)].mean())


def _mean(values: np.ndarray) -> float:
    measured = values[~np.isnan(values)]
    return float(measured.mean()) if len(measured) else 0.0


METRICS = (
    Metric("accuracy", accuracy, ("forecast",), value_range=AT_MOST_ONE),
    Metric("mae", mae, ("forecast",), maximise=False, value_range=NOT_NEGATIVE),
    Metric("mase", mase, ("forecast",), maximise=False, value_range=NOT_NEGATIVE),
)
