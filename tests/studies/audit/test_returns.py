"""Columns that hold a part of a return label, and strong columns that do not."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.studies.audit.checks import run_checks
from outfold.studies.audit.quick import quick_findings

DAYS, STOCKS = 300, 15
DATED = ["dataset.time=day", "dataset.series=stock", "dataset.horizon=5"]


def experiment_of(frame, *words):
    config = compose("train", ["dataset=file", "dataset.target=y", "model=linear", *words]).config
    return build_experiment(config, load_dataset(config, frame))


def panel(**columns):
    frame = pd.DataFrame({name: np.ravel(each) for name, each in columns.items()})
    return frame.assign(day=np.arange(len(frame)) // STOCKS, stock=np.arange(len(frame)) % STOCKS)


@pytest.fixture
def stocks():
    """`y` is the next five days' return, and `tomorrow` is the first of them."""
    rng = np.random.default_rng(0)
    risk = np.tile(rng.uniform(0.005, 0.04, STOCKS), (DAYS, 1))
    daily = pd.DataFrame(risk * rng.normal(size=(DAYS, STOCKS)) + rng.normal(0, 0.01, (DAYS, 1)))
    week = daily.rolling(5).sum()
    return panel(y=week.shift(-5), tomorrow=daily.shift(-1), week=week, risk=risk, price=daily.cumsum())


@pytest.mark.parametrize(
    "label, words",
    [
        (lambda frame: frame["y"], []),
        (lambda frame: 100 * frame["y"], []),
        (lambda frame: frame["y"], ["dataset.above=0"]),
        (lambda frame: frame.groupby("day")["y"].rank(pct=True), []),
        (lambda frame: np.sign(frame["y"]), []),
    ],
)
def test_a_part_of_the_label_is_named_and_nothing_else(stocks, label, words):
    (said,) = quick_findings(experiment_of(stocks.assign(y=label), *DATED, *words).dataset)
    assert "'tomorrow' is a likely leak" in said


def test_it_fails_the_audit(stocks):
    experiment = experiment_of(stocks, *DATED)
    assert [each.columns for each in run_checks(experiment).leaks] == [("tomorrow",)]


@pytest.mark.parametrize("memory", [-0.5, 0, 0.5, 0.9])
def test_a_target_that_is_no_return_may_be_easy_to_predict(memory):
    cause, noise = np.random.default_rng(0).normal(size=(2, DAYS, STOCKS))
    y = pd.DataFrame(lfilter([1], [1, -memory], cause + noise, axis=0))
    assert quick_findings(experiment_of(panel(y=y, before=y.shift(), cause=cause), *DATED).dataset) == []


def test_a_class_of_one_row_hides_no_giveaway(make_table):
    frame = make_table(400, "multiclass").assign(copy=lambda frame: frame["y"])
    frame.loc[7, "y"] = "lone"
    assert "'copy' alone predicts" in quick_findings(experiment_of(frame).dataset)[0]
