"""What is written to MLflow for a run. Those that take a store run in the tracking process."""

import os
import re
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from outfold.engine.validation import FitRecord
from outfold.runs.run import Run
from outfold.runs.storage import TRUST_ALL
from outfold.tracking.store import FOLDER_TAG, OWNER_TAG, Store, mark_abandoned, process_name

if TYPE_CHECKING:
    from mlflow import MlflowClient

_ARTIFACTS = ("report.html", "metrics.json", "config.yaml", "run.json", "oof.parquet")
_CURVE_POINTS = 40
_PARAMETER_LENGTH = 6000


def safe_key(key: str) -> str:
    """MLflow refuses most punctuation in keys."""
    return re.sub(r"[^\w.\- ]", "_", key.replace("@", "_at_"))[:250]


def start_run(store: Store, name: str, parameters: Mapping[str, str]) -> str:
    client, experiment = store.connect()
    mark_abandoned(client, experiment)
    run_id = client.create_run(
        experiment, run_name=name, tags={OWNER_TAG: process_name(os.getppid())}
    ).info.run_id
    _log(client, run_id, parameters=parameters)
    from outfold.tracking.serving import warm_up

    warm_up()  # while the models train
    return run_id


def fail_run(store: Store, run_id: str, status: str, message: str) -> None:
    client, _ = store.connect()
    client.set_tag(run_id, "mlflow.note.content", f"```\n{message[:4000].replace('`', ' ')}\n```")
    client.set_terminated(run_id, status)


def scored_fits(run: Run) -> list[tuple[FitRecord, dict[str, float]]]:
    """Each fit with its score, which is named apart from the parent's, or sorting would mix the two."""
    by_fit, seeds, name = run.validation.by_fit, run.validation.oof.seeds, f"fold_{run.info.metric_name}"
    return [
        (fit, {name: by_fit[fit.model][fit.fold, seeds.index(fit.seed)]} if fit.model in by_fit else {})
        for fit in run.validation.fits
        if fit.seed in seeds  # the many that seconds= adds have no score of their own
    ]


def log_fits(store: Store, run_id: str, fits: list[tuple[FitRecord, dict[str, float]]]) -> None:
    client, experiment = store.connect()
    for fit, scores in fits:
        _log_fit(client, experiment, run_id, fit, scores)


def finish_run(store: Store, run_id: str, folder: Path) -> None:
    from outfold.tracking.serving import save_pyfunc

    client, _ = store.connect()
    run = Run.open(folder, TRUST_ALL)
    info, by_model = run.info, run.validation.by_model
    metrics = run.metrics | {f"{model}.{info.metric_name}": value for model, value in by_model.items()}
    tags = {
        FOLDER_TAG: str(folder),
        "data_hash": info.data_hash,
        "code_version": info.code_version,
        "outfold.metric": f"{'max' if info.maximise else 'min'} {safe_key(info.metric_name)}",
    }
    _log(client, run_id, metrics=[(name, value, 0) for name, value in metrics.items()], tags=tags)
    for name in _ARTIFACTS:
        client.log_artifact(run_id, str(folder / name))
    with tempfile.TemporaryDirectory() as scratch:
        save_pyfunc(run, Path(scratch, "model"))
        client.log_artifacts(run_id, str(Path(scratch, "model")), "model")
    client.set_terminated(run_id)


def _log_fit(
    client: "MlflowClient", experiment: str, parent: str, fit: FitRecord, scores: dict[str, float]
) -> None:
    tags = {"mlflow.parentRunId": parent, OWNER_TAG: process_name(os.getpid())}
    child = client.create_run(experiment, run_name=f"fold {fit.fold} {fit.model} seed {fit.seed}", tags=tags)
    points = fit.curve[
        np.unique(np.linspace(0, len(fit.curve) - 1, min(len(fit.curve), _CURVE_POINTS)).astype(int))
    ]
    metrics = [("learning_curve", value, int(step)) for step, value in points]
    metrics += [(name, value, 0) for name, value in {"fit_seconds": fit.seconds, **scores}.items()]
    parameters = {
        "fold": fit.fold,
        "model": fit.model,
        "seed": fit.seed,
        "rounds": fit.rounds,
        "reused": fit.reused,
    }
    _log(client, child.info.run_id, metrics, {f"fit.{key}": value for key, value in parameters.items()})
    client.set_terminated(child.info.run_id)


def _log(
    client: "MlflowClient",
    run_id: str,
    metrics: list[tuple[str, float, int]] | None = None,
    parameters: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = int(time.time() * 1000)
    safe = {safe_key(key): str(value)[:_PARAMETER_LENGTH] for key, value in (parameters or {}).items()}
    client.log_batch(
        run_id,
        [Metric(safe_key(name), float(value), now, step) for name, value, step in metrics or []],
        [Param(key, value) for key, value in safe.items()],
        [RunTag(key, value) for key, value in (tags or {}).items()],
    )
