from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.schema import Repairs
from outfold.datasets.stocks import simulate_stocks
from outfold.errors import UserError

ROLES = {"time": "date", "series": "ticker", "price": "close", "horizon": 2}
STOCKS = ["experiment=stocks", "dataset=file", *(f"dataset.{key}={each}" for key, each in ROLES.items())]
QUICK = ["tracking=none", "engine.cores=1", "splitter.folds=2"]


@pytest.fixture(scope="module")
def prices():
    """Unsorted, with listings, delistings and missing days."""
    return simulate_stocks(10, 440, sharpe=8).sample(frac=0.97, random_state=0).reset_index(drop=True)


@pytest.fixture(scope="module")
def days(prices):
    return pd.DatetimeIndex(prices["date"].unique()).sort_values()


@pytest.fixture(scope="module")
def run(prices, days, tmp_path_factory):
    """With each kind of step that looks back, one upon another. It is loaded from its folder."""
    words = [*STOCKS, *QUICK, "model=[lightgbm,seq2seq]", "model.seq2seq.epochs=2"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stocks"))
        own = "+features.history.expressions.trend='zscore(signal, 8)'"
        return outfold.load(outfold.train(prices[prices["date"] < days[420]], [*words, own]).folder.resolve())


def features_of(run, frame):
    (ensemble,) = run.predictor.ensembles
    features = ensemble.members[0].pipeline.transform(ensemble.schema.encode(frame, Repairs.none()))
    return pd.DataFrame(features.values, frame.index, features.names)


def test_prices_give_way_to_returns(run, prices):
    features = features_of(run, prices)
    close = prices.pivot(index="date", columns="ticker", values="close")
    expected = np.log(close / close.shift(5)).unstack()[zip(prices["ticker"], prices["date"], strict=True)]
    np.testing.assert_allclose(features["return_5"], expected, atol=1e-6)
    assert {"signal", "trend", "return_1 window 9"} <= set(features)
    assert not {"open", "high", "low", "close", "volume"} & set(features)


def test_all_folds_share_one_pass_over_the_prices(run):
    assert len([*run.folder.parents[1].glob("cache/shared-*.entry")]) == 1


@pytest.mark.parametrize("seed", range(6))
def test_changing_later_rows_moves_no_earlier_feature(run, prices, days, seed):
    rng = np.random.default_rng(seed)
    is_later = prices["date"] > days[rng.integers(1, len(days) - 1)]
    later = prices[is_later].sample(frac=0.7, random_state=seed)
    numbers = later.select_dtypes("number")
    later[numbers.columns] = numbers * rng.lognormal(size=numbers.shape)
    later.loc[rng.random(len(later)) < 0.1, "close"] = np.nan
    listed = later[later["ticker"] == later["ticker"].iloc[0]].assign(ticker="AAA")
    changed = pd.concat([prices[~is_later], later, listed], ignore_index=True)
    np.testing.assert_array_equal(
        features_of(run, changed)[: (~is_later).sum()], features_of(run, prices)[~is_later]
    )


def test_the_order_of_the_rows_changes_no_feature(run, prices):
    ordered = features_of(run, prices.sort_values(["ticker", "date"]))
    pd.testing.assert_frame_equal(ordered.sort_index(), features_of(run, prices), check_exact=True)


def test_live_scores_equal_those_of_the_whole_file(run, prices, days):
    whole = run.predict(prices, in_sample=True)
    assert list(whole) == ["date", "ticker", "prediction"]
    assert whole["prediction"].nunique() > len(whole) / 2
    inputs = [
        (prices["date"] == days[420], None),  # the day after training, alone
        (prices["date"] >= days[420], days[430]),  # the days since then
        (prices["date"] >= days[410], days[439]),  # and some that the model has kept
        (prices["date"].notna(), days[425]),
    ]
    for given, since in inputs:
        live = outfold.predict(run, prices[given], since=since and str(since))
        assert live["date"].min() == (since or days[420])
        pd.testing.assert_frame_equal(live, whole.loc[live.index], rtol=0, atol=1e-6)


def test_a_gap_after_training_is_refused_with_what_to_send(run, prices, days):
    with pytest.raises(UserError, match=f"send all rows from {days[419].date()}"):
        run.predict(prices[prices["date"] == days[430]])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(close=[0, *rows["close"][1:]]), "0 or less"),
        (lambda rows: pd.concat([rows, rows[:1]]), "repeated within a series"),
        (lambda rows: rows.drop(columns="ticker"), "ticker"),
    ],
)
def test_bad_new_rows_are_refused(run, prices, days, spoil, message):
    with pytest.raises(UserError, match=message):
        run.predict(spoil(prices[prices["date"] == days[420]]))


@pytest.mark.parametrize(
    ("expression", "message"),
    [("lag(close, -1)", "expressions.own: lag .* only look back"), ("lag(forward_return, 1)", "no column")],
)
def test_an_expression_cannot_see_the_future_or_the_label(prices, expression, message):
    config = compose("train", [*STOCKS, f"+features.history.expressions.own='{expression}'"]).config
    with pytest.raises(UserError, match=message):
        build_experiment(config, load_dataset(config, prices))


ROLLING_STEP = """
from outfold.data.table import Column
from outfold.features.pipeline import Step


class Rolling(Step):
    {declaration}

    def transform(self, table):
        rows = table.frame.assign(x=table.features.values[:, 0]).sort_values("hour")
        mean = rows.groupby("machine")["x"].transform(lambda x: x.rolling(20).mean())
        features, room = table.features.widened((Column("mean", "mean"),))
        room[:, 0] = mean.loc[table.frame.index]
        return features
"""


@pytest.fixture(scope="module")
def sensors():
    """A fault follows a rise in `heat`, which its level does not show."""
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([range(6), range(250)], names=["machine", "hour"]).to_frame(index=False)
    rise = rng.normal(size=(6, 250))
    fault = rise.ravel() + rng.normal(0, 0.3, len(keys)) > 0
    return keys.assign(heat=rise.cumsum(axis=1).ravel(), noise=rng.normal(size=len(keys)), y=fault * 1)


def test_other_columns_get_a_history_only_where_it_helps(train, sensors):
    def trained(frame):
        words = "features=history", "model=linear", "splitter.folds=2"
        run = train(frame, *words, time="hour", series="machine")
        return run.metrics["mcc"], set(features_of(run, frame)), run.predictor.ensembles[0].tail

    mcc, names, _ = trained(sensors)
    assert mcc > 0.7
    assert "heat change 1" in names
    _, names, tail = trained(
        sensors.assign(
            y=(sensors["noise"] + sensors["y"].sample(frac=1, random_state=0).to_numpy() > 0.5) * 1
        )
    )
    assert names == {"heat", "noise"}
    assert tail is None


def test_seq2seq_finds_classes_in_the_recent_history(train, sensors):
    words = "features=raw", "splitter.folds=2", "model.seq2seq.epochs=30"
    run = train(sensors, "model=seq2seq", *words, time="hour", series="machine")
    alone = train(sensors, "model=linear", *words[:2], time="hour", series="machine")
    assert run.metrics["mcc"] > alone.metrics["mcc"] + 0.3


@pytest.mark.parametrize("declaration", ["lookback = 19", "row_wise = False"])
def test_a_users_step_gets_its_history_too(train, sensors, declaration, monkeypatch):
    module = f"rolling_{declaration.split()[0]}"
    Path(f"{module}.py").write_text(ROLLING_STEP.format(declaration=declaration))
    monkeypatch.syspath_prepend(Path.cwd())
    words = "features=raw", f"+features.own._target_={module}.Rolling", "model=linear", "splitter.folds=2"
    is_new = sensors["hour"] == 249
    run = train(sensors[~is_new], *words, time="hour", series="machine")
    pd.testing.assert_frame_equal(run.predict(sensors[is_new]), run.predict(sensors, in_sample=True)[is_new])
