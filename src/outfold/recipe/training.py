"""Carries a recipe through to a finished, tracked run folder."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.engine.experiment import Experiment, Result, Stopwatch
from outfold.engine.fingerprint import code_version, fingerprint
from outfold.engine.problem import Problem
from outfold.engine.runner import Progress
from outfold.recipe.composing import Recipe
from outfold.recipe.dataset import load_dataset
from outfold.recipe.experiment import build_experiment, build_runner, metric_spec
from outfold.recipe.objects import call
from outfold.report.run_report import write_report
from outfold.runs import storage
from outfold.runs.folder import claimed
from outfold.runs.ledger import Ledger
from outfold.runs.predictor import Predictor, last_time_of
from outfold.runs.run import Run, RunInfo, Validation
from outfold.runs.writing import write_run
from outfold.tracking.recording import flatten
from outfold.tracking.store import Store
from outfold.tracking.tracker import Tracker, without_password

# Keys that say where and how a run happens, and have no bearing on its result.
PLUMBING = ("hydra", "engine", "cache", "tracking", "ledger", "overwrite", "name")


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
            experiment = build_experiment(config, load_dataset(config, frame))
        start_tracking()
        run = write_result(staging, recipe, experiment, experiment.run(runner, stopwatch), stopwatch)
    tried = {key: value for key, value in config.items() if key not in PLUMBING}
    ledger_of(config).record("runs", run.info.rows_hash, fingerprint(tried))
    return Run.open(recipe.folder, storage.TRUST_ALL)


@contextmanager
def tracked_folder(recipe: Recipe, warn: Callable[[str], None]) -> Iterator[tuple[Path, Callable[[], None]]]:
    """Gives the folder to write a run to, and a function to call once the input has proved sound.

    So bad input is refused at once and leaves no trace, except in a sweep, which records each failure.
    """
    tracker = Tracker(store_of(recipe.config), warn)

    def start() -> None:
        tracker.start(run_name(recipe), _parameters(recipe))

    try:
        with claimed(recipe.folder, recipe.config["overwrite"]) as staging:
            yield staging, start
    except BaseException as error:
        if recipe.sweep:
            start()
        tracker.fail(error)
        raise
    tracker.finish(recipe.folder)


def write_result(
    folder: Path, recipe: Recipe, experiment: Experiment, result: Result, stopwatch: Stopwatch
) -> Run:
    problem, assessment, fits = experiment.problem, result.assessment, (*result.fits, *result.refits)
    info = RunInfo(
        format=storage.FORMAT,
        name=run_name(recipe),
        overrides=[without_password(word) for word in recipe.overrides],
        sweep=recipe.sweep,
        task=problem.task.name,
        metric=metric_spec(recipe.config, problem.task),
        metric_name=experiment.metric.name,
        maximise=experiment.metric.maximise,
        data_hash=problem.data_hash,
        rows_hash=rows_hash(problem),
        code_version=f"{metadata.version('outfold')}+{code_version()[:12]}",
        notes=[*experiment.notes, *assessment.notes],
        seconds=stopwatch.seconds,
    )
    reused = sum(fit.reused for fit in fits)
    run = write_run(
        folder,
        info,
        shareable(recipe.config),
        assessment.figures | {"fits_trained": len(fits) - reused, "fits_reused": reused},
        Validation(problem.task, result.oof, assessment, result.fits),
        Predictor((result.final_models,), assessment.head, last_time_of(problem.table, problem.rows)),
        (result.fold_models,) if experiment.refit else None,
        problem.table.column("id"),
    )
    write_report(run)
    return run


def rows_hash(problem: Problem) -> str:
    return fingerprint(problem.table.frame.index.to_numpy(), problem.targets.truth.target)


def run_name(recipe: Recipe) -> str:
    """The user's name for the run, or the overrides that make it what it is."""
    telling = [word.lstrip("+") for word in recipe.overrides if _bears_on_result(word)]
    # A table's path and roles are long, and the same from run to run.
    table = [Path(str(path)).name] if (path := recipe.config.get("dataset", {}).get("path")) else []
    rest = [word for word in telling if not (table and word.startswith("dataset"))]
    if recipe.sweep:
        table, rest = [], [word for word in telling if _key(word) in recipe.swept] or rest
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
        f"override.{_key(word)}": word.partition("=")[2]
        for word in recipe.overrides
        if _bears_on_result(word)
    }
    resolved = {key: str(value) for key, value in flatten(shareable(recipe.config))}
    return resolved | overrides | ({"sweep": recipe.sweep} if recipe.sweep else {})


def _bears_on_result(word: str) -> bool:
    return _key(word).partition(".")[0].partition("/")[0] not in PLUMBING


def _key(word: str) -> str:
    return word.lstrip("+~").partition("=")[0]
