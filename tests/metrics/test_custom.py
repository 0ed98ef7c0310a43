"""The direction of a user's metric. The functions below are found by their dotted path."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from outfold import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.custom import metric_notes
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


def test_a_function_gets_the_weights_and_groups_that_it_names(mine):
    def worst_group(y, p, groups, *, sample_weight):
        return np.bincount(groups, sample_weight * abs(y - p)).max()

    truth = Truth(np.array([1.0, 2, 3]), weight=np.array([1.0, 2, 4]), query=np.array([0, 1, 0]))
    metric = mine(worst_group, "regression")
    assert not metric.maximise
    assert metric.function(truth, np.zeros(3)) == 1 * 1 + 4 * 3
    forecast = replace(truth, target=np.array([[1, np.nan], [2, 6], [3, np.nan]]))
    assert mine(worst_group, "forecast").function(forecast, np.zeros((3, 2))) == 2 * (2 + 6)
    with pytest.raises(UserError, match=r"needs dataset\.weight"):
        metric.check(replace(truth, weight=None))
    with pytest.raises(UserError, match="sample_weight and groups, by those names"):
        mine(lambda y, p, weights: 0.0, "regression")


def test_an_optional_sample_weight_is_given_only_on_request():
    path, truth = "sklearn.metrics.mean_absolute_error", Truth(np.array([1.0, 5]), weight=np.array([3.0, 1]))
    plain, asked, declined = (
        find_metric({"function": path, "needs": needs}, "regression")
        for needs in (None, ["sample_weight"], [])
    )
    assert [each.function(truth, np.zeros(2)) for each in (plain, asked, declined)] == [3, 2, 3]
    assert [len(metric_notes(each, truth)) for each in (plain, asked, declined)] == [1, 0, 0]
    with pytest.raises(UserError, match="Did you mean 'sample_weight'"):
        find_metric({"function": path, "needs": ["weight"]}, "regression")
