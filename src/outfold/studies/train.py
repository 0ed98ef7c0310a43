"""`outfold train`: from a config to a finished, tracked run folder."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.config.composing import Recipe
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.objects import resolve_target
from outfold.engine.cross_validation import cross_validate, refit
from outfold.engine.ensemble import Ensemble
from outfold.engine.experiment import Experiment
from outfold.engine.runner import Progress, Runner
from outfold.engine.scoring import with_details
from outfold.engine.trained_rows import TrainingRecord
from outfold.engine.validation import FitRecord, Validation
from outfold.features.pipeline import Pipeline
from outfold.features.sklearn import SklearnStep
from outfold.forecast.predictor import predictor_class
from outfold.runs import storage
from outfold.runs.predictor import last_time_of
from outfold.runs.reload_check import ReloadCheck
from outfold.runs.run import Run
from outfold.runs.writing import write_run
from outfold.splitters.combinatorial import Combinatorial
from outfold.studies.audit.quick import quick_findings
from outfold.studies.recording import record_try, run_info, shareable, tracked_folder


@dataclass
class Stopwatch:
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = time.perf_counter() - start


def train(
    recipe: Recipe,
    warn: Callable[[str], None],
    progress: Progress | None = None,
    frame: pd.DataFrame | None = None,
) -> Run:
    """`warn` is told of likely leaks before the fits start. A `frame` stands in for the file."""
    config, stopwatch = recipe.config, Stopwatch()
    with tracked_folder(recipe, warn) as (staging, start_tracking, report):
        with stopwatch.stage("read and check"):
            runner = build_runner(config, progress)
            experiment = with_findings(build_experiment(config, load_dataset(config, frame)), warn)
        start_tracking(recipe)
        runner = checking_first_fits(runner, config, experiment)
        validation, fold_models = validate(experiment, runner, stopwatch)
        report(save_run(staging, recipe, experiment, runner, validation, fold_models, stopwatch))
    record_try(config, experiment.dataset.rows_hash)
    return Run.open(recipe.folder, storage.TRUST_ALL)


def with_findings(experiment: Experiment, warn: Callable[[str], None]) -> Experiment:
    """Signs of a leak are told before the fits start, and kept among the run's notes."""
    findings = quick_findings(experiment.dataset)
    for finding in findings:
        warn(finding)
    return replace(experiment, notes=(*experiment.notes, *findings))


def checking_first_fits(runner: Runner, config: Mapping[str, Any], experiment: Experiment) -> Runner:
    """The runner, made to refuse a model or a step that cannot be saved as soon as it is first fitted."""
    return replace(runner, check_first_fit=_reload_check(config, experiment, runner).check_first_fit)


def validate(experiment: Experiment, runner: Runner, stopwatch: Stopwatch) -> tuple[Validation, Ensemble]:
    """`cross_validate`, with all that a run reports."""
    dataset, name = experiment.dataset, experiment.metric.name
    with stopwatch.stage("fits"):
        validation, fold_models = cross_validate(experiment, runner)
    with stopwatch.stage("blend and score"):
        validation = with_details(validation, experiment.metric)
    beside, notes = _range_of_paths(experiment, runner), []
    if experiment.careful is not None:
        with stopwatch.stage("careful estimate"):
            careful = validate(experiment.careful, runner, Stopwatch())[0].metrics
        beside |= {
            f"{name}_careful{end}": careful[name + end]
            for end in ("", "_low", "_high")
            if name + end in careful
        }
        notes.append(
            f"On folds that respect the dependence, {name} is {careful[name]:.4g}: see {name}_careful."
        )
    notes += dataset.task.fold_notes(dataset.targets, [fold.train for fold in experiment.folds])
    return replace(
        validation, metrics=validation.metrics | beside, notes=(*notes, *validation.notes)
    ), fold_models


def _range_of_paths(experiment: Experiment, runner: Runner) -> dict[str, float]:
    """Of combinatorial folds, from the fits that the runner has just made."""
    splitter, metric = experiment.splitter, experiment.metric
    if not isinstance(splitter, Combinatorial):
        return {}
    alone = (replace(experiment, splitter=replace(splitter, path=path)) for path in splitter.paths)
    values = sorted(metric.sign * cross_validate(each, runner)[0].metrics[metric.name] for each in alone)
    return {f"{metric.name}_{end}_path": metric.sign * values[at] for end, at in (("worst", 0), ("best", -1))}


def save_run(
    folder: Path,
    recipe: Recipe,
    experiment: Experiment,
    runner: Runner,
    validation: Validation,
    fold_models: Ensemble,
    stopwatch: Stopwatch,
) -> Run:
    """Refits if the experiment says so, writes the run, and checks that its model loads as validated."""
    dataset, saved_models, refits = experiment.dataset, fold_models, tuple[FitRecord, ...]()
    if experiment.refit:
        with stopwatch.stage("refit"):
            saved_models, refits = refit(experiment, runner, validation)
    task, table, fits = dataset.task, dataset.table, (*validation.fits, *refits)
    hashes, notes = (dataset.data_hash, dataset.rows_hash), [*experiment.notes, *validation.notes]
    last_time, reused = (
        last_time_of(table, task.labelled_at(table, dataset.rows)),
        sum(fit.reused for fit in fits),
    )
    run = write_run(
        folder,
        run_info(recipe, task, experiment.metric, hashes, notes, stopwatch.seconds),
        shareable(recipe.config),
        validation.metrics | {"fits_trained": len(fits) - reused, "fits_reused": reused},
        replace(
            validation, record=TrainingRecord.of(table, dataset.targets, dataset.dependence, dataset.holdout)
        ),
        predictor_class(task)((saved_models,), validation.post_processing, last_time),
        (fold_models,) if experiment.refit else None,
        table.frame,
    )
    _reload_check(recipe.config, experiment, runner).check_run(run, fold_models)
    return run


def _reload_check(config: Mapping[str, Any], experiment: Experiment, runner: Runner) -> ReloadCheck:
    return ReloadCheck(experiment.dataset, runner, _step_names(config, experiment.dataset.pipeline))


def _step_names(config: Mapping[str, Any], pipeline: Pipeline) -> list[str]:
    """Each step's key under `features`. One that a function made goes by its class's name."""
    nodes = {name: node for name, node in config["features"].items() if isinstance(node, dict)}
    makers = {name: resolve_target(node) for name, node in nodes.items() if "_target_" in node}
    names: list[str] = []
    for step in pipeline.steps:
        kind = type(step.transformer if isinstance(step, SklearnStep) else step)
        matching = (name for name, maker in makers.items() if maker is kind and name not in names)
        names.append(next(matching, kind.__name__))
    return names
