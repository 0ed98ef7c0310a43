from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from outfold.errors import UserError
from outfold.metrics.portfolio import Strategy, book, neutralized, signal_of, trade
from outfold.metrics.prices import Prices


def ragged_panel(rng, times=30, series=12):
    """Shuffled rows with listings, delistings, missing days, blank prices and tied scores."""
    rows = pd.DataFrame(np.ndindex(times, series), columns=["time", "series"])
    rows["price"] = np.exp(rng.normal(0, 0.05, (times, series)).cumsum(axis=0)).ravel()
    listed, delisted = rng.integers(-times, times // 2, series), rng.integers(times // 2, 2 * times, series)
    alive = rows["time"].between(listed[rows["series"]], delisted[rows["series"]])
    rows = rows[alive & (rng.random(len(rows)) > 0.05)]
    return rows.assign(
        price=rows["price"].mask(rng.random(len(rows)) < 0.05), signal=rng.normal(size=len(rows)).round(1)
    ).sample(frac=1, random_state=0)


def prices_of(rows, times=30):
    return Prices(pd.RangeIndex(times), *(rows[name].to_numpy() for name in ("time", "series", "price")))


def by_hand(rows, scored, strategy, times=30):
    """Each time's gross return and trades, one position at a time."""
    price = {(row.time, row.series): row.price for row in rows.dropna().itertuples()}
    books = {}
    for time, day in scored.groupby("time"):
        n = int(len(day) * strategy.share)
        for row in day.itertuples():
            middle = ((day["signal"] == row.signal).sum() + 1) / 2
            top, bottom = ((sign * day["signal"] > sign * row.signal).sum() + middle <= n for sign in (1, -1))
            if rows["series"].nunique() == 1:
                n, top, bottom = 1, row.signal > 0, row.signal < 0
            books[time, row.series] = (int(top) - (bottom and strategy.portfolio == "long_short")) / max(n, 1)

    def taken_at(time, series):
        last = time - strategy.lag
        return sum(books.get((last - k, series), 0) for k in range(strategy.hold)) / strategy.hold

    gross, traded = np.zeros(times), np.zeros(times)
    for time in range(times - 1):
        for series in rows["series"].unique():
            if (time, series) in price and (time + 1, series) in price:
                gross[time + 1] += taken_at(time, series) * (
                    price[time + 1, series] / price[time, series] - 1
                )
            traded[time + 1] += abs(taken_at(time, series) - taken_at(time - 1, series))
    return gross, traded


@pytest.mark.parametrize("seed", range(12))
def test_returns_equal_those_worked_out_one_position_at_a_time(seed):
    rng = np.random.default_rng(seed)
    rows = ragged_panel(rng, series=1 if seed % 4 == 3 else 12)
    scored = rows[rows["time"].between(4, 18 + seed)]
    portfolio = "long_only" if seed % 3 == 0 else "long_short"
    strategy = Strategy(1 + seed % 5, seed % 3, rng.choice([0.1, 0.25, 0.5]), 7, portfolio)
    returns = trade(
        prices_of(rows), *(scored[name].to_numpy() for name in ("time", "series", "signal")), strategy
    )
    gross, traded = by_hand(rows, scored, strategy)
    assert returns.time[0] == scored["time"].min()
    assert traded.sum() == pytest.approx(traded[returns.time].sum()) and traded.any()
    np.testing.assert_allclose(returns.gross, gross[returns.time], atol=1e-12)
    np.testing.assert_allclose(returns.net, (gross - 7e-4 * traded)[returns.time], atol=1e-12)


def test_a_score_first_earns_the_return_that_starts_after_the_lag():
    prices = Prices(pd.RangeIndex(6), np.arange(6), np.zeros(6, int), np.array([1, 2, 6, 24, 120, 720.0]))
    returns = trade(prices, np.array([0]), np.array([0]), np.array([0.3]), Strategy(2, 1, cost_bps=100))
    assert returns.gross.tolist() == [0, 0, 1, 1.5, 0]
    assert returns.cost.tolist() == [0, 0, 0.005, 0, 0.005]
    assert prices.forward_return(np.array([0, 3]), np.array([0, 0]), 1, 2) == pytest.approx(
        [11, np.nan], nan_ok=True
    )


def test_a_book_has_exactly_its_share_and_nothing_when_all_tie():
    time, strategy = np.zeros(100, int), Strategy(1, 1, share=0.29)
    assert np.bincount(np.sign(book(time, np.arange(100.0), strategy, False)).astype(int) + 1).tolist() == [
        29,
        42,
        29,
    ]
    assert not book(time, np.ones(100), strategy, False).any()


def test_the_signal_of_classes_is_0_when_a_rise_and_a_fall_are_as_likely():
    assert signal_of(np.array([0.5, 0.75]), "binary").tolist() == [0, 0.5]
    assert signal_of(np.array([[0.25, 0.5, 0.25], [0.5, 0.5, 0]]), "multiclass").tolist() == [0, -0.5]


def test_neutralising_keeps_the_residual_of_a_regression_within_each_time():
    from sklearn.linear_model import LinearRegression

    rng = np.random.default_rng(0)
    time, signal = rng.integers(3, size=90), rng.normal(size=90)
    exposures = pd.DataFrame({"size": rng.normal(size=90), "sector": rng.choice(["a", "b", None], 90)})
    exposures.loc[:5, "size"] = np.nan
    residual = neutralized(time, signal, exposures.assign(size=exposures["size"] * 1e14))
    for each in range(3):
        own = pd.get_dummies(exposures[time == each], dummy_na=True)
        own = own.fillna(own.mean())
        fitted = LinearRegression().fit(own, signal[time == each]).predict(own)
        np.testing.assert_allclose(residual[time == each], signal[time == each] - fitted, atol=1e-8)
    assert not neutralized(time, 3 * signal + time, pd.DataFrame({"itself": signal})).any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": np.array([0, 1, 1])}, "repeat a series and time, first at 2024-01-02"),
        ({"price": np.array([1, 1, 0.0])}, "0 or less, first at 2024-01-03"),
        ({"series": np.array([0, -1, 0])}, "blank time or series"),
    ],
)
def test_prices_that_give_no_return_are_refused(change, message):
    prices = Prices(
        pd.date_range("2024", periods=3), np.arange(3), np.zeros(3, int), np.array([1, np.nan, 2])
    )
    prices.check()
    with pytest.raises(UserError, match=message):
        replace(prices, **change).check()


def test_a_year_has_as_many_times_as_the_table_shows():
    def times_a_year(times):
        return Prices(times, *np.zeros((3, 1))).times_a_year

    assert times_a_year(pd.date_range("2020", periods=999, freq="4h", tz="Asia/Tokyo")) == pytest.approx(
        6 * 365.25
    )
    assert times_a_year(pd.bdate_range("2020", periods=1001)) == pytest.approx(365.25 * 5 / 7)
