import numpy as np
import pandas as pd
import pytest

from outfold.config.composing import compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.datasets.exchange import simulate_exchange
from outfold.errors import UserError
from outfold.forecast.arrays import SeriesArrays
from outfold.forecast.futures.columns import FuturesColumns
from outfold.forecast.panel import Panel

FAMILIES = ("settlement", "market", "customers", "contract")


@pytest.fixture(scope="module")
def exchange():
    return (
        simulate_exchange(years=2).query("product != 'rubber' and date < '2021-03-01'").reset_index(drop=True)
    )


def dataset_of(frame, *overrides):
    config = compose("train", ["experiment=futures", "model=last", *overrides]).config
    return build_experiment(config, load_dataset(config, frame)).dataset


def features_of(frame, *overrides):
    dataset = dataset_of(frame, *overrides)
    early = np.flatnonzero(frame["date"] < "2020-07-01")
    return dataset.pipeline.fit_transform(dataset.table, dataset.targets.take(early), early)[1]


@pytest.mark.parametrize("origin", ["2020-09-18", "2020-12-24"])
def test_no_feature_moves_when_later_rows_change_or_go(exchange, origin):
    past, rng = exchange["date"] <= origin, np.random.default_rng(0)
    later = exchange[~past].sample(frac=0.6, random_state=0)
    numbers = later.select_dtypes("number")
    later[list(numbers)] = numbers * rng.lognormal(size=numbers.shape)
    newcomer = (
        later.groupby("date").head(1).assign(contract="a", product="sugar", expiry=pd.Timestamp("2021-01-15"))
    )
    expected = features_of(exchange).values[past]
    for frame in exchange[past], pd.concat([exchange[past], later, newcomer], ignore_index=True):
        np.testing.assert_array_equal(features_of(frame).values[: past.sum()], expected)


def test_the_order_of_rows_does_not_matter(exchange):
    order = np.random.default_rng(0).permutation(len(exchange))
    shuffled = features_of(exchange.iloc[order].reset_index(drop=True))
    product = shuffled.names.index("product")  # numbered by frequency, which may tie
    found, expected = (
        np.delete(each, product, axis=1) for each in (shuffled.values, features_of(exchange).values[order])
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_a_switch(exchange, family):
    blocks = {column.block for column in features_of(exchange, f"features.futures.{family}=false").columns}
    assert set(FAMILIES) - blocks == {family}


def test_only_columns_known_in_advance_show_their_future(exchange):
    features = features_of(exchange, "dataset.known=[date,margin]")
    found = pd.DataFrame(features.values, columns=features.names)
    assert not [name for name in found if name.startswith("fee at")]
    eve = (exchange["date"] == "2020-12-24") & (exchange["open_interest"] > 50_000)
    assert set(found.loc[eve, "days from origin at step 1"]) == {4}  # past Christmas and a weekend
    main = exchange["contract"] == "sugar2010"
    busy = main & (exchange["date"].between("2020-07-15", "2020-09-15"))
    expected = exchange.loc[main, "margin"].shift(-3)[busy]
    assert expected.nunique() > 1
    np.testing.assert_allclose(found.loc[busy, "margin at step 3"], expected)


def test_analogues_foresee_a_roll(exchange):
    dataset, features = dataset_of(exchange), features_of(exchange)
    expected = features.values[:, features.names.index("analogues by expiry: open_interest at step 5")]
    rolling = (
        (exchange["date"] > "2020-09-01")
        & (exchange["open_interest"] > 5000)
        & ~np.isnan(dataset.targets.y[:, -1])
    )
    assert np.corrcoef(expected[rolling], dataset.targets.y[rolling, -1])[0, 1] > 0.95


def test_the_panel_equals_pandas(exchange):
    panel, by_contract = Panel(dataset_of(exchange).table), exchange.groupby("contract")["volume"]
    filled = by_contract.ffill().fillna(0)
    rolling = filled.groupby(exchange["contract"]).transform(
        lambda each: each.rolling(7, min_periods=1).mean()
    )
    np.testing.assert_allclose(panel.unsorted(panel.mean(panel.amount("volume"), 7)), rolling)
    np.testing.assert_array_equal(
        panel.unsorted(panel.lead(panel.observed("volume"), 2))[:, 1], by_contract.shift(-2)
    )
    totals = filled.groupby([exchange["product"], exchange["date"]]).transform("sum")
    np.testing.assert_allclose(panel.unsorted(panel.total(panel.amount("volume"))), totals)


def test_the_arrays_run_forward_in_time_and_end_at_the_origin(exchange):
    arrays = SeriesArrays(features_of(exchange, "features.futures.window=4", "features.futures.history=6"))
    by_contract = exchange.groupby("contract")
    logs = np.log1p(by_contract[["volume", "open_interest"]].ffill().fillna(0)).groupby(exchange["contract"])
    past = np.stack([logs.shift(lag) for lag in range(5, -1, -1)], axis=1)  # (rows, days, targets)
    np.testing.assert_allclose(arrays.history, past, rtol=1e-6)
    np.testing.assert_array_equal(arrays.age, by_contract.cumcount())
    old = arrays.age >= 3
    np.testing.assert_allclose((arrays.window + arrays.level[:, None])[old], past[old, 2:], atol=1e-5)
    channels = [arrays.features.columns[at].sequence for at in arrays.positions("ahead")[0]]
    weekdays = (exchange["date"].dt.weekday.to_numpy()[:, None] + np.arange(1, 6)) % 5
    np.testing.assert_array_equal(arrays.ahead[:, :, channels.index("weekday at step")], weekdays)


def test_columns_with_unusual_names_are_named_in_the_dataset(exchange):
    frame = exchange.rename(columns={"margin": "Deposit", "fee": "charge"})
    assert FuturesColumns.of(dataset_of(frame).table).rules == []
    named = ["dataset.margin=deposit", "dataset.fee=charge", "dataset.customers=volume_small"]
    columns = FuturesColumns.of(dataset_of(frame, *named).table)
    assert (columns.rules, columns.customers) == (["Deposit", "charge"], ("volume_small",))
    with pytest.raises(UserError, match=r"dataset\.fee: the table has no column 'fee'"):
        dataset_of(frame, "dataset.fee=fee")
    with pytest.raises(UserError, match=r"dataset\.customers='volume' must be a column of numbers"):
        dataset_of(frame, "dataset.customers=volume")
