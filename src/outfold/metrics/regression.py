"""Metrics of predicted numbers."""

import re
from functools import partial

import numpy as np
import pandas as pd

from outfold.errors import UserError
from outfold.metrics.metric import AT_MOST_ONE, CORRELATION, NOT_NEGATIVE, MeanLoss, Metric, Truth

_NUMBERS = ("regression",)
_PINBALL = re.compile(r"pinball(?:@(-?\d*\.?\d+))?")


def _squared_errors(truth: Truth, prediction: np.ndarray) -> np.ndarray:
    return (truth.target - prediction) ** 2


mse = MeanLoss(_squared_errors)


def rmse(truth: Truth, prediction: np.ndarray) -> float:
    return mse(truth, prediction) ** 0.5


def rmsle(truth: Truth, prediction: np.ndarray) -> float:
    """RMSE of log(1 + x). A negative prediction counts as 0."""
    return rmse(Truth(np.log1p(truth.target)), np.log1p(np.maximum(prediction, 0)))


def mae(truth: Truth, prediction: np.ndarray) -> float:
    return float(np.mean(np.abs(truth.target - prediction)))


def mape(truth: Truth, prediction: np.ndarray) -> float:
    """The mean absolute error as a share of the target: 0.1 is 10%."""
    return float(np.mean(np.abs(1 - prediction / truth.target)))


def pinball(quantile: float, truth: Truth, prediction: np.ndarray) -> float:
    return float(pinball_losses(truth.target - prediction, quantile).mean())


def pinball_losses(error: np.ndarray, quantile: float) -> np.ndarray:
    """For each target less its prediction."""
    return error * (quantile - (error < 0))


def pinball_quantile(name: str) -> float | None:
    """0.9 for pinball@0.9, the median for plain pinball, and None for any other metric."""
    if not (match := _PINBALL.fullmatch(name)):
        return None
    if not 0 < (quantile := float(match[1] or 0.5)) < 1:
        raise UserError(f"In {name}, the quantile must lie between 0 and 1. Write it as in pinball@0.9.")
    return quantile


def named(name: str) -> Metric | None:
    if (quantile := pinball_quantile(name)) is None:
        return None
    return Metric(name, partial(pinball, quantile), _NUMBERS, maximise=False, value_range=NOT_NEGATIVE)


def r2(truth: Truth, prediction: np.ndarray) -> float:
    variance = float(np.var(truth.target))
    return 1 - mse(truth, prediction) / variance if variance else 0.0


def pearson(truth: Truth, prediction: np.ndarray) -> float:
    """0 where either side is constant."""
    if not np.ptp(truth.target) or not np.ptp(prediction):
        return 0.0
    return np.corrcoef(truth.target, prediction)[0, 1]


def spearman(truth: Truth, prediction: np.ndarray) -> float:
    ranks = pd.DataFrame({"target": truth.target, "prediction": prediction}).rank().to_numpy()
    return pearson(Truth(ranks[:, 0]), ranks[:, 1])


MAPE = Metric("mape", mape, _NUMBERS, maximise=False, value_range=NOT_NEGATIVE, divides_by_target=True)
METRICS = (
    MAPE,
    Metric("mse", mse, _NUMBERS, maximise=False, value_range=NOT_NEGATIVE),
    Metric("rmse", rmse, _NUMBERS, maximise=False, value_range=NOT_NEGATIVE),
    Metric("rmsle", rmsle, _NUMBERS, maximise=False, value_range=NOT_NEGATIVE, target_range=(0, np.inf)),
    Metric("mae", mae, _NUMBERS, maximise=False, value_range=NOT_NEGATIVE),
    Metric("r2", r2, _NUMBERS, value_range=AT_MOST_ONE),
    Metric("pearson", pearson, _NUMBERS, value_range=CORRELATION),
    Metric("spearman", spearman, _NUMBERS, value_range=CORRELATION),
)
