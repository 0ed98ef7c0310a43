import numpy as np
import pytest

from outfold.data.table import Column, Features, Targets
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.models.linear import Linear
from outfold.models.model import FoldData

ROWS = 300
X = np.random.default_rng(0).normal(size=(ROWS, 3)).astype(np.float32)
SIGNAL = X[:, 0] + np.random.default_rng(1).normal(size=ROWS)
WEIGHT = np.random.default_rng(2).uniform(0.2, 1.8, (ROWS, 1)).astype(np.float32)
FEATURES = Features(X, tuple(Column(name, name) for name in "abc"))
BANDS = np.digitize(SIGNAL, [0, 1])

pytestmark = pytest.mark.filterwarnings("error")


def targets_of(task, y):
    loss = {"regression": "squared", "binary": "log", "multiclass": "softmax"}[task]
    return Targets(task, loss, y.reshape(ROWS, -1).astype(np.float32), WEIGHT, Truth(y))


def fitted(targets, penalty):
    model = Linear(penalties=[penalty], max_cells=10_000)
    model.fit(FoldData(FEATURES, targets, FEATURES, targets, ()), seed=0)
    return model


@pytest.mark.parametrize("penalty", [0, 30])
@pytest.mark.parametrize(
    ("task", "y"),
    [("regression", 500 + 40 * SIGNAL), ("binary", SIGNAL > 1), ("multiclass", np.eye(3)[BANDS])],
)
def test_the_penalised_weighted_loss_has_no_gradient_at_the_fit(task, y, penalty):
    model = fitted(targets := targets_of(task, y), penalty)
    residual = (model.predict(FEATURES) - targets.y) * WEIGHT / model.link_.scale
    slopes = model._inputs(X).T @ residual + penalty * model.coefficients_[1:]
    assert np.vstack([residual.sum(axis=0), slopes]) / ROWS == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("task", "y"),
    [
        ("binary", np.zeros(ROWS)),
        ("binary", np.ones(ROWS)),
        ("multiclass", np.eye(4)[np.array([0, 2, 3])[BANDS]]),
        ("multiclass", np.eye(3)[2 * (SIGNAL > 1)]),
        ("multiclass", np.eye(2)[1 * (SIGNAL > 1)]),
    ],
)
def test_each_class_gets_its_share_though_the_rows_have_only_some(task, y):
    predicted = fitted(targets := targets_of(task, y), 3).predict(FEATURES)
    assert predicted.shape == targets.y.shape
    assert ((predicted - targets.y) * WEIGHT).mean(axis=0) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("penalties", [[], [3, -1]])
def test_penalties_that_cannot_work_are_refused(penalties):
    with pytest.raises(UserError, match="penalties is"):
        Linear(penalties=penalties, max_cells=10_000).check(targets_of("regression", SIGNAL))
