import numpy as np
import pandas as pd
import pytest

from outfold.data.files import ReadOptions
from outfold.data.roles import Roles
from outfold.data.schema import load_table
from outfold.forecast.panel import Panel

CLOSE = {
    "days as numbers": [20180128, 20180129, 20180130, 20180131],
    "with a code for unknown": [0, 20180128, 20180129, 20180130],
    "epoch seconds": [1_700_000_000, 1_700_000_030],
    "fractional epoch": [1_700_000_000.25, 1_700_000_000.5],
    "far clusters": [1_000_000_000, 1_000_000_001, 1_700_000_000, 1_700_000_001],
    "beyond float64": [10**18 + 1, 10**18 + 2, 10**18 + 3],
    "latitudes": [52.5200001, 52.5200002, 52.5200003],
    "dates": pd.date_range("2024-05-01 10:00", periods=4, freq="s"),
}


def encoded(frame, **roles):
    return load_table(frame.assign(y=1), Roles(("y",), **roles), ReadOptions())[0]


@pytest.mark.parametrize("name", CLOSE)
def test_close_values_stay_apart_and_in_order(name):
    column = pd.Series(CLOSE[name]).sample(300, replace=True, random_state=0).reset_index(drop=True)
    feature = encoded(column.to_frame("x")).features.values[:, 0]
    assert pd.Series(feature).rank().equals(column.rank())


def test_ordinary_columns_are_only_rounded():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "kelvin": rng.normal(300, 1, 20_000),
            "volume": rng.lognormal(18, 1, 20_000).astype(np.int64),
            "sum": rng.choice([0.1 + 0.2, 0.3], 20_000),
            "blank": np.nan,
        }
    )
    np.testing.assert_array_equal(encoded(frame).features.values, frame.to_numpy(np.float32))


def test_a_forecast_sees_the_amounts_of_the_file():
    frame = pd.DataFrame({"t": range(50), "open_interest": 10**9 + np.arange(50)})
    np.testing.assert_array_equal(Panel(encoded(frame, time="t")).observed("open_interest"), frame.iloc[:, 1])


def test_a_saved_model_tells_days_and_times_of_day_apart(train):
    rng = np.random.default_rng(0)
    day, minute = rng.integers(4, size=600), rng.integers(24 * 60, size=600)
    frame = pd.DataFrame(
        {"day": 20180128 + day, "at": [f"{each // 60}:{each % 60:02}:00" for each in minute]}
    )
    frame["y"] = ((day % 2 == 1) & (minute > 600)).astype(int)
    run = train(frame[:500], "splitter.folds=2")
    assert run.value > 0.9
    assert (run.predict(frame[500:])["prediction"] == frame["y"][500:]).mean() > 0.95
