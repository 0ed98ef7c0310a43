from itertools import product

import numpy as np
import pytest

from outfold.blending.predictions import Objective, Predictions
from outfold.forecast.fusion import Fusion
from outfold.forecast.intervals import Intervals
from outfold.metrics.catalogue import find_metric
from outfold.metrics.forecast import ForecastTruth


def goal_of(actual):
    zeros, ones = np.zeros(len(actual)), np.ones((len(actual), 1))
    truth = ForecastTruth(
        actual, last=ones, scale=ones, moment=zeros, product=zeros, days_to_expiry=zeros, is_main=zeros
    )
    return Objective("forecast", find_metric("accuracy", "forecast"), truth)


def test_each_step_gets_the_best_weights_on_the_whole_grid():
    rng = np.random.default_rng(0)
    actual = rng.uniform(50, 100, (400, 2))
    noise = {"near": [1, 9], "far": [9, 1], "middling": [3, 3]}
    predictions = Predictions(
        {name: actual + rng.normal(0, each, actual.shape) for name, each in noise.items()}, {}
    )
    actual[:20, 1] = np.nan
    fusion = Fusion("mean", "search")
    fusion.fit(predictions, goal_of(actual))

    grid = np.array([each for each in product(range(21), repeat=3) if sum(each) == 20]) / 20
    stacked = np.stack(list(predictions.scores.values()), axis=2)
    least = np.nansum(np.abs(stacked @ grid.T - actual[:, :, None]), axis=0).min(axis=1)
    np.testing.assert_allclose(np.nansum(np.abs(fusion.apply(predictions) - actual), axis=0), least)
    assert fusion.parts_[0].weights_["near"] > 0.7 < fusion.parts_[1].weights_["far"]


def test_shrinkage_evens_out_the_good_models_and_leaves_out_the_bad():
    rng = np.random.default_rng(0)
    actual = rng.uniform(50, 100, (400, 1))
    noise = {"good": 1, "also good": 1.05, "bad": 9}
    fusion = Fusion("mean", "search", shrinkage=1.0)
    fusion.fit(
        Predictions({name: rng.normal(actual, each) for name, each in noise.items()}, {}), goal_of(actual)
    )
    assert fusion.weights_ == pytest.approx({"good": 0.5, "also good": 0.5, "bad": 0})


def test_intervals_cover_small_and_large_series_alike_on_new_rows():
    rng = np.random.default_rng(0)
    forecast = np.exp(rng.uniform(3, 11, (8000, 1)))
    actual = forecast * rng.lognormal(0, 3 / np.log(forecast))
    intervals = Intervals()
    intervals.fit(forecast[:4000], goal_of(actual[:4000]))
    low, high = (intervals.bounds(forecast[4000:])[name][:, 0] for name in ("low", "high"))
    inside, small = (low <= actual[4000:, 0]) & (actual[4000:, 0] <= high), forecast[4000:, 0] < 1000
    assert [inside[small].mean(), inside[~small].mean()] == pytest.approx([0.8, 0.8], abs=0.03)
