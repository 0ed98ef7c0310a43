"""Ranking metrics, as XGBoost defines them. A query's weight is the mean of its rows' weights."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from outfold.errors import UserError
from outfold.metrics.metric import NOT_NEGATIVE, SHARE, Metric, Truth, WeightedMean
from outfold.metrics.queries import Ranking, share

NAMES = ("pre@k", "map", "map@k", "ndcg", "ndcg@k", "ams@k")
_NAME = re.compile(r"(pre|map|ndcg|ams)(?:@(\d*\.?\d+))?(-)?")
_AMS_PRIOR = 10
_MAX_RELEVANCE = 31

# Each takes the labels, their ranking, k and the value of a query with no positives, and gives
# every row the value of its query.
_OfQuery = Callable[[np.ndarray, Ranking, float, float], np.ndarray]


def _precision(label: np.ndarray, ranking: Ranking, k: float, if_empty: float) -> np.ndarray:
    return ranking.total(label * (ranking.place < k)) / np.minimum(k, ranking.size)


def _average_precision(label: np.ndarray, ranking: Ranking, k: float, if_empty: float) -> np.ndarray:
    precision = ranking.running_total(label) / (ranking.place + 1)
    hits = ranking.total(precision * label * (ranking.place < k))
    return share(hits, np.minimum(k, ranking.total(label)), if_empty)


def _ndcg(label: np.ndarray, ranking: Ranking, k: float, if_empty: float) -> np.ndarray:
    def gain(ranked: Ranking) -> np.ndarray:
        return ranked.total((2.0**label - 1) * (ranked.place < k) / np.log2(ranked.place + 2))

    return share(gain(ranking), gain(Ranking.of(ranking.query, label)), if_empty)


def _by_query(
    of_query: _OfQuery, k: float, if_empty: float, truth: Truth, score: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ranking = Ranking.of(truth.query, score)
    weight = np.ones(len(score)) if truth.weight is None else truth.weight
    values = of_query(truth.target, ranking, k, if_empty)
    if of_query is _ndcg:  # XGBoost adds the value of a query with no positives without its weight
        values = np.where(
            ranking.total(truth.target) > 0, values, values * ranking.size / ranking.total(weight)
        )
    return values, weight / ranking.size


def ams(top_share: float, truth: Truth, score: np.ndarray) -> float:
    """The approximate median significance of the top share of all rows; at 0, of the best cut."""
    order = Ranking.of(None, score).order
    weight = np.ones(len(score)) if truth.weight is None else truth.weight[order]
    signal = np.cumsum(weight * truth.target[order])
    background = np.cumsum(weight) - signal + _AMS_PRIOR
    values = np.sqrt(np.maximum(2 * ((signal + background) * np.log1p(signal / background) - signal), 0))
    if not top_share:
        return values[np.flatnonzero(np.diff(score[order]))].max(initial=0)
    taken = int(top_share * len(score) + 1e-9)
    return values[taken - 1] if taken else 0.0


def _query_auc(truth: Truth, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted AUC of each query that has both classes. Those queries count equally."""
    ranking = Ranking.of(truth.query, score)
    weight = np.ones(len(score)) if truth.weight is None else truth.weight
    positive, negative = weight * truth.target, weight * (1 - truth.target)
    tied = pd.DataFrame({"running": ranking.running_total(positive), "own": positive}).groupby(
        [ranking.query, score]
    )
    above = (tied["running"].transform("max") - tied["own"].transform("sum") / 2).to_numpy()
    pairs = ranking.total(positive) * ranking.total(negative)
    return share(ranking.total(negative * above), pairs, 0.5), (pairs > 0) / ranking.size


def named(name: str) -> Metric | None:
    """A trailing `-` scores a query with no positives 0, not 1. It does not reverse the order."""
    if not (match := _NAME.fullmatch(name)):
        return None
    kind, k = match[1], float(match[2] or "inf")
    if kind == "ams":
        if not 0 <= k <= 1:
            raise UserError(f"In {name}, k is the share of rows taken. Write it as in ams@0.15.")
        return Metric(name, partial(ams, k), ("binary",), uses="score", value_range=NOT_NEGATIVE)
    if k < 1 or (match[2] and k % 1) or (kind == "pre" and not match[2]):
        raise UserError(f"In {name}, k is how many rows count. Write it as in {kind}@10.")
    of_query = {"pre": _precision, "map": _average_precision, "ndcg": _ndcg}[kind]
    function = WeightedMean(partial(_by_query, of_query, k, 0.0 if match[3] else 1.0))
    tasks = ("binary", "regression") if kind == "ndcg" else ("binary",)
    return Metric(name, function, tasks, uses="score", target_range=(0, _MAX_RELEVANCE), value_range=SHARE)


METRICS = (Metric("query_auc", WeightedMean(_query_auc), ("binary",), uses="score", value_range=SHARE),)
