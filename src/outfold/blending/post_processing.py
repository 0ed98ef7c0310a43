"""All that is fitted on the models' scores, in the order in which it is applied."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.errors import UserError


@dataclass(frozen=True)
class PostProcessing:
    blender: Blender
    calibrator: Calibrator
    decision: Decision

    def fitted(self, predictions: Predictions, objective: Objective) -> Self:
        post_processing = copy.deepcopy(self)
        post_processing.blender.fit(predictions, objective)
        blended = post_processing.blender.apply(predictions)
        _check_blender(post_processing.blender, blended, predictions)
        post_processing.calibrator.fit(blended, objective)
        post_processing.decision.fit(post_processing.calibrator.apply(blended), predictions, objective)
        return post_processing

    def apply(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, outputs) score, and the prediction."""
        score = self.calibrator.apply(self.blender.apply(predictions))
        prediction = np.asarray(self.decision.apply(score, predictions))
        if "forecast" not in self.decision.tasks and prediction.shape != (len(score),):
            raise UserError(
                f"The decision rule returns the shape {prediction.shape}. Return one value a row: "
                "score[:, 0] is the first output."
            )
        return score, prediction.astype(np.int64) if prediction.dtype == bool else prediction


def _check_blender(blender: Blender, blended: np.ndarray, predictions: Predictions) -> None:
    if not hasattr(blender, "weights_"):
        raise UserError("The blender's fit must set weights_, a share for each model's name, for the report.")
    if np.shape(blended) != (shape := predictions.shape):
        raise UserError(
            f"The blender returns the shape {np.shape(blended)}. Return (rows, outputs): {shape}."
        )
