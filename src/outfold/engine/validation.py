"""The models' scores on rows that they never saw, and the cross-fitting of all that follows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.engine.jobs import Fit
from outfold.engine.ensemble import as_predictions, average
from outfold.tasks.dataset import Dataset
from outfold.engine.runner import FitName
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.splitters.folds import Fold
from outfold.data.constraints import SplitConstraints

# With times, the first fold's watch rows. They are never scored, but they give its head earlier rows.
LEAD_IN = -1


@dataclass(frozen=True)
class OutOfFold:
    """Every array has one entry for each validated or lead-in row, in the file's order."""

    row: np.ndarray  # positions in the file
    fold: np.ndarray
    truth: Truth
    constraints: SplitConstraints
    predictions: Predictions  # averaged over the seeds
    seed_predictions: tuple[Predictions, ...]
    seeds: tuple[int, ...]
    honest: bool = True  # False where the user's folds ignore a dependence between the rows

    @classmethod
    def gather(
        cls, dataset: Dataset, folds: Sequence[Fold], fits: Mapping[FitName, Fit], seeds: Sequence[int]
    ) -> Self:
        evaluated = np.concatenate([fold.evaluated for fold in folds])
        fold_of = np.concatenate(
            [
                np.repeat([LEAD_IN, number], [len(fold.stopping), len(fold.valid)])
                for number, fold in enumerate(folds)
            ]
        )
        wanted = fold_of != LEAD_IN
        if dataset.constraints.time is not None:
            wanted[: len(folds[0].stopping)] = ~np.isin(folds[0].stopping, evaluated[wanted])
        places = np.flatnonzero(wanted)[np.argsort(evaluated[wanted])]
        rows, models = evaluated[places], {name.model: fit.model for name, fit in fits.items()}

        def output(model: str, seed: int) -> np.ndarray:
            seed = seed if FitName(0, model, seed) in fits else seeds[0]
            by_fold = [fits[FitName(number, model, seed)].trace.eval_output for number in range(len(folds))]
            return np.concatenate(by_fold)[places]

        by_seed = [{model: output(model, seed) for model in models} for seed in seeds]
        averaged = {model: average([each[model] for each in by_seed]) for model in models}
        predictions, *seed_predictions = (
            as_predictions(each, models, dataset.task, dataset.table, rows) for each in (averaged, *by_seed)
        )
        return cls(
            dataset.table.frame.index.to_numpy()[rows],
            fold_of[places],
            dataset.targets.truth.take(rows),
            dataset.constraints.take(rows),
            predictions,
            tuple(seed_predictions),
            tuple(seeds),
        )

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

    def cross_fit(self, post_processing: PostProcessing, predictions: Predictions, objective: Objective) -> dict[int, PostProcessing]:
        """A head for each fold, fitted on the other folds' rows; with times, on earlier rows only."""
        by_fold = {}
        for number in np.unique(self.fold[self.validated]).tolist():
            others = self.constraints.apart_from(
                np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)
            )
            if not len(others):
                raise UserError(
                    f"Fold {number} has no earlier rows of other groups to blend on. Use fewer folds."
                )
            by_fold[number] = post_processing.fitted(predictions.take(others), objective.take(others))
        return by_fold

    def apply(self, by_fold: Mapping[int, PostProcessing], predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """The score and the prediction of the validated rows, each from its own fold's head."""
        rows = {number: np.flatnonzero(self.fold == number) for number in by_fold}
        scores, predictions = zip(
            *(post_processing.apply(predictions.take(rows[number])) for number, post_processing in by_fold.items()), strict=True
        )
        order = np.argsort(np.concatenate(list(rows.values())))
        return np.concatenate(scores)[order], np.concatenate(predictions)[order]
