"""Trains on each screened seed, and scores the winner and the others on rows that none of them saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outfold.blending.predictions import Objective, Predictions
from outfold.engine.scoring import honest_metrics
from outfold.engine.ensemble import Ensemble, average
from outfold.engine.experiment import Experiment
from outfold.engine.validation import OutOfFold
from outfold.engine.runner import Runner
from outfold.splitters.kfold import KFold
from outfold.studies.searching import Budget
from outfold.studies.searching import HeldOut


@dataclass(frozen=True)
class SeedScore:
    seed: int
    claimed: float  # out of fold
    held_out: float


@dataclass(frozen=True)
class Check:
    """What the search was worth. The winner's and the average's figures have intervals."""

    scores: tuple[SeedScore, ...]  # best claim first
    winner: dict[str, float]
    average: dict[str, float]
    averaged: int  # how many of the top seeds
    rows: int

    @property
    def typical(self) -> tuple[float, float]:
        """The median claimed score, and the median held-out one."""
        claimed, held_out = np.median([(each.claimed, each.held_out) for each in self.scores], axis=0)
        return float(claimed), float(held_out)


@dataclass(frozen=True)
class SeedSearch:
    experiment: Experiment
    splitter: KFold
    held: HeldOut
    runner: Runner
    at_once: int  # seeds whose folds go to the engine together, to keep its cores busy

    def scores(self, seeds: Sequence[int], budget: Budget) -> Iterator[SeedScore]:
        seeds, (post_processing, metric) = seeds[: budget.trials], (self.experiment.post_processing, self.experiment.metric)
        for start in range(0, len(seeds), self.at_once):
            if not budget.allows(start):
                return
            batch = seeds[start : start + self.at_once]
            for seed, (oof, held_predictions) in zip(batch, self._predictions(batch), strict=True):
                objective = self._objective(oof)
                claimed = oof.apply(oof.cross_fit(post_processing, oof.predictions, objective), oof.predictions)
                fresh = post_processing.fitted(oof.predictions, objective).apply(held_predictions)
                yield SeedScore(
                    seed, metric.measure(oof.truth, *claimed), metric.measure(self.held.truth, *fresh)
                )

    def check(self, scores: Sequence[SeedScore], top: int) -> Check:
        sign = self.experiment.metric.sign
        ranked = sorted(scores, key=lambda each: np.nan_to_num(-sign * each.claimed, nan=np.inf))
        best = self._predictions([each.seed for each in ranked[:top]])
        return Check(
            tuple(ranked), self._held_out(best[:1]), self._held_out(best), len(best), len(self.held.rows)
        )

    def _predictions(self, seeds: Sequence[int]) -> list[tuple[OutOfFold, Predictions]]:
        """For each seed, its fold models' votes out of fold and on the held rows."""
        experiment, dataset, count = self.experiment, self.experiment.dataset, self.splitter.folds
        folds = [fold for seed in seeds for fold in dataset.folds(replace(self.splitter, seed=seed))]
        all_fits, predictions = self.runner.fit(dataset, folds, experiment.models, experiment.seeds), []
        for first in range(0, len(folds), count):
            fits = {
                name._replace(fold=name.fold - first): fit
                for name, fit in all_fits.items()
                if first <= name.fold < first + count
            }
            oof = OutOfFold.gather(dataset, folds[first : first + count], fits, experiment.seeds)
            predictions.append((oof, self.held.predictions(Ensemble.of(experiment.schema, dataset.task, fits))))
        return predictions

    def _held_out(self, seeds: list[tuple[OutOfFold, Predictions]]) -> dict[str, float]:
        """Of the average of these seeds' fold models, with one head for them all."""
        post_processing = self.experiment.post_processing.fitted(_mean([oof.predictions for oof, _ in seeds]), self._objective(seeds[0][0]))
        score, prediction = post_processing.apply(_mean([predictions for _, predictions in seeds]))
        task, metric = self.experiment.dataset.task, self.experiment.metric
        return honest_metrics(task, metric, self.held.truth, score, prediction, self.held.units)

    def _objective(self, oof: OutOfFold) -> Objective:
        return Objective(self.experiment.dataset.task.name, self.experiment.metric, oof.truth)


def _mean(predictions: list[Predictions]) -> Predictions:
    return replace(
        predictions[0],
        scores={name: average([each.scores[name] for each in predictions]) for name in predictions[0].scores},
        auxiliary={name: average([each.auxiliary[name] for each in predictions]) for name in predictions[0].auxiliary},
    )
