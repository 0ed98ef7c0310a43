"""Writes the outbox's records to MLflow. Any step can be taken again, so a kill or a fault loses nothing."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from outfold.tracking.addresses import reason_of
from outfold.tracking.keys import with_safe_keys
from outfold.tracking.record import FINISHED, RUNNING, Outbox, Record
from outfold.tracking.settings import Placement
from outfold.tracking.store import Store, import_mlflow

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import RunInfo

PARENT_TAG = "mlflow.parentRunId"
_RECORD_TAG = "outfold.record"
_PARAMETER_LENGTH = 6000


def deliver(store: Store) -> None:
    """Tries each record. One that fails stays in the outbox, with the reason."""
    import_mlflow()
    if not store.outbox.exists():  # moved or deleted during the import, and must not be made again
        return
    outbox = Outbox(store.outbox)
    try:
        with store.connected() as client, FileLock(store.outbox / "lock"):
            for record in outbox.records():
                try:
                    _write(client, store, record, outbox.files_of(record))
                except Exception as error:
                    outbox.note_error(record, reason_of(error))
                else:
                    outbox.clear_error(record)
                    if record.status != RUNNING:
                        outbox.remove(record)
    except Exception as error:
        for record in outbox.records():
            outbox.note_error(record, reason_of(error))


def _write(client: "MlflowClient", store: Store, record: Record, files: Path) -> None:
    placement, tags = Placement(**record.placement), with_safe_keys(record.tags)
    if placement.parent is not None:
        experiment = client.get_run(placement.parent).info.experiment_id
        tags[PARENT_TAG] = placement.parent
    else:
        experiment = placement.experiment_id or store.experiment(client, placement.experiment)
    begun = client.search_runs([experiment], f"tags.`{_RECORD_TAG}` = '{record.id}'")
    run = (
        begun[0]
        if begun
        else client.create_run(experiment, record.started, {_RECORD_TAG: record.id}, record.name)
    ).info
    _log(client, run.run_id, record.ended or record.started, record.parameters, record.metrics, tags=tags)
    if record.status == FINISHED:
        _write_fits(client, run, record.fits)
        client.log_artifacts(run.run_id, str(files / "artifacts"))
        _write_model(client, run, record, files)
    if record.status != RUNNING:
        client.set_terminated(run.run_id, record.status, record.ended)


def _write_fits(client: "MlflowClient", parent: "RunInfo", fits: list[dict[str, Any]]) -> None:
    """Each starts with its parent, and lasts as long as it took to train."""
    tags, start = {PARENT_TAG: parent.run_id}, parent.start_time
    earlier = client.search_runs(
        [parent.experiment_id], f"tags.`{PARENT_TAG}` = '{parent.run_id}'", max_results=50_000
    )
    begun = {child.info.run_name: child for child in earlier}
    for fit in fits:
        child = (
            begun.get(fit["name"]) or client.create_run(parent.experiment_id, start, tags, fit["name"])
        ).info
        end = start + round(fit["seconds"] * 1000)
        _log(client, child.run_id, end, fit["parameters"], fit["metrics"], fit["curves"])
        client.set_terminated(child.run_id, FINISHED, end)


def _write_model(client: "MlflowClient", run: "RunInfo", record: Record, files: Path) -> None:
    from outfold.tracking.model_spec import ModelSpec
    from outfold.tracking.serving import save_pyfunc

    assert record.model is not None
    with tempfile.TemporaryDirectory() as scratch:
        save_pyfunc(files, ModelSpec(**record.model), Path(scratch, "model"))
        client.log_artifacts(run.run_id, str(Path(scratch, "model")), "model")
    if record.register is not None:
        _register(client, run, record.register)


def _register(client: "MlflowClient", run: "RunInfo", name: str) -> None:
    from mlflow.exceptions import MlflowException

    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    if not client.search_model_versions(f"run_id = '{run.run_id}'"):
        client.create_model_version(name, f"{run.artifact_uri}/model", run.run_id)


def _log(
    client: "MlflowClient",
    run_id: str,
    time: int,
    parameters: Mapping[str, str],
    metrics: Mapping[str, float],
    curves: Mapping[str, Iterable[tuple[int, float]]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    points = with_safe_keys({name: [(0, value)] for name, value in metrics.items()} | dict(curves or {}))
    client.log_batch(
        run_id,
        [Metric(key, value, time, step) for key, each in points.items() for step, value in each],
        [Param(key, value[:_PARAMETER_LENGTH]) for key, value in with_safe_keys(parameters).items()],
        [RunTag(key, value) for key, value in (tags or {}).items()],
    )
