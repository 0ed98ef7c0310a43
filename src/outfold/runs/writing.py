"""Writes the files of a run."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from outfold.data.notes import merge_alike
from outfold.data.roles import Roles
from outfold.engine.ensemble import Ensemble
from outfold.engine.validation import Validation
from outfold.runs import storage, upgrades
from outfold.runs.folder import FINISHED
from outfold.runs.predictor import Predictor, beside
from outfold.runs.reload_check import require_savable
from outfold.runs.run import Run, RunInfo


def write_run(
    folder: Path,
    info: RunInfo,
    config: Mapping[str, Any],
    metrics: Mapping[str, float],
    validation: Validation,
    predictor: Predictor,
    fold_models: tuple[Ensemble, ...] | None,
    keys: pd.DataFrame,
    index: pd.Index | None = None,
) -> Run:
    """`fold_models` is None where they are the predictor's. `keys` has the id, time and series
    columns, and is indexed by position in the file. `index` has a label for each validated row."""
    require_savable(predictor.post_processing)
    storage.save(predictor, folder / "model")
    storage.save(validation, folder / "validation")
    if fold_models is not None:
        storage.save(fold_models, folder / "fold_models")
    oof = _oof_frame(validation, predictor.schema.roles, keys)
    if index is None or (index.names == [None] and index.equals(oof.index)):
        oof.to_parquet(folder / "oof.parquet", index=False)
    else:
        oof.set_axis(index).to_parquet(folder / "oof.parquet", index=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config, allow_unicode=True, sort_keys=False), "utf-8")
    content = asdict(info) | {"notes": merge_alike(info.notes), "versions": upgrades.versions()}
    _write_json(folder / "run.json", content)
    _write_json(folder / FINISHED, {name: value for name, value in metrics.items() if math.isfinite(value)})
    run = Run.open(folder, storage.TRUST_ALL)
    vars(run).update(validation=validation, predictor=predictor)  # spares reading back what we hold
    return run


def validated_index(validation: Validation, index: pd.Index | None) -> pd.Index | None:
    """The validated rows' labels in the `index` of the whole DataFrame."""
    return None if index is None else index[validation.oof.row[validation.oof.validated]]


def _oof_frame(validation: Validation, roles: Roles, keys: pd.DataFrame) -> pd.DataFrame:
    task, oof = validation.task, validation.oof
    rows = oof.validated
    ours: dict[str, np.ndarray] = {}
    scores = [*oof.predictions.take(rows).scores.items(), ("blend", validation.score)]
    for name, score in (*scores, *validation.bounds.items()):
        ours |= task.score_columns(name, score)
    ours |= task.label_columns("prediction", validation.prediction)
    ours |= validation.post_processing.decision.marks(validation.score, oof.predictions.take(rows))
    first = {"row": oof.row[rows], "fold": oof.fold[rows]}
    users = {name: keys[name].loc[oof.row[rows]].array for name in roles.keys if name in keys}
    users |= task.label_columns(roles.target[0], oof.truth.target[rows])
    return pd.DataFrame(first | beside(users, first | ours) | ours)


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
