import numpy as np
import pandas as pd
import pytest

import outfold
from outfold.datasets.exchange import simulate_exchange
from outfold.errors import UserError

ROLES = {"target": ["volume", "open_interest"], "time": "date", "series": "contract"}
CONTRACTS = ROLES | {"product": "product", "expiry": "expiry"}
SMALL = ["experiment=futures", "splitter.folds=2", "task.forecast.max_rows=3000"]
SPLIT = "2021-04-01"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def exchange():
    return simulate_exchange(years=2).query("product == 'sugar'").reset_index(drop=True)


@pytest.fixture(scope="module")
def run(train, exchange, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    places = [f"hydra.run.dir={folder}/run", f"cache.dir={folder}/cache", f"ledger={folder}/ledger"]
    quick = ["model.seq2seq.epochs=12", "model.seq2seq.averaging=1", "model.svr.max_rows=500"]
    quick += ["model.lightgbm.rounds=40", "model.xgboost.rounds=30"]
    return train(exchange[exchange["date"] < SPLIT], *SMALL, *quick, *places, **CONTRACTS)


@pytest.fixture(scope="module")
def backtest(run, exchange):
    return outfold.predict(run.folder, exchange, since=SPLIT, every=3)


def shops(days=120):
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([list("abc"), pd.date_range("2024-01-01", periods=days)])
    table = table.to_frame(index=False, name=["shop", "day"])
    return table.assign(sales=rng.poisson(100 + 200 * (table["day"].dt.weekday == 5)).astype(float))


def test_the_models_and_their_fusion_beat_the_last_value(run):
    by_model = run.validation.by_model
    assert list(by_model) == ["last", "arima", "svr", "seq2seq", "lightgbm", "xgboost"]
    assert by_model["last"] == pytest.approx(run.metrics["accuracy_last"])
    assert min(by_model[name] for name in ("svr", "seq2seq", "lightgbm", "xgboost")) > by_model["last"] + 0.03
    assert run.metrics["accuracy_low"] > by_model["last"]


def test_oof_holds_the_next_rows_and_gives_the_reported_accuracy(run, exchange):
    past = exchange[exchange["date"] < SPLIT]
    expected = past.groupby("contract")["volume"].shift(-2).iloc[run.oof["row"]]
    np.testing.assert_array_equal(run.oof["actual_volume_2"], expected)
    actual, forecast = (run.oof.filter(like=f"{name}_volume").to_numpy() for name in ("actual", "prediction"))
    assert run.metrics["volume_accuracy"] == pytest.approx(
        1 - np.nansum(abs(actual - forecast)) / np.nansum(actual)
    )


def test_the_report_has_every_breakdown(run):
    page = (run.folder / "report.html").read_text("utf-8")
    for text in "By step", "By product", "By days to expiry", "main contracts alone", "even blend", "step 5":
        assert text in page
    assert "could not be drawn" not in page


def test_a_backtest_gives_every_step_of_every_series_with_a_fair_interval(backtest, exchange):
    assert list(backtest) == ["contract", "origin", "step", "date", "target", "forecast", "low", "high"]
    origins = exchange.loc[exchange["date"] >= SPLIT, "date"].unique()[::3]
    assert len(backtest) == 10 * exchange["date"].isin(origins).sum()
    assert backtest.eval("0 <= low <= forecast <= high").all()
    actual = exchange.melt(["contract", "date"], ROLES["target"], "target")
    joined = backtest.merge(actual).dropna()
    assert 0.75 < joined.eval("low <= value <= high").mean() < 0.85


def test_no_forecast_moves_when_later_rows_change_or_go(run, backtest, exchange):
    origin = backtest["origin"].unique()[20]
    expected = backtest[backtest["origin"] == origin]
    changed, later = exchange.copy(), exchange["date"] > origin
    numbers = list(exchange.select_dtypes("number"))
    changed.loc[later, numbers] = exchange.loc[later, numbers].to_numpy()[::-1] * 3
    for found in run.predict(exchange[~later]), outfold.predict(run, changed, since=str(origin), every=999):
        for column in "forecast", "low", "high":
            np.testing.assert_allclose(found[column], expected[column], rtol=1e-4, atol=1e-4)


def test_the_last_day_of_training_is_the_first_fair_origin(run, exchange):
    past = exchange[exchange["date"] < SPLIT]
    assert run.predict(past)["date"].min() == pd.Timestamp(SPLIT)
    earlier = past[past["date"] < past["date"].max()]
    with pytest.raises(UserError, match="in_sample=true"):
        run.predict(earlier)
    assert len(run.predict(earlier, in_sample=True))


def test_a_series_of_three_points_with_infinities_gets_a_stated_fallback(run, exchange):
    rows = exchange[exchange["contract"] == "sugar2110"].iloc[[-60, -57, -50]]
    notes = []
    found = run.predict(
        rows.assign(contract="new", product="tin", volume=[np.inf, 1e300, 5]), notify=notes.append
    )
    assert len(found) == 10
    assert np.isfinite(found[["forecast", "low", "high"]]).all(axis=None)
    assert all(
        text in " ".join(notes) for text in ("2 infinite or huge", "under 8 rows", "no expired contract")
    )


def test_evaluate_and_the_holdout_read_earlier_rows_as_history(train, exchange):
    run = train(exchange, *SMALL, "model=last", holdout="2021-10-01", **CONTRACTS)
    held = outfold.evaluate_holdout(run, exchange)
    change = exchange.groupby("contract")["open_interest"]
    ahead = np.column_stack([change.shift(-step) for step in range(1, 6)])[exchange["date"] >= "2021-10-01"]
    now = exchange.loc[exchange["date"] >= "2021-10-01", ["open_interest"]].to_numpy()
    assert held["open_interest_accuracy"] == pytest.approx(1 - np.nansum(abs(ahead - now)) / np.nansum(ahead))
    assert held["rows"] < outfold.evaluate(run, exchange)["rows"] < held["rows"] + 30


def test_no_training_label_lies_after_a_validation_origin(exchange):
    from outfold.config.composing import compose
    from outfold.config.dataset import load_dataset
    from outfold.config.experiment import build_experiment

    gappy = exchange.sample(frac=0.5, random_state=0).sort_index().reset_index(drop=True)
    config = compose("train", ["experiment=futures"]).config
    experiment = build_experiment(config, load_dataset(config, gappy))
    dates = gappy.groupby("contract")["date"]
    last_label = dates.shift(-5).fillna(dates.transform("max"))
    for fold in experiment.folds:
        assert last_label[fold.train].max() < gappy["date"][fold.stopping].min()
        assert last_label[fold.stopping].max() < gappy["date"][fold.valid].min()


def test_known_columns_come_from_the_future_file(train, cli):
    table = shops()
    table["offer"] = np.random.default_rng(1).integers(2, size=120)[table.index % 120]
    table["sales"] *= 1 + table["offer"]
    table = table[table["day"] != "2024-04-22"]
    past, later = table[table["day"] <= "2024-04-20"], table[table["day"] > "2024-04-20"]
    run = train(
        past, *SMALL, "model=lightgbm", target="sales", time="day", series="shop", known=["day", "offer"]
    )
    past.to_csv("past.csv", index=False)
    words = "predict", f"run={run.folder}", "input=past.csv", "output=out.parquet"
    assert "future=FILE" in cli(*words, code=1)

    backtest = outfold.predict(run, table, since="2024-04-20", every=99)
    for future in later[["day", "offer"]].drop_duplicates(), later[["shop", "day", "offer"]]:
        future.to_csv("future.csv", index=False)
        cli(*words, "future=future.csv")
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), backtest)
    joined = backtest.merge(table, left_on=["shop", "date"], right_on=["shop", "day"])
    assert len(joined) == 15
    assert (joined["forecast"] / joined["sales"]).between(0.7, 1.4).all()
    with pytest.raises(UserError, match="lacks the column 'offer'"):
        outfold.predict(run, past, future=later[["day"]])


def test_any_long_table_works_with_any_horizon_and_regression_model(train):
    words = "model=[linear,seq2seq]", "features.futures.window=4", "model.seq2seq.epochs=3"
    run = train(shops(), *SMALL, *words, target="sales", time="day", series="shop", horizon=7)
    by_day = run.predict(shops()).groupby("date")["forecast"].mean()
    assert len(by_day) == 7
    assert by_day.idxmax().day_name() == "Saturday"


def test_a_target_that_turns_blank_still_trains(train):
    table = shops().assign(visits=lambda table: table["sales"].where(table["day"] < "2024-02-15"))
    roles = {"target": ["sales", "visits"], "time": "day", "series": "shop"}
    run = train(table, *SMALL, "model=lightgbm", "model.lightgbm.rounds=9", **roles)
    assert "visits_accuracy" not in run.metrics
    assert np.isfinite(run.predict(table)["forecast"]).sum() == 30


def test_one_series_over_numbered_times_works(train):
    table = pd.DataFrame({"t": np.arange(0, 400, 2), "y": 50 + np.arange(200.0)})
    found = train(table, *SMALL, "model=[last,svr]", "metric=mase", time="t").predict(table)
    assert found["date"].tolist() == [400, 402, 404, 406, 408]
    np.testing.assert_allclose(found["forecast"], [250, 251, 252, 253, 254], rtol=0.02)


@pytest.mark.parametrize("model", ["svr", "seq2seq", "lightgbm"])
@pytest.mark.slow
def test_a_seed_repeats_and_another_differs(train, model):
    small = {"svr": "max_rows=100", "seq2seq": "epochs=1", "lightgbm": "rounds=9"}[model]
    words = *SMALL, f"model={model}", f"model.{model}.{small}", "refit=false"
    roles = {"target": "sales", "time": "day", "series": "shop"}
    first, again, other = (
        train(shops(80), *words, f"seeds=[{seed}]", f"cache.dir=cache{at}", **roles).oof
        for at, seed in enumerate([1, 1, 2])
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        ({}, {"series": None}, "repeated within a series.*Set dataset.series"),
        ({}, {"time": None}, "Set dataset.time"),
        ({"sales": -1.0}, {}, "'sales' is negative"),
        ({"sales": "many"}, {}, "Name a column of numbers"),
        ({"end": "soon"}, {"expiry": "end"}, "dataset.expiry='end' holds 'soon'"),
        ({"sky": "blue"}, {"known": ["sky"]}, "dataset.known='sky' must be a column of numbers"),
        ({}, {"horizon": 0}, "1 or more steps"),
    ],
)
def test_a_table_that_is_no_set_of_series_is_refused(train, change, roles, message):
    roles = {"target": "sales", "time": "day", "series": "shop"} | roles
    with pytest.raises(UserError, match=message):
        train(shops().assign(**change), "experiment=futures", **roles)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"since": "soon"}, "not a time"),
        ({"since": "2030-01-01"}, "after the input's last"),
        ({"every": 2}, "needs since"),
    ],
)
def test_impossible_origins_are_refused(run, exchange, asked, message):
    with pytest.raises(UserError, match=message):
        outfold.predict(run, exchange, **asked)
