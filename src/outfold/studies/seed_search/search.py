"""Trains on each screened seed, and scores the winner and the others on rows that none of them saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outfold.blending.predictions import Objective, Predictions
from outfold.engine.cross_validation import cross_validate
from outfold.engine.ensemble import average
from outfold.engine.experiment import Experiment
from outfold.engine.runner import Runner
from outfold.engine.scoring import honest_metrics
from outfold.engine.validation import Validation
from outfold.splitters.kfold import KFold
from outfold.studies.searching import Budget, HeldOut


@dataclass(frozen=True)
class SeedScore:
    seed: int
    claimed: float  # out of fold
    held_out: float


@dataclass(frozen=True)
class Check:
    """What the search was worth. The winner's and the average's metrics have intervals."""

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
        seeds, metric = seeds[: budget.trials], self.experiment.metric
        for start in range(0, len(seeds), self.at_once):
            if not budget.allows(start):
                return
            batch = seeds[start : start + self.at_once]
            for seed, (validation, held) in zip(batch, self._cross_validate(batch), strict=True):
                held_out = metric.measure(self.held.truth, *validation.post_processing.apply(held))
                yield SeedScore(seed, validation.metrics[metric.name], held_out)

    def check(self, scores: Sequence[SeedScore], top: int) -> Check:
        sign = self.experiment.metric.sign
        ranked = sorted(scores, key=lambda each: np.nan_to_num(-sign * each.claimed, nan=np.inf))
        best = self._cross_validate([each.seed for each in ranked[:top]])
        return Check(
            tuple(ranked), self._held_out(best[:1]), self._held_out(best), len(best), len(self.held.rows)
        )

    def _cross_validate(self, seeds: Sequence[int]) -> list[tuple[Validation, Predictions]]:
        """For each seed, its validation, and its fold models' predictions for the held-out rows."""
        base = self.experiment
        experiments = [replace(base, splitter=replace(self.splitter, seed=seed)) for seed in seeds]
        folds = [fold for each in experiments for fold in each.folds]
        self.runner.fit(base.dataset, folds, base.models, base.seeds)  # all at once; the runner keeps them
        results = (cross_validate(each, self.runner) for each in experiments)
        return [(validation, self.held.predictions(models)) for validation, models in results]

    def _held_out(self, results: list[tuple[Validation, Predictions]]) -> dict[str, float]:
        """The metrics of the average of these seeds' fold models, with one post-processing for them all."""
        first, metric, held = results[0][0], self.experiment.metric, self.held
        out_of_fold = _mean([validation.oof.predictions for validation, _ in results])
        fitted = first.post_processing.fitted(
            out_of_fold, Objective(first.task.name, metric, first.oof.truth)
        )
        score, prediction = fitted.apply(_mean([predictions for _, predictions in results]))
        bounds = fitted.calibrator.bounds(score)
        return honest_metrics(first.task, metric, held.truth, score, prediction, bounds, held.units)


def _mean(predictions: list[Predictions]) -> Predictions:
    return replace(
        predictions[0],
        scores={name: average([each.scores[name] for each in predictions]) for name in predictions[0].scores},
        auxiliary={
            name: average([each.auxiliary[name] for each in predictions]) for name in predictions[0].auxiliary
        },
    )
