import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as reference

from outfold.metrics.catalogue import find_metric
from outfold.metrics.jane_street import utility, weighted_r2
from outfold.metrics.metric import Truth

REFERENCES = {
    "mse": reference.mean_squared_error,
    "rmse": reference.root_mean_squared_error,
    "rmsle": reference.root_mean_squared_log_error,
    "mae": reference.mean_absolute_error,
    "r2": reference.r2_score,
    "pearson": lambda y, guess: stats.pearsonr(y, guess)[0],
    "spearman": lambda y, guess: stats.spearmanr(y, guess)[0],
}


@pytest.mark.parametrize("name", REFERENCES)
def test_metric_equals_its_reference(name):
    y, guess = np.random.default_rng(0).lognormal(size=(2, 100)).round(1)
    assert find_metric(name, "regression").function(Truth(y), guess) == pytest.approx(
        REFERENCES[name](y, guess)
    )


def test_utility_follows_the_contests_formula():
    rng = np.random.default_rng(0)
    trades = pd.DataFrame({"day": rng.integers(40, size=500), "weight": rng.random(500)})
    trades = trades.assign(resp=rng.normal(0.2, 1, 500), action=rng.integers(2, size=500))
    daily = trades.eval("weight * resp * action").groupby(trades["day"]).sum()
    sharpe = daily.sum() / np.sqrt((daily**2).sum()) * np.sqrt(250 / 40)
    columns = {name: trades[name].to_numpy() for name in trades}
    truth = Truth(columns["resp"] > 0, columns["weight"], time=columns["day"], gain=columns["resp"])
    assert 0 < sharpe < 6
    assert utility(truth, columns["action"]) == pytest.approx(sharpe * daily.sum())


def test_weighted_r2_is_against_zero():
    truth = Truth(np.array([1.0, 3.0]), weight=np.array([3.0, 1.0]))
    assert weighted_r2(truth, np.array([2.0, 2.0])) == pytest.approx(1 - (3 + 1) / (3 + 9))
