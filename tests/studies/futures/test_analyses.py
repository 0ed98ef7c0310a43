import numpy as np
import pandas as pd
import pytest
from scipy import stats

from outfold.datasets.exchange import FEE_ELASTICITY, MARGIN_ELASTICITY, simulate_exchange
from outfold.studies.futures.contracts import Contracts
from outfold.studies.futures.life_cycle import count_peaks, double_peak_shares, peaks
from outfold.studies.futures.price_moves import price_correlations
from outfold.studies.futures.rules import (
    around_changes,
    typical_responses,
    variation_by_level,
    variation_correlations,
)


def contracts_of(table):
    table = table.sort_values(["contract", "date"])
    keys = table[["contract", "product", "date"]].set_axis(["series", "product", "time"], axis=1)
    return Contracts(keys, table.select_dtypes("number"), ("volume", "open_interest"), "open_interest")


def one_contract(**columns):
    table = pd.DataFrame(columns).assign(contract="a", product="p", open_interest=1.0)
    return contracts_of(table.assign(date=pd.bdate_range("2024-01-01", periods=len(table))))


@pytest.fixture(scope="module")
def exchange():
    return contracts_of(simulate_exchange(years=6))


def test_a_blank_does_not_end_a_main_contract():
    table = pd.DataFrame({"contract": list("aaabbb"), "date": [1, 2, 3] * 2, "product": "p"})
    main = contracts_of(table.assign(open_interest=[9, np.nan, 1, 5, 5, 5])).is_main
    assert main.tolist() == [True, True, False, False, False, True]


@pytest.mark.parametrize(
    ("heights", "count"), [([0, 9, 0], 1), ([9, 0], 1), ([9, 8, 9, 0], 1), ([9, 3, 8, 0], 2)]
)
def test_only_prominent_peaks_count(heights, count):
    curve = np.interp(np.linspace(0, len(heights) - 1, 61), np.arange(len(heights)), heights)
    assert len(peaks(curve)) == count


@pytest.mark.parametrize("planted", [0, 0.4, 1])
def test_the_planted_share_of_double_peaks_is_found(planted):
    counts = count_peaks(contracts_of(simulate_exchange(double_peaks=planted)))
    shares = double_peak_shares(counts).groupby("target")["share"].mean()
    assert shares["volume"] == pytest.approx(planted, abs=0.12)
    assert shares["open_interest"] == 0


def test_price_correlations_equal_scipys():
    price, volume = np.random.default_rng(0).lognormal(size=(2, 50))
    found = price_correlations(one_contract(settle=price, volume=volume), "settle").query(
        "target == 'volume'"
    )
    expected = [
        stats.pearsonr(abs(price[n:] / price[:-n] - 1), volume[n:] / volume[:-n] - 1)[0] for n in range(1, 6)
    ]
    np.testing.assert_allclose(found["r"], expected)


def test_the_planted_response_to_prices_is_found(exchange):
    r = price_correlations(exchange, "settle").query("days == 1").set_index(["target", "product"])["r"]
    assert r["volume", "copper"] > r["volume", "sugar"] > 0.12
    assert abs(r["volume", "rubber"]) < 0.08
    assert r["open_interest"].abs().max() < 0.08


def test_variation_equals_scipys():
    volume = np.random.default_rng(0).lognormal(size=(3, 10))
    by_level = variation_by_level(one_contract(volume=volume.ravel(), fee=np.repeat([1, 2, 4], 10)), "fee")
    by_level, expected = by_level.query("target == 'volume'"), stats.variation(volume, axis=1, ddof=1)
    np.testing.assert_allclose(by_level["variation"], expected)
    assert variation_correlations(by_level)["r"].item() == pytest.approx(
        stats.pearsonr([1, 2, 4], expected)[0]
    )


def test_higher_margins_calm_volume_as_planted(exchange):
    found = variation_correlations(variation_by_level(exchange, "margin")).query("target == 'volume'")
    assert len(found) == 3
    assert (found["r"] < -0.5).all()


def test_means_around_a_change_need_room_on_both_sides():
    contracts = one_contract(volume=np.arange(14.0), fee=[1, 2, 2, 2, 2, np.nan, 2, 3, 3, 3, 3, 3, 4, 4])
    change = around_changes(contracts, "fee", ["volume"])
    assert change[["old", "new", "before", "after"]].to_numpy().tolist() == [[2, 3, 4, 9]]


@pytest.mark.parametrize(
    ("rule", "moved", "unmoved", "planted"),
    [
        ("fee", "volume_short_term", "volume_long_term", FEE_ELASTICITY),
        ("margin", "open_interest_small", "open_interest_large", MARGIN_ELASTICITY),
    ],
)
def test_the_planted_elasticities_are_found(exchange, rule, moved, unmoved, planted):
    found = typical_responses(around_changes(exchange, rule, [moved, unmoved])).set_index("column")
    assert found.loc[moved, "elasticity"] == pytest.approx(planted, abs=0.1)
    assert found.loc[unmoved, "elasticity"] == pytest.approx(0, abs=0.1)
    assert found.loc[moved, "after a rise"] < 0 < found.loc[moved, "after a cut"]
