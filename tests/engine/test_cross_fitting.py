"""Nothing that makes a row's prediction may depend on that row's label, or on one that overlaps it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

from outfold.blending.predictions import Objective
from outfold.engine.cross_validation import cross_fit, post_process
from outfold.metrics.classification import MCC


@pytest.fixture(scope="module")
def runs(train, make_table, tmp_path_factory):
    frame = make_table(1200).assign(t=np.arange(1200) // 6)
    roles = {"plain": {"ignore": "t"}, "dated": {"time": "t", "horizon": 8}}
    folder = tmp_path_factory.mktemp("runs")
    where = [f"cache.dir={folder}/cache", f"ledger={folder}/ledger"]
    return {
        name: train(
            frame, "model=[lightgbm,linear]", f"hydra.run.dir={folder / name}", *where, **each
        ).validation
        for name, each in roles.items()
    }


def with_labels_flipped(oof, rows):
    target = np.where(rows, 1 - oof.truth.target, oof.truth.target)
    return replace(oof, truth=replace(oof.truth, target=target))


def learned_by_fold(validation, oof):
    by_fold = cross_fit(oof, validation.post_processing, oof.predictions, Objective("binary", MCC, oof.truth))
    return {
        fold: (
            post_processing.blender.weights_,
            post_processing.calibrator.slope_,
            *post_processing.calibrator.offset_,
            post_processing.decision.threshold_,
        )
        for fold, post_processing in by_fold.items()
    }


@pytest.mark.parametrize("kind", ["plain", "dated"])
@pytest.mark.parametrize("fold", [0, 2])
def test_a_folds_weights_calibration_and_threshold_ignore_its_labels(runs, kind, fold):
    validation, oof = runs[kind], runs[kind].oof
    changed = with_labels_flipped(oof, oof.fold == fold)
    before, after = learned_by_fold(validation, oof), learned_by_fold(validation, changed)
    assert after[fold] == before[fold]
    assert all(old != new for old, new in zip(before[4], after[4], strict=True))  # each does read labels

    scored, own = (
        post_process(changed, validation.task, validation.post_processing, MCC, ()),
        oof.fold[oof.validated] == fold,
    )
    assert np.array_equal(scored.score[own], validation.score[own])
    assert np.array_equal(scored.prediction[own], validation.prediction[own])


def test_with_a_time_they_also_ignore_later_and_overlapping_labels(runs):
    validation, oof = runs["dated"], runs["dated"].oof
    day = oof.row // 6
    start, before = day[oof.fold == 2].min(), learned_by_fold(validation, oof)
    assert learned_by_fold(validation, with_labels_flipped(oof, day >= start - 8))[2] == before[2]
    assert learned_by_fold(validation, with_labels_flipped(oof, day >= start - 9))[2] != before[2]


def test_a_rows_score_from_a_model_ignores_its_own_label(train, make_table):
    """Through the features, the fit and the stopping round."""
    frame = make_table(600).assign(part=np.arange(600) % 3)
    before = train(frame, fold="part").oof
    for row in range(0, 12, 3):
        flipped = frame.assign(y=frame["y"].mask(frame.index == row, 1 - frame["y"]))
        assert train(flipped, fold="part").oof["lightgbm"][row] == before["lightgbm"][row]


def test_on_noise_the_tuned_score_is_flattered_and_the_honest_one_is_not(train):
    figures = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(300, 6))).assign(y=rng.integers(2, size=300))
        run = train(frame, "model=[lightgbm,linear]", "decision=threshold", "blender.weights=search")
        assert run.metrics["mcc"] == pytest.approx(matthews_corrcoef(run.oof["y"], run.oof["prediction"]))
        figures.append(run.metrics)
    mean = pd.DataFrame(figures).mean()
    assert mean["mcc"] < 0.05 < mean["mcc_tuned"] - 0.03
    assert mean["mcc_tuned"] - mean["mcc"] > 0.06


def test_the_saved_folds_are_pooled_in_log_odds(train, make_table):
    run, new = train(make_table()), make_table(50, seed=1)
    (ensemble,) = run.predictor.ensembles
    table = run.predictor.score(new, False, None).table
    each = np.array(
        [member.outputs(member.pipeline.transform(table))["lightgbm"] for member in ensemble.members], float
    )
    odds = np.prod(each / (1 - each), axis=0) ** (1 / len(each))
    assert ensemble.predictions(table).scores["lightgbm"] == pytest.approx(odds / (1 + odds), rel=1e-4)
