from itertools import product
from math import comb

import numpy as np
import pytest

from outfold.data.table import Column, Features
from outfold.studies.explain.background import Background
from outfold.studies.explain.permutation import base_values, permutation_values

EACH_ALONE = np.arange(8)


def tangled(x, row=None):
    x = np.nan_to_num(x.astype(np.float64), nan=0.7)
    return np.tanh(x[:, 0] * x[:, 1] * x[:, 2] + x[:, 3]) + x[:, 4:7].max(axis=1)


def brute_force(function, x, background, player):
    players = player.max() + 1
    worth = {
        members: function(np.where(np.array(members)[player], x, background)).mean()
        for members in product([False, True], repeat=players)
    }
    return [
        sum(
            (worth[(*members[:at], True, *members[at + 1 :])] - value) / comb(players - 1, sum(members))
            for members, value in worth.items()
            if not members[at]
        )
        / players
        for at in range(players)
    ]


def draw(rows, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 8)).astype(np.float32)
    values[:, 4] = values[:, 4] > 0  # often equal in both rows, so that steps are skipped
    return np.where(rng.random((rows, 8)) < 0.1, np.float32(np.nan), values)


def estimate(function, rows, background, player=EACH_ALONE, orders=1):
    return permutation_values(function, rows, background, player, orders, np.random.default_rng(0))


@pytest.mark.parametrize("player", [EACH_ALONE, np.array([0, 1, 2, 0, 3, 4, 1, 5])])
def test_converges_to_brute_force(player):
    rows, background = draw(4, 0), draw(6, 1)
    exact = np.array([brute_force(tangled, x, background, player) for x in rows])
    few, many = (estimate(tangled, rows, background, player, orders).mean(axis=1) for orders in (4, 3000))
    assert np.abs(many - exact).max() < min(0.01, np.abs(few - exact).max() / 10)


def test_one_order_adds_up_and_gives_an_unused_feature_nothing():
    rows, background = draw(50, 0), draw(3, 1)
    values = estimate(tangled, rows, background).mean(axis=1)
    assert values.sum(axis=1) + base_values(tangled, 50, background) == pytest.approx(tangled(rows))
    assert np.abs(values[:, 7]).max() < 1e-12


def test_one_order_is_exact_for_pairwise_interactions():
    def pairwise(x, row=None):
        return np.nansum(x * np.roll(x, 1, axis=1), axis=1, dtype=np.float64)

    rows, background = draw(1, 0), draw(3, 1)
    exact = brute_force(pairwise, rows[0], background, EACH_ALONE)
    assert estimate(pairwise, rows, background).mean(axis=1)[0] == pytest.approx(exact, abs=1e-5)


def test_standard_errors_cover_the_values_against_the_whole_table():
    table, x = draw(2000, 0), draw(1, 1)
    exact = np.array(brute_force(tangled, x[0], table, EACH_ALONE))[:7]
    estimates = estimate(tangled, x, table[:1920])[0, :, :7].reshape(60, 32, 7)
    misses = np.abs(estimates.mean(axis=1) - exact) / (estimates.std(axis=1, ddof=1) / np.sqrt(32))
    assert 0.88 < np.mean(misses < 2) < 0.99


def test_a_stratified_background_has_the_tables_shares():
    strata = np.random.default_rng(0).permutation(np.arange(1000) < 100).astype(int)
    for seed in range(5):
        chosen = Background("stratified", 20).choose(np.arange(1000), strata, np.random.default_rng(seed))
        assert strata[chosen].sum() == 2


def test_the_mean_background_takes_the_commonest_category():
    values = np.array([[1, 2], [np.nan, 2], [4, 0]], np.float32)
    features = Features(values, (Column("x", "x"), Column("c", "c", categories=3)))
    assert Background("mean", 2).values(features).tolist() == [[2.5, 2], [2.5, 2]]
