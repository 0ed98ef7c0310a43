import numpy as np
import pandas as pd
import pytest

from outfold.engine.screening import Screening

MODELS = ["model=[lightgbm,kernel,linear,forest]", "model.lightgbm.rounds=150", "model.forest.trees=10"]


@pytest.fixture
def smooth():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(450, 3)), columns=list("abc"))
    return frame.assign(y=np.sin(2 * frame["a"] + frame["b"]) + rng.normal(0, 0.05, 450))


def test_weak_models_stop_after_the_first_fold_and_the_rest_are_untouched(train, smooth):
    run = train(smooth, *MODELS, "splitter.folds=3", "may_drop=[forest,kernel]", "refit=true")
    assert list(run.validation.by_model) == ["lightgbm", "kernel", "linear"]
    assert any("no use for forest" in note for note in run.info.notes)
    assert (run.metrics["fits_trained"], run.metrics["fits_reused"]) == (12, 0)
    whole = train(smooth, *MODELS, "splitter.folds=3")
    assert whole.metrics["fits_trained"] == 2
    assert run.metrics["mse"] == pytest.approx(whole.metrics["mse"], rel=0.02)


def test_fixed_weights_keep_every_model(train, smooth):
    run = train(smooth, *MODELS, "splitter.folds=3", "may_drop=[forest]", "blender.weights=[1,1,1,1]")
    assert len(run.validation.by_model) == 4


def test_a_model_stays_if_either_half_has_a_use_for_it():
    models = ["first", "good", "fair", "liked once", "idle"]
    weights = np.array([[0, 0.6, 0.1, 0.3, 0], [0, 1, 0, 0, 0]])
    errors = np.array([[1.2, 1, 1.1, 1.3, 1.4]] * 2)
    assert Screening(models, weights, errors).weak(models) == ["idle"]
    errors[:, 0] = 2
    assert Screening(models, weights, errors).weak(models) == ["first", "idle"]
