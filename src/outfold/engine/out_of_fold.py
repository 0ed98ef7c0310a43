"""The models' scores on rows that they never saw, and the cross-fitting of all that follows them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outfold.blending.head import Head
from outfold.blending.votes import Goal, Votes
from outfold.engine.batch import Fit
from outfold.engine.ensemble import as_votes, average
from outfold.engine.problem import Problem
from outfold.engine.runner import FitName
from outfold.errors import UserError
from outfold.metrics.metric import Truth
from outfold.splitters.folds import Fold
from outfold.splitters.structure import Structure

# With times, the first fold's watch rows. They are never scored, but they give its head earlier rows.
LEAD_IN = -1


@dataclass(frozen=True)
class OutOfFold:
    """Every array has one entry for each validated or lead-in row, in the file's order."""

    row: np.ndarray  # positions in the file
    fold: np.ndarray
    truth: Truth
    structure: Structure
    votes: Votes  # averaged over the seeds
    seed_votes: tuple[Votes, ...]
    seeds: tuple[int, ...]
    honest: bool = True  # False where the user's folds ignore a dependence between the rows

    @classmethod
    def gather(
        cls, problem: Problem, folds: Sequence[Fold], fits: Mapping[FitName, Fit], seeds: Sequence[int]
    ) -> Self:
        held = np.concatenate([fold.held for fold in folds])
        fold_of = np.concatenate(
            [
                np.repeat([LEAD_IN, number], [len(fold.watch), len(fold.valid)])
                for number, fold in enumerate(folds)
            ]
        )
        wanted = fold_of != LEAD_IN
        if problem.structure.time is not None:
            wanted[: len(folds[0].watch)] = ~np.isin(folds[0].watch, held[wanted])
        places = np.flatnonzero(wanted)[np.argsort(held[wanted])]
        rows, models = held[places], {name.model: fit.model for name, fit in fits.items()}

        def output(model: str, seed: int) -> np.ndarray:
            seed = seed if FitName(0, model, seed) in fits else seeds[0]
            by_fold = [fits[FitName(number, model, seed)].trace.held_output for number in range(len(folds))]
            return np.concatenate(by_fold)[places]

        by_seed = [{model: output(model, seed) for model in models} for seed in seeds]
        averaged = {model: average([each[model] for each in by_seed]) for model in models}
        votes, *seed_votes = (
            as_votes(each, models, problem.task, problem.table, rows) for each in (averaged, *by_seed)
        )
        return cls(
            problem.table.frame.index.to_numpy()[rows],
            fold_of[places],
            problem.targets.truth.take(rows),
            problem.structure.take(rows),
            votes,
            tuple(seed_votes),
            tuple(seeds),
        )

    @property
    def validated(self) -> np.ndarray:
        return np.flatnonzero(self.fold != LEAD_IN)

    @property
    def units(self) -> np.ndarray:
        """What a bootstrap of the validated rows draws."""
        return self.structure.take(self.validated).units(len(self.validated))

    @property
    def widening(self) -> float:
        """In K-fold each fold trains the others' models, so their luck is shared, and a bootstrap of rows
        misses some of it: on noise, the score spreads up to √2 times wider. Forward folds share none."""
        structure = self.structure.take(self.validated)
        return (1.25 if structure.time is None else 1.0) * structure.block_widening

    def cross_fit(self, head: Head, votes: Votes, goal: Goal) -> dict[int, Head]:
        """A head for each fold, fitted on the other folds' rows; with times, on earlier rows only."""
        heads = {}
        for number in np.unique(self.fold[self.validated]).tolist():
            others = self.structure.apart_from(
                np.flatnonzero(self.fold != number), np.flatnonzero(self.fold == number)
            )
            if not len(others):
                raise UserError(
                    f"Fold {number} has no earlier rows of other groups to blend on. Use fewer folds."
                )
            heads[number] = head.fitted(votes.take(others), goal.take(others))
        return heads

    def apply(self, heads: Mapping[int, Head], votes: Votes) -> tuple[np.ndarray, np.ndarray]:
        """The score and the prediction of the validated rows, each from its own fold's head."""
        rows = {number: np.flatnonzero(self.fold == number) for number in heads}
        scores, predictions = zip(
            *(head.apply(votes.take(rows[number])) for number, head in heads.items()), strict=True
        )
        order = np.argsort(np.concatenate(list(rows.values())))
        return np.concatenate(scores)[order], np.concatenate(predictions)[order]
