from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import outfold
from outfold.blending.metric_rules import rule_for
from outfold.blending.predictions import Objective, Predictions
from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth

OF_LABELS = {
    "macro_f1": partial(metrics.f1_score, average="macro"),
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "quadratic_kappa": partial(metrics.cohen_kappa_score, weights="quadratic", labels=range(5)),
}
OF_NUMBERS = {
    "mape": metrics.mean_absolute_percentage_error,
    "pinball": metrics.mean_pinball_loss,
    "pinball@0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
}
QUICK = ["model=linear", "features=raw", "splitter.folds=2"]


def grades(rows=4000):
    """Calibrated probabilities of four ordered classes, of which the higher are rare, and labels."""
    rng = np.random.default_rng(0)
    margin = rng.normal(size=(rows, 1)) * np.arange(4) * 0.6 - np.arange(4) * 1.3
    return softmax(margin, axis=1), (margin + rng.gumbel(size=margin.shape)).argmax(axis=1)


def decided(name, task, score, y):
    rule, unused = rule_for(name, task), Predictions({}, {})
    rule.fit(score, unused, Objective(task, find_metric(name, task), Truth(y)))
    return partial(rule.apply, predictions=unused)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("name", OF_LABELS)
@pytest.mark.parametrize("seed", range(3))
def test_metrics_of_labels_equal_scikit_learns_where_classes_are_missing(name, seed):
    rng = np.random.default_rng(seed)
    y, prediction = rng.choice([0, 1, 4], 50), rng.choice([0, 1, 2], 50)
    found = find_metric(name, "multiclass").function(Truth(y), prediction)
    assert found == pytest.approx(OF_LABELS[name](y, prediction))


@pytest.mark.parametrize("name", OF_LABELS)
def test_the_curve_of_two_classes_is_the_metric_at_each_cut(name):
    rng = np.random.default_rng(0)
    y, score = rng.integers(2, size=40), rng.random(40).round(1)
    cuts, _, values = find_metric(name, "binary").by_cut(Truth(y), score)
    assert values == pytest.approx([OF_LABELS[name](y, score > cut) for cut in cuts])


def test_the_auc_of_many_classes_equals_scikit_learns():
    score, y = grades(500)
    found = find_metric("auc", "multiclass").function(Truth(y), score)
    assert found == pytest.approx(metrics.roc_auc_score(y, score, multi_class="ovr"))


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_metrics_of_numbers_equal_scikit_learns(name):
    y, prediction = np.random.default_rng(0).normal(size=(2, 50))
    found = find_metric(name, "regression").function(Truth(y), prediction)
    assert found == pytest.approx(OF_NUMBERS[name](y, prediction))


@pytest.mark.parametrize("name", OF_LABELS)
def test_a_rule_beats_the_likeliest_class_on_new_rows(name):
    score, y = grades()
    prediction = decided(name, "multiclass", score[:2000], y[:2000])(score[2000:])
    ruled, plain = (OF_LABELS[name](y[2000:], each) for each in (prediction, score[2000:].argmax(axis=1)))
    assert ruled > plain + 0.02


@pytest.mark.parametrize("name", OF_LABELS)
def test_a_class_without_rows_is_never_predicted(name):
    score, y = grades()
    assert decided(name, "multiclass", score[y < 3], y[y < 3])(score).max() == 2


@pytest.mark.parametrize("name", ["mape", "pinball@0.9"])
def test_no_other_factor_or_shift_does_better(name):
    rng = np.random.default_rng(0)
    score = rng.lognormal(size=(1001, 1))
    y = score[:, 0] * rng.lognormal(0, 0.6, 1001)
    others = [score * step if name == "mape" else score + step for step in np.linspace(0.3, 2, 40)]
    found = OF_NUMBERS[name](y, decided(name, "regression", score, y)(score))
    assert found <= min(OF_NUMBERS[name](y, each) for each in others) + 1e-9


def test_a_run_on_numbers_predicts_grades(train, make_table):
    frame = make_table(300, "regression")
    frame["y"] = np.digitize(frame["y"], [8, 10, 11, 13])
    run = train(frame, *QUICK, "metric=quadratic_kappa", task="regression")
    assert run.value == pytest.approx(OF_LABELS["quadratic_kappa"](run.oof["y"], run.oof["prediction"]))
    assert run.metrics["quadratic_kappa_low"] < run.value < run.metrics["quadratic_kappa_high"]
    assert set(outfold.load(run.folder).predict(frame)["prediction"]) == set(range(5))


def test_a_blend_takes_the_rule_of_its_own_metric(train, make_table):
    run = train(make_table(200, "multiclass"), *QUICK, "metric=macro_f1")
    blend = outfold.blend(
        [run, train(make_table(200, "multiclass"), *QUICK)], ["tracking=none", "metric=quadratic_kappa"]
    )
    rules = [type(each.predictor.post_processing.decision).__name__ for each in (run, blend)]
    assert rules == ["MacroF1Weights", "CutPoints"]
    assert any("high < low < mid" in note for note in blend.info.notes)


@pytest.mark.parametrize(
    ("metric", "message"),
    [("mape", "0 in 1 rows"), ("pinball@90", "between 0 and 1"), ("quadratic_kappa", "is for grades")],
)
def test_a_metric_that_cannot_work_is_refused(train, make_table, metric, message):
    with pytest.raises(UserError, match=message):
        train(make_table(150, "regression").assign(y=np.arange(150)), *QUICK, f"metric={metric}")
