"""From scores to positions, and what they earn and cost.

time        t       t + lag    t + lag + 1  …  t + lag + hold
            score   trade      first return    last return
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from outfold.errors import UserError
from outfold.metrics.prices import Prices

BASIS_POINT = 1e-4


@dataclass(frozen=True)
class Strategy:
    """How scores are traded. Each field is a key of `outfold backtest`, where it is explained."""

    hold: int
    lag: int
    share: float = 0.1
    cost_bps: float = 5.0
    portfolio: Literal["long_short", "long_only"] = "long_short"

    def __post_init__(self) -> None:
        most = 1.0 if self.portfolio == "long_only" else 0.5
        if not 0 < self.share <= most:
            raise UserError(f"share is {self.share}, and must be above 0 and at most {most:g}.")
        for key, least in (("hold", 1), ("lag", 0), ("cost_bps", 0)):
            if not least <= getattr(self, key) < 2**31:
                raise UserError(f"{key} is {getattr(self, key)}, and must be from {least} to 2**31.")


@dataclass(frozen=True)
class Returns:
    """An entry for each time from the first score until the last position is closed, or the prices end.

    Attributes
    ----------
    time : the code of the time at which the return ends
    gross : the return before costs, on a capital of 1
    traded : the sum of the absolute changes of position that preceded it
    cost : of those trades
    """

    time: np.ndarray
    gross: np.ndarray
    traded: np.ndarray
    cost: np.ndarray

    @property
    def net(self) -> np.ndarray:
        return self.gross - self.cost


def signal_of(score: np.ndarray, task: str) -> np.ndarray:
    """(rows,): above 0 where a rise is expected. Of classes, the last one's probability less the first's."""
    score = score.reshape(len(score), -1).astype(np.float64)
    if task == "multiclass":
        return score[:, -1] - score[:, 0]
    return 2 * score[:, 0] - 1 if task == "binary" else score[:, 0]


def places(series: np.ndarray, share: float) -> np.ndarray:
    """How many of so many series each side of the book takes."""
    return np.floor(series * share + 1e-9)  # 100 × 0.29 is 28.999…


def book(time: np.ndarray, signal: np.ndarray, strategy: Strategy, one_series: bool) -> np.ndarray:
    """(rows,): 1/n for the top n of each time, and −1/n for the bottom n. One series takes its signal's sign.

    Tied signals share their mean rank, so they are in or out together, whatever the order of the rows.
    """
    if one_series:
        weight = np.sign(signal)
    else:
        rank, size = pd.Series(signal).groupby(time).rank().to_numpy(), np.bincount(time)[time]
        n = places(size, strategy.share)
        weight = (size + 1 - rank <= n) / np.maximum(n, 1)
        if strategy.portfolio == "long_short":
            weight -= (rank <= n) / np.maximum(n, 1)
    return np.maximum(weight, 0) if strategy.portfolio == "long_only" else weight


def trade(
    prices: Prices, time: np.ndarray, series: np.ndarray, signal: np.ndarray, strategy: Strategy
) -> Returns:
    """What holding the mean of the last `hold` books earns. `time` and `series` are codes, as in `prices`."""
    weight = book(time, signal, strategy, prices.is_one_series) / strategy.hold
    chosen, first_return = np.flatnonzero(weight), time + strategy.lag + 1
    # Each entry of a book is two trades: one opens it, and one closes it `hold` times later.
    opening, closing = (prices.key(first_return[chosen] + k, series[chosen]) for k in (0, strategy.hold))
    trade_key, trade_of = np.unique(np.concatenate([opening, closing]), return_inverse=True)
    change = np.bincount(trade_of, np.concatenate([weight[chosen], -weight[chosen]]))
    # A series' trades add up to 0, so one running sum over all of them gives every position.
    return_key, gain = prices.returns()
    position = np.append(0, np.cumsum(change))[np.searchsorted(trade_key, return_key, "right")]

    count = len(prices.times)
    period = np.arange(time.min(), min(first_return.max() + strategy.hold + 1, count))
    gross = np.bincount(prices.time_of(return_key), position * gain, count)[period]
    traded = np.bincount(prices.time_of(trade_key), np.abs(change), count)[period]
    return Returns(period, gross, traded, traded * strategy.cost_bps * BASIS_POINT)


def neutralized(time: np.ndarray, signal: np.ndarray, exposures: pd.DataFrame) -> np.ndarray:
    """(rows,): what is left of the signal once it is regressed, within each time, on the `exposures`.

    A column of text gets a level for each word, and one for blanks. A blank number is its time's mean.
    """
    amounts = exposures.select_dtypes(["number", "bool"])
    numbers = amounts.to_numpy(np.float64, na_value=np.nan)
    numbers = pd.DataFrame(np.where(np.isfinite(numbers), numbers, np.nan))
    numbers = (numbers - numbers.groupby(time).transform("mean")).fillna(0).to_numpy()
    words = [pd.factorize(exposures[name])[0] for name in exposures if name not in amounts]
    residual, order = np.empty(len(signal)), np.argsort(time, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(time[order])) + 1):
        levels = [each[rows, None] == np.unique(each[rows]) for each in words]
        design, own = np.hstack([np.ones((len(rows), 1)), numbers[rows], *levels]), signal[rows]
        design /= np.maximum(np.abs(design).max(axis=0), np.finfo(float).tiny)  # units must not matter
        left = own - design @ np.linalg.lstsq(design, own)[0]
        # Rounding errors must not be ranked: rows that were tied stay so, and an exact fit leaves 0.
        grain = 1e-10 * np.abs(own).max() or 1.0
        residual[rows] = np.round(left / grain) * grain
    return residual
