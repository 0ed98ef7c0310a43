"""All that is fitted on the models' scores, in the order in which it is applied."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions


@dataclass(frozen=True)
class PostProcessing:
    blender: Blender
    calibrator: Calibrator
    decision: Decision

    def fitted(self, predictions: Predictions, objective: Objective) -> Self:
        post_processing = copy.deepcopy(self)
        post_processing.blender.fit(predictions, objective)
        blended = post_processing.blender.apply(predictions)
        post_processing.calibrator.fit(blended, objective)
        post_processing.decision.fit(post_processing.calibrator.apply(blended), predictions, objective)
        return post_processing

    def apply(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, outputs) score, and the prediction."""
        score = self.calibrator.apply(self.blender.apply(predictions))
        return score, self.decision.apply(score, predictions)
