import numpy as np
import pytest
from scipy import stats

from outfold.metrics.performance import deflated_sharpe, drawdown, performance, sharpe_ratio
from outfold.metrics.portfolio import Returns


def returns_of(gross, traded=0.5, cost_bps=0.0):
    traded = np.full(len(gross), traded)
    return Returns(np.arange(len(gross)), gross, traded, traded * cost_bps / 1e4)


def test_the_deflated_sharpe_follows_its_formula_with_a_simulated_best_of_many():
    rng = np.random.default_rng(0)
    returns = 1.15 - rng.exponential(size=500)
    sharpe, best = returns.mean() / returns.std(ddof=1), rng.normal(size=(4000, 50)).max(axis=1).mean()
    variance = 1 - stats.skew(returns) * sharpe + (stats.kurtosis(returns) + 2) / 4 * sharpe**2
    error = np.sqrt(variance / 499)
    assert deflated_sharpe(returns, 1) == pytest.approx(stats.norm.cdf(sharpe, scale=error))
    assert deflated_sharpe(returns, 50) == pytest.approx(
        stats.norm.cdf(sharpe, best / 499**0.5, error), abs=0.02
    )


def test_the_best_of_many_tries_on_noise_passes_only_undeflated():
    sweeps = np.random.default_rng(0).standard_t(4, size=(100, 20, 250))
    winners = [max(sweep, key=sharpe_ratio) for sweep in sweeps]
    assert sum(deflated_sharpe(each, 1) > 0.95 for each in winners) > 50
    assert sum(deflated_sharpe(each, 20) > 0.95 for each in winners) <= 5


def test_the_interval_is_as_wide_as_theory_says():
    figures = performance(returns_of(np.random.default_rng(0).normal(0.001, 0.01, 2520)), 252, 5, 1)
    assert figures["net_sharpe_high"] - figures["net_sharpe_low"] == pytest.approx(3.92 / 10**0.5, rel=0.15)
    assert "net_sharpe_low" not in performance(returns_of(np.arange(25.0)), 252, 5, 1)


def test_the_break_even_cost_leaves_nothing():
    gross = np.random.default_rng(0).normal(0.002, 0.01, 10)
    cost = performance(returns_of(gross), 252, 5, 1)["break_even_bps"]
    assert returns_of(gross, cost_bps=cost).net.sum() == pytest.approx(0, abs=1e-12)


def test_a_drawdown_counts_from_the_start_and_ruin_is_final():
    assert drawdown(np.array([-0.5, 3, -0.25, -2, -2])) == pytest.approx([0.5, 0, 0.25, 1, 1])


def test_a_strategy_that_never_trades_has_plain_figures():
    figures = performance(returns_of(np.zeros(10), traded=0), 252, 5, 3)
    assert [figures[name] for name in ("net_sharpe", "deflated_sharpe", "break_even_bps")] == [0, 0, 0]
