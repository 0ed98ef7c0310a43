"""Many ridge regressions on one sparse matrix, which share each pass over it."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_STEPS, _TOLERANCE = 40, 0.01


def sparse_ridge(
    x: "csr_array", y: np.ndarray, weight: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (columns, problems) coefficients and the intercepts, by conjugate gradients.

    `y` and `weight` are (rows, problems). A weight of 0 leaves a row out of that problem.
    """
    share = weight / np.maximum(weight.sum(axis=0), 1e-30)

    def gradient(output: np.ndarray) -> np.ndarray:  # centring the outputs takes the intercept out
        return x.T @ (weight * (output - _dots(share, output)))

    residual = gradient(y)
    coefficients, direction, size = np.zeros_like(residual), residual.copy(), _dots(residual, residual)
    enough = _TOLERANCE**2 * size
    for _ in range(_MOST_STEPS):
        if not (going := size > enough).any():
            break
        curved = gradient(x @ direction) + penalty * direction
        step = going * size / np.maximum(_dots(direction, curved), 1e-30)
        coefficients += step * direction
        residual -= step * curved
        before, size = size, _dots(residual, residual)
        direction *= going * size / np.maximum(before, 1e-30)
        direction += residual
    return coefficients, _dots(share, y - x @ coefficients)


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", first, second)
