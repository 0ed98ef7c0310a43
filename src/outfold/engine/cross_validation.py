"""The cross-validation that train, tune and seed search all call. Start reading here.

    folds ─▶ features ─▶ fits ─▶ out-of-fold predictions ─▶ blend ─▶ calibration ─▶ decision
             └ for each fold ┘                              └───── post-processing ──────┘

No step sees the label of a row that it scores. The fold's features and models are fitted on its training
rows, and its post-processing on the other folds' predictions.
"""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

import numpy as np
from threadpoolctl import threadpool_limits

from outfold.blending.calibration import Bounds
from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Objective, Predictions
from outfold.engine.ensemble import Ensemble, as_predictions, average
from outfold.engine.experiment import Experiment
from outfold.engine.jobs import Fit, FitName
from outfold.engine.runner import Runner
from outfold.engine.screening import Screening, can_screen
from outfold.engine.validation import LEAD_IN, FitRecord, OutOfFold, Validation
from outfold.errors import UserError
from outfold.metrics.metric import Metric
from outfold.splitters.folds import Fold, repeats_of
from outfold.tasks.task import Task

Fits = Mapping[FitName, Fit]


def cross_validate(experiment: Experiment, runner: Runner) -> tuple[Validation, Ensemble]:
    """The out-of-fold scores with the value of the experiment's metric, and the fold models behind them."""
    fits = fit_folds(experiment, runner)
    oof, task = gather_out_of_fold(experiment, fits), experiment.dataset.task
    validation = post_process(oof, task, experiment.post_processing, experiment.metric, _records(fits))
    return validation, Ensemble.of(experiment.dataset, fits)


def cross_validated_value(experiment: Experiment, runner: Runner) -> float:
    """The value of the metric alone, for a search that keeps nothing else of a trial."""
    fits = fit_folds(experiment, runner)
    oof, metric = gather_out_of_fold(experiment, fits), experiment.metric
    objective = Objective(experiment.dataset.task.name, metric, oof.truth)
    with threadpool_limits(1):
        by_fold = cross_fit(oof, experiment.post_processing, oof.predictions, objective)
        return metric.measure(oof.truth.take(oof.validated), *apply_by_fold(oof, by_fold, oof.predictions))


def fit_folds(experiment: Experiment, runner: Runner, count: int | None = None) -> Fits:
    """A fit for every fold (or the first `count`), model and seed, less the models that the first fold shows
    to be weak.

    The runner makes each fold's features and fits each model and seed on them (`jobs.run_batch`), in
    parallel, unless the cache has the fit. A fit carries its output for the rows that its fold kept back.
    """
    dataset, folds, models, first = experiment.dataset, experiment.folds[:count], experiment.models, {}
    if experiment.may_drop and can_screen(experiment):
        first = runner.fit(dataset, folds[:1], models, experiment.seeds)
        weak = Screening.of(experiment, first).weak(experiment.may_drop)
        models = {name: model for name, model in models.items() if name not in weak}
    fits = runner.fit(dataset, folds, models, experiment.seeds, more_seeds=experiment.more_seeds)
    return {name: first.get(name, fit) for name, fit in fits.items()}  # those were not taken from the cache


def gather_out_of_fold(experiment: Experiment, fits: Fits) -> OutOfFold:
    """Each row's output from the models of the fold that validated it, for the folds that `fits` covers.

    With repeats, a row's outputs are pooled as the saved model pools them, and its fold is the first's.
    """
    dataset, seeds = experiment.dataset, experiment.seeds
    folds = experiment.folds[: len({name.fold for name in fits})]
    repeats, dated = repeats_of([fold.valid for fold in folds]), dataset.constraints.time is not None
    placed = [_evaluated_rows(folds[repeat.start : repeat.stop], dated) for repeat in repeats]
    _, rows, fold_of = placed[0]
    whole = [
        (repeat, at) for repeat, (at, own, _) in zip(repeats, placed, strict=True) if len(own) == len(rows)
    ]
    models = {name.model: fit.model for name, fit in fits.items()}
    pool = Ensemble.of(dataset, fits).pooled if len(whole) > 1 else itemgetter(0)

    def output(model: str, seed: int, repeat: range) -> np.ndarray:
        seed = seed if FitName(0, model, seed) in fits else seeds[0]  # a model without a seed is fitted once
        return np.concatenate([fits[FitName(number, model, seed)].trace.eval_output for number in repeat])

    def outputs(seed: int, of: Iterable[str] = models) -> dict[str, np.ndarray]:
        by_repeat = [{model: output(model, seed, repeat)[at] for model in of} for repeat, at in whole]
        return pool(by_repeat)

    by_seed = [outputs(seed) for seed in seeds]
    averaged = {}
    for model in models:
        more = [outputs(seed, [model]) for seed in experiment.more_seeds.get(model, ())]
        averaged[model] = average([each[model] for each in (*by_seed, *more)])
    predictions, *seed_predictions = (
        as_predictions(each, models, dataset.task, dataset.table, rows) for each in (averaged, *by_seed)
    )
    return OutOfFold(
        row=dataset.table.frame.index.to_numpy()[rows],
        fold=fold_of,
        truth=dataset.targets.truth.take(rows),
        constraints=dataset.constraints.take(rows),
        predictions=predictions,
        seed_predictions=tuple(seed_predictions),
        seeds=seeds,
        honest=experiment.careful is None,
    )


@threadpool_limits.wrap(1)  # its matrices are too thin for threads to do anything but wait
def post_process(
    oof: OutOfFold, task: Task, post_processing: PostProcessing, metric: Metric, fits: tuple[FitRecord, ...]
) -> Validation:
    """Blends, calibrates and decides: cross-fitted for the score, and on all rows for the saved model."""
    objective = Objective(task.name, metric, oof.truth)
    by_fold = cross_fit(oof, post_processing, oof.predictions, objective)
    score, prediction = apply_by_fold(oof, by_fold, oof.predictions)
    bounds = _bounds_by_fold(oof, by_fold, score)
    value = metric.measure(oof.truth.take(oof.validated), score, prediction)
    final = post_processing.fitted(oof.predictions, objective)
    return Validation(task, oof, score, prediction, bounds, final, fits, {metric.name: value})


def cross_fit(
    oof: OutOfFold, post_processing: PostProcessing, predictions: Predictions, objective: Objective
) -> dict[int, PostProcessing]:
    """A copy for each fold, fitted on the other folds' rows, less those that depend on its own."""
    by_fold = {}
    for number in np.unique(oof.fold[oof.validated]).tolist():
        own, others = np.flatnonzero(oof.fold == number), np.flatnonzero(oof.fold != number)
        if not len(others := oof.constraints.apart_from(others, own)):
            raise UserError(
                f"Fold {number} has no earlier rows of other groups to blend on. Use fewer folds."
            )
        by_fold[number] = post_processing.fitted(predictions.take(others), objective.take(others))
    return by_fold


def apply_by_fold(
    oof: OutOfFold, by_fold: Mapping[int, PostProcessing], predictions: Predictions
) -> tuple[np.ndarray, np.ndarray]:
    """The score and the prediction of the validated rows, each from its own fold's post-processing."""
    rows = [np.flatnonzero(oof.fold == number) for number in by_fold]
    results = [each.apply(predictions.take(own)) for own, each in zip(rows, by_fold.values(), strict=True)]
    order = np.argsort(np.concatenate(rows))
    score, prediction = (np.concatenate(parts)[order] for parts in zip(*results, strict=True))
    return score, prediction


def refit(
    experiment: Experiment, runner: Runner, validation: Validation
) -> tuple[Ensemble, tuple[FitRecord, ...]]:
    """Each model fitted on all rows, for the mean of the rounds that its folds chose."""
    chosen = [(FitName(fit.fold, fit.model, fit.seed), fit.rounds) for fit in validation.fits]
    rounds, folds = refit_rounds(chosen, experiment.seeds), [Fold.refit_on(experiment.refit_rows)]
    models = {name: model for name, model in experiment.models.items() if name in rounds}
    fits = runner.fit(experiment.dataset, folds, models, experiment.seeds, rounds, experiment.more_seeds)
    return Ensemble.of(experiment.dataset, fits), _records(fits)


def refit_rounds(
    chosen: Iterable[tuple[FitName, tuple[int, ...]]], seeds: Sequence[int]
) -> dict[str, tuple[int, ...]]:
    """For each model, the mean of the rounds that its fits with these seeds chose."""
    by_model: dict[str, list[tuple[int, ...]]] = {}
    for name, rounds in chosen:
        if name.seed in seeds:
            by_model.setdefault(name.model, []).append(rounds)
    return {
        model: tuple(np.ceil(np.mean(each, axis=0)).astype(int).tolist()) for model, each in by_model.items()
    }


def _evaluated_rows(folds: Sequence[Fold], dated: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The validated and lead-in rows, in order: their places in the folds' outputs, laid one fold after
    another, the rows themselves, and their folds."""
    rows = np.concatenate([fold.evaluated for fold in folds])
    sizes = [[len(fold.stopping), len(fold.valid)] for fold in folds]
    fold_of = np.concatenate([np.repeat([LEAD_IN, number], each) for number, each in enumerate(sizes)])
    wanted = fold_of != LEAD_IN
    if dated:
        wanted[: len(folds[0].stopping)] = ~np.isin(folds[0].stopping, rows[wanted])
    places = np.flatnonzero(wanted)[np.argsort(rows[wanted])]
    return places, rows[places], fold_of[places]


def _bounds_by_fold(oof: OutOfFold, by_fold: Mapping[int, PostProcessing], score: np.ndarray) -> Bounds:
    """Around the validated rows' score, each from its own fold's calibration."""
    bounds: Bounds = {}
    for number, each in by_fold.items():
        own = oof.fold[oof.validated] == number
        for name, values in each.calibrator.bounds(score[own]).items():
            bounds.setdefault(name, np.empty(score.shape))[own] = values
    return bounds


def _records(fits: Fits) -> tuple[FitRecord, ...]:
    return tuple(
        FitRecord(
            *name,
            fit.trace.rounds,
            np.array(fit.trace.curve).reshape(-1, 2),
            fit.seconds,
            fit.reused,
            fit.trace.measure,
        )
        for name, fit in fits.items()
    )
