"""Trains on each screened seed, and scores the winner and the others on rows that none of them saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from outfold.blending.votes import Goal, Votes
from outfold.engine.assessment import honest_figures
from outfold.engine.ensemble import Ensemble, average
from outfold.engine.experiment import Experiment
from outfold.engine.out_of_fold import OutOfFold
from outfold.engine.runner import Runner
from outfold.splitters.kfold import KFold
from outfold.studies.budget import Budget
from outfold.studies.held_out import HeldOut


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
        seeds, (head, metric) = seeds[: budget.trials], (self.experiment.head, self.experiment.metric)
        for start in range(0, len(seeds), self.at_once):
            if not budget.allows(start):
                return
            batch = seeds[start : start + self.at_once]
            for seed, (oof, held_votes) in zip(batch, self._votes(batch), strict=True):
                goal = self._goal(oof)
                claimed = oof.apply(oof.cross_fit(head, oof.votes, goal), oof.votes)
                fresh = head.fitted(oof.votes, goal).apply(held_votes)
                yield SeedScore(
                    seed, metric.measure(oof.truth, *claimed), metric.measure(self.held.truth, *fresh)
                )

    def check(self, scores: Sequence[SeedScore], top: int) -> Check:
        sign = self.experiment.metric.sign
        ranked = sorted(scores, key=lambda each: np.nan_to_num(-sign * each.claimed, nan=np.inf))
        best = self._votes([each.seed for each in ranked[:top]])
        return Check(
            tuple(ranked), self._held_out(best[:1]), self._held_out(best), len(best), len(self.held.rows)
        )

    def _votes(self, seeds: Sequence[int]) -> list[tuple[OutOfFold, Votes]]:
        """For each seed, its fold models' votes out of fold and on the held rows."""
        experiment, problem, count = self.experiment, self.experiment.problem, self.splitter.folds
        folds = [fold for seed in seeds for fold in problem.folds(replace(self.splitter, seed=seed))]
        all_fits, votes = self.runner.fit(problem, folds, experiment.models, experiment.seeds), []
        for first in range(0, len(folds), count):
            fits = {
                name._replace(fold=name.fold - first): fit
                for name, fit in all_fits.items()
                if first <= name.fold < first + count
            }
            oof = OutOfFold.gather(problem, folds[first : first + count], fits, experiment.seeds)
            votes.append((oof, self.held.votes(Ensemble.of(experiment.schema, problem.task, fits))))
        return votes

    def _held_out(self, seeds: list[tuple[OutOfFold, Votes]]) -> dict[str, float]:
        """Of the average of these seeds' fold models, with one head for them all."""
        head = self.experiment.head.fitted(_mean([oof.votes for oof, _ in seeds]), self._goal(seeds[0][0]))
        score, prediction = head.apply(_mean([votes for _, votes in seeds]))
        task, metric = self.experiment.problem.task, self.experiment.metric
        return honest_figures(task, metric, self.held.truth, score, prediction, self.held.units)

    def _goal(self, oof: OutOfFold) -> Goal:
        return Goal(self.experiment.problem.task.name, self.experiment.metric, oof.truth)


def _mean(votes: list[Votes]) -> Votes:
    return replace(
        votes[0],
        scores={name: average([each.scores[name] for each in votes]) for name in votes[0].scores},
        advice={name: average([each.advice[name] for each in votes]) for name in votes[0].advice},
    )
