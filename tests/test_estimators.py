import pickle
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import outfold

QUICK = ["model=linear", "features=raw", "splitter.folds=2", "engine.cores=1"]


@pytest.fixture(autouse=True)
def leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert not [each for each in Path().iterdir() if not each.name.startswith("sklearn_testing")]


@pytest.mark.parametrize("estimator", [outfold.Classifier, outfold.Regressor])
def test_the_interface_is_scikit_learns(estimator):
    assert len(check_estimator(estimator(QUICK), legacy=False)) > 10


def test_a_regressor_is_cross_validated_in_a_pipeline_that_passes_text_on(make_table):
    frame = make_table(300, "regression")
    filling = make_column_transformer((SimpleImputer(), ["c"]), remainder="passthrough")
    pipeline = make_pipeline(filling, outfold.Regressor(QUICK))
    assert cross_val_score(pipeline, frame.drop(columns="y"), frame["y"], cv=2).min() > 0.75


def test_labels_come_back_as_given_and_a_pickled_classifier_needs_no_folder(make_table):
    frame = make_table(300, "multiclass").assign(customer=np.arange(300) % 50)
    labels = frame.pop("y").map({"low": "a", "mid": "A", "high": "b"})
    fitted = outfold.Classifier([*QUICK, "dataset.group=customer"]).fit(frame, labels)
    copy = pickle.loads(pickle.dumps(fitted))
    assert list(copy.classes_) == ["A", "a", "b"] and "customer" not in copy.predictor_.schema.inputs
    assert np.array_equal(copy.predict_proba(frame), fitted.predict_proba(frame))
    assert copy.score(frame, labels) > 0.6


def test_a_named_metric_moves_the_cut_from_the_likeliest_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = X[:, 0] + rng.normal(size=400) > 1.8
    fitted = outfold.Classifier([*QUICK, "metric=mcc"]).fit(X, y)
    likeliest = fitted.predict_proba(X)[:, 1] > 0.5
    assert fitted.predict(X).sum() > likeliest.sum()
    assert np.array_equal(fitted.set_params(overrides=QUICK).predict(X), likeliest)


def test_a_mistake_is_both_a_user_error_and_a_value_error():
    with pytest.raises(ValueError, match="no model 'linaer'") as raised:
        outfold.Regressor(["model=linaer"]).fit(pd.DataFrame({"a": range(9)}), range(9))
    assert isinstance(raised.value, outfold.UserError)
