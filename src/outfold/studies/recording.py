"""Where a job's run is recorded: its folder and run.json, MLflow, and the ledger of tries."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from outfold.config.composing import Recipe
from outfold.config.keys import flatten, key_of
from outfold.config.objects import call
from outfold.hashing.fingerprint import code_version, fingerprint
from outfold.metrics.metric import Metric
from outfold.report.run_report import write_report
from outfold.runs import storage
from outfold.runs.folder import claimed
from outfold.runs.ledger import Ledger
from outfold.runs.run import Run, RunInfo
from outfold.tasks.task import Task
from outfold.tracking.store import Store
from outfold.tracking.tracker import Tracker, without_password

# Keys that say where and how a run happens, and have no bearing on its result.
PLUMBING = ("hydra", "engine", "cache", "tracking", "ledger", "overwrite", "name")
# Starts tracking, with the recipe as it has been settled by then.
Start = Callable[[Recipe], None]
Report = Callable[[Run], None]


def record_try(config: Mapping[str, Any], rows: str) -> None:
    """Counts this config as tried on the rows with that hash. Trying it again does not count."""
    ledger_of(config).record("runs", rows, fingerprint(without_plumbing(config)))


def without_plumbing(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in PLUMBING}


@contextmanager
def tracked_folder(recipe: Recipe, warn: Callable[[str], None]) -> Iterator[tuple[Path, Start, Report]]:
    """Gives the folder to write a run to, and functions that start tracking and that report the written run.

    Start once the input has proved sound. So bad input is refused at once and leaves no trace, except in a
    sweep, which records each failure.
    """
    tracker = Tracker(store_of(recipe.config), warn)

    def start(settled: Recipe) -> None:
        tracker.start(run_name(settled), _parameters(settled))

    def report(run: Run) -> None:
        tracker.log_fits(run)  # in another process, and for about as long as the drawing takes
        write_report(run)

    try:
        with claimed(recipe.folder, recipe.config["overwrite"]) as staging:
            yield staging, start, report
    except BaseException as error:
        if recipe.sweep:
            start(recipe)
        tracker.fail(error)
        raise
    tracker.finish(recipe.folder)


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
