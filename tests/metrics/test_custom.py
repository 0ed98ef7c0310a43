"""The direction of a user's metric. The functions below are found by their dotted path."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from outfold import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth


@pytest.fixture
def mine(monkeypatch):
    def metric(function, task):
        monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(function=function))
        return find_metric("mine.function", task)

    return metric


@pytest.mark.parametrize(
    "name, task, uses, maximise",
    [
        ("mean_absolute_percentage_error", "regression", "prediction", False),
        ("mean_gamma_deviance", "regression", "prediction", False),
        ("max_error", "forecast", "score", False),
        ("explained_variance_score", "regression", "prediction", True),
        ("hamming_loss", "binary", "prediction", False),
        ("brier_score_loss", "binary", "score", False),
        ("average_precision_score", "binary", "score", True),
        ("log_loss", "multiclass", "score", False),
        ("cohen_kappa_score", "multiclass", "prediction", True),
    ],
)
def test_scikit_learns_losses_are_minimised_and_its_scores_maximised(name, task, uses, maximise):
    assert find_metric({"function": f"sklearn.metrics.{name}", "uses": uses}, task).maximise is maximise


def test_functions_for_one_kind_of_target_get_their_direction(mine):
    costs = np.arange(1, 8)
    assert not mine(lambda y, p: np.bincount(y, y != p) @ costs, "multiclass").maximise
    assert not mine(lambda y, p: np.mean(np.sign(y) != np.sign(p)), "regression").maximise
    assert not mine(lambda y, p: abs(p.sum() - y.sum()), "regression").maximise


def test_a_given_or_recorded_direction_is_kept():
    loss = "sklearn.metrics.max_error"
    assert find_metric({"function": loss, "maximise": True}, "regression").maximise
    assert find_metric(loss, "regression", maximise=True).maximise
    with pytest.raises(UserError, match="Choose true or false"):
        find_metric({"function": loss, "maximise": "lower"}, "regression")


def test_a_function_that_shows_no_direction_is_refused(mine):
    with pytest.raises(UserError, match="maximise: false"):
        mine(lambda y, p: 1.0, "regression").check(Truth(np.arange(50.0)))


def test_a_run_and_its_early_stopping_minimise_an_error(train, make_table):
    path = "sklearn.metrics.mean_absolute_percentage_error"
    words = [f"metric={path}", f"model.lightgbm.stop_on={path}", "splitter.folds=2"]
    run = train(make_table(200, "regression"), *words)
    assert not run.info.maximise and not run.metric.maximise
    assert run.metrics["r2"] > 0.5
