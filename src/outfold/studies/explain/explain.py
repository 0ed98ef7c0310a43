"""From the `explain` config to an explanation and its files."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outfold.config.dataset import source_of
from outfold.config.objects import call
from outfold.data.files import ReadOptions, find_column, read_table, write_table
from outfold.data.schema import Repairs, Schema, Source
from outfold.engine.runner import Progress
from outfold.errors import UserError, nearest
from outfold.runs.predictor import Notify
from outfold.runs.run import Run
from outfold.studies.explain.background import Background
from outfold.studies.explain.explainer import Data, Explainer
from outfold.studies.explain.explanation import Explanation
from outfold.studies.explain.page import write_explanation
from outfold.studies.explain.subject import Subject
from outfold.studies.training_table import training_table


def explain(
    run: Run,
    config: Mapping[str, Any],
    notify: Notify,
    source: Source | None = None,
    frame: pd.DataFrame | None = None,
    progress: Progress = lambda done, total: None,
) -> tuple[Explanation, Path]:
    """Explains `source`, or else out-of-fold rows, and returns the folder that it wrote too.

    A run that was trained on a DataFrame needs that `frame`.
    """
    settings = {field.name: config[field.name] for field in fields(Explainer)}
    explainer = call(Explainer, settings | {"background": _background(config["background"])}, "")
    ensembles = run.fold_models if source is None else run.predictor.ensembles
    subject = Subject.of(run, ensembles, str(config["of"]), config["outcome"])
    exact = explainer.is_exact(subject)
    data = _training_rows(run, frame) if source is None else _new_rows(run, source, notify)
    weight = _portfolio_weight(data.frame, config["portfolio"], run.predictor.schema)
    if source is None:
        explanation = explainer.out_of_fold(subject, data, run.validation.oof, progress)
    else:
        explanation = explainer.new_rows(
            subject, data, None if exact else _background_rows(run, frame, notify)
        )
    explanation = replace(explanation, weight=weight)

    folder = Path(str(config["output"] or run.folder / "explain" / subject.name))
    write_table([explanation.values], folder / "values.parquet")
    write_table([explanation.errors], folder / "errors.parquet")
    write_table([explanation.summary.reset_index()], folder / "summary.parquet")
    write_explanation(explanation, folder / "explain.html", explainer.row)
    return explanation, folder


def _background(node: Any) -> Background:
    if not isinstance(node, dict):
        raise UserError(f"background has keys of its own. Write background.kind={node}.")
    return call(Background, node, "background")


def _training_rows(run: Run, frame: pd.DataFrame | None) -> Data:
    node = run.config["dataset"]
    if frame is None and node["path"] is None and "_target_" not in node:
        raise UserError(
            f"{run.folder} was trained on a DataFrame, which it does not keep. "
            "Give input=FILE, or pass the frame to outfold.explain."
        )
    table = training_table(run, frame)[0]
    loaded = run.predictor.read(source_of(node) if frame is None else frame, labelled=True)
    rows = loaded.frame.loc[table.frame.index]
    return Data(rows, (table, *(each.schema.encode(rows, Repairs.none()) for each in run.fold_models[1:])))


def _new_rows(run: Run, source: Source, notify: Notify) -> Data:
    loaded, repairs = run.predictor.read(source), Repairs.none()
    if not len(loaded.frame):
        raise UserError("The input has a header and no rows. Give rows to explain.")
    tables = tuple(each.schema.encode(loaded.frame, repairs) for each in run.predictor.ensembles)
    for note in (*loaded.notes, *repairs.notes):
        notify(note)
    return Data(loaded.frame, tables)


def _background_rows(run: Run, frame: pd.DataFrame | None, notify: Notify) -> Data | None:
    """A saved model travels without its table, and can still be explained."""
    try:
        return _training_rows(run, frame)
    except UserError as error:
        notify(f"The background comes from the input, as the training table is not at hand. {error}")
        return None


def _portfolio_weight(frame: pd.DataFrame, named: object, schema: Schema) -> pd.Series | None:
    if named is None and schema.roles.weight not in frame:
        return None
    if (name := find_column(str(schema.roles.weight if named is None else named), list(frame))) is None:
        raise UserError(f"portfolio: the table has no column '{named}'. {nearest(str(named), frame)}")
    # A column that the model does not use is still text.
    weight = read_table(frame[[name]], ReadOptions(decimal=schema.options.decimal)).frame.iloc[:, 0]
    if weight.dtype.kind not in "biuf" or np.isinf(weight).any():
        raise UserError(f"portfolio: '{name}' must hold finite numbers. Name a column of weights.")
    return weight.set_axis(frame.index)
