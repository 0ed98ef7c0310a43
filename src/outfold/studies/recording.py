"""Where a job's run is recorded: its folder and run.json, MLflow, and the ledger of tries."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from outfold.config.composing import Recipe
from outfold.config.keys import flatten, key_of
from outfold.config.objects import call
from outfold.hashing.fingerprint import code_version, fingerprint
from outfold.metrics.metric import Metric
from outfold.report.run_report import write_report, write_saved_report
from outfold.runs import storage
from outfold.runs.folder import claimed
from outfold.runs.ledger import Ledger
from outfold.runs.run import Run, RunInfo
from outfold.tasks.task import Task
from outfold.tracking import process
from outfold.tracking.addresses import without_password
from outfold.tracking.settings import Tracking
from outfold.tracking.store import Store
from outfold.tracking.tracker import Tracker

# Keys that say where and how a run happens, and have no bearing on its result.
PLUMBING = ("hydra", "engine", "cache", "tracking", "ledger", "overwrite", "name")
# Starts tracking, with the recipe as it has been settled by then.
Start = Callable[[Recipe], None]
Report = Callable[[Run], None]


def record_try(config: Mapping[str, Any], rows: str) -> None:
    """Counts this config as tried on the rows with that hash. Trying it again does not count."""
    ledger_of(config).record("runs", rows, fingerprint(without_plumbing(config)))


def tries_on(run: Run) -> int:
    """How many runs and strategies have been tried on the run's prices, with its label or any other."""
    ledger = ledger_of(run.config)
    labels = {run.info.rows_hash, *ledger.entries("labels", _prices_hash(run))}
    return sum(ledger.count(what, rows) for what in ("runs", "strategies") for rows in labels)


def _prices_hash(run: Run) -> str:
    prices = run.validation.oof.truth.prices
    assert prices is not None
    return fingerprint(np.sort(prices.price.astype(np.float32)))  # whatever the order of the rows


def without_plumbing(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in PLUMBING}


@contextmanager
def tracked_folder(recipe: Recipe, warn: Callable[[str], None]) -> Iterator[tuple[Path, Start, Report]]:
    """Gives the folder to write a run to, and functions that start tracking and that report the written run.

    Start once the input has proved sound. So bad input is refused at once and leaves no trace, except in a
    sweep, which records each failure.
    """
    tracker = Tracker(call(Tracking, recipe.config["tracking"], "tracking"), warn, recipe.ends_process)
    written: list[Run] = []

    def start(settled: Recipe) -> None:
        tracker.start(run_name(settled), _table_name(settled.config), _parameters(settled))

    def report(run: Run) -> None:
        written.append(run)
        (_write_report_aside if tracker.keep_process_idle() else write_report)(run)
        if run.validation.oof.truth.prices is not None:
            ledger_of(recipe.config).record("labels", _prices_hash(run), run.info.rows_hash)

    try:
        with claimed(recipe.folder, recipe.config["overwrite"]) as staging:
            yield staging, start, report
    except BaseException as error:
        if recipe.sweep:
            start(recipe)
        tracker.fail(error)
        raise
    for run in written:  # none, if it was not reported
        tracker.finish(run, recipe.folder)


def _write_report_aside(run: Run) -> None:
    """In the tracking process, which has imported matplotlib while this one trained."""
    try:
        process.call(write_saved_report, run.folder)
    except process.TrackingError:  # the run has classes of the user's, which only this one has imported
        write_report(run)


def run_info(
    recipe: Recipe,
    task: Task,
    metric: Metric,
    hashes: tuple[str, str],
    notes: list[str],
    seconds: dict[str, float],
) -> RunInfo:
    """`hashes` are those of the data and of the rows."""
    return RunInfo(
        format=storage.FORMAT,
        name=run_name(recipe),
        overrides=[without_password(word) for word in recipe.overrides],
        sweep=recipe.sweep,
        task=task.name,
        metric=metric.name if recipe.config["metric"] == "auto" else recipe.config["metric"],
        metric_name=metric.name,
        maximise=metric.maximise,
        data_hash=hashes[0],
        rows_hash=hashes[1],
        code_version=f"{metadata.version('outfold')}+{code_version()[:12]}",
        notes=notes,
        seconds=seconds,
    )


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
    return call(Tracking, config["tracking"], "tracking").store


def _table_name(config: Mapping[str, Any]) -> str:
    """The file, or the simulator, and the target. It stays the same when the project moves."""
    dataset = config.get("dataset", {})
    if path := dataset.get("path"):
        file = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its name)
        source = (file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file).as_posix()
    else:
        source = dataset.get("_target_", "DataFrame").rpartition(".")[2]
    target = dataset.get("target") or dataset.get("price")
    target = ", ".join(target) if isinstance(target, list) else target
    return (f"{source}: {target}" if target else source)[-400:]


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
