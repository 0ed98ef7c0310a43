"""A simulated futures exchange with planted effects, to try the product without a file."""

import numpy as np
import pandas as pd

# How much the log of volume rises with a price move of one standard deviation.
PRICE_RESPONSE = {"copper": 0.2, "sugar": 0.1, "rubber": 0.0}
MARGINS, FEES = (0.06, 0.09, 0.12), (2.0, 3.0, 4.5)
FEE_ELASTICITY = -0.8  # of short-term customers' volume; long-term customers ignore fees
MARGIN_ELASTICITY = -0.5  # of small customers' open interest; large customers ignore margins

_HOLIDAYS = ("01-01", "05-01", "12-25")
_MONTHS_APART, _LIFE_DAYS = 2, 240
_ROLL_DAYS = 25  # before expiry, half of the positions have moved to the next contract
_DAYS_A_RULE = 60


def simulate_exchange(years: int = 4, double_peaks: float = 0.4, seed: int = 0) -> pd.DataFrame:
    """One row for each contract and trading day, with skipped days, blanks and zeros.

    Besides the constants above, two effects are planted: the share `double_peaks` of the contracts have
    a lull in volume halfway through their time as main contract, and daily noise falls as margins rise.
    """
    rng = np.random.default_rng(seed)
    days = pd.bdate_range("2020-01-01", f"{2019 + years}-12-31")
    days = days[~days.strftime("%m-%d").isin(_HOLIDAYS)]
    table = pd.concat([_product(name, days, double_peaks, rng) for name in PRICE_RESPONSE])
    thin = table["volume"] < table["volume"].quantile(0.3)
    table = table[~(thin & (rng.random(len(table)) < 0.05))]
    table["volume"] = table["volume"].mask(rng.random(len(table)) < 0.005)
    return table.sort_values(["date", "contract"], ignore_index=True)


def _product(
    name: str, days: pd.DatetimeIndex, double_peaks: float, rng: np.random.Generator
) -> pd.DataFrame:
    last_expiry = days[-1] + pd.Timedelta(days=_LIFE_DAYS)
    expiries = pd.date_range(days[0], last_expiry, freq=f"{_MONTHS_APART}MS") + pd.Timedelta(days=14)
    left = (expiries.to_numpy()[None] - days.to_numpy()[:, None]) / np.timedelta64(1, "D")
    day, contract = np.nonzero((left >= 0) & (left < _LIFE_DAYS))
    left = left[day, contract]

    move = rng.standard_normal(len(days))
    margin, fee = (
        _rule(MARGINS, len(days), rng)[day],
        _rule(FEES, len(days), rng, offset=_DAYS_A_RULE // 2)[day],
    )
    held = _share_of_positions(left) * 100_000 * np.exp(_drift(len(days), 0.008, rng))[day]
    noise = (MARGINS[0] / margin) ** 2 * rng.standard_normal(len(days))[day]
    has_lull = rng.permutation(len(expiries)) < double_peaks * len(expiries)
    lull = 1 - 0.65 * has_lull[contract] * np.exp(-(((left - _ROLL_DAYS - 30) / 9) ** 2))
    traded = 0.8 * held * lull * np.exp(PRICE_RESPONSE[name] * np.abs(move[day]) + 0.3 * noise)

    # (rows, long or short term, large or small)
    volume = traded[:, None, None] * np.array([[0.2, 0.1], [0.3, 0.4]])
    volume[:, 1] *= (fee[:, None] / FEES[0]) ** FEE_ELASTICITY
    interest = (held * np.exp(0.03 * noise))[:, None, None] * np.array([[0.45, 0.2], [0.15, 0.2]])
    interest[:, :, 1] *= (margin[:, None] / MARGINS[0]) ** MARGIN_ELASTICITY
    columns = {
        "date": days[day],
        "product": name,
        "contract": (name + expiries.strftime("%y%m"))[contract],
        "expiry": expiries[contract],
        "settle": np.round(5000 * np.exp(0.012 * move.cumsum()[day] + 1e-4 * left), 1),
        "margin": margin,
        "fee": fee,
    }
    return pd.DataFrame(
        columns | _by_group("volume", rng.poisson(volume)) | _by_group("open_interest", rng.poisson(interest))
    )


def _share_of_positions(days_left: np.ndarray) -> np.ndarray:
    """What leaves one contract in a roll arrives in the next."""

    def not_yet_rolled(days: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp((_ROLL_DAYS - days) / 3))

    apart = 30.4 * _MONTHS_APART
    waiting = 0.15 * np.exp(-np.maximum(days_left - _ROLL_DAYS - apart, 0) / 20)
    return not_yet_rolled(days_left) - (1 - waiting) * not_yet_rolled(days_left - apart)


def _rule(levels: tuple[float, ...], days: int, rng: np.random.Generator, offset: int = 0) -> np.ndarray:
    """A level for each day, which the exchange changes at regular times."""
    period = (np.arange(days) + offset) // _DAYS_A_RULE
    return np.array(levels)[rng.integers(1, len(levels), period[-1] + 1).cumsum() % len(levels)][period]


def _drift(days: int, step: float, rng: np.random.Generator) -> np.ndarray:
    """A random walk that is drawn back to 0."""
    return np.convolve(rng.normal(0, step, days), 0.97 ** np.arange(days))[:days]


def _by_group(name: str, counts: np.ndarray) -> dict[str, np.ndarray]:
    (long_term, short_term), (large, small) = counts.sum(axis=2).T, counts.sum(axis=1).T
    groups = {"long_term": long_term, "short_term": short_term, "large": large, "small": small}
    return {name: large + small} | {f"{name}_{group}": each for group, each in groups.items()}
