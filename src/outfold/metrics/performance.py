"""Statistics of a series of returns, and how much of them may be luck."""

import numpy as np
from scipy.special import ndtr, ndtri

from outfold.metrics.bootstrap import FEWEST_UNITS, bounds, resamples
from outfold.metrics.metric import Truth
from outfold.metrics.portfolio import BASIS_POINT, Returns

_LARGEST_LOG = 200  # a leak can compound beyond what a float holds


def sharpe_ratio(returns: np.ndarray, times_a_year: float = 1.0) -> float:
    """The mean over the standard deviation, annualised. 0 for returns that never vary."""
    spread = returns.std(ddof=1) if len(returns) > 1 else 0.0
    return float(returns.mean() / spread * np.sqrt(times_a_year)) if spread else 0.0


def deflated_sharpe(returns: np.ndarray, tries: int) -> float:
    """The probability that the true Sharpe ratio is above what the best of so many tries shows on noise.

    After Bailey and López de Prado (2014). The tries count as independent, which is the cautious case.
    """
    if not returns.std():
        return 0.0
    sharpe, standard = sharpe_ratio(returns), (returns - returns.mean()) / returns.std()
    skew, kurtosis = np.mean(standard**3), np.mean(standard**4)
    variance = max(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, np.finfo(float).eps)
    return float(ndtr((sharpe * np.sqrt(len(returns) - 1) - _expected_best(tries)) / np.sqrt(variance)))


def equity(returns: np.ndarray) -> np.ndarray:
    """What a capital of 1 has grown to after each return. Once it is lost, it stays 0."""
    return np.exp(np.minimum(_log_capital(returns), _LARGEST_LOG))


def drawdown(returns: np.ndarray) -> np.ndarray:
    """After each return, the share of the highest capital so far that has been lost."""
    log_capital = _log_capital(returns)
    return 1 - np.exp(log_capital - np.maximum.accumulate(np.maximum(log_capital, 0)))


def performance(returns: Returns, times_a_year: float, hold: int, tries: int) -> dict[str, float]:
    """The figures of a backtest's metrics.json. With too few times, there are no intervals."""
    net, gross, traded = returns.net, returns.gross, returns.traded.sum()
    return {
        **_sharpe_with_interval("net_sharpe", net, times_a_year, hold),
        **_sharpe_with_interval("gross_sharpe", gross, times_a_year, hold),
        "deflated_sharpe": deflated_sharpe(net, tries),
        "tries": tries,
        "net_return": float(net.mean() * times_a_year),
        "gross_return": float(gross.mean() * times_a_year),
        "total_return": float(equity(net)[-1] - 1),
        "volatility": float(net.std(ddof=1) * np.sqrt(times_a_year)),
        "max_drawdown": float(drawdown(net).max()),
        "turnover": float(returns.traded.mean()),
        "break_even_bps": float(gross.sum() / traded / BASIS_POINT) if traded else 0.0,
        "times": len(net),
        "times_a_year": times_a_year,
    }


def _sharpe_with_interval(name: str, returns: np.ndarray, times_a_year: float, hold: int) -> dict[str, float]:
    """Draws blocks of times, each as long as a position lasts or longer."""
    value, count = sharpe_ratio(returns, times_a_year), len(returns)
    if (blocks := count // max(hold, round(count ** (1 / 3)))) < FEWEST_UNITS:
        return {name: value}
    draws = resamples(Truth(returns), np.arange(count) * blocks // count)
    low, high = bounds(np.array([sharpe_ratio(drawn.target, times_a_year) for _, drawn in draws]), blocks)
    return {name: value, f"{name}_low": min(float(low), value), f"{name}_high": max(float(high), value)}


@np.errstate(divide="ignore")
def _log_capital(returns: np.ndarray) -> np.ndarray:
    return np.cumsum(np.log1p(np.maximum(returns, -1)))


def _expected_best(tries: int) -> float:
    """About the mean of the largest of so many standard normal draws."""
    if tries < 2:
        return 0.0
    return (1 - np.euler_gamma) * ndtri(1 - 1 / tries) + np.euler_gamma * ndtri(1 - 1 / (tries * np.e))
