import pandas as pd

from outfold.datasets.exchange import simulate_exchange


def test_contracts_are_born_roll_and_expire():
    table = simulate_exchange(years=2)
    assert not table.duplicated(["contract", "date"]).any()
    assert (table["date"] <= table["expiry"]).all()
    sugar = table[table["product"] == "sugar"]
    main = sugar.loc[sugar.groupby("date")["open_interest"].idxmax()]
    assert main["contract"].nunique() == 13
    life = table.loc[table["contract"] == "sugar2108", "open_interest"]
    assert max(life.iloc[0], life.iloc[-1]) < 0.01 * life.max()


def test_it_has_the_faults_of_real_data():
    table = simulate_exchange(years=2)
    day = table["date"].rank(method="dense")
    assert day.groupby(table["contract"]).diff().max() > 1
    assert table["volume"].isna().any()
    assert (table["volume"] == 0).any()


def test_customer_groups_add_up_in_both_ways():
    table = simulate_exchange(years=1).dropna()
    for target in "volume", "open_interest":
        for first, second in ("long_term", "short_term"), ("large", "small"):
            assert (table[f"{target}_{first}"] + table[f"{target}_{second}"] == table[target]).all()


def test_the_seed_decides_everything():
    pd.testing.assert_frame_equal(simulate_exchange(years=1, seed=1), simulate_exchange(years=1, seed=1))
    assert not simulate_exchange(years=1, seed=1).equals(simulate_exchange(years=1, seed=2))
