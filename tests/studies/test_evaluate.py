"""`evaluate` scores only rows that are new to the model, and gives an interval only where one can hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef

import outfold
from outfold import UserError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def mcc_of(run, rows):
    return matthews_corrcoef(rows["y"], run.predict(rows)["prediction"])


@pytest.mark.parametrize("number", [None, "a feature", "the id"])
def test_training_rows_are_recognised_one_by_one(train, make_table, number):
    past, new = make_table(400), make_table(200, seed=1)
    mixed = pd.concat([past.head(250), new]).sample(frac=1, random_state=0)
    if number:
        past, mixed, new = (each.assign(key=range(len(each))) for each in (past, mixed, new))
    run = train(past, **{"id": "key"} if number == "the id" else {})
    mixed.to_csv("mixed.csv", index=False)
    with pytest.warns(UserWarning, match="250 of 450 rows were trained on"):
        figures = outfold.evaluate(run, "mixed.csv")
    assert (figures["rows"], figures["rows_left_out"]) == (200, 250)
    assert figures["mcc"] == pytest.approx(
        mcc_of(run, mixed[mixed["a"].isin(new["a"]) & mixed["b"].isin(new["b"])])
    )
    with pytest.raises(UserError, match="All 400 rows were trained on"):
        outfold.evaluate(run, past.sample(frac=1, random_state=0))
    assert outfold.evaluate(run, past, in_sample=True)["rows"] == 400


@pytest.mark.parametrize("roles", [{"ignore": "t"}, {"time": "t", "horizon": 3}])
def test_the_whole_file_scores_as_its_holdout(train, make_table, roles):
    frame = make_table(600).assign(t=np.arange(600) // 4)
    run = train(frame, holdout=0.2, **roles)
    whole, held = outfold.evaluate(run, frame), outfold.evaluate_holdout(run, frame)
    assert (whole["rows"], whole["mcc"]) == (held["rows"], held["mcc"]) and held["rows"] == 120


def test_new_rows_that_equal_training_rows_by_chance_are_scored(train):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(4, size=(1600, 3))).add_prefix("x")
    frame["y"] = frame["x0"] + rng.normal(size=1600) > 2
    run = train(frame[:1000])
    assert outfold.evaluate(run, frame[1000:])["rows"] == 600
    assert outfold.evaluate(run, frame.sample(frac=1, random_state=0))["rows"] == 600


@pytest.mark.parametrize("horizon", [20, "20D", "end"])
def test_rows_whose_labels_overlap_training_are_left_out(train, make_table, horizon):
    days = pd.date_range("2024-01-01", periods=600).repeat(3)
    frame = make_table(1800).assign(t=days, **{"end": days + pd.Timedelta("20D")} if horizon == "end" else {})
    run = train(frame[:1200], "model=linear", time="t", horizon=horizon)
    with pytest.raises(UserError, match=r"All 15 rows .* overlap"):
        outfold.evaluate(run, frame[1200:1215])
    assert len(run.predict(frame[1200:1215].drop(columns="end", errors="ignore"))) == 15
    figures = outfold.evaluate(run, frame[1200:])
    assert (figures["rows"], figures["rows_left_out"]) == (540, 60)
    assert figures["mcc"] == pytest.approx(mcc_of(run, frame[1260:])) and "mcc_low" in figures
    assert outfold.evaluate(run, frame[1500:])["rows"] == 300
    for horizons in (1, 2):
        with pytest.warns(UserWarning, match="no 95% interval"):
            assert "mcc_low" not in outfold.evaluate(run, frame[1500 : 1500 + 60 * horizons])
