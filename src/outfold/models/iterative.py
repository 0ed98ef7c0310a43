"""The settings and checks that boosters and networks have in common."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from outfold.data.table import Targets
from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric
from outfold.models.losses import Link, TrainingObjective, check_objective, scale_free_metric
from outfold.models.model import FoldData, Model
from outfold.models.stopping import EarlyStopping

Auto = Literal["auto"]


@dataclass(kw_only=True)
class Iterative(Model):
    """A model that trains in rounds, and stops early.

    Parameters
    ----------
    patience : how long to go on without improvement
    stop_on : "loss", or a metric
    objective : what is minimised: the task's loss, or pearson or pairwise
    scale_pos_weight : multiplies the weight of the positive class
    """

    # It also waits this share of the rounds that the best one took, since late gains come more slowly.
    patience_share: ClassVar[float] = 0.0

    patience: int
    stop_on: Any
    objective: TrainingObjective
    scale_pos_weight: float
    link_: Link = field(init=False, repr=False)

    def check(self, targets: Targets) -> None:
        check_objective(self.objective, self.scale_pos_weight, targets.task)
        if self.stop_on != "loss":
            metric = find_metric(self.stop_on, targets.task)
            metric.check(targets.truth)

    def _early_stopping(self, data: FoldData) -> EarlyStopping:
        unscaled = self.stop_on == "loss" and self.objective != "loss"
        stop_on = scale_free_metric(data.targets.task) if unscaled else self.stop_on
        return EarlyStopping(data, stop_on, self.patience, self.link_.scale, self.patience_share)

    @property
    def _weighting_shift(self) -> float:
        """Weighting the positives adds this to the log odds. Taking it off keeps outputs probabilities."""
        return float(np.log(self.scale_pos_weight))


def resolve(setting: Any, automatic: object) -> Any:
    return automatic if setting == "auto" else setting


def require_positive(settings: object, *names: str) -> None:
    for name in names:
        if (value := getattr(settings, name)) != "auto" and value <= 0:
            raise UserError(f"{name} is {value}. It must be above 0.")
