import numpy as np
import pandas as pd
import pytest

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.roles import Roles
from outfold.datasets.stocks import simulate_stocks
from outfold.errors import UserError
from outfold.labels.forward_return import ForwardReturn

ROLES = [
    "dataset=file",
    "dataset.time=date",
    "dataset.series=ticker",
    "dataset.price=close",
    "dataset.horizon=3",
]


@pytest.fixture(scope="module")
def prices():
    """Unsorted, with listings, delistings and missing days."""
    return simulate_stocks(8, 80).sample(frac=0.95, random_state=0).reset_index(drop=True)


def dataset_of(frame, *words):
    return load_dataset(compose("train", [*ROLES, "label=forward_return", *words]).config, frame)


def wide(prices):
    return prices.pivot(index="date", columns="ticker", values="close")


def by_row(table, prices):
    return table.unstack().reindex(zip(prices["ticker"], prices["date"], strict=True)).to_numpy()


@pytest.mark.parametrize(("lag", "horizon"), [(0, 1), (1, 5), (3, 2), (1, 200)])
def test_forward_returns_count_the_tables_times(prices, lag, horizon):
    expected = wide(prices).shift(-lag - horizon) / wide(prices).shift(-lag) - 1
    label = ForwardReturn(horizon=horizon, lag=lag, absolute=False, relative=False)
    found = label.values(prices, Roles((), time="date", series="ticker", price="close"))
    np.testing.assert_array_equal(found, by_row(expected, prices))


@pytest.mark.parametrize(
    ("word", "change"),
    [
        ("label.absolute=true", lambda gain: gain.abs()),
        ("label.relative=demean", lambda gain: gain.sub(gain.mean(axis=1), axis=0)),
        ("label.relative=rank", lambda gain: (gain.rank(axis=1) - 0.5).div(gain.count(axis=1), axis=0) - 0.5),
    ],
)
def test_a_label_is_made_absolute_or_relative(prices, word, change):
    expected = change((wide(prices).shift(-4) / wide(prices).shift(-1) - 1).where(wide(prices).notna()))
    target = dataset_of(prices, word).targets.truth.target
    np.testing.assert_allclose(target, by_row(expected, prices), atol=1e-12)


def test_the_barrier_is_whichever_comes_first():
    close = simulate_stocks(1, 150)
    target = dataset_of(close, "label=barrier", "label.width=1.5").targets.truth.target
    price, spread = close["close"], close["close"].pct_change().rolling(20, min_periods=2).std()
    expected = np.full(150, np.nan)
    for row in range(2, 146):
        gains = price[row + 2 : row + 5] / price[row + 1] - 1
        expected[row] = next((np.sign(gain) for gain in gains if abs(gain) > 1.5 * spread[row]), 0)
    np.testing.assert_array_equal(target, expected)
    assert set(target[2:146]) == {-1, 0, 1}


def test_classes_are_not_made_from_ranks(prices):
    def target(*words):
        return dataset_of(prices, "label.relative=auto", *words).targets.truth.target

    assert np.nanmax(target()) == 0.5 - 0.5 / 8
    np.testing.assert_array_equal(target("dataset.above=0.01") == 1, target("label.relative=false") > 0.01)
    assert (
        dataset_of(prices, "label=barrier", "label.relative=auto", "dataset.task=multiclass").targets.y.shape[
            1
        ]
        == 3
    )


def test_no_training_label_ends_after_its_validation_begins(prices):
    config = compose("train", [*ROLES, "label=forward_return", "label.lag=2", "splitter.folds=2"]).config
    experiment = build_experiment(config, load_dataset(config, prices))
    time = experiment.dataset.table.codes("time")
    assert experiment.metric.name == "rank_ic"
    for fold in experiment.folds:
        assert time[fold.train].max() + 5 < time[fold.stopping].min()
        assert time[fold.stopping].max() + 5 < time[fold.valid].min()


@pytest.mark.parametrize(
    ("spoil", "words", "message"),
    [
        (lambda rows: pd.concat([rows, rows.head(1)]), [], "repeated within a series"),
        (lambda rows: rows.assign(close=rows["close"].mask(rows.index == 7, 0)), [], "0 or less.*data row 8"),
        (lambda rows: rows.assign(ticker=rows["ticker"].mask(rows.index == 7)), [], "dataset.series.*blank"),
        (lambda rows: rows.assign(forward_return=1.0), [], "dataset.ignore"),
        (lambda rows: rows, ["dataset.series=null"], "Set dataset.series"),
        (lambda rows: rows, ["dataset.price=null"], "Set dataset.price"),
        (lambda rows: rows, ["dataset.target=signal"], "label=none"),
        (lambda rows: rows, ["dataset.horizon=500"], "No row has a forward_return"),
    ],
)
def test_bad_prices_and_roles_are_refused(prices, spoil, words, message):
    with pytest.raises(UserError, match=message):
        dataset_of(spoil(prices), *words)


@pytest.mark.parametrize("sharpe", [0, 4])
def test_the_simulated_book_earns_the_planted_sharpe_ratio(sharpe):
    panel = simulate_stocks(40, 8000, sharpe)
    close, signal = (panel.pivot(index="date", columns="ticker", values=name) for name in ("close", "signal"))
    places = signal.count(axis=1) // 10
    legs = signal.rank(axis=1, ascending=False).le(places, axis=0) * 1.0 - signal.rank(axis=1).le(
        places, axis=0
    )
    gain = (legs.div(places, axis=0).rolling(5).mean().shift(2) * (close / close.shift() - 1)).sum(axis=1)
    assert gain.mean() / gain.std() * 261**0.5 == pytest.approx(sharpe, abs=0.45)  # 2.5 standard errors
    assert close.iloc[0].isna().sum() == close.iloc[-1].isna().sum() == 8
