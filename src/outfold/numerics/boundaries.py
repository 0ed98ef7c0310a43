"""The boundaries that cut a numeric target into bands."""

import numpy as np


def boundaries_of(target: np.ndarray, at: list[float] | None, quantiles: list[float]) -> np.ndarray:
    """The sorted values `at`, if they are given, else those quantiles of the target."""
    return np.sort(np.quantile(target, quantiles) if at is None else np.array(at, np.float64))
