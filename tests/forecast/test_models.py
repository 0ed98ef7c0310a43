import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn import svm

from outfold.data.table import Column, Features, Targets
from outfold.forecast.arrays import array_column
from outfold.forecast.models.inputs import draw
from outfold.forecast.models.single import Arima, run_forward
from outfold.forecast.models.svr import SVR
from outfold.metrics.metric import Truth
from outfold.models.model import FoldData


def origin_after(series, history=80, steps=5):
    """The features of one origin, at a level of 0."""
    past = np.pad(series[::-1], (0, history), constant_values=np.nan)[:history]
    columns = (
        *(array_column("history", "y history", -lag, "history") for lag in range(history)),
        Column("y base", "history", "level"),
        Column("rows so far", "history", "age"),
        *(array_column("ahead", "at step", step + 1, "calendar") for step in range(steps)),
    )
    values = np.array([[*past, 0, len(series) - 1, *range(steps)]], np.float32)
    return Features(values, columns)


def arima_series(rows, seed=0):
    return 10 + lfilter([1, -0.3], [1, 0.4], np.random.default_rng(seed).normal(0, 0.1, rows)).cumsum()


@pytest.mark.parametrize("order", [(1, 1, 1), (2, 0, 1), (0, 2, 1), (0, 1, 0)])
def test_the_recursion_equals_statsmodels(order):
    from statsmodels.tsa.arima.model import ARIMA

    series, ar, ma = arima_series(80), [0.5, -0.2][: order[0]], [-0.4][: order[2]]
    expected = ARIMA(series, order=order, trend="n").filter([*ar, *ma, 1.0]).forecast(5)
    found = run_forward(series[None], np.array([ar]), order[1], np.array([ma]), 5)
    np.testing.assert_allclose(found[0], expected, atol=1e-6)


def test_arima_applies_its_latest_estimate_to_the_rows_since():
    from statsforecast.models import ARIMA
    from statsmodels.tsa.arima import model

    series = arima_series(70)
    estimated_on = series[15:64]  # 49 rows, up to the last multiple of 32
    estimate = ARIMA((1, 1, 1), include_mean=False, method="CSS").fit(estimated_on).model_["coef"]
    expected = (
        model.ARIMA(series[15:], order=(1, 1, 1)).filter([estimate["ar1"], estimate["ma1"], 1.0]).forecast(5)
    )
    found = Arima(order=[1, 1, 1], refit_every=32).predict(origin_after(series))
    np.testing.assert_allclose(found[0], expected, atol=2e-3)


@pytest.mark.parametrize("series", [[1.0, 2, 3], [3.0] * 40])
def test_a_short_or_flat_series_keeps_its_last_value(series):
    assert Arima(order=[1, 1, 1], refit_every=32).predict(origin_after(np.array(series))).tolist() == [
        [3] * 5
    ]


def test_svr_equals_scikit_learns_rbf_svr():
    rng = np.random.default_rng(0)
    features = Features(rng.normal(size=(200, 3)).astype(np.float32), tuple(Column(n, n) for n in "abc"))
    y = np.sin(features.values[:, :2]) + rng.normal(0, 0.1, (200, 2))
    y[:30, 1] = np.nan
    targets = Targets("forecast", "absolute", y, np.ones_like(y), Truth(y))
    model = SVR(max_rows=200, C=1.0, epsilon=0.1, gamma=0.6)
    model.fit(FoldData(features, targets, features, targets, ()), seed=0)
    scaled, label = model.scaler_(features.values), y[30:, 1]
    reference = svm.SVR(gamma=0.2).fit(scaled[30:], label / label.std())
    np.testing.assert_allclose(
        model.predict(features)[:, 1], reference.predict(scaled) * label.std(), atol=5e-3
    )


def test_a_weighted_draw_is_exact_in_size_and_unbiased():
    rng = np.random.default_rng(0)
    weight, loss = rng.lognormal(0, 2, 2000) * (np.arange(2000) % 10 > 0), rng.random(2000)
    draws = [draw(weight, 200, rng) for _ in range(300)]
    assert all(len(set(at)) == 200 and weight[at].all() for at, _ in draws)
    assert np.mean([weight[at] / chance @ loss[at] for at, chance in draws]) == pytest.approx(
        weight @ loss, rel=0.01
    )
