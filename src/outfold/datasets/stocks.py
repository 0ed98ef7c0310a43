"""A simulated panel of stock prices with a planted signal, to try the product without a file."""

import numpy as np
import pandas as pd

from outfold.errors import UserError

_DAYS_A_YEAR = 261  # every weekday trades
_SIGNAL_MEMORY, _VOLATILITY_MEMORY = 0.98, 0.97  # from one day to the next
_SHARE, _HOLD = 0.1, 5  # of the book whose Sharpe ratio is planted


def simulate_stocks(
    stocks: int = 100, days: int = 1500, sharpe: float = 3.0, turnover: float = 0.2, seed: int = 0
) -> pd.DataFrame:
    """Daily bars, with `date`, `ticker`, `open`, `high`, `low`, `close`, `volume` and `signal`.

    `signal` at one close foretells the return from the next close to the one after. `sharpe` is the
    expected annual Sharpe ratio, before costs, of the book that is long its top tenth and short its bottom
    tenth, with a lag of 1 and held for 5 days. At 0, no return can be foretold, though its size can.
    A share `turnover` of the stocks list late, and another such share are delisted.
    """
    if stocks < 1 or days < 3 or not 0 <= turnover <= 0.5:
        raise UserError("dataset.stocks must be 1 or more, days 3 or more, and turnover from 0 to 0.5.")
    rng, shape = np.random.default_rng(seed), (days, stocks)
    listed = _listed(rng, shape, turnover)
    signal = _persistent(rng, shape, _SIGNAL_MEMORY)
    volatility = 0.014 * np.exp(
        rng.normal(0, 0.25, stocks) + 0.25 * _persistent(rng, shape, _VOLATILITY_MEMORY)
    )
    drift = _two_days_later(signal)
    drift *= sharpe / _sharpe_ratio(np.where(listed, signal, np.nan), drift * listed, volatility * listed)
    gain = rng.normal(0, 0.008, (days, 1)) + drift + volatility * rng.standard_normal(shape)

    close = rng.lognormal(3.5, 0.7, stocks) * np.cumprod(1 + gain, axis=0)
    opening = close / (1 + gain) * (1 + 0.3 * gain + 0.3 * volatility * rng.standard_normal(shape))
    above, below = np.exp(0.5 * volatility * np.abs(rng.standard_normal((2, *shape))))
    activity = rng.normal(14, 1, stocks) + 0.3 * np.abs(gain) / volatility + rng.normal(0, 0.3, shape)
    columns = {
        "open": opening,
        "high": np.maximum(opening, close) * above,
        "low": np.minimum(opening, close) / below,
        "close": close,
        "volume": np.exp(activity).round(),
        "signal": signal,
    }
    day, stock = np.nonzero(listed)
    tickers = np.array([f"S{number:04d}" for number in range(stocks)], object)
    keys = {"date": pd.bdate_range("2015-01-01", periods=days)[day], "ticker": tickers[stock]}
    return pd.DataFrame(keys | {name: values[listed] for name, values in columns.items()})


def _listed(rng: np.random.Generator, shape: tuple[int, int], turnover: float) -> np.ndarray:
    """(days, stocks): whether each trades."""
    (days, stocks), changing = shape, int(turnover * shape[1])
    first, last, order = np.zeros(stocks), np.full(stocks, days), rng.permutation(stocks)
    first[order[:changing]], last[order[changing : 2 * changing]] = rng.integers(1, days, (2, changing))
    day = np.arange(days)[:, None]
    return (first <= day) & (day < last)


def _persistent(rng: np.random.Generator, shape: tuple[int, int], memory: float) -> np.ndarray:
    """An AR(1) process of variance 1 for each stock."""
    values = rng.standard_normal(shape)
    for day in range(1, len(values)):
        values[day] = memory * values[day - 1] + np.sqrt(1 - memory**2) * values[day]
    return values


def _two_days_later(values: np.ndarray) -> np.ndarray:
    return np.pad(values[:-2], [(2, 0), (0, 0)])


def _sharpe_ratio(signal: np.ndarray, drift: np.ndarray, volatility: np.ndarray) -> float:
    """What the book on `signal` can expect a year. It is neutral to the market, whose moves cancel."""
    scores = pd.DataFrame(signal)
    places = (_SHARE * scores.count(axis=1)).astype(int).clip(lower=1)
    top, bottom = (scores.rank(axis=1, ascending=order).le(places, axis=0) for order in (False, True))
    book = (top * 1.0 - bottom).div(places, axis=0) if signal.shape[1] > 1 else np.sign(scores)
    held = _two_days_later(book.rolling(_HOLD, min_periods=1).sum().to_numpy())
    gain, variance = (held * drift).sum(axis=1).mean(), ((held * volatility) ** 2).sum(axis=1).mean()
    return float(gain * np.sqrt(_DAYS_A_YEAR / variance))
