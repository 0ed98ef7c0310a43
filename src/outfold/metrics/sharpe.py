"""`metric=net_sharpe`: the figure of `outfold backtest`, as a metric."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outfold.errors import UserError
from outfold.metrics.metric import Metric, Truth
from outfold.metrics.performance import sharpe_ratio
from outfold.metrics.portfolio import Returns, Strategy, places, signal_of, trade

NAME = "net_sharpe"
TASKS = ("binary", "regression")  # more classes may have no order
_WITH_COST = re.compile(rf"{NAME}(?:@(\d+\.?\d*))?")


@dataclass(frozen=True)
class _NetSharpe:
    task: str
    cost_bps: float

    def __call__(self, truth: Truth, score: np.ndarray) -> float:
        assert truth.prices is not None
        return sharpe_ratio(self.returns(truth, score).net, truth.prices.times_a_year)

    def returns(self, truth: Truth, score: np.ndarray) -> Returns:
        prices = truth.prices
        assert prices is not None and truth.time is not None
        series = np.zeros_like(truth.time) if truth.series is None else truth.series
        strategy = Strategy(prices.horizon, prices.lag, cost_bps=self.cost_bps)
        return trade(prices, truth.time, series, signal_of(score, self.task), strategy)


@dataclass(frozen=True)
class SharpeMetric(Metric):
    function: _NetSharpe

    def check(self, truth: Truth) -> None:
        super().check(truth)
        assert truth.prices is not None and truth.time is not None
        truth.prices.check()
        if not truth.prices.is_one_series and not places(
            most := np.bincount(truth.time).max(), Strategy.share
        ):
            raise UserError(
                f"The metric {self.name} trades a tenth of the series, and no time has more than {most}. "
                "Choose metric=rank_ic, and give `outfold backtest` a larger share."
            )

    def on_draws(
        self, truth: Truth, score: np.ndarray, prediction: np.ndarray
    ) -> Callable[[np.ndarray, Truth], float]:
        """Draws the returns, since trading drawn rows anew would pay for a new book at each seam."""
        assert truth.prices is not None and truth.time is not None
        returns, times_a_year = self.function.returns(truth, score), truth.prices.times_a_year
        net = returns.net[truth.time - returns.time[0]]
        stands_for_time = np.zeros(len(net), bool)
        stands_for_time[np.unique(truth.time, return_index=True)[1]] = True
        return lambda rows, _: sharpe_ratio(net[rows[stands_for_time[rows]]], times_a_year)


def named(name: str, task: str) -> Metric | None:
    """`net_sharpe`, or with another cost in basis points, as in `net_sharpe@20`."""
    if task not in TASKS or not (match := _WITH_COST.fullmatch(name)):
        return None
    function = _NetSharpe(task, float(match[1] or Strategy.cost_bps))
    return SharpeMetric(name, function, (task,), "score", needs=("prices",))
