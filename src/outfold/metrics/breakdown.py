"""A forecast's metrics on parts of its rows and steps, with intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from outfold.metrics.bootstrap import bounds, resamples
from outfold.metrics.forecast import METRICS, ForecastTruth, ratio
from outfold.metrics.metric import Truth


class Breakdown:
    """Every metric is a ratio of sums, so one set of resampled `unit`s serves all cells at once."""

    def __init__(self, truth: ForecastTruth, unit: np.ndarray) -> None:
        self._truth = truth
        units, self._unit = np.unique(unit, return_inverse=True)
        each = np.arange(len(units))
        drawn = [np.bincount(rows, minlength=len(units)) for rows, _ in resamples(Truth(each), each)]
        self._counts = np.array([np.ones(len(units)), *drawn])  # the rows as they are, then each resample

    def scores(self, forecast: np.ndarray, parts: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A row for each target and part. A part is a mask that broadcasts to (rows, steps)."""
        targets, found = self._truth.last.shape[1], {}
        for metric in METRICS:
            sums = ratio(metric.name, self._truth, forecast)
            above, below = (
                np.column_stack(
                    [
                        self._resampled(each[:, target] * mask)
                        for target in range(targets)
                        for mask in parts.values()
                    ]
                )
                for each in (sums.above, sums.below)
            )
            values = above / np.where(below > 0, below, np.nan)
            low, high = bounds(np.where(np.isnan(values[0]), 0, values), self._counts.shape[1])
            found[metric.name] = values[0]
            found[f"{metric.name}_low"] = np.minimum(low, values[0])
            found[f"{metric.name}_high"] = np.maximum(high, values[0])
        index = pd.MultiIndex.from_product([range(targets), list(parts)], names=["target", "part"])
        return pd.DataFrame(found, index).dropna(subset="mae")

    def _resampled(self, cells: np.ndarray) -> np.ndarray:
        return self._counts @ np.bincount(self._unit, cells.sum(axis=1))
