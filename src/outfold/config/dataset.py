"""From the `dataset` config to a Dataset."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from outfold.config.objects import build, call
from outfold.data.checks import check_table
from outfold.data.files import ReadOptions
from outfold.data.frames import storable
from outfold.data.roles import MANY_COLUMNS, ONE_COLUMN, Roles
from outfold.data.schema import Source, load_table
from outfold.dependence.find import find_dependence
from outfold.errors import UserError, nearest
from outfold.forecast.futures.columns import FuturesRoles
from outfold.forecast.task import DEFAULT_HORIZON, Forecast
from outfold.labels.label import Label
from outfold.splitters.holdout import set_aside
from outfold.tasks.choose import TaskChoice
from outfold.tasks.dataset import Dataset

_NO_ROWS = np.zeros(0, np.int64)
_TASK_KEYS = ("task", "positive", "above")
_READING_KEYS = ("encoding", "separator", "decimal", "date_format", "timezone", "sheet")
_OTHER_KEYS = ("path", "header", "rename", "categorical", "coerce", "holdout")
_ROLE_KEYS = tuple(field.name for field in fields(Roles) if field.name != "label")
_FUTURES_KEYS = tuple(field.name for field in fields(FuturesRoles)[len(fields(Roles)) :])
DATASET_KEYS = (*_ROLE_KEYS, *_FUTURES_KEYS, *_TASK_KEYS, *_READING_KEYS, *_OTHER_KEYS)


def load_dataset(config: Mapping[str, Any], frame: pd.DataFrame | None = None) -> Dataset:
    """`config` is a run's whole config. A `frame` stands in for the file."""
    node = config["dataset"]
    keys = {key: node.get(key) for key in _TASK_KEYS} | {"metric": config["metric"]} | config["task"]
    forecast = build(keys.pop("forecast"), "task.forecast") if keys.get("forecast") else None
    label = _label(config["label"] or {}, node)
    if label is not None and forecast is not None:
        raise UserError("A forecast predicts dataset.target itself. Set label=none.")
    if label is not None and keys["task"] == "auto" and keys["above"] is None:
        keys["task"] = "regression"  # even of a barrier's -1, 0 and 1, so that there is one score to trade on
    choice, roles, options = call(TaskChoice, keys, "task"), _roles(node, label), _read_options(node)
    if forecast is not None:
        choice.refuse_for_forecast()
        roles = replace(roles, horizon=DEFAULT_HORIZON) if roles.horizon is None else roles
    table, schema, unused, notes = load_table(source_of(node) if frame is None else frame, roles, options)
    check_table(table)
    task = choice.resolve(table) if forecast is None else Forecast.of(table, forecast)
    targets, stated = task.targets(table), task.constraints(table)
    dependence = find_dependence(table, targets, targets.usable_rows, stated, schema.dates, unused)
    notes += task.table_notes(table)
    dataset = Dataset(table, schema, task, targets, dependence, dependence.careful, _NO_ROWS, tuple(notes))
    if frame is not None:
        dataset = replace(dataset, index=storable(frame.index))
    if node["holdout"] is None:
        return dataset
    kept, held = set_aside(table, dataset.constraints, node["holdout"])
    note = f"{len(held):,} rows are set aside. `outfold evaluate` scores them, and counts the looks."
    return replace(dataset.take(kept), holdout=held, notes=(*notes, note))


def source_of(node: Mapping[str, Any]) -> Source:
    """The file's path, or what the dataset's own function returns."""
    others = {key: value for key, value in node.items() if key not in DATASET_KEYS}
    if "_target_" in others:
        if node["path"] is not None:
            raise UserError("dataset.path is set, but this dataset makes its own table. Add dataset=file.")
        return build(others, "dataset")
    for key in others:
        raise UserError(f"dataset has no key '{key}'. {nearest(key, DATASET_KEYS)}")
    if node["path"] is None:
        raise UserError("No table is given. Set dataset.path=FILE.")
    return str(node["path"])


def _label(node: Mapping[str, Any], dataset: Mapping[str, Any]) -> Label | None:
    if "_target_" not in node:  # an experiment's settings outlive label=none
        return None
    if dataset["target"] not in (None, []):
        raise UserError(
            "A label makes the target from dataset.price. Unset dataset.target, or set label=none."
        )
    if missing := [f"dataset.{key}" for key in ("time", "price", "horizon") if dataset[key] is None]:
        raise UserError(f"A label is made from each series' later prices. Set {' and '.join(missing)}.")
    if not isinstance(horizon := dataset["horizon"], int):
        raise UserError(f"dataset.horizon is '{horizon}'. A label needs a count of times, such as 5.")
    settings = {**node, "horizon": horizon}
    if node.get("relative") == "auto":
        has_classes = dataset["above"] is not None or dataset["task"] in ("binary", "multiclass")
        settings["relative"] = "rank" if dataset["series"] is not None and not has_classes else False
    if settings.get("relative") and dataset["series"] is None:
        raise UserError("label.relative compares the series of one time. Set dataset.series, or unset it.")
    if not isinstance(label := build(settings, "label"), Label):
        raise UserError(f"label._target_={node['_target_']} must subclass outfold.labels.label.Label.")
    return label


def _roles(node: Mapping[str, Any], label: Label | None) -> Roles:
    if label is not None:
        node = {**node, "target": label.name, "horizon": label.reach}
    if node["target"] in (None, []):
        raise UserError("No column is given to predict. Set dataset.target=COLUMN, or label=forward_return.")
    horizon = node["horizon"]
    if (isinstance(horizon, int) and horizon < 0) or (horizon is not None and node["time"] is None):
        raise UserError(
            "dataset.horizon looks ahead in time, so it must be 0 or more and needs dataset.time."
        )
    kind = FuturesRoles if any(node[key] not in (None, []) for key in _FUTURES_KEYS) else Roles
    for role in (single := [role for role in (*ONE_COLUMN, *kind.ONE_FEATURE) if role != "id"]):
        if isinstance(node[role], list):
            raise UserError(f"dataset.{role} takes one column, not {node[role]}. Combine them into one.")
    named = {role: None if node[role] is None else str(node[role]) for role in single}
    listed = {role: _names(node[role]) for role in (*MANY_COLUMNS, *kind.MANY_FEATURES)}
    ids = tuple(dict.fromkeys(_names(node["id"])))
    others = {"id": ids if len(ids) > 1 else next(iter(ids), None), "horizon": horizon, "label": label}
    return call(kind, named | listed | others, "dataset")


def _read_options(node: Mapping[str, Any]) -> ReadOptions:
    pairs = list(node["rename"].items()) if isinstance(node["rename"], dict) else node["rename"]
    if not isinstance(pairs, list) or any(isinstance(pair, str) or np.size(pair) != 2 for pair in pairs):
        raise UserError(
            f"dataset.rename is {pairs}. Give pairs, as in dataset.rename=[[old,new],[old2,new2]]."
        )
    settings: dict[str, Any] = {key: None if node[key] is None else str(node[key]) for key in _READING_KEYS}
    rename = tuple((str(old), str(new)) for old, new in pairs)
    text, coerce = _names(node["categorical"]), _names(node["coerce"])
    return ReadOptions(**settings, rename=rename, text=text, header=node["header"], coerce=coerce)


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else [] if value is None else [value]))
