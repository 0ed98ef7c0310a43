"""The honest score of a blend, and of each model, seed and fit in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.blending.diagnostics import alike_models
from outfold.blending.head import Head
from outfold.blending.votes import Goal, Votes
from outfold.engine.out_of_fold import OutOfFold
from outfold.metrics.bootstrap import why_no_interval, with_interval
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Metric, Truth
from outfold.metrics.selection import RANK_IC, SPREAD, TURNOVER
from outfold.tasks.task import Task


@dataclass(frozen=True)
class Assessment:
    score: np.ndarray  # of the validated rows, as is `prediction`; both are cross-fitted
    prediction: np.ndarray
    head: Head  # fitted on all out-of-fold rows, for the saved model
    figures: dict[str, float]
    by_model: dict[str, float]
    by_seed: tuple[float, ...]
    by_fit: dict[str, np.ndarray]  # for each model, (folds, seeds)
    notes: tuple[str, ...]


@threadpool_limits.wrap(1)  # its matrices are too thin for threads to do anything but wait
def assess(oof: OutOfFold, head: Head, task: Task, metric: Metric) -> Assessment:
    goal = Goal(task.name, metric, oof.truth)
    truth, units = oof.truth.take(oof.validated), oof.units
    score, prediction = oof.apply(oof.cross_fit(head, oof.votes, goal), oof.votes)
    final = head.fitted(oof.votes, goal)

    figures = honest_figures(task, metric, truth, score, prediction, units, oof.widening)
    votes = oof.votes.take(oof.validated)
    figures |= task.tuned_figures(final.apply(votes)[0], votes, goal.take(oof.validated))
    figures |= final.decision.figures(score, prediction, goal.take(oof.validated), units)

    by_model, by_fit = {}, {}
    for name in oof.votes.scores:
        heads = oof.cross_fit(head, _alone(oof.votes, name), goal)
        by_model[name] = metric.measure(truth, *oof.apply(heads, _alone(oof.votes, name)))
        by_fit[name] = np.column_stack(
            [_by_fold(oof, heads, _alone(each, name), metric) for each in oof.seed_votes]
        )
    by_seed = [figures[metric.name]]
    if len(oof.seeds) > 1:
        by_seed = [
            metric.measure(truth, *oof.apply(oof.cross_fit(head, each, goal), each))
            for each in oof.seed_votes
        ]
    # Forecasts of a level always correlate, so that check says nothing about them.
    notes = [*task.notes(score, prediction, truth), *(alike_models(votes) if truth.target.ndim == 1 else [])]
    notes += filter(None, [why_no_interval(units)])
    return Assessment(score, prediction, final, figures, by_model, tuple(by_seed), by_fit, tuple(notes))


def honest_figures(
    task: Task,
    metric: Metric,
    truth: Truth,
    score: np.ndarray,
    prediction: np.ndarray,
    units: np.ndarray,
    widening: float = 1.0,
) -> dict[str, float]:
    """The metric and the task's default one with their intervals, and the others that the task reports."""
    figures = with_interval(metric, truth, score, prediction, units, widening)
    for other in (find_metric(name, task.name) for name in task.also_reported if name != metric.name):
        if other.name == task.default_metric:
            figures |= with_interval(other, truth, score, prediction, units, widening)
        else:
            figures[other.name] = other.measure(truth, score, prediction)
    if task.name in RANK_IC.tasks and truth.time is not None and truth.series is not None:
        for other in (RANK_IC, SPREAD):
            figures |= with_interval(other, truth, score, prediction, units, widening)
        figures[TURNOVER.name] = TURNOVER.measure(truth, score, prediction)
    return figures | task.figures(score, prediction, truth)


def _alone(votes: Votes, model: str) -> Votes:
    return replace(votes, scores={model: votes.scores[model]}, advice={})


def _by_fold(oof: OutOfFold, heads: Mapping[int, Head], votes: Votes, metric: Metric) -> list[float]:
    rows = {number: np.flatnonzero(oof.fold == number) for number in heads}
    return [
        metric.measure(oof.truth.take(rows[n]), *head.apply(votes.take(rows[n]))) for n, head in heads.items()
    ]
