import numpy as np
import pandas as pd
import pytest

import outfold
from outfold.numerics.power import PowerTransform

QUICK = ["splitter.folds=2", "model.lightgbm.rounds=80"]


def prices(rows, seed=0):
    """Errors that multiply, so the mean lies a third above the median."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    mean = np.exp(3 + 0.6 * frame["a"] + 0.4 * frame["b"])
    return frame.assign(y=mean * rng.lognormal(-0.28, 0.75, rows)), mean


def growing(days):
    rng, date = np.random.default_rng(0), pd.date_range("2022-01-03", periods=days)
    frame = pd.DataFrame({"date": date.repeat(2), "x": rng.normal(size=2 * days)})
    level = 0.1 * (frame.index // 2) + frame["x"] + 6 * (frame["date"].dt.weekday > 4)
    return frame.assign(y=level - 20 + rng.normal(0, 0.5, len(frame)))


def shapes(run):
    members = run.predictor.ensembles[0].members
    return [step.shape_ for each in members for step in each.pipeline.steps if hasattr(step, "shape_")]


def test_a_long_tail_is_learned_by_its_logarithm_and_still_gives_the_mean(train):
    (frame, _), (new, mean) = prices(2000), prices(2000, seed=1)
    run = outfold.load(train(frame, "model=linear", "splitter.folds=2").folder)
    plain = train(frame, "model=linear", "splitter.folds=2", "task.transform=none")
    got, got_plain = (each.predict(new)["prediction"] for each in (run, plain))
    assert {each.power.exponent for each in shapes(run)} == {0}
    assert {each.power.exponent for each in shapes(plain)} == {1}
    assert got.mean() == pytest.approx(mean.mean(), rel=0.08)
    assert np.mean((got - mean) ** 2) < np.mean((got_plain - mean) ** 2) / 3


def test_errors_that_add_keep_the_plain_scale(train):
    frame, mean = prices(1500)
    frame["y"] = 30 + mean + np.random.default_rng(1).normal(0, 8, len(frame))
    assert 0 not in {each.power.exponent for each in shapes(train(frame, *QUICK))}


def test_mostly_zeros_get_no_logarithm():
    claims = np.random.default_rng(0).lognormal(size=1000) * (np.arange(1000) % 5 == 0)
    assert [each.exponent for each in PowerTransform.candidates(claims)] == [1, 0.5]


@pytest.mark.parametrize("roles", [{"time": "date", "horizon": 0}, {}], ids=["role", "no role"])
def test_trees_continue_a_trend_and_see_the_weekday(train, roles):
    frame = growing(400)
    earlier, later = frame[:600], frame[600:]
    run = outfold.load(train(earlier, *QUICK, **roles).folder)
    # Without the trend the error is 5.8, and without the weekday 2.7.
    assert np.sqrt(np.mean((run.predict(later)["prediction"].to_numpy() - later["y"]) ** 2)) < 1.5
    far = run.predict(later[:1].assign(date=pd.Timestamp("2090-01-02")))["prediction"].item()
    assert far < earlier["y"].max() + 1.1 * np.ptp(earlier["y"])


def test_tree_values_add_up_in_the_targets_units(train):
    frame = growing(300).assign(y=lambda each: np.exp(each["y"] / 10))
    run = train(frame, *QUICK, time="date", horizon=0)
    assert all(each.trend and each.power.exponent < 1 for each in shapes(run))
    explanation = outfold.explain(run, frame=frame)
    rows, values = explanation.shapley.rows, explanation.shapley.values
    assert (rows["base"] + values.sum(axis=1)).to_numpy() == pytest.approx(rows["output"], abs=1e-4)
    assert rows["output"].mean() == pytest.approx(run.oof["lightgbm"].mean(), rel=0.02)


def test_noise_gets_no_trend_and_no_calendar(train):
    frame = growing(500).assign(y=np.random.default_rng(3).normal(size=1000))
    (member,) = train(frame, *QUICK, time="date", horizon=0).predictor.ensembles[0].members
    assert [step.parts_ for step in member.pipeline.steps if hasattr(step, "parts_")] == [[]]
    assert member.pipeline.steps[-1].shape_.trend is None
