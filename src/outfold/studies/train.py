"""Carries a recipe through to a finished, tracked run folder."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.engine.experiment import Experiment, Result, Stopwatch
from outfold.hashing.fingerprint import code_version, fingerprint
from outfold.tasks.dataset import Dataset
from outfold.engine.runner import Progress, Runner
from outfold.features.pipeline import Pipeline
from outfold.features.sklearn import SklearnStep
from outfold.metrics.metric import Metric
from outfold.config.composing import Recipe
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner, metric_spec
from outfold.config.keys import flatten, key_of
from outfold.config.objects import call
from outfold.report.run_report import write_report
from outfold.runs import storage
from outfold.runs.folder import claimed
from outfold.runs.ledger import Ledger
from outfold.runs.predictor import Predictor, last_time_of
from outfold.runs.reload_check import ReloadCheck, reload_predictor
from outfold.runs.run import Run, RunInfo, Validation
from outfold.engine.trained_rows import TrainingRecord
from outfold.runs.writing import write_run
from outfold.studies.audit.quick import quick_findings
from outfold.tasks.task import Task
from outfold.tracking.store import Store
from outfold.tracking.tracker import Tracker, without_password

# Keys that say where and how a run happens, and have no bearing on its result.
PLUMBING = ("hydra", "engine", "cache", "tracking", "ledger", "overwrite", "name")
# Starts tracking, with the recipe as it has been settled by then.
Start = Callable[[Recipe], None]


def train(
    recipe: Recipe,
    warn: Callable[[str], None],
    progress: Progress | None = None,
    frame: pd.DataFrame | None = None,
) -> Run:
    config, stopwatch = recipe.config, Stopwatch()
    with tracked_folder(recipe, warn) as (staging, start_tracking):
        with stopwatch.stage("read and check"):
            runner = build_runner(config, progress)
            experiment = with_findings(build_experiment(config, load_dataset(config, frame)), warn)
        start_tracking(recipe)
        runner = checking_first_fits(runner, config, experiment.dataset)
        run = write_result(staging, recipe, experiment, experiment.run(runner, stopwatch), stopwatch)
    record_try(config, run.info.rows_hash)
    return Run.open(recipe.folder, storage.TRUST_ALL)


def with_findings(experiment: Experiment, warn: Callable[[str], None]) -> Experiment:
    """Signs of a leak are told before the fits start, and kept among the run's notes."""
    findings = quick_findings(experiment.dataset)
    for finding in findings:
        warn(finding)
    return replace(experiment, notes=(*experiment.notes, *findings))


def checking_first_fits(runner: Runner, config: Mapping[str, Any], dataset: Dataset) -> Runner:
    """The runner, made to refuse a model or a step that cannot be saved as soon as it is first fitted."""
    check = ReloadCheck(dataset, runner, _step_names(config, dataset.pipeline))
    return replace(runner, check_first_fit=check.check_first_fit)


def record_try(config: Mapping[str, Any], rows: str) -> None:
    """Counts this config as tried on the rows with that hash. Trying it again does not count."""
    ledger_of(config).record("runs", rows, fingerprint(without_plumbing(config)))


def without_plumbing(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in PLUMBING}


@contextmanager
def tracked_folder(recipe: Recipe, warn: Callable[[str], None]) -> Iterator[tuple[Path, Start]]:
    """Gives the folder to write a run to, and a function to call once the input has proved sound.

    So bad input is refused at once and leaves no trace, except in a sweep, which records each failure.
    """
    tracker = Tracker(store_of(recipe.config), warn)

    def start(settled: Recipe) -> None:
        tracker.start(run_name(settled), _parameters(settled))

    try:
        with claimed(recipe.folder, recipe.config["overwrite"]) as staging:
            yield staging, start
    except BaseException as error:
        if recipe.sweep:
            start(recipe)
        tracker.fail(error)
        raise
    tracker.finish(recipe.folder)


def write_result(
    folder: Path, recipe: Recipe, experiment: Experiment, result: Result, stopwatch: Stopwatch
) -> Run:
    dataset, assessment, fits = experiment.dataset, result, (*result.fits, *result.refits)
    hashes, notes = (dataset.data_hash, rows_hash(dataset)), [*experiment.notes, *assessment.notes]
    info = run_info(recipe, dataset.task, experiment.metric, hashes, notes, stopwatch)
    last_time = last_time_of(dataset.table, dataset.task.labelled_at(dataset.table, dataset.rows))
    record = TrainingRecord.of(dataset.table, dataset.targets, experiment.dependence, experiment.holdout)
    reused = sum(fit.reused for fit in fits)
    run = write_run(
        folder,
        info,
        shareable(recipe.config),
        assessment.metrics | {"fits_trained": len(fits) - reused, "fits_reused": reused},
        Validation(dataset.task, result.oof, assessment, result.fits, record),
        Predictor((result.final_models,), assessment.post_processing, last_time),
        (result.fold_models,) if experiment.refit else None,
        dataset.table.column("id"),
    )
    _check_saved_model(run, recipe.config, experiment, result)
    write_report(run)
    return run


def _check_saved_model(run: Run, config: Mapping[str, Any], experiment: Experiment, result: Result) -> None:
    (saved,) = reload_predictor(run.folder, run.predictor, result.oof.predictions).ensembles
    loaded, trained = saved.members, result.final_models.members
    if experiment.refit:  # it has no validated scores, so the last fold's models stand in for it
        (folds,) = storage.load(run.folder / "fold_models", storage.TRUST_ALL)
        loaded, trained = (*loaded, folds.members[-1]), (*trained, result.fold_models.members[-1])
    names = _step_names(config, experiment.dataset.pipeline)
    ReloadCheck(experiment.dataset, build_runner(config), names).check_members(loaded, trained)


def _step_names(config: Mapping[str, Any], pipeline: Pipeline) -> list[str]:
    """Each step's key under `features`. One that a function made goes by its class's name."""
    nodes = {name: node for name, node in config["features"].items() if isinstance(node, dict)}
    makers = {
        name: pkgutil.resolve_name(node["_target_"]) for name, node in nodes.items() if "_target_" in node
    }
    names: list[str] = []
    for step in pipeline.steps:
        kind = type(step.transformer if isinstance(step, SklearnStep) else step)
        matching = (name for name, maker in makers.items() if maker is kind and name not in names)
        names.append(next(matching, kind.__name__))
    return names


def run_info(
    recipe: Recipe,
    task: Task,
    metric: Metric,
    hashes: tuple[str, str],
    notes: list[str],
    stopwatch: Stopwatch,
) -> RunInfo:
    """`hashes` are those of the data and of the rows."""
    return RunInfo(
        format=storage.FORMAT,
        name=run_name(recipe),
        overrides=[without_password(word) for word in recipe.overrides],
        sweep=recipe.sweep,
        task=task.name,
        metric=metric_spec(recipe.config, task),
        metric_name=metric.name,
        maximise=metric.maximise,
        data_hash=hashes[0],
        rows_hash=hashes[1],
        code_version=f"{metadata.version('outfold')}+{code_version()[:12]}",
        notes=notes,
        seconds=stopwatch.seconds,
    )


def rows_hash(dataset: Dataset) -> str:
    return fingerprint(dataset.table.frame.index.to_numpy(), dataset.targets.truth.target)


def run_name(recipe: Recipe) -> str:
    """The user's name for the run, or the overrides that make it what it is."""
    telling = [word.lstrip("+") for word in recipe.overrides if bears_on_result(word)]
    # A table's path and roles are long, and the same from run to run.
    table = [Path(str(path)).name] if (path := recipe.config.get("dataset", {}).get("path")) else []
    rest = [word for word in telling if not (table and word.startswith("dataset"))]
    if recipe.sweep:
        table, rest = [], [word for word in telling if key_of(word) in recipe.swept] or rest
    return str(recipe.config["name"] or " ".join([*table, *rest])[:200] or "defaults")


def store_of(config: Mapping[str, Any]) -> Store | None:
    return (
        None if config["tracking"]["uri"] is None else call(Store, config["tracking"], "tracking").anchored()
    )


def ledger_of(config: Mapping[str, Any]) -> Ledger:
    return Ledger(Path(config["ledger"]))


def shareable(config: Mapping[str, Any]) -> dict[str, Any]:
    uri = config["tracking"]["uri"]
    return {**config, "tracking": {**config["tracking"], "uri": uri and without_password(uri)}}


def _parameters(recipe: Recipe) -> dict[str, str]:
    overrides = {
        f"override.{key_of(word)}": word.partition("=")[2]
        for word in recipe.overrides
        if bears_on_result(word)
    }
    resolved = {key: str(value) for key, value in flatten(shareable(recipe.config))}
    return resolved | overrides | ({"sweep": recipe.sweep} if recipe.sweep else {})


def bears_on_result(word: str) -> bool:
    return key_of(word).partition(".")[0].partition("/")[0] not in PLUMBING
