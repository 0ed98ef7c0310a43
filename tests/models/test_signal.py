"""Signal that a model could lose."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from outfold.data.roles import Roles
from outfold.data.table import Column, Features, Table, Targets
from outfold.errors import UserError
from outfold.features.pairs import Pairs
from outfold.features.terms import Terms
from outfold.metrics.metric import Truth
from outfold.models.auto_parameters import strength
from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData
from outfold.models.own_scale import OwnScale


def table_of(x):
    features = Features(x.astype("f4"), tuple(Column(f"x{at}", f"x{at}") for at in range(x.shape[1])))
    return Table(features, pd.DataFrame(index=range(len(x))), Roles(("y",)))


def classes_beside_a_random_one(scores, rng):
    """Class 0 is the commonest, and chance alone. The others follow their `scores`."""
    label = np.where(rng.random(len(scores)) < 0.4, 0, 1 + scores.argmax(axis=1))
    y = np.eye(scores.shape[1] + 1, dtype="f4")[label]
    return Targets("multiclass", "softmax", y, np.ones((len(y), 1), "f4"), Truth(label))


def test_terms_keeps_the_columns_of_every_class():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8000, 100))
    targets = classes_beside_a_random_one(0.3 * x[:, 96:] + rng.gumbel(size=(8000, 4)), rng)
    step = Terms(min_columns=64, keep=3)
    step.fit(table_of(x), targets)
    assert {"x96", "x97", "x98", "x99"} <= set(names := step.transform(table_of(x)).names)
    assert len(names) < 30


def test_the_strength_probe_and_pairs_count_every_class():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(3000, 3)), 2, axis=1) + rng.normal(0, 0.1, (3000, 6))
    table, gap = table_of(x), x[:, 4] - x[:, 5]
    by_level = classes_beside_a_random_one(np.column_stack([x[:, 0], -x[:, 0]]), rng)
    assert strength(FoldData(table.features, by_level, table.features, by_level, ())) > 0.15
    step = Pairs(candidates=10, most=1, least_gain=30, with_time=True)
    step.fit(table, classes_beside_a_random_one(np.column_stack([gap, -gap]), rng))
    assert step.pairs_ == [(4, "−", 5)]


@pytest.mark.parametrize("tail", ["lognormal", "pareto", "two-sided"])
def test_a_heavy_tailed_line_is_followed_as_ridge_does_but_not_without_bound(train, tail):
    rng = np.random.default_rng(0)
    size = (3000, 2)
    heavy = {
        "lognormal": rng.lognormal(0, 2, size),
        "pareto": rng.pareto(1.5, size),
        "two-sided": rng.standard_t(2, size),
    }[tail]
    x = pd.DataFrame(np.column_stack([heavy, rng.normal(size=size)]), columns=list("abcd"))
    y = 3 * x["a"] - x["b"] + x["c"] + rng.normal(size=3000)
    run = train(
        x[:2000].assign(y=y), "model=[linear,lightgbm]", "model.lightgbm.rounds=30", "splitter.folds=3"
    )
    ridge = r2_score(y[2000:], Ridge().fit(x[:2000], y[:2000]).predict(x[2000:]))
    assert r2_score(y[2000:], run.predict(x[2000:])["prediction"]) > ridge - 0.01
    wild = run.predict(x[:2].assign(a=[1e9, -1e9]))["prediction"]
    assert wild.abs().max() < 10 * y.abs().max()


def test_a_column_whose_wild_values_mean_nothing_enters_by_its_ranks_alone():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(0, 2, (2000, 3)), rng.normal(size=2000)])
    y = np.log(x[:, 0]) + 0.1 * x[:, 1] + x[:, 3] + rng.standard_t(3, 2000)
    x[0, 3] = 1e9
    features = table_of(x).features
    targets = Targets("regression", "squared", y[:, None].astype("f4"), np.ones((2000, 1)), Truth(y))
    assert OwnScale.choose(features, targets, DenseEncoder.fit(features)).sources.tolist() == [1]


def test_a_forests_column_share_of_1_is_every_column(train, make_table):
    settings = ["model=forest", "model.forest.trees=5", "splitter.folds=2"]
    whole, decimal = (train(make_table(), *settings, f"model.forest.column_share={n}") for n in ("1", "1.0"))
    assert whole.oof["forest"].equals(decimal.oof["forest"])
    with pytest.raises(UserError, match="share above 0 and up to 1"):
        train(make_table(), *settings, "model.forest.column_share=3")


def test_pairs_does_not_mistake_a_categorys_effect_for_that_of_a_pair():
    rng = np.random.default_rng(0)
    level, base = rng.integers(200, size=3000), rng.normal(size=3000)
    effect = rng.permutation(200)[level] % 2
    x = np.column_stack([base, base + 0.1 * effect + rng.normal(0, 0.05, 3000), level])
    table = table_of(x)
    columns = (*table.features.columns[:2], Column("kind", "kind", categories=200))
    y = effect + rng.normal(0, 0.3, 3000)
    targets = Targets("regression", "squared", y[:, None].astype("f4"), np.ones((3000, 1)), Truth(y))
    step = Pairs(candidates=10, most=3, least_gain=100, with_time=True)
    step.fit(replace(table, features=Features(table.features.values, columns)), targets)
    assert step.pairs_ == []
