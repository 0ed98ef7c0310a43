"""Finds the main contracts that peak twice."""

import numpy as np
import pandas as pd

from outfold.studies.futures.contracts import Contracts

SMOOTHING = 5  # rows
PROMINENCE = 0.3  # how far a peak must rise above the valley beside it, as a share of the highest
_FEWEST_DAYS_AS_MAIN = 10


def main_lives(contracts: Contracts) -> dict[object, pd.Index]:
    """The rows of each contract from the day that it became main.

    A contract that is main on its product's first or last day is left out: a peak may lie outside the table.
    """
    keys, main = contracts.keys, contracts.is_main
    times = keys.groupby("product")["time"]
    at_edge = main & ((keys["time"] == times.transform("min")) | (keys["time"] == times.transform("max")))
    whole = ~at_edge.groupby(keys["series"]).transform("any")
    lasting = main.groupby(keys["series"]).transform("sum") >= _FEWEST_DAYS_AS_MAIN
    return dict(keys[whole & lasting & main.groupby(keys["series"]).cummax()].groupby("series").groups)


def smoothed(values: pd.Series) -> np.ndarray:
    return values.rolling(SMOOTHING, center=True, min_periods=1).mean().ffill().fillna(0).to_numpy()


def peaks(curve: np.ndarray) -> np.ndarray:
    """The positions of the prominent peaks. A curve that only falls has one, at its start."""
    from scipy.signal import find_peaks

    curve = curve * np.linspace(1, 1 - 1e-9, len(curve))  # two equal tops would both count as the highest
    return find_peaks(np.pad(curve, 1), prominence=PROMINENCE * curve.max(), distance=SMOOTHING)[0] - 1


def count_peaks(contracts: Contracts) -> pd.DataFrame:
    """A row for each main contract and target."""
    rows = []
    for series, life in main_lives(contracts).items():
        product, since = contracts.keys.loc[life[0], ["product", "time"]]
        for target in contracts.targets:
            rows.append(
                (product, series, since, target, len(peaks(smoothed(contracts.values.loc[life, target]))))
            )
    return pd.DataFrame(rows, columns=["product", "series", "main since", "target", "peaks"])


def double_peak_shares(counts: pd.DataFrame) -> pd.DataFrame:
    """For each product and target, how many of its main contracts peak twice or more."""
    twice = (counts["peaks"] >= 2).groupby([counts["product"], counts["target"]])
    return twice.agg(contracts="size", twice="sum", share="mean").reset_index()
