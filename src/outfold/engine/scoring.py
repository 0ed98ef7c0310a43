"""The honest score of a blend, and of each model, seed and fit in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.blending.diagnostics import alike_models
from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.engine.validation import OutOfFold
from outfold.metrics.bootstrap import why_no_interval, with_interval
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Metric, Truth
from outfold.metrics.selection import RANK_IC, SPREAD, TURNOVER
from outfold.tasks.task import Task


@dataclass(frozen=True)
class Assessment:
    score: np.ndarray  # of the validated rows, as is `prediction`; both are cross-fitted
    prediction: np.ndarray
    post_processing: PostProcessing  # fitted on all out-of-fold rows, for the saved model
    metrics: dict[str, float]
    by_model: dict[str, float]
    by_seed: tuple[float, ...]
    by_fit: dict[str, np.ndarray]  # for each model, (folds, seeds)
    notes: tuple[str, ...]


@threadpool_limits.wrap(1)  # its matrices are too thin for threads to do anything but wait
def assess(oof: OutOfFold, post_processing: PostProcessing, task: Task, metric: Metric) -> Assessment:
    objective = Objective(task.name, metric, oof.truth)
    truth, units = oof.truth.take(oof.validated), oof.units
    score, prediction = oof.apply(oof.cross_fit(post_processing, oof.predictions, objective), oof.predictions)
    final = post_processing.fitted(oof.predictions, objective)

    metrics = honest_metrics(task, metric, truth, score, prediction, units, oof.widening)
    predictions = oof.predictions.take(oof.validated)
    metrics |= task.tuned_metrics(final.apply(predictions)[0], predictions, objective.take(oof.validated))
    metrics |= final.decision.metrics(score, prediction, objective.take(oof.validated), units)

    by_model, by_fit = {}, {}
    for name in oof.predictions.scores:
        by_fold = oof.cross_fit(post_processing, _alone(oof.predictions, name), objective)
        by_model[name] = metric.measure(truth, *oof.apply(by_fold, _alone(oof.predictions, name)))
        by_fit[name] = np.column_stack(
            [_by_fold(oof, by_fold, _alone(each, name), metric) for each in oof.seed_predictions]
        )
    by_seed = [metrics[metric.name]]
    if len(oof.seeds) > 1:
        by_seed = [
            metric.measure(truth, *oof.apply(oof.cross_fit(post_processing, each, objective), each))
            for each in oof.seed_predictions
        ]
    # Forecasts of a level always correlate, so that check says nothing about them.
    notes = [*task.notes(score, prediction, truth), *(alike_models(predictions) if truth.target.ndim == 1 else [])]
    notes += filter(None, [why_no_interval(units)])
    return Assessment(score, prediction, final, metrics, by_model, tuple(by_seed), by_fit, tuple(notes))


def honest_metrics(
    task: Task,
    metric: Metric,
    truth: Truth,
    score: np.ndarray,
    prediction: np.ndarray,
    units: np.ndarray,
    widening: float = 1.0,
) -> dict[str, float]:
    """The metric and the task's default one with their intervals, and the others that the task reports."""
    metrics = with_interval(metric, truth, score, prediction, units, widening)
    for other in (find_metric(name, task.name) for name in task.also_reported if name != metric.name):
        if other.name == task.default_metric:
            metrics |= with_interval(other, truth, score, prediction, units, widening)
        else:
            metrics[other.name] = other.measure(truth, score, prediction)
    if task.name in RANK_IC.tasks and truth.time is not None and truth.series is not None:
        for other in (RANK_IC, SPREAD):
            metrics |= with_interval(other, truth, score, prediction, units, widening)
        metrics[TURNOVER.name] = TURNOVER.measure(truth, score, prediction)
    return metrics | task.metrics(score, prediction, truth)


def _alone(predictions: Predictions, model: str) -> Predictions:
    return replace(predictions, scores={model: predictions.scores[model]}, auxiliary={})


def _by_fold(oof: OutOfFold, by_fold: Mapping[int, PostProcessing], predictions: Predictions, metric: Metric) -> list[float]:
    rows = {number: np.flatnonzero(oof.fold == number) for number in by_fold}
    return [
        metric.measure(oof.truth.take(rows[n]), *post_processing.apply(predictions.take(rows[n]))) for n, post_processing in by_fold.items()
    ]
