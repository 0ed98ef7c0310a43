"""Where a backtest's result comes from: which years, which scores, and how long they stay fresh."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from outfold.metrics.metric import Truth
from outfold.metrics.performance import drawdown, equity, sharpe_ratio
from outfold.metrics.portfolio import Returns, Strategy
from outfold.metrics.prices import Prices
from outfold.metrics.selection import RANK_IC, rank_ic_by_row
from outfold.studies.backtest.signals import Signals

_LAGS = (0, 1, 2, 3, 5, 10, 20)
_QUANTILES = 10
_ROWS_FOR_DECAY = 300_000  # it is measured once for each lag, so a large panel gives only some of its times
_MOST_STRETCHES, _SHORTEST_STRETCH = 24, 60


@dataclass(frozen=True)
class Breakdown:
    """A score's outcome is its series' return over `hold` times, from `lag` times on.

    Attributes
    ----------
    years : `times`, `total_return`, `net_sharpe` and `max_drawdown` by calendar year
    quantiles : the mean outcome of each tenth of the scores, or of fewer parts; 1 is the lowest
    ic : Spearman's correlation of score and outcome at each time; for one series, over stretches of times
    decay : the mean of that, by lag; for one series, over all times
    market : beside each of the strategy's returns, that of holding all series alike, without costs
    """

    years: pd.DataFrame
    quantiles: pd.Series
    ic: pd.Series
    decay: pd.Series
    market: np.ndarray

    @classmethod
    def of(cls, signals: Signals, returns: Returns, strategy: Strategy) -> Self:
        prices = signals.prices
        rows = _with_outcomes(signals, strategy.lag, strategy.hold)
        stride = 1 if prices.is_one_series else -(-len(signals.time) // _ROWS_FOR_DECAY)
        some = signals.take(np.unique(signals.time, return_inverse=True)[1] % stride == 0)
        decay = {
            lag: _mean_ic(_with_outcomes(some, lag, strategy.hold)) for lag in sorted({*_LAGS, strategy.lag})
        }
        return cls(
            _by_year(prices, returns),
            _by_quantile(rows),
            _ic_by_time(prices, rows),
            pd.Series(decay),
            prices.market()[returns.time],
        )


def _with_outcomes(signals: Signals, lag: int, hold: int) -> pd.DataFrame:
    """The rows whose outcome is known. Those that share `peers` are ranked together."""
    outcome = signals.prices.forward_return(signals.time, signals.series, lag, hold)
    peers = 0 if signals.prices.is_one_series else signals.time
    columns = {"time": signals.time, "peers": peers, "signal": signals.signal, "outcome": outcome}
    return pd.DataFrame(columns).dropna()


def _by_year(prices: Prices, returns: Returns) -> pd.DataFrame:
    if not prices.is_dated:
        return pd.DataFrame()
    year, net, figures = prices.times[returns.time].year, returns.net, {}
    for each in year.unique():
        own = year == each
        figures[each] = {
            "times": own.sum(),
            "total_return": equity(net[own])[-1] - 1,
            "net_sharpe": sharpe_ratio(net[own], prices.times_a_year),
            "max_drawdown": drawdown(net[own]).max(),
        }
    return pd.DataFrame(figures.values(), list(figures))


def _by_quantile(rows: pd.DataFrame) -> pd.Series:
    """Outcomes count from their peers' mean, so that the market's own moves drop out."""
    by_peers = rows.groupby("peers")
    size = by_peers["signal"].transform("size")
    place = (by_peers["signal"].rank() - 0.5) / size
    excess = rows["outcome"] - by_peers["outcome"].transform("mean")
    return excess.groupby((place * min(_QUANTILES, size.max())).astype(int) + 1).mean()


def _mean_ic(rows: pd.DataFrame) -> float:
    truth = Truth(rows["outcome"].to_numpy(), time=rows["peers"].to_numpy())
    return float(RANK_IC.function(truth, rows["signal"].to_numpy())) if len(rows) else np.nan


def _ic_by_time(prices: Prices, rows: pd.DataFrame) -> pd.Series:
    if rows.empty:
        return pd.Series(dtype=float)
    time = rows["time"].to_numpy()
    if prices.is_one_series:
        stretches = np.clip(len(time) // _SHORTEST_STRETCH, 1, _MOST_STRETCHES)
        stretch = (time - time.min()) * stretches // (np.ptp(time) + 1)
        time = rows["time"].groupby(stretch).transform("max").to_numpy()
    ic, weight = rank_ic_by_row(Truth(rows["outcome"].to_numpy(), time=time), rows["signal"].to_numpy())
    by_time = pd.Series(ic[weight > 0]).groupby(time[weight > 0]).first()
    return by_time.set_axis(prices.times[by_time.index])
