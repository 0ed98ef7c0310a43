"""Metrics for picking stocks. Each compares rows within a time, so timing the market earns nothing."""

import numpy as np
import pandas as pd

from outfold.metrics.metric import CORRELATION, SHARE, Metric, Truth, WeightedMean
from outfold.metrics.queries import Ranking, share

_TASKS = ("binary", "regression")
_PORTFOLIO = 0.1


def rank_ic_by_row(truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spearman's correlation at the row's time. A time whose outcomes are all equal does not count."""
    time = np.zeros(len(score), np.int64) if truth.time is None else pd.factorize(truth.time)[0]
    size = np.bincount(time)
    ranks = pd.DataFrame({"outcome": _outcome(truth), "score": score}).groupby(time).rank()
    outcome, ranked = ranks.to_numpy().T - (size[time] + 1) / 2
    outcome_spread, spread, both = (
        np.bincount(time, each) for each in (outcome**2, ranked**2, outcome * ranked)
    )
    return share(both, np.sqrt(outcome_spread * spread), 0.0)[time], ((outcome_spread > 0) / size)[time]


def _spread_by_row(truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean outcome of the top tenth less that of the bottom tenth. A tied time earns 0."""
    ranking = Ranking.of(truth.time, score)
    side = _top_tenth(ranking, score) - _top_tenth(ranking.reversed(), -score)
    return ranking.total(side * _outcome(truth)) / _places(ranking), (ranking.size > 1) / ranking.size


def turnover(truth: Truth, score: np.ndarray) -> float:
    """The mean share of the top tenth that was not in it the time before. A tied time buys nothing."""
    assert truth.series is not None
    ranking = Ranking.of(truth.time, score)
    part = _top_tenth(ranking, score)
    time, series, places = (each[part > 0] for each in (ranking.query, truth.series + 1, _places(ranking)))
    if not len(time) or not ranking.query.max():
        return 0.0
    stride, part = series.max() + 1, part[part > 0]
    key = time * stride + series
    before = pd.Series(part).groupby(key).max().reindex(key - stride, fill_value=0).to_numpy()
    return float((np.maximum(part - before, 0) / places)[time > 0].sum() / ranking.query.max())


def tied_times(truth: Truth, score: np.ndarray) -> int:
    """How many times have several rows, all with one score."""
    by_time = pd.Series(score).groupby(truth.time).agg(["min", "max", "size"])
    return int(((by_time["min"] == by_time["max"]) & (by_time["size"] > 1)).sum())


def _top_tenth(ranking: Ranking, score: np.ndarray) -> np.ndarray:
    """How much of each row is selected, from 0 to 1.

    Rows that tie at the cut share the places that are left. If all of a time's rows tie, none is selected.
    """
    places = _places(ranking)
    cut = ranking.total(np.where(ranking.place == places - 1, score, 0))
    above, at_cut = score > cut, score == cut
    tied = ranking.total(at_cut)
    part = above + at_cut * (places - ranking.total(above)) / np.maximum(tied, 1)
    return np.where((tied == ranking.size) & (tied > 1), 0, part)


def _places(ranking: Ranking) -> np.ndarray:
    return np.maximum((_PORTFOLIO * ranking.size).astype(np.int64), 1)


def _outcome(truth: Truth) -> np.ndarray:
    return truth.target if truth.gain is None else truth.gain


RANK_IC = Metric(
    "rank_ic", WeightedMean(rank_ic_by_row, "time"), _TASKS, "score", needs=("time",), value_range=CORRELATION
)
SPREAD = Metric("spread", WeightedMean(_spread_by_row, "time"), _TASKS, "score", needs=("time",))
TURNOVER = Metric(
    "turnover", turnover, _TASKS, "score", maximise=False, needs=("time", "series"), value_range=SHARE
)
METRICS = (RANK_IC, SPREAD, TURNOVER)
