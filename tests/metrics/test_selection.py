import numpy as np
import pandas as pd
import pytest

from outfold.metrics.metric import Truth
from outfold.metrics.selection import RANK_IC, SPREAD, TURNOVER


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.repeat(np.arange(12), 30), "stock": np.tile(np.arange(30), 12)})
    frame["score"] = rng.normal(size=30)[frame["stock"]] + rng.normal(size=360)
    return frame.assign(gain=(frame["score"] + rng.normal(0, 3, 360)).round()).sample(frac=1, random_state=0)


def measure(metric, panel):
    truth = Truth(panel["gain"].to_numpy(), time=panel["day"].to_numpy(), series=panel["stock"].to_numpy())
    return metric.function(truth, panel["score"].to_numpy())


def test_equal_to_a_loop_over_days(panel):
    days = [day.sort_values("score") for _, day in panel.groupby("day")]
    tops = [set(day["stock"].tail(3)) for day in days]
    assert measure(RANK_IC, panel) == pytest.approx(
        np.mean([d["gain"].corr(d["score"], "spearman") for d in days])
    )
    spreads = [day["gain"].tail(3).mean() - day["gain"].head(3).mean() for day in days]
    assert measure(SPREAD, panel) == pytest.approx(np.mean(spreads))
    assert measure(TURNOVER, panel) == pytest.approx(
        np.mean([len(tops[n] - tops[n - 1]) / 3 for n in range(1, 12)])
    )


def test_timing_the_market_earns_nothing(panel):
    market = panel.assign(gain=panel["gain"] + 100 * panel["day"], score=panel["day"])
    assert measure(RANK_IC, market) == 0


def test_a_time_on_which_all_tie_selects_nothing(panel):
    tied = panel.assign(score=0.3)
    assert measure(SPREAD, tied) == measure(TURNOVER, tied) == 0
    mostly = panel.assign(score=panel["score"].where(panel["day"] == 5, 0.3))
    assert measure(SPREAD, mostly) == pytest.approx(measure(SPREAD, panel[panel["day"] == 5]) / 12)
    assert measure(TURNOVER, mostly) == pytest.approx(1 / 11)


def test_rows_that_tie_at_the_cut_share_it(panel):
    coarse, rng = panel.assign(score=(panel["score"] / 2).round()), np.random.default_rng(0)
    broken = [measure(SPREAD, coarse.assign(score=coarse["score"] + rng.random(360) / 9)) for _ in range(300)]
    assert measure(SPREAD, coarse) == pytest.approx(np.mean(broken), abs=0.08)
    for metric in (SPREAD, TURNOVER):
        assert measure(metric, coarse) == pytest.approx(measure(metric, coarse[::-1]))
    assert measure(TURNOVER, panel.assign(score=panel["stock"] // 10)) == 0


def test_a_run_counts_the_tied_times(train):
    rng, day = np.random.default_rng(0), np.repeat(np.arange(100), 12)
    market = rng.normal(size=100)[day]
    frame = pd.DataFrame({"day": day, "stock": np.tile(np.arange(12), 100), "market": market})
    frame["y"] = market + rng.normal(size=1200)
    run = train(frame, "splitter.folds=2", "model=lightgbm", time="day", series="stock", horizon=1)
    assert (run.metrics["spread"], run.metrics["turnover"]) == (0, 0)
    assert run.metrics["tied_times"] == len(run.oof) // 12
    assert any("every series has the same score" in note for note in run.info.notes)
