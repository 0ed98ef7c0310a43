"""All that is fitted on the models' scores, in the order in which it is applied."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.blender import Blender
from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.votes import Goal, Votes


@dataclass(frozen=True)
class Head:
    blender: Blender
    calibrator: Calibrator
    decision: Decision

    def fitted(self, votes: Votes, goal: Goal) -> Self:
        head = copy.deepcopy(self)
        head.blender.fit(votes, goal)
        blended = head.blender.apply(votes)
        head.calibrator.fit(blended, goal)
        head.decision.fit(head.calibrator.apply(blended), votes, goal)
        return head

    def apply(self, votes: Votes) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, outputs) score, and the prediction."""
        score = self.calibrator.apply(self.blender.apply(votes))
        return score, self.decision.apply(score, votes)
