import numpy as np
import pytest
import xgboost

from outfold import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth


def by_xgboost(name, y, score, sizes=None, weight=None):
    data = xgboost.DMatrix(np.zeros((len(y), 1)), y, base_margin=score, group=sizes, weight=weight)
    booster = xgboost.Booster({"eval_metric": name, "objective": "reg:squarederror", "nthread": 1}, [data])
    return float(booster.eval(data).rpartition(":")[2])


def ours(name, truth, score):
    return find_metric(name, "binary").function(truth, score)


@pytest.mark.parametrize(
    "name", ["pre@3", "pre@3-", "map", "map-", "map@3", "map@3-", "ndcg", "ndcg-", "ndcg@4", "ndcg@4-"]
)
@pytest.mark.parametrize("seed", range(6))
def test_equal_to_xgboost_with_groups_weights_and_empty_groups(name, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 12, size=15)
    query = np.repeat(np.arange(15), sizes)
    y = (
        (rng.random(len(query)) < 0.3)
        * (query != 2)
        * rng.integers(1, 4 if "ndcg" in name else 2, len(query))
    )
    score, weight = rng.random(len(y)).astype(np.float32), rng.random(15) + 0.5 if seed % 2 else None
    shuffle = rng.permutation(len(y))  # ours must not need the groups to be contiguous
    truth = Truth(y, None if weight is None else weight[query], query).take(shuffle)
    assert ours(name, truth, score[shuffle]) == pytest.approx(
        by_xgboost(name, y, score, sizes, weight), abs=1e-5
    )


@pytest.mark.parametrize("name", ["ams@0", "ams@0.15", "ams@0.5", "query_auc"])
@pytest.mark.parametrize("seed", range(4))
def test_equal_to_xgboost_with_row_weights(name, seed):
    rng = np.random.default_rng(seed)
    y, weight, score = rng.integers(2, size=203), rng.random(203) * 3, rng.random(203).astype(np.float32)
    score = score.round(1) if name == "query_auc" else score
    expected = by_xgboost(name.removeprefix("query_"), y, score, weight=weight)
    assert ours(name, Truth(y, weight), score) == pytest.approx(expected, abs=1e-5)


def test_query_auc_is_the_mean_over_queries_with_both_classes():
    rng = np.random.default_rng(0)
    query, score = np.repeat(np.arange(4), 30), rng.random(120)
    y = rng.integers(2, size=120) * (query > 0)
    each = [by_xgboost("auc", y[query == number], score[query == number]) for number in (1, 2, 3)]
    assert ours("query_auc", Truth(y, query=query), score) == pytest.approx(np.mean(each), abs=1e-5)


def test_a_file_sorted_by_label_earns_tied_scores_nothing():
    truth = Truth(np.tile(np.arange(20) < 4, 200).astype(int), query=np.repeat(np.arange(200), 20))
    assert ours("pre@4", truth, np.zeros(4000)) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("name", ["pre", "pre@0", "ndcg@1.5", "ams@15", "ndgc@5"])
def test_a_malformed_name_is_an_error(name):
    with pytest.raises(UserError, match=r"Write it as|Did you mean 'ndcg@k'"):
        find_metric(name, "binary")
