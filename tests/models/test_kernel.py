import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import outfold
from outfold.numerics.gaussian_process import fit_scales, matern, negative_log_likelihood, solve


def waves(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return x, (np.sin(2 * x[:, 0] + x[:, 1]) + rng.normal(0, 0.05, rows))[:, None]


def test_predictions_match_scikit_learns_gaussian_process():
    (x, y), (new, _) = waves(60), waves(10, seed=1)
    noise = np.linspace(0.05, 0.5, 60)

    def reference(rows, at):
        process = GaussianProcessRegressor(Matern(np.sqrt(3), nu=1.5), alpha=noise[rows], optimizer=None)
        return process.fit(x[rows], y[rows, 0]).predict(at)

    dual, left_out = solve(x.astype(np.float32), y.astype(np.float32), noise, leave_one_out=True)
    assert (matern(new, x) @ dual)[:, 0] == pytest.approx(reference(np.arange(60), new), abs=1e-4)
    assert left_out[0] == pytest.approx(reference(np.arange(1, 60), x[:1]), abs=1e-4)


def test_the_gradient_matches_finite_differences():
    x, y = waves(40)
    logs, y = np.random.default_rng(0).normal(-1, 0.5, 5), np.hstack([y, y**2])
    expected = approx_fprime(logs, lambda at: negative_log_likelihood(at, x, y, 2.0)[0], 1e-6)
    assert negative_log_likelihood(logs, x, y, 2.0)[1] == pytest.approx(expected, abs=1e-4)


def test_idle_columns_get_small_scales():
    scales, noise = fit_scales(*waves(200), steps=30, prior=1.0)
    assert scales[2:].max() < scales[1] / 5 < scales[0] / 5
    assert noise < 0.05


def test_repeated_rows_with_next_to_no_noise_can_be_solved():
    x, y = (np.tile(each, (30, 1)).astype(np.float32) for each in waves(10))
    dual, _ = solve(x, y, np.full(len(x), 1e-9), leave_one_out=False)
    assert matern(x.astype(float), x.astype(float)) @ dual == pytest.approx(y, abs=0.02)


def test_a_smooth_signal_takes_fewer_rows_than_trees_need(train):
    x, y = waves(400)
    run = train(pd.DataFrame(x).assign(y=y), "model=[kernel,lightgbm]", "splitter.folds=2", "features=raw")
    assert run.validation.by_model["kernel"] < run.validation.by_model["lightgbm"] / 4


@pytest.mark.filterwarnings("ignore:Rows with the same")
def test_embeddings_tell_apart_more_categories_than_one_hot_columns_hold(train):
    rng = np.random.default_rng(0)
    shop = rng.integers(300, size=3000)
    frame = pd.DataFrame({"shop": [f"s{each}" for each in shop], "y": rng.normal(size=300)[shop]})
    words = ["model=deep", "features=raw", "splitter.folds=2", "model.deep.width=16", "model.deep.epochs=20"]
    run = outfold.load(train(frame, *words, "splitter=kfold", "model.deep.group_dropout=0.05").folder)
    assert run.metrics["r2"] > 0.75 > 0.4 > train(frame, *words, "model.deep.category_width=0").metrics["r2"]
    assert np.isfinite(run.predict(pd.DataFrame({"shop": ["new", None]}))["prediction"]).all()
