import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold.commands.summary import print_leaderboard
from outfold.datasets.stocks import simulate_stocks
from outfold.metrics.performance import deflated_sharpe, sharpe_ratio
from outfold.metrics.portfolio import Strategy, trade
from outfold.metrics.prices import Prices

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROLES = {"time": "date", "series": "ticker", "price": "close", "horizon": 5}
CUT = pd.Timestamp("2015-10-01")


def train_on(table, folder, *overrides, **roles):
    quick = ["tracking=none", "engine.cores=1", "features=raw", "model=linear", "splitter.folds=2"]
    places = [f"hydra.run.dir={folder}/run", f"ledger={folder.parent}/ledger", f"cache.dir={folder}/cache"]
    return outfold.train(table, ["experiment=stocks", *quick, *places, *overrides], **ROLES | roles)


@pytest.fixture(scope="module")
def table():
    """Shuffled, with listings, delistings and missing days."""
    rows = simulate_stocks(30, 260, sharpe=6).sample(frac=0.98, random_state=0)
    return rows.assign(sector=np.where(rows["ticker"] < "S0012", "<b>banks", "mines"))


@pytest.fixture(scope="module")
def past(table):
    return table[table["date"] < CUT]


@pytest.fixture(scope="module")
def run(past, tmp_path_factory):
    return train_on(past, tmp_path_factory.mktemp("panel") / "first", "metric=net_sharpe", ignore=["sector"])


def net_returns(table, scores, share=0.1, hold=5, lag=1, cost_bps=5):
    """On a grid of dates by tickers, as one would in pandas."""
    close = table.pivot(index="date", columns="ticker", values="close")
    wide = scores.pivot(index="date", columns="ticker", values="prediction").reindex_like(close)
    n = (wide.count(axis=1) * share).astype(int).clip(lower=1)
    long, short = (wide.rank(axis=1, ascending=order).le(n, axis=0).div(n, axis=0) for order in (False, True))
    held = sum((long - short).shift(lag + 1 + age, fill_value=0) for age in range(hold)) / hold
    net = (held * (close / close.shift() - 1)).sum(axis=1) - cost_bps / 1e4 * held.diff().abs().sum(axis=1)
    return net.loc[scores["date"].min() :]


def assert_returns(result, expected):
    pd.testing.assert_series_equal(
        result.returns.set_index("date")["net"], expected, check_names=False, atol=1e-12
    )


def test_out_of_fold_it_trades_the_scores_of_oof_and_agrees_with_the_metric(run, past):
    result = outfold.backtest(run.folder)
    assert_returns(result, net_returns(past, run.oof))
    assert result.metrics["net_sharpe"] == run.metrics["net_sharpe"]
    assert run.metrics["net_sharpe_low"] < run.value < run.metrics["net_sharpe_high"]
    assert result.breakdown.decay[1] == pytest.approx(run.metrics["rank_ic"])
    assert result.breakdown.quantiles.iloc[-1] > 0 > result.breakdown.quantiles.iloc[0]


def test_the_command_trades_later_rows_as_predict_scores_them(run, table, cli):
    table.to_csv("prices.csv", index=False)
    words = [
        "input=prices.csv",
        "since=2015-10-01",
        "share=0.2",
        "hold=3",
        "lag=2",
        "cost_bps=9",
        "output=book",
    ]
    assert "book/backtest.html" in cli("backtest", f"run={run.folder}", *words)
    expected = net_returns(table, outfold.predict(run, table, since="2015-10-01"), 0.2, 3, 2, 9)
    returns, metrics = (
        pd.read_parquet("book/returns.parquet"),
        json.loads(Path("book/metrics.json").read_text()),
    )
    assert list(returns) == ["date", "gross", "cost", "net"]
    np.testing.assert_allclose(returns["net"], expected, atol=1e-12)
    assert metrics["net_sharpe"] == pytest.approx(expected.mean() / expected.std() * 261**0.5, rel=0.01)
    page = Path("book/backtest.html").read_text()
    assert "Backtest on prices.csv" in page and "the return of &#39;close&#39; over 5 days" in page
    assert page.count("<svg") == 6 and not re.search(r"<h\d>[^<]*_", page)


def test_no_time_that_a_training_label_reached_is_traded(run, table, past):
    with pytest.warns(UserWarning, match="Trading starts at 2015-10-01"):
        assert outfold.backtest(run, table, since=CUT - pd.Timedelta(days=30)).times[0] == CUT
    with pytest.raises(outfold.UserError, match="labels in training reach that far"):
        outfold.backtest(run, past)


def test_it_neutralises_against_a_column_that_training_ignored(run, past):
    scores = run.oof.merge(past[["date", "ticker", "sector"]])
    scores["prediction"] -= scores.groupby(["date", "sector"])["prediction"].transform("mean")
    assert_returns(outfold.backtest(run, neutralize="sector", frame=past), net_returns(past, scores))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"share": 0.01}, "picks none"),
        ({"share": 0.7}, "at most 0.5"),
        ({"hold": 0}, "hold is 0"),
        ({"cost_bps": "low"}, "must be a number"),
        ({"lag": 500}, "nothing earns"),
        ({"portfolio": "short"}, "long_short or long_only"),
        ({"since": "2030-01-01"}, "after the last row"),
        ({"since": "soon"}, "not a time"),
        ({"neutralize": ["sectr"]}, "no column 'sectr'"),
    ],
)
def test_bad_settings_are_refused(run, past, keys, message):
    with pytest.raises(outfold.UserError, match=message):
        outfold.backtest(run, frame=past, output="book", **keys)
    assert not Path("book").exists()


def test_bad_input_is_refused_and_the_run_is_never_overwritten(run, table):
    with pytest.raises(outfold.UserError, match="would be lost"):
        outfold.backtest(run, output=run.folder)
    with pytest.raises(outfold.UserError, match="repeat"):
        outfold.backtest(run, pd.concat([table, table[table["date"] > CUT][:1]]))
    with pytest.raises(outfold.UserError, match="input has one 'ticker'"):
        outfold.backtest(run, table[table["ticker"] == "S0001"])
    with pytest.raises(outfold.UserError, match="0 or less"):
        outfold.backtest(run, table.assign(close=table["close"].mask(table["date"] == CUT, 0)))


def test_one_series_takes_the_sign_and_every_try_deflates(tmp_path):
    bars = simulate_stocks(1, 300, sharpe=6).drop(columns="ticker")
    bars["date"] = pd.date_range("2024", periods=len(bars), freq="4h", tz="Asia/Tokyo")
    run = train_on(bars, tmp_path / "classes", "metric=net_sharpe@20", series=None, horizon=1, above=0)
    result = outfold.backtest(run, cost_bps=20)
    side = np.sign(run.oof.set_index("date")["blend"] - 0.5).reindex(bars["date"]).shift(2).fillna(0)
    gross = side.to_numpy() * bars["close"].pct_change()
    np.testing.assert_allclose(result.returns["gross"], gross[-len(result.returns) :], atol=1e-12)
    assert result.times.dtype == bars["date"].dtype
    assert result.metrics["net_sharpe"] == run.value and result.metrics["tries"] == 1

    train_on(bars[::-1], tmp_path / "another label", series=None, horizon=2)
    result = outfold.backtest(run, portfolio="long_only")
    assert result.metrics["tries"] == 3
    assert result.metrics["deflated_sharpe"] == deflated_sharpe(result.returns["net"].to_numpy(), 3)


def test_compare_and_the_leaderboard_say_whether_the_winner_is_overfitted(run, past, capsys):
    sweep = run.folder.parents[1]
    blind = train_on(past, sweep / "blind", "metric=net_sharpe", ignore=["sector", "signal"])
    compared = outfold.compare([run, blind])
    assert compared.comparison.standings[1].value == outfold.backtest(blind).metrics["net_sharpe"]
    assert compared.comparison.standings[1].difference.value < 0
    assert compared.overfit_probability < 0.5
    print_leaderboard(sweep)
    assert f"the winner is overfitted is {compared.overfit_probability:.0%}" in capsys.readouterr().out


def test_a_run_without_prices_is_told_what_to_set(train, make_table):
    with pytest.raises(outfold.UserError, match=r"needs dataset\.time and dataset\.price"):
        train(make_table(100), "metric=net_sharpe")
    with pytest.raises(outfold.UserError, match="no prices to trade at"):
        outfold.backtest(train(make_table(100), "model=linear"))


def test_classes_without_an_order_are_not_traded(train, make_table):
    frame = make_table(200, "multiclass").assign(day=range(200), close=1.0)
    with pytest.raises(outfold.UserError, match="which is a rise"):
        outfold.backtest(train(frame, "features=raw", "splitter.folds=2", time="day", price="close"))


def test_the_planted_sharpe_ratio_is_recovered(tmp_path):
    """Over 60 years a Sharpe ratio has a standard error of 0.13, and a model's over 18 one of 0.24."""
    ratios = []
    for seed in range(4):
        rows = simulate_stocks(30, 3900, sharpe=2, seed=seed)
        (time, times), series = pd.factorize(rows["date"]), pd.factorize(rows["ticker"])[0]
        prices = Prices(times, time, series, rows["close"].to_numpy())
        returns = trade(prices, time, series, rows["signal"].to_numpy(), Strategy(5, 1))
        ratios.append(sharpe_ratio(returns.gross, prices.times_a_year))
    assert np.mean(ratios) == pytest.approx(2, abs=0.3)
    rows = simulate_stocks(20, 6000, sharpe=2)[["date", "ticker", "close", "signal"]]
    metrics = outfold.backtest(train_on(rows, tmp_path / "planted", "splitter.start=0.2")).metrics
    assert 1.2 < metrics["gross_sharpe_low"] < 2 < metrics["gross_sharpe_high"] < 2.8
