import numpy as np
import pytest

from outfold.blending.blender import Blender
from outfold.blending.predictions import Objective, Predictions
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Truth


def blended(y, shrinkage, **scores):
    blender, predictions = (
        Blender("margin", "regress", shrinkage),
        Predictions({k: v[:, None] for k, v in scores.items()}, {}),
    )
    blender.fit(predictions, Objective("regression", find_metric("mse", "regression"), Truth(y)))
    return blender.weights_, np.mean((blender.apply(predictions)[:, 0] - y) ** 2)


def test_shrinkage_evens_out_good_models_and_gives_a_poor_one_nothing():
    truth, noise, *errors = np.random.default_rng(0).normal(size=(5, 20_000))
    good, fair, poor = (truth + size * error for size, error in zip((0.2, 0.3, 3), errors, strict=True))
    weights, _ = blended(truth + noise, 1.0, good=good, fair=fair, poor=poor)
    assert weights == pytest.approx({"good": 0.5, "fair": 0.5, "poor": 0})


@pytest.mark.parametrize("shrinkage", [0.1, 0.6, 1.0])
def test_models_that_share_an_error_do_not_drag_the_blend_below_its_best_member(shrinkage):
    truth, noise, shared = np.random.default_rng(0).normal(size=(3, 20_000))
    others = {name: truth + size * shared for name, size in zip("abc", (0.3, 0.33, 0.36), strict=True)}
    assert blended(truth + noise, shrinkage, best=truth, **others)[1] < 1.006 * np.mean(noise**2)
