import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score


def test_the_figures_are_those_of_oof_parquet(train, make_table):
    run = train(make_table(), "model=[lightgbm,linear]", "seeds=[3,4]")
    oof, figures = run.oof, run.metrics
    assert list(oof) == ["row", "fold", "y", "lightgbm", "linear", "blend", "prediction"]
    assert figures["mcc"] == pytest.approx(matthews_corrcoef(oof["y"], oof["prediction"]))
    assert figures["auc"] == pytest.approx(roc_auc_score(oof["y"], oof["blend"]))
    assert figures["mcc_low"] < figures["mcc"] < figures["mcc_high"]
    assert (figures["fits_trained"], figures["fits_reused"]) == (5 * 2 + 5, 0)  # linear has no seed


@pytest.mark.slow
def test_copied_rows_in_groups_earn_nothing(train):
    honest = []
    for seed in range(8):  # 200 labels are few, so one table's score is mostly luck
        rng = np.random.default_rng(seed)
        groups = pd.DataFrame(rng.normal(size=(200, 5))).assign(y=rng.integers(2, size=200), g=range(200))
        frame = groups.loc[groups.index.repeat(10)]
        honest.append(train(frame, group="g").metrics)
    mean = pd.DataFrame(honest).mean()
    assert mean["auc"] == pytest.approx(0.5, abs=0.04)
    assert mean["mcc_low"] < -0.1 < 0.1 < mean["mcc_high"]  # as wide as for 200 rows, not 2,000
    assert train(frame, "splitter=kfold", ignore="g").metrics["auc"] > 0.9


@pytest.mark.parametrize("roles", [{"ignore": "t"}, {"time": "t"}])
def test_the_saved_model_behaves_on_fresh_rows_as_the_run_reported(train, make_table, roles):
    frame = make_table(12_000).assign(t=np.arange(12_000) // 10)
    frame["y"] *= np.random.default_rng(1).random(12_000) < 0.4  # a weaker signal, where spreads differ more
    run, fresh = train(frame[:4000], "model=[lightgbm,linear]", **roles), frame[4000:]
    scores = run.predict(fresh)
    assert scores["prediction"].mean() == pytest.approx(run.oof["prediction"].mean(), abs=0.05)
    by_quarter = scores.assign(y=fresh["y"]).groupby(pd.qcut(scores["score"], 4), observed=True).mean()
    assert by_quarter["score"].to_numpy() == pytest.approx(by_quarter["y"], abs=0.05)
    assert (
        run.metrics["mcc_low"] < matthews_corrcoef(fresh["y"], scores["prediction"]) < run.metrics["mcc_high"]
    )


def test_with_a_time_the_saved_model_knows_the_latest_rows(train, make_table):
    frame = make_table(1500).assign(t=range(1500), late=lambda rows: (rows["t"] > 1430).astype(int))
    frame.loc[frame["late"] == 1, "y"] = 1
    scores = train(frame, time="t").predict(frame[:200].assign(t=2000, late=1))
    assert scores["score"].mean() > 0.7


def test_the_zone_of_the_time_changes_no_fold(train, make_table):
    instants = pd.date_range("2024-03-29", periods=200, freq="h", tz="UTC")  # across a change of the clocks
    found = []
    for zone in ("UTC", "Asia/Kolkata", "Europe/Berlin"):
        make_table(200).assign(t=instants.tz_convert(zone)).to_csv("t.csv", index=False)
        found.append(train("t.csv", "model=linear", time="t").oof.drop(columns="t"))
    assert found[0].equals(found[1]) and found[0].equals(found[2])
