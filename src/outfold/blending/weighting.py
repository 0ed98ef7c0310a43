"""Ways to choose blend weights. The weights are never negative, and add up to 1."""

from collections.abc import Callable
from functools import cache
from itertools import permutations

import numpy as np

from outfold.blending.calibration import fit_logistic

_GRID = 20


def search(models: int, merit: Callable[[np.ndarray], float]) -> np.ndarray:
    """Climbs a grid of twentieths from even weights, by moving weight between two models at a time.

    With two models that is the whole grid; with more, the whole grid would be too large.
    """
    merit_of = cache(lambda parts: merit(np.array(parts) / _GRID))
    best = tuple(np.bincount(np.arange(_GRID) % models, minlength=models).tolist())
    strides = range(1, _GRID + 1) if models == 2 else (1, 4)
    while True:
        moves = [
            tuple(part + stride * ((at == taker) - (at == giver)) for at, part in enumerate(best))
            for giver, taker in permutations(range(models), 2)
            for stride in strides
            if best[giver] >= stride
        ]
        if merit_of(step := max(moves, key=merit_of)) <= merit_of(best):
            return np.array(best) / _GRID
        best = step


def regress(scores: np.ndarray, target: np.ndarray, logistic: bool) -> np.ndarray:
    """Non-negative regression of the target on (rows, outputs, models) scores. Even, if none helps."""
    _, outputs, models = scores.shape
    y = np.eye(outputs)[target] if outputs > 1 and target.ndim == 1 else target.reshape(-1, outputs)
    if logistic:
        weights = fit_logistic(scores, y, least_slope=0)[0]
    else:
        from scipy.optimize import nnls

        known = ~np.isnan(y)
        inputs, wanted = scores[known], y[known]
        weights = nnls(inputs - inputs.mean(axis=0), wanted - wanted.mean())[0]
    return weights / weights.sum() if weights.any() else np.full(models, 1 / models)
