"""From the `runs` key to runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from outfold.errors import UserError
from outfold.metrics.catalogue import find_metric
from outfold.metrics.metric import Metric
from outfold.runs.folder import FINISHED
from outfold.runs.run import Run
from outfold.studies.recording import store_of
from outfold.tracking.lookup import folder_of, looks_like_run_id


def find_runs(config: Mapping[str, Any]) -> list[Run]:
    """`runs` is a run's folder, a folder of runs, an MLflow run id, or a list of those."""
    if config["runs"] in (None, []):
        raise UserError("runs is not set. Add runs=[DIR,DIR], or a sweep's folder.")
    given, trust = (each if isinstance(each, list) else [each] for each in (config["runs"], config["trust"]))
    return [Run.open(folder, trust) for each in given for folder in _folders(str(each), config)]


def metric_for(runs: list[Run], config: Mapping[str, Any]) -> Metric:
    """`auto` is the first run's."""
    return runs[0].metric if config["metric"] == "auto" else find_metric(config["metric"], runs[0].info.task)


def _folders(given: str, config: Mapping[str, Any]) -> list[Path]:
    folder = Path(given)
    if not folder.exists() and looks_like_run_id(given):
        return [folder_of(given, store_of(config))]
    if (folder / FINISHED).exists():
        return [folder]
    # A hidden folder is a run that is still being written. Jobs are numbered, so 9 comes before 10.
    inside = [
        marker.parent
        for marker in folder.rglob(FINISHED)
        if not marker.parent.name.startswith(".") and marker.with_name("validation").is_dir()
    ]
    return sorted(inside, key=lambda each: (len(str(each)), each)) or [folder]
