"""A forecast's metrics on parts of its rows and steps, with intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from outfold.metrics.bootstrap import FEWEST_UNITS, bounds, resamples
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
        """A row for each target and part. A part is a mask that broadcasts to (rows, steps).

        The ends of an interval are NaN where the part's rows lie in too few units.
        """
        targets, found = self._truth.last.shape[1], {}
        for metric in METRICS:
            sums = ratio(metric.name, self._truth, forecast)
            above, below = (
                np.column_stack(
                    [
                        np.bincount(self._unit, (each[:, target] * mask).sum(axis=1))
                        for target in range(targets)
                        for mask in parts.values()
                    ]
                )
                for each in (sums.above, sums.below)
            )  # each (units, cells)
            drawn_below = self._counts @ below
            values = self._counts @ above / np.where(drawn_below > 0, drawn_below, np.nan)
            low, high = np.full((2, values.shape[1]), np.nan)
            for cell, units in enumerate(np.count_nonzero(below, axis=0)):
                if units >= FEWEST_UNITS and not np.isnan(values[0, cell]):
                    low[cell], high[cell] = bounds(values[:, cell], units)
            found[metric.name] = values[0]
            found[f"{metric.name}_low"] = np.minimum(low, values[0])
            found[f"{metric.name}_high"] = np.maximum(high, values[0])
        index = pd.MultiIndex.from_product([range(targets), list(parts)], names=["target", "part"])
        return pd.DataFrame(found, index).dropna(subset="mae")
