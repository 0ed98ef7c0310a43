from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from outfold.blending.blender import Blender
from outfold.blending.predictions import Objective, Predictions
from outfold.data.table import Targets
from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth
from outfold.models.losses import row_losses

MODELS = ["lightgbm", "xgboost", "catboost", "mlp", "linear", "forest"]
SMALL = [f"model.{name}.{setting}" for name in MODELS[:3] for setting in ("rounds=24", "learning_rate=0.3")]
SMALL += ["model.mlp.epochs=12", "model.forest.trees=10", "features=raw", "splitter.folds=2"]


@pytest.fixture(scope="module")
def sales():
    """Counts, and their true means."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 800)
    return pd.DataFrame({"x": x, "y": rng.poisson(mean := np.exp(2 + 1.5 * x))}), mean


@pytest.mark.parametrize(
    ("loss", "parameter", "reference"),
    [
        ("poisson", 0, metrics.mean_poisson_deviance),
        ("tweedie", 1.3, partial(metrics.mean_tweedie_deviance, power=1.3)),
        ("quantile", 0.8, partial(metrics.mean_pinball_loss, alpha=0.8)),
    ],
)
def test_the_losses_equal_scikit_learns(loss, parameter, reference):
    rng = np.random.default_rng(0)
    y, output = rng.poisson(1, (50, 1)).astype(float), rng.lognormal(size=(50, 1))
    targets = Targets("regression", loss, y, np.ones_like(y), Truth(y), parameter)
    assert row_losses(targets, output, 1).mean() == pytest.approx(reference(y[:, 0], output[:, 0]))


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_every_model_learns_the_mean_of_a_count(train, sales, loss):
    frame, mean = sales
    oof = train(frame, f"model=[{','.join(MODELS)}]", *SMALL, f"task.loss={loss}").oof
    for name in MODELS:
        assert oof[name].min() >= 0 and metrics.r2_score(mean, oof[name]) > 0.8, name


def test_every_model_learns_the_quantile(train, sales):
    run = train(sales[0], f"model=[{','.join(MODELS)}]", *SMALL, "task.loss=quantile", "task.quantile=0.8")
    assert run.info.metric_name == "pinball@0.8"
    for name in [*MODELS, "prediction"]:
        assert 0.7 < (run.oof["y"] <= run.oof[name]).mean() < 0.9, name


def test_a_quantile_blend_prefers_the_quantile_to_the_mean():
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 10, (3000, 1))
    y, blender = size[:, 0] * rng.exponential(size=3000), Blender("margin", "regress", 0.1)
    objective = Objective("regression", find_metric("pinball@0.9", "regression"), Truth(y))
    blender.fit(Predictions({"mean": size, "quantile": size * np.log(10)}, {}), objective)
    assert blender.weights_["quantile"] > 0.8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("task.loss=poisson", "negative"),
        ("task.loss=tweedie task.power=2", "above 1 and below 2"),
        ("task.loss=poisson task.transform=log", "log link"),
        ("task.quantile=0.9", "is for task.loss=quantile"),
        ("task.quantile=0.9 metric=pinball", "Write metric=pinball@0.9"),
    ],
)
def test_a_loss_that_cannot_work_is_refused(train, sales, words, message):
    with pytest.raises(UserError, match=message):
        train(sales[0].assign(y=sales[0]["y"] - 1), *words.split())
