"""The metrics of a validation, with their intervals: of the blend, and of each model, seed and fit in it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.blending.calibration import Bounds
from outfold.blending.diagnostics import alike_models
from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.engine.cross_validation import apply_by_fold, cross_fit
from outfold.engine.validation import OutOfFold, Validation
from outfold.metrics.bootstrap import why_no_interval, with_interval
from outfold.metrics.catalogue import find_metric
from outfold.metrics.forecast import coverage
from outfold.metrics.metric import Metric, Truth
from outfold.metrics.selection import RANK_IC, SPREAD, TURNOVER
from outfold.tasks.task import Task


@threadpool_limits.wrap(1)  # its matrices are too thin for threads to do anything but wait
def with_details(validation: Validation, metric: Metric) -> Validation:
    """The validation with all that a run reports: intervals, the task's other metrics, each model's and
    seed's value, and notes."""
    task, oof, final = validation.task, validation.oof, validation.post_processing
    score, prediction, bounds, units = validation.score, validation.prediction, validation.bounds, oof.units
    objective = Objective(task.name, metric, oof.truth)
    validated, predictions = objective.take(oof.validated), oof.predictions.take(oof.validated)

    metrics = honest_metrics(task, metric, validated.truth, score, prediction, bounds, units, oof.widening)
    metrics |= task.tuned_metrics(final.apply(predictions)[0], predictions, validated)
    metrics |= final.decision.metrics(score, prediction, validated, units)

    by_model, by_fit = {}, {}
    for name in oof.predictions.scores:
        by_fold = cross_fit(oof, final, alone := _alone(oof.predictions, name), objective)
        by_model[name] = metric.measure(validated.truth, *apply_by_fold(oof, by_fold, alone))
        repeated = any(fit.model == name and fit.fold > oof.fold.max() for fit in validation.fits)
        if not repeated and name not in oof.own_folds:  # else a fold's scores come from several fits
            by_fit[name] = np.column_stack(
                [_of_each_fold(oof, by_fold, _alone(each, name), metric) for each in oof.seed_predictions]
            )
    by_seed = values_by_seed(validation, metric, metric) if len(oof.seeds) > 1 else (metrics[metric.name],)

    notes = task.metric_notes(metric) + task.notes(score, prediction, validated.truth)
    if validated.truth.target.ndim == 1:  # forecasts of a level always correlate
        notes += alike_models(predictions)
    notes += filter(None, [why_no_interval(units)])
    return replace(
        validation, metrics=metrics, by_model=by_model, by_seed=by_seed, by_fit=by_fit, notes=tuple(notes)
    )


def values_by_seed(validation: Validation, fitted_for: Metric, metric: Metric) -> tuple[float, ...]:
    """The `metric` of each seed alone, with its post-processing cross-fitted for the run's own metric."""
    oof, values = validation.oof, []
    objective, truth = Objective(validation.task.name, fitted_for, oof.truth), oof.truth.take(oof.validated)
    for predictions in oof.seed_predictions:
        by_fold = cross_fit(oof, validation.post_processing, predictions, objective)
        values.append(metric.measure(truth, *apply_by_fold(oof, by_fold, predictions)))
    return tuple(values)


def honest_metrics(
    task: Task,
    metric: Metric,
    truth: Truth,
    score: np.ndarray,
    prediction: np.ndarray,
    bounds: Bounds,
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
    metrics |= task.metrics(score, prediction, truth)
    if bounds:
        low, high = (bounds[name].reshape(truth.target.shape) for name in ("low", "high"))
        metrics["coverage"] = coverage(truth, low, high)
    return metrics


def _alone(predictions: Predictions, model: str) -> Predictions:
    return replace(predictions, scores={model: predictions.scores[model]}, auxiliary={})


def _of_each_fold(
    oof: OutOfFold, by_fold: Mapping[int, PostProcessing], predictions: Predictions, metric: Metric
) -> list[float]:
    rows = {number: np.flatnonzero(oof.fold == number) for number in by_fold}
    return [
        metric.measure(oof.truth.take(own), *by_fold[number].apply(predictions.take(own)))
        for number, own in rows.items()
    ]
