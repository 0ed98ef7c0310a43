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
