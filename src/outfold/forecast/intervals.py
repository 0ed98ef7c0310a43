"""The low and high bounds of a forecast."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.calibration import Bounds, Calibrator
from outfold.blending.predictions import Objective

COVERAGE = 0.8
_ROWS_A_BAND, _MOST_BANDS = 200, 8


@dataclass
class Intervals(Calibrator):
    """Leaves the forecasts as they are, and sets bounds that hold `COVERAGE` of the actual values.

    The bounds are quantiles of the out-of-fold log errors, for each output and each band of forecast size,
    because a thin contract is far less predictable than a main one.
    """

    bands_: list[np.ndarray] = field(init=False, repr=False)  # for each output, what `_bands` gives

    def fit(self, score: np.ndarray, objective: Objective) -> None:
        sizes, actuals = np.log1p(score.T), np.log1p(objective.truth.target.T)
        self.bands_ = [_bands(size, actual - size) for size, actual in zip(sizes, actuals, strict=True)]

    def bounds(self, score: np.ndarray) -> Bounds:
        low, high = np.empty((2, *score.shape))
        for output, (centres, below, above) in enumerate(self.bands_):
            size = np.log1p(score[:, output])
            low[:, output] = np.expm1(size + np.interp(size, centres, below))
            high[:, output] = np.expm1(size + np.interp(size, centres, above))
        return {"low": low.clip(0, score), "high": np.maximum(high, score)}


def _bands(size: np.ndarray, error: np.ndarray) -> np.ndarray:
    """(3, bands): each band's median log size, and the low and the high quantile of its log errors."""
    if not len(known := np.flatnonzero(~np.isnan(error))):
        return np.zeros((3, 1))
    bands = np.array_split(
        known[np.argsort(size[known])], np.clip(len(known) // _ROWS_A_BAND, 1, _MOST_BANDS)
    )
    levels = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    return np.array([[np.median(size[band]), *np.quantile(error[band], levels)] for band in bands]).T
