"""Metrics for picking stocks. Each compares rows within a time, so timing the market earns nothing."""

import numpy as np
import pandas as pd

from outfold.metrics.metric import Metric, Truth, WeightedMean
from outfold.metrics.queries import Ranking, share

_TASKS = ("binary", "regression")
_PORTFOLIO = 0.1


def rank_ic_by_row(truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spearman's correlation at the row's time. A time whose outcomes are all equal does not count."""
    ranking = Ranking.of(truth.time, score)
    ranks = pd.DataFrame({"outcome": _outcome(truth), "score": score}).groupby(ranking.query).rank()
    outcome, ranked = ranks.to_numpy().T - (ranking.size + 1) / 2
    outcome_spread = ranking.total(outcome**2)
    correlation = share(
        ranking.total(outcome * ranked), np.sqrt(outcome_spread * ranking.total(ranked**2)), 0.0
    )
    return correlation, (outcome_spread > 0) / ranking.size


def _spread_by_row(truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean outcome of the top tenth less that of the bottom tenth."""
    ranking = Ranking.of(truth.time, score)
    held = _held(ranking)
    side = (ranking.place < held).astype(np.float64) - (ranking.place >= ranking.size - held)
    return ranking.total(side * _outcome(truth)) / held, (ranking.size > 1) / ranking.size


def turnover(truth: Truth, score: np.ndarray) -> float:
    """The mean share of the top tenth that was not in it the time before."""
    assert truth.series is not None
    ranking = Ranking.of(truth.time, score)
    top = ranking.place < _held(ranking)
    time, series = ranking.query[top], truth.series[top] + 1
    stride = series.max() + 1
    new = ~np.isin((time - 1) * stride + series, time * stride + series)
    by_time = (np.bincount(time, new) / np.bincount(time))[1:]
    return float(by_time.mean()) if len(by_time) else 0.0


def _held(ranking: Ranking) -> np.ndarray:
    return np.maximum((_PORTFOLIO * ranking.size).astype(np.int64), 1)


def _outcome(truth: Truth) -> np.ndarray:
    return truth.target if truth.gain is None else truth.gain


RANK_IC = Metric("rank_ic", WeightedMean(rank_ic_by_row), _TASKS, uses="score", needs=("time",))
SPREAD = Metric("spread", WeightedMean(_spread_by_row), _TASKS, uses="score", needs=("time",))
TURNOVER = Metric("turnover", turnover, _TASKS, uses="score", maximise=False, needs=("time", "series"))
METRICS = (RANK_IC, SPREAD, TURNOVER)
