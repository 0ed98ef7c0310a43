"""Gaussian-process regression with a Matérn 3/2 kernel, and a length scale for each column."""

from collections.abc import Callable

import numpy as np

_LEAST_NOISE, _MOST_NOISE = 1e-4, 1e3  # as multiples of the kernel's variance
_FARTHEST = 20.0  # the kernel is then below float32's rounding, and slow subnormal numbers are kept out


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(rows of first, rows of second), Euclidean."""
    squared = (-2 * first) @ second.T
    squared += np.einsum("ij,ij->i", first, first)[:, None]
    squared += np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def matern(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The float32 kernel between the rows of two arrays, whose columns are already scaled."""
    distance = distances(first, second).astype(np.float32, copy=False)  # whose exp is several times quicker
    growth = np.exp(np.minimum(distance, _FARTHEST, out=distance))
    distance += 1
    return np.divide(distance, growth, out=distance)


def fit_scales(
    x: np.ndarray, y: np.ndarray, steps: int, prior: float, after_step: Callable[[], None] = lambda: None
) -> tuple[np.ndarray, float]:
    """What to multiply each column of `x` by, and the noise, that make the (rows, outputs) `y` likeliest.

    `prior` is the strength of a pull of the scales' logarithms towards their own mean.
    """
    from scipy.optimize import minimize

    columns = x.shape[1]
    start = np.append(np.full(columns, -0.5 * np.log(max(x.var(axis=0).sum(), 1e-6))), np.log(0.1))
    bounds = [(-9.0, 3.0)] * columns + [(np.log(_LEAST_NOISE), np.log(_MOST_NOISE))]
    found = minimize(
        negative_log_likelihood,
        start,
        (x.astype(np.float64), y.astype(np.float64), prior),
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        callback=lambda _: after_step(),
        options={"maxfun": steps, "ftol": 1e-4},
    ).x
    return np.exp(found[:-1]), float(np.exp(found[-1]))


def negative_log_likelihood(
    logs: np.ndarray, x: np.ndarray, y: np.ndarray, prior: float
) -> tuple[float, np.ndarray]:
    """With its gradient, for each row, at the logarithms of the scales and the noise.

    The kernel's variance is set to its best value, and the outputs count as one between them.
    """
    from scipy.linalg import lapack

    rows, scaled, noise = len(x), x * np.exp(logs[:-1]), np.exp(logs[-1])
    distance = distances(scaled, scaled)
    decay = np.exp(-distance)
    kernel = decay * (1 + distance)
    kernel[np.diag_indices(rows)] += noise
    factor = lapack.dpotrf(kernel.T, lower=True, overwrite_a=True)[0]
    log_determinant, dual = 2 * np.log(factor.diagonal()).sum(), lapack.dpotrs(factor, y, lower=True)[0]
    inverse, misfit = lapack.dpotri(factor, lower=True, overwrite_c=True)[0], np.vdot(y, dual) + 1e-12
    inverse += np.tril(inverse, -1).T
    by_entry = inverse - (rows / misfit * dual) @ dual.T  # twice the gradient in the kernel's entries
    decay *= by_entry
    by_scale = np.einsum("ij,ij->j", scaled, decay @ scaled) - decay.sum(axis=1) @ scaled**2
    apart = logs[:-1] - logs[:-1].mean()
    value = (rows * np.log(misfit) + log_determinant + prior * apart @ apart) / 2
    return value / rows, np.append(by_scale + prior * apart, noise * by_entry.trace() / 2) / rows


def solve(
    x: np.ndarray, y: np.ndarray, noise: np.ndarray, leave_one_out: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The dual coefficients for scaled rows `x`, each with its own noise; and on request each row's
    prediction from the other rows."""
    from scipy.linalg import lapack

    # Float32 halves the time. Where its rounding outweighs the noise, the factor fails, and more is added.
    while True:
        kernel = matern(x, x)
        kernel[np.diag_indices(len(x))] = 1 + noise
        factor, failed = lapack.spotrf(kernel.T, lower=True, overwrite_a=True)
        if not failed:
            break
        noise = np.maximum(noise, 4 * max(noise.min(), _LEAST_NOISE))
    dual = lapack.spotrs(factor, y, lower=True)[0]
    if not leave_one_out:
        return dual, None
    inverse = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
    return dual, y - dual / np.einsum("ij,ij->j", inverse, inverse)[:, None]
