import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax

import outfold
from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator, Platt
from outfold.blending.diagnostics import alike_models
from outfold.blending.predictions import Objective, Predictions
from outfold.blending.stack import Stack
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth
from outfold.numerics.links import probability_of
from outfold.numerics.logistic import gradient_and_hessian

TASKS = ["binary", "multiclass", "regression"]


def specialists(task, rows=4000, signal=True):
    """One model is sharp where the margin is low, and the other where it is high."""
    rng = np.random.default_rng(0)
    margin = 2 * rng.normal(size=(rows, 3 if task == "multiclass" else 1))
    low, high = (margin + rng.normal(size=margin.shape) * 2 * expit(3 * side * margin) for side in (1, -1))
    noisy = signal * margin + (rng.gumbel if task == "multiclass" else rng.logistic)(size=margin.shape)
    y = {"binary": (noisy[:, 0] > 0).astype(int), "multiclass": noisy.argmax(1), "regression": noisy[:, 0]}
    link, metric = (np.asarray, "rmse") if task == "regression" else (probability_of, "log_loss")
    scores = Predictions({"low": link(low), "high": link(high)}, {})
    return scores, Objective(task, find_metric(metric, task), Truth(y[task]))


def value_on_new_rows(blender, predictions, objective):
    seen, new = np.arange(2000), np.arange(2000, 4000)
    calibrator = Calibrator() if objective.task == "regression" else Platt()
    blender.fit(predictions.take(seen), objective.take(seen))
    calibrator.fit(blender.apply(predictions.take(seen)), objective.take(seen))
    return objective.take(new).signed_value(calibrator.apply(blender.apply(predictions.take(new))))


@pytest.mark.parametrize("task", TASKS)
def test_it_beats_the_average_where_models_specialise(task):
    stacked, averaged = (
        value_on_new_rows(each("margin", "regress"), *specialists(task)) for each in (Stack, Blender)
    )
    assert stacked > averaged + 0.002


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("rows", "signal"), [(4000, False), (300, True)])
def test_on_noise_or_few_rows_it_is_the_average(task, rows, signal):
    predictions, objective = specialists(task, rows, signal)
    stack, average = Stack("margin", "regress"), Blender("margin", "regress")
    stack.fit(predictions, objective)
    average.fit(predictions, objective)
    np.testing.assert_array_equal(stack.apply(predictions), average.apply(predictions))


def test_the_newton_sums_are_those_of_the_log_loss():
    rng = np.random.default_rng(0)
    terms, y, at = rng.normal(size=(30, 3, 2)), np.eye(3)[rng.integers(3, size=30)], np.array([0.3, -0.5])

    def sums(point):
        return gradient_and_hessian(terms, softmax(terms @ point, axis=1), y, logistic=True)

    slope = approx_fprime(at, lambda point: -(y * np.log(softmax(terms @ point, axis=1))).sum())
    np.testing.assert_allclose(sums(at)[0], slope, rtol=1e-4)
    np.testing.assert_allclose(sums(at)[1], approx_fprime(at, lambda point: sums(point)[0]), rtol=1e-4)


def test_a_stacked_run_is_saved_and_explained(train, make_table):
    frame = make_table(900, "regression")
    frame["y"] = np.exp(frame["y"] / 2)  # a bend that neither model follows
    words = ["model=[linear,lightgbm]", "model.lightgbm.rounds=6", "features=raw", "splitter.folds=3"]
    run = outfold.load(train(frame, *words, "blender=stack").folder)
    assert run.predictor.post_processing.blender.coefficients_ is not None
    assert run.value < min(run.validation.by_model.values())
    shapley = outfold.explain(run, ["rows=2"], frame=frame).shapley
    np.testing.assert_allclose(shapley.values.sum(axis=1), shapley.rows.eval("output - base"), rtol=1e-4)


def test_many_alike_models_make_a_short_note():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(200, 1))
    scores = {f"m{number}": shared + rng.normal(0, 0.01, shared.shape) for number in range(30)}
    (note,) = alike_models(Predictions(scores, {}))
    assert note.endswith("and 429 more pairs.")
