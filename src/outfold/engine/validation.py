"""What a cross-validation gives. A run saves it, and reports, comparisons and blends work from it alone."""

from dataclasses import dataclass, field

import numpy as np

from outfold.blending.calibration import Bounds
from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Predictions
from outfold.data.constraints import SplitConstraints
from outfold.engine.trained_rows import TrainingRecord
from outfold.metrics.metric import Truth
from outfold.tasks.task import Task

# With times, the fold of the first fold's early-stopping rows. They are never scored, but they give its
# post-processing earlier rows to be fitted on.
LEAD_IN = -1


@dataclass(frozen=True)
class FitRecord:
    """How one model and seed trained on one fold."""

    fold: int
    model: str
    seed: int
    rounds: tuple[int, ...]  # that early stopping chose, for each part of the model
    curve: np.ndarray  # (checks, 2): the round, and the loss or metric that early stopping followed
    seconds: float
    reused: bool  # from the cache
    measure: str = "loss"  # the name of what `curve` holds


@dataclass(frozen=True)
class OutOfFold:
    """The models' outputs for rows that they never saw: an entry for each validated or lead-in row, in the
    file's order."""

    row: np.ndarray  # positions in the file
    fold: np.ndarray
    truth: Truth
    constraints: SplitConstraints
    predictions: Predictions  # averaged over the seeds
    seed_predictions: tuple[Predictions, ...]
    seeds: tuple[int, ...]
    honest: bool  # False where the user's folds ignore a dependence between the rows
    # In a blend of runs, for each model that was trained on other folds than `fold`.
    own_folds: dict[str, np.ndarray] = field(default_factory=dict)

    def folds_of(self, model: str) -> np.ndarray:
        """For each row, a fold whose fit of this model never saw it."""
        return self.own_folds.get(model, self.fold)

    @property
    def validated(self) -> np.ndarray:
        return np.flatnonzero(self.fold != LEAD_IN)

    @property
    def units(self) -> np.ndarray:
        """What a bootstrap of the validated rows draws."""
        return self.constraints.take(self.validated).units(len(self.validated))

    @property
    def widening(self) -> float:
        """In K-fold each fold trains the others' models, so their luck is shared, and a bootstrap of rows
        misses some of it: on noise, the score spreads up to √2 times wider. Forward folds share none."""
        constraints = self.constraints.take(self.validated)
        return (1.25 if constraints.time is None else 1.0) * constraints.block_widening


@dataclass(frozen=True)
class Validation:
    """The result of `cross_validate`. `scoring.with_details` fills in what a search has no need of."""

    task: Task
    oof: OutOfFold
    score: np.ndarray  # (validated rows, outputs), cross-fitted
    prediction: np.ndarray  # (validated rows,), cross-fitted
    bounds: Bounds  # around `score`, cross-fitted
    post_processing: PostProcessing  # fitted on all out-of-fold rows, for the saved model
    fits: tuple[FitRecord, ...]
    metrics: dict[str, float]
    by_model: dict[str, float] = field(default_factory=dict)  # the metric of each model alone
    by_seed: tuple[float, ...] = ()
    by_fit: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # (folds, seeds), for models with one fit to each
    notes: tuple[str, ...] = ()
    record: TrainingRecord | None = None  # None in format 1
