import numpy as np
import pytest

from outfold.forecast.breakdown import Breakdown
from outfold.metrics.bootstrap import with_interval
from outfold.metrics.forecast import METRICS, ForecastTruth, accuracy, mae, mase
from outfold.metrics.metric import Truth


def truth_of(actual, scale):
    zeros = np.zeros(len(actual))
    about = {"moment": zeros, "product": zeros, "days_to_expiry": zeros, "is_main": zeros}
    return ForecastTruth(np.array(actual, float), last=0 * scale, scale=scale, **about)


def test_zeros_never_count_as_perfect():
    assert accuracy(Truth(np.array([[0.0, 0, 0, 100]])), np.array([[50.0, 50, 50, 150]])) == -1


def test_each_target_counts_alike_and_blanks_not_at_all():
    truth = truth_of([[10, np.nan, 1000, 3000], [30, 60, 2000, 4000]], np.array([[2.0, 100], [0, 200]]))
    forecast = np.array([[14.0, 99, 1100, 3000], [30, 44, 2000, 3100]])
    assert accuracy(truth, forecast) == pytest.approx((0.8 + 0.9) / 2)
    assert mae(truth, forecast) == pytest.approx((20 / 3 + 1000 / 4) / 2)
    assert mase(truth, forecast) == pytest.approx((4 / 2 + (1 + 4.5) / 4) / 2)


def test_the_breakdown_equals_the_plain_bootstrap_and_the_metric_on_each_part():
    rng = np.random.default_rng(0)
    actual, forecast = rng.lognormal(size=(2, 60, 2))
    truth, unit = truth_of(actual, rng.lognormal(size=(60, 1))), np.arange(60) // 5
    odd = np.arange(60) % 2 == 1
    scores = Breakdown(truth, unit).scores(forecast, {"all": np.array(True), "odd": odd[:, None]})
    for metric in METRICS:
        for name, value in with_interval(metric, truth, forecast, forecast, unit).items():
            assert scores.loc[(0, "all"), name] == pytest.approx(value, rel=0.01)
        assert scores.loc[(0, "odd"), metric.name] == pytest.approx(
            metric.function(truth.take(odd), forecast[odd])
        )
