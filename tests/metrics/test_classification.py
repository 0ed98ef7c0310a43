import numpy as np
import pytest
from sklearn import metrics as reference

from outfold.metrics.catalogue import find_metric
from outfold.metrics.classification import MCC, auc, f1, log_loss, mcc
from outfold.metrics.metric import Truth


@pytest.mark.parametrize("seed", range(10))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, score = rng.integers(2, size=80), rng.integers(1, 10, size=80) / 10
    label, many = (score > 0.5).astype(int), rng.integers(4, size=(2, 80))
    probability = rng.dirichlet(np.ones(4), 80)
    assert mcc(Truth(y), label) == pytest.approx(reference.matthews_corrcoef(y, label))
    assert mcc(Truth(many[0]), many[1]) == pytest.approx(reference.matthews_corrcoef(*many))
    assert f1(Truth(y), label) == pytest.approx(reference.f1_score(y, label))
    assert auc(Truth(y), score) == pytest.approx(reference.roc_auc_score(y, score))
    assert log_loss(Truth(y), score) == pytest.approx(reference.log_loss(y, score))
    assert log_loss(Truth(many[0]), probability) == pytest.approx(reference.log_loss(many[0], probability))


@pytest.mark.parametrize("name, function", [("mcc", reference.matthews_corrcoef), ("f1", reference.f1_score)])
@pytest.mark.parametrize("seed", range(4))
def test_every_distinct_cut_is_tried_and_ties_stay_together(name, function, seed):
    rng = np.random.default_rng(seed)
    y, score = rng.integers(2, size=60), rng.integers(12, size=60) / 12
    cuts, taken, values = find_metric(name, "binary").by_cut(Truth(y), score)
    assert len(cuts) == len(set(score)) + 1
    assert list(taken) == [np.sum(score > cut) for cut in cuts]
    assert values == pytest.approx([function(y, score > cut) for cut in cuts])


def test_large_counts_do_not_overflow():
    y = np.repeat([1, 1, 0, 0], [90_000, 10_000, 10_000, 90_000])
    label = np.repeat([1, 0, 1, 0], [90_000, 10_000, 10_000, 90_000])
    assert mcc(Truth(y), label) == pytest.approx(0.8)
    assert mcc(Truth(y), 1 - label) == pytest.approx(-0.8)
    assert MCC.by_cut(Truth(y), label.astype(float))[2].max() == pytest.approx(0.8)
    assert MCC.by_cut(Truth(y), 1.0 - label)[2].min() == pytest.approx(-0.8)
