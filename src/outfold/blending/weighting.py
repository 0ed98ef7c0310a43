"""Ways to choose blend weights. The weights are never negative, and add up to 1."""

from collections.abc import Callable
from functools import cache
from itertools import permutations

import numpy as np

from outfold.metrics.regression import pinball_losses
from outfold.numerics.logistic import fit_logistic

_GRID = 20
CLOSE = 1.15  # a model with more than this many times the least error is clearly poor
_TOLERANCE = 1.005  # and a blend with more than this many times is worse than its best member


def search(models: int, signed_value: Callable[[np.ndarray], float]) -> np.ndarray:
    """Climbs a grid of twentieths from even weights, by moving weight between two models at a time.

    With two models that is the whole grid; with more, the whole grid would be too large.
    """
    value_of = cache(lambda parts: signed_value(np.array(parts) / _GRID))
    best = tuple(np.bincount(np.arange(_GRID) % models, minlength=models).tolist())
    strides = range(1, _GRID + 1) if models == 2 else (1, 4)
    while True:
        moves = [
            tuple(part + stride * ((at == taker) - (at == giver)) for at, part in enumerate(best))
            for giver, taker in permutations(range(models), 2)
            for stride in strides
            if best[giver] >= stride
        ]
        if value_of(step := max(moves, key=value_of)) <= value_of(best):
            return np.array(best) / _GRID
        best = step


def regress(scores: np.ndarray, target: np.ndarray, logistic: bool) -> np.ndarray:
    """Non-negative regression of the target on (rows, outputs, models) scores. Even, if none helps."""
    _, outputs, models = scores.shape
    y = as_outputs(target, outputs)
    if logistic:
        weights = fit_logistic(scores, y, least_slope=0)[0]
    else:
        from scipy.optimize import nnls

        known = ~np.isnan(y)
        inputs, wanted = scores[known], y[known]
        weights = nnls(inputs - inputs.mean(axis=0), wanted - wanted.mean())[0]
    return weights / weights.sum() if weights.any() else np.full(models, 1 / models)


def regress_quantile(scores: np.ndarray, target: np.ndarray, quantile: float) -> np.ndarray:
    """The weights of (rows, models) scores whose blend has the least `pinball_error`."""
    from scipy.optimize import LinearConstraint, minimize

    even = np.full(scores.shape[1], 1 / scores.shape[1])
    size = pinball_error(scores @ even, target, quantile) or 1.0  # the optimiser's tolerance is absolute
    scores, target = (scores - scores.mean(axis=0)) / size, target / size

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        error = _shifted(target - scores @ weights, quantile)
        return pinball_losses(error, quantile).mean(), ((error < 0) - quantile) @ scores / len(error)

    bounds, whole = [(0, 1)] * len(even), LinearConstraint(np.ones(len(even)), 1, 1)
    return minimize(
        loss_and_gradient, even, method="SLSQP", jac=True, bounds=bounds, constraints=whole
    ).x.clip(0)


def pinball_error(score: np.ndarray, target: np.ndarray, quantile: float) -> float:
    """Of (rows,) scores, at their best offset."""
    return float(pinball_losses(_shifted(target - score, quantile), quantile).mean())


def _shifted(error: np.ndarray, quantile: float) -> np.ndarray:
    return error - np.quantile(error, quantile)


def shrink(weights: np.ndarray, share: float, error: Callable[[np.ndarray], float]) -> np.ndarray:
    """Moves `weights` this share of the way to an even blend of the good models.

    Those are the models whose `error` comes close to the least. The worst of them are left out too, for as
    long as they would make the blend worse than its best member.
    """
    errors = np.array([error(alone) for alone in np.eye(len(weights))])
    ranked = np.argsort(errors, kind="stable")
    for count in range(max(int(np.sum(errors <= CLOSE * errors.min())), 1), 0, -1):
        even = np.bincount(ranked[:count], minlength=len(weights)) / count
        shrunk = weights + share * (even - weights)
        if error(shrunk) <= _TOLERANCE * errors.min():
            break
    return shrunk


def squared_error(score: np.ndarray, y: np.ndarray, rescaled: bool) -> float:
    """Of (rows, outputs) scores, where `y` is known. If `rescaled`, at their best slope and offsets."""
    if rescaled:
        score, y = score - score.mean(axis=0), y - y.mean(axis=0)
        score = score * max(np.vdot(score, y), 0) / (np.vdot(score, score) or 1)
    return float(np.nanmean((score - y) ** 2))


def as_outputs(target: np.ndarray, outputs: int) -> np.ndarray:
    """(rows, outputs), one-hot for many classes."""
    return np.eye(outputs)[target] if outputs > 1 and target.ndim == 1 else target.reshape(-1, outputs)
