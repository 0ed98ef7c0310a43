"""Logistic regression on a few margins, which turns them into probabilities."""

import numpy as np

from outfold.numerics.links import probability_of

_SCARCE_ROWS = 5


def fit_logistic(margins: np.ndarray, y: np.ndarray, least_slope: float) -> tuple[np.ndarray, np.ndarray]:
    """A slope for each model of the (rows, outputs, models) margins, and an offset for each output.

    A prior worth a few rows pulls towards the plain average, so few or separable rows do no harm.
    """
    from scipy.optimize import minimize

    rows, outputs, models = margins.shape
    centre = margins.mean(axis=0)
    if outputs > 1:
        # A fold that lacked a scarce class gave it next to no chance. Centred on that, a slope above 1 would
        # make it the likeliest class in the folds that had it.
        count = y.sum(axis=0)[:, None]
        centre = np.where(count < _SCARCE_ROWS, np.log(np.maximum(count, 1) / rows), centre)
    flat, y = (margins - centre).reshape(-1, models), y.astype(np.float64)
    start = np.concatenate([np.full(models, 1 / models), centre.mean(axis=1)])

    def loss_and_gradient(both: np.ndarray) -> tuple[float, np.ndarray]:
        probability = probability_of((flat @ both[:models]).reshape(rows, outputs) + both[models:])
        of_truth = np.abs(1 - y - probability) if outputs == 1 else (y * probability).sum(axis=1)
        error, moved = probability - y, both - start
        gradient = np.concatenate([error.ravel() @ flat, error.sum(axis=0)]) + moved
        return (moved @ moved / 2 - np.log(np.maximum(of_truth, 1e-300)).sum()) / rows, gradient / rows

    bounds = [(least_slope, None)] * models + [(None, None)] * outputs
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, bounds=bounds).x
    return found[:models], found[models:] - centre @ found[:models]


def gradient_and_hessian(
    terms: np.ndarray, output: np.ndarray, y: np.ndarray, logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Of the log loss, or of half the squared error, in the coefficients of (rows, outputs, terms) terms that
    add to the margin. `output` and `y` are (rows, outputs)."""
    curvature = np.ones_like(output)
    if logistic and output.shape[1] == 1:
        curvature = output * (1 - output)
    elif logistic:  # what is added to every class changes nothing
        curvature, terms = output, terms - output[:, None] @ terms
    flat = terms.reshape(output.size, -1)
    weighted = flat * np.sqrt(curvature).reshape(-1, 1)
    return (output - y).ravel() @ flat, weighted.T @ weighted
