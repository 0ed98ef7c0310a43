import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.ensemble import ExtraTreesRegressor

from outfold.data.table import Column, Features, Targets
from outfold.metrics.metric import Truth
from outfold.models.auto_parameters import tree_capacity
from outfold.models.forest import Forest
from outfold.models.losses import PairwiseGradients, pearson_gradients
from outfold.models.model import FoldData
from outfold.models.nets.inputs import drop_blocks
from outfold.models.nets.objective import contrastive_loss
from outfold.numerics.rank_gauss import RankGauss


def fold_data(x, y):
    features = Features(x.astype(np.float32), tuple(Column(str(at), str(at)) for at in range(x.shape[1])))
    targets = Targets("regression", "squared", y[:, None].astype(np.float32), np.ones((len(y), 1)), Truth(y))
    return FoldData(features, targets, features, targets, ())


def test_rank_gauss_follows_the_exact_normal_scores():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.lognormal(0, 2, 5000), rng.integers(3, size=5000), np.ones(5000)]).astype(
        "f4"
    )
    exact = stats.norm.ppf((stats.rankdata(values, axis=0) - 0.5) / 5000)
    rank_gauss = RankGauss.fit(values)
    assert rank_gauss(values)[np.abs(exact) < 2.5] == pytest.approx(exact[np.abs(exact) < 2.5], abs=0.06)
    assert rank_gauss(np.array([[np.nan, 1e30, -1e30]], "f4"))[0] == pytest.approx([0, exact[:, 1].max(), 0])


def test_the_pearson_gradient_is_that_of_the_correlation():
    y, margin = np.random.default_rng(0).normal(size=(2, 50))
    margins = torch.tensor(margin + y, requires_grad=True)
    (-torch.corrcoef(torch.stack([torch.tensor(y), margins]))[0, 1]).backward()
    gradient, hessian = pearson_gradients(y, margin + y, np.ones(50))
    assert gradient == pytest.approx(margins.grad.numpy() * 50 * np.std(margin + y))
    assert set(hessian) == {1}
    assert pearson_gradients(y, np.zeros(50), np.ones(50))[0] == pytest.approx(-stats.zscore(y))


def test_the_pairwise_gradient_averages_to_that_of_all_pairs():
    rng = np.random.default_rng(0)
    y, margins = np.arange(12) < 4, torch.tensor(rng.normal(size=12), requires_grad=True)
    (6 * torch.nn.functional.softplus(margins[4:] - margins[:4, None]).mean()).backward()
    sampled = [PairwiseGradients(rng)(y, margins.detach().numpy(), np.ones(12))[0] for _ in range(3000)]
    assert np.mean(sampled, axis=0) == pytest.approx(margins.grad.numpy(), abs=0.03)


def test_group_dropout_drops_whole_blocks_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop_blocks(torch.ones(4000, 5), torch.tensor([0, 1, 0, 2, 1]), 0.25)
    assert dropped[:, 0].equal(dropped[:, 2]) and dropped[:, 1].equal(dropped[:, 4])
    assert not dropped[:, 0].equal(dropped[:, 1])
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.03)


def test_the_contrastive_loss_is_low_when_partners_agree():
    distinct = torch.eye(8)
    assert (
        contrastive_loss(distinct.repeat_interleave(2, 0)) < 0.1 < 2 < contrastive_loss(distinct.repeat(2, 1))
    )


def test_the_forests_arrays_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 5))
    data, forest = (
        fold_data(x, 3 * x[:, 0] + rng.normal(size=200)),
        Forest(trees=9, column_share=0.4, skip_above_rows=None),
    )
    forest.fit(data, seed=3)
    reference = ExtraTreesRegressor(9, max_features=0.4, random_state=3)
    reference.fit(forest.encoder_(data.features.values), data.targets.y[:, 0])
    new = fold_data(rng.normal(size=(50, 5)), np.zeros(50)).features
    assert forest.predict(new)[:, 0] == pytest.approx(
        reference.predict(forest.encoder_(new.values)), abs=1e-5
    )


def test_trees_are_held_back_where_the_signal_is_weak():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(8000, 10)), rng.normal(size=8000)
    weak, strong = (tree_capacity(fold_data(x, size * np.abs(x[:, 0]) + noise)) for size in (0.1, 2))
    assert weak.leaves < 8 < 20 < strong.leaves
    assert weak.leaf_rows > 10 * strong.leaf_rows
