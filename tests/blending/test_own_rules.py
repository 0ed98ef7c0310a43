"""A user's blender and decision rule, as post-processing runs them."""

import numpy as np
import pytest

from outfold import UserError
from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.metrics.classification import MCC
from outfold.metrics.metric import Truth

PREDICTIONS = Predictions({"one": np.array([[0.2], [0.9]]), "other": np.array([[0.4], [0.5]])}, {})


class Mask(Decision):
    def apply(self, score, predictions):
        return score[:, 0] > 0.5


class Wide(Decision):
    def apply(self, score, predictions):
        return score > 0.5


class Flat(Blender):
    def apply(self, predictions):
        return super().apply(predictions)[:, 0]


class Unweighted(Blender):
    def fit(self, predictions, objective):
        pass

    def apply(self, predictions):
        return predictions.scores["one"]


def decided(blender, decision):
    objective = Objective("binary", MCC, Truth(np.array([0, 1])))
    return (
        PostProcessing(blender, Calibrator(), decision).fitted(PREDICTIONS, objective).apply(PREDICTIONS)[1]
    )


def test_a_mask_becomes_class_codes():
    assert np.array(["no", "yes"])[decided(Blender(), Mask())].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    "blender, decision, fix",
    [
        (Flat, Mask, "rows, outputs"),
        (Unweighted, Mask, "must set weights_"),
        (Blender, Wide, "one value a row"),
    ],
)
def test_a_mistake_names_its_fix(blender, decision, fix):
    with pytest.raises(UserError, match=fix):
        decided(blender(), decision())
