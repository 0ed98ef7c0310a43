"""What `tune` and `seed-search` share: a budget, held-out rows, and train's config with keys of their own."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from outfold.blending.predictions import Predictions
from outfold.config.objects import call
from outfold.data.table import Table
from outfold.engine.ensemble import Ensemble
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.tasks.dataset import Dataset


@dataclass(frozen=True)
class Budget:
    """Whichever limit comes first. The clock starts when the budget is made."""

    trials: int | None
    seconds: float | None
    _started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        for key, limit in (("trials", self.trials), ("seconds", self.seconds)):
            if limit is not None and limit <= 0:
                raise UserError(f"{key} is {limit}, and must be above 0.")

    def out_of_time(self) -> bool:
        return self.seconds is not None and time.monotonic() - self._started >= self.seconds

    def allows(self, done: int) -> bool:
        """One trial always runs, so that there is a winner."""
        return not done or not (self.out_of_time() or (self.trials is not None and done >= self.trials))


@dataclass(frozen=True)
class HeldOut:
    """Rows that a search never sees, on which its winner is checked."""

    table: Table  # with the search's rows too, since a row's features may look back at them
    rows: np.ndarray
    truth: Truth
    units: np.ndarray  # what a bootstrap draws

    @classmethod
    def of(cls, whole: Dataset, held: np.ndarray) -> Self:
        rows = np.intersect1d(held, whole.rows)
        units = whole.constraints.take(rows).units(len(rows)) if len(rows) else rows
        if len(np.unique(units)) < 2:
            raise UserError(
                f"The holdout has {len(rows)} labelled rows, too few groups or times to check a winner on. "
                "Raise holdout."
            )
        return cls(whole.table, rows, whole.targets.truth.take(rows), units)

    def predictions(self, ensemble: Ensemble) -> Predictions:
        return ensemble.predictions(self.table, self.rows)


def budget_of(config: Mapping[str, Any], usual_trials: int) -> Budget:
    trials, seconds = config["trials"], config["seconds"]
    if trials is None and seconds is None:
        trials = usual_trials
    return call(Budget, {"trials": trials, "seconds": seconds}, "")


def for_train(config: Mapping[str, Any], own_keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in own_keys}


def whole_number(config: Mapping[str, Any], key: str, least: int) -> int:
    value = config[key]
    if not isinstance(value, int | float) or not least <= value <= 2**32 or value != int(value):
        raise UserError(f"{key} is '{value}', and must be a whole number from {least} to 2**32.")
    return int(value)
