import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, matthews_corrcoef

import outfold
from outfold.blending.blender import Blender
from outfold.blending.calibration import Platt
from outfold.blending.decisions import Threshold
from outfold.blending.diagnostics import alike_models, distribution_faults
from outfold.blending.predictions import Objective, Predictions
from outfold.blending.top_n import TopN
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth


def objective(y, metric="mcc"):
    return Objective("binary", find_metric(metric, "binary"), Truth(y))


def predictions(query=None, **scores):
    return Predictions({name: each[:, None] for name, each in scores.items()}, {}, query)


@pytest.fixture
def margins():
    """Two independent margins, and labels that follow the first three times as much as the second."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 20_000))
    return first, second, (rng.random(20_000) < expit(1.5 * first + 0.5 * second - 1)).astype(int)


@pytest.mark.parametrize("scale", ["margin", "mean", "rank"])
@pytest.mark.parametrize("method", ["regress", "search"])
def test_chosen_weights_find_the_truth_and_are_never_negative(margins, scale, method):
    first, second, y = margins
    blender = Blender(scale, method)
    blender.fit(
        predictions(good=expit(first), fair=expit(second), wrong=expit(-(first**3) - second)),
        objective(y, "auc"),
    )
    assert list(blender.weights_.values()) == pytest.approx([0.75, 0.25, 0], abs=0.06)


def test_a_rank_blend_orders_rows_as_the_mean_percentile_does(margins):
    first, second, y = margins
    scores, blender = (
        predictions(trees=expit(5 * first), net=expit(second / 9)),
        Blender("rank", {"net": 3, "trees": 7}),
    )
    blender.fit(scores, objective(y))
    assert spearmanr(blender.apply(scores)[:, 0], 0.7 * rankdata(first) + 0.3 * rankdata(second))[0] > 0.9999


def test_a_class_that_some_folds_lacked_does_not_take_over_in_the_others():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=300)
    y = np.append(2, rng.random(299) < expit(2 * margin[1:]))
    lacking, having = (np.c_[expit(-margin), expit(margin), np.full(300, rare)] for rare in (1e-9, 0.005))
    platt = Platt()
    platt.fit(lacking, objective(y))
    assert platt.slope_ > 1.5 and platt.apply(having)[:, 2].max() < 0.1


def test_platt_equals_a_logistic_regression(margins):
    first, _, y = margins
    platt, score = Platt(), expit(first / 2 + 1)[:, None]
    platt.fit(score, objective(y))
    expected = LogisticRegression(C=1e6).fit(logit(score), y).predict_proba(logit(score))[:, 1]
    assert platt.apply(score)[:, 0] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("metric, reference", [("mcc", matthews_corrcoef), ("f1", f1_score)])
def test_the_threshold_is_the_best_for_the_named_metric(margins, metric, reference):
    score, y = expit(margins[0][:90, None]), margins[2][:90]
    rule = Threshold()
    rule.fit(score, predictions(), objective(y, metric))
    assert reference(y, rule.apply(score, predictions())) == max(
        reference(y, score[:, 0] >= cut) for cut in score[:, 0]
    )


def test_trusting_the_probabilities_steadies_the_threshold():
    rng = np.random.default_rng(0)
    score, found = expit(rng.normal(-2, 0.4, (2000, 1))), {0.0: [], 0.7: []}
    for y in (rng.random((30, 2000)) < score[:, 0]).astype(int):
        for trust, thresholds in found.items():
            (rule := Threshold(trust)).fit(score, predictions(), objective(y))
            thresholds.append(rule.threshold_)
    assert np.std(found[0.7]) < np.std(found[0.0]) / 2


def test_top_n_overall_by_slice_and_with_ties():
    score, query = np.array([[0.9], [0.8], [0.7], [0.3], [0.2], [0.2]]), np.array([5, 5, 5, 2, 2, 2])
    assert list(TopN(2, "all").apply(score, predictions(query))) == [1, 1, 0, 0, 0, 0]
    assert list(TopN(0.5, "all").apply(score, predictions(query))) == [1, 1, 1, 0, 0, 0]
    assert list(TopN(2, "slice").apply(score, predictions(query))) == [1, 1, 0, 1, 0, 0]
    assert list(TopN(9, "slice").apply(score, predictions(query))) == [1] * 6


def test_the_checks_flag_twins_bunching_and_a_falling_hit_rate(margins):
    first, second, y = margins
    (twins,) = alike_models(predictions(one=first, twin=first + second / 10, other=second))
    assert "one and twin" in twins and "other (" not in twins
    assert distribution_faults(expit(first), y) == []
    assert "bunch up" in distribution_faults(0.3 + first / 1000, y)[0]
    assert "hit rate falls" in distribution_faults(expit(np.where(first > 1.3, -9, first)), y)[0]


@pytest.mark.parametrize("blender", ["auto", "rank", "mean"])
def test_a_row_scores_the_same_alone_as_in_a_batch(train, make_table, blender):
    overrides = ["model=[lightgbm,xgboost,mlp]", "features=[blocks,ranks]", "features.blocks.count=2"]
    run = train(make_table(), *overrides, "splitter.folds=2", "model.mlp.epochs=3", f"blender={blender}")
    new = make_table(50, seed=1)
    alone = [run.predict(new.iloc[[row]])["score"].item() for row in range(50)]
    assert alone == pytest.approx(run.predict(new)["score"], abs=1e-5)


def test_the_tails_override_is_on_only_where_it_helps(cli):

    common = ["experiment=tails", "model=linear", "splitter.folds=2", "tracking=none", "engine.cores=1"]
    helped, useless = (
        outfold.train(overrides=[*common, "dataset.rows=3000", f"dataset.revealed={share}"])
        for share in (1, 0)
    )
    assert helped.metrics["overrides"] > 0 and helped.metrics["override_gain"] > 0
    error = (helped.oof["level"] - helped.oof["blend"]) ** 2
    assert helped.metrics["override_gain"] == pytest.approx(error.mean() - helped.metrics["mse"])
    assert useless.metrics["overrides"] == 0
    cli("train", *common, "model.boundaries.at=[99]", code=1)


def test_top_n_of_a_number_marks_each_slices_best_rows(train, make_table):
    frame = make_table(300, "regression").assign(s=np.arange(300) // 10)
    run = train(frame, "model=linear", "decision=top_n", "decision.n=2", "decision.per=slice", slice="s")
    for output in (run.oof, run.predict(frame)):
        best = output["prediction"].groupby(frame["s"]).rank(ascending=False) <= 2
        assert list(output["selected"]) == list(best)
