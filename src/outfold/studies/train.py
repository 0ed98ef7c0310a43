"""`outfold train`: from a config to a finished, tracked run folder."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.config.composing import Recipe
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.ladder import build_ladder, with_stacking
from outfold.config.objects import resolve_target
from outfold.data.ranges import ColumnRanges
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
from outfold.models.probe import probe_of
from outfold.runs import storage
from outfold.runs.predictor import last_time_of
from outfold.runs.reload_check import ReloadCheck
from outfold.runs.run import Run
from outfold.runs.writing import validated_index, write_run
from outfold.splitters.combinatorial import Combinatorial
from outfold.splitters.walk_forward import WalkForward
from outfold.studies.audit.quick import quick_findings
from outfold.studies.climb import COMMAND_SECONDS, climb
from outfold.studies.kept_cuts import with_kept_cuts
from outfold.studies.recording import record_try, run_info, shareable, tracked_folder
from outfold.tasks.dataset import Dataset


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
    reported: bool = True,
) -> Run:
    """`warn` is told of likely leaks before the fits start. A `frame` stands in for the file."""
    stopwatch, started = Stopwatch(), time.time() - COMMAND_SECONDS * recipe.ends_process
    with tracked_folder(recipe, warn) as (staging, start_tracking, report):
        with stopwatch.stage("read and check"):
            runner = build_runner(recipe.config, progress)
            recipe, dataset = with_kept_cuts(recipe, load_dataset(recipe.config, frame))
            experiment = with_findings(build_experiment(recipe.config, dataset), warn)
            ladder = build_ladder(recipe.config, experiment)
        start_tracking(recipe)
        check = reload_check(recipe.config, experiment, replace(runner, keeps_all=True))
        if ladder is not None:
            with stopwatch.stage("climb"):
                experiment = climb(with_stacking(experiment), ladder, check.checking_runner, started)
        validation, fold_models = validate(experiment, check.checking_runner, stopwatch)
        run = save_run(staging, recipe, experiment, check, validation, fold_models, stopwatch)
        if reported:  # not in a folder that is about to be deleted
            report(run)
    record_try(recipe.config, experiment.dataset.rows_hash)
    return Run.open(recipe.folder, storage.TRUST_ALL)


def with_findings(experiment: Experiment, warn: Callable[[str], None]) -> Experiment:
    """Signs of a leak are told before the fits start, and kept among the run's notes."""
    findings = quick_findings(experiment.dataset)
    for finding in findings:
        warn(finding)
    return replace(experiment, notes=(*experiment.notes, *findings))


def reload_check(config: Mapping[str, Any], experiment: Experiment, runner: Runner) -> ReloadCheck:
    return ReloadCheck(experiment.dataset, runner, partial(_step_names, config))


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
    if dropped := [model for model in experiment.models if model not in fold_models.members[0].models]:
        notes.append(f"The first fold showed no use for {', '.join(dropped)}. may_drop=[] keeps every model.")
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
    check: ReloadCheck,
    validation: Validation,
    fold_models: Ensemble,
    stopwatch: Stopwatch,
) -> Run:
    """Refits if the experiment says so, writes the run, and checks that its model loads as validated."""
    dataset, saved_models, refits = experiment.dataset, fold_models, tuple[FitRecord, ...]()
    if experiment.refit:
        with stopwatch.stage("refit"):
            saved_models, refits = refit(experiment, check.checking_runner, validation)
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
        replace(validation, record=_training_record(experiment)),
        predictor_class(task)(
            (saved_models,), validation.post_processing, last_time, _ranges(dataset, saved_models)
        ),
        (fold_models,) if experiment.refit else None,
        table.frame,
        validated_index(validation, dataset.index),
    )
    check.check_run(run, fold_models)
    return run


def _ranges(dataset: Dataset, models: Ensemble) -> ColumnRanges | None:
    """Only a column that reaches the models has a range to keep to: not a price that became a return."""
    if dataset.targets.task == "forecast":  # series are expected to move on
        return None
    given = (probe_of(seeds[0]).features.names for each in models.members for seeds in each.models.values())
    return ColumnRanges.of(dataset.table, dataset.schema.dates, {name for names in given for name in names})


def _training_record(experiment: Experiment) -> TrainingRecord:
    dataset, splitter = experiment.dataset, experiment.splitter
    record = TrainingRecord.of(dataset.table, dataset.targets, dataset.dependence, dataset.holdout)
    if isinstance(splitter, WalkForward) and dataset.table.roles.time is not None:
        return replace(record, cuts=splitter.block_starts(dataset))
    return record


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
