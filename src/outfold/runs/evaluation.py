"""Scores a saved model against labels that it has not seen."""

import numpy as np
import pandas as pd

from outfold.data.schema import Repairs, require_columns
from outfold.engine.assessment import honest_figures
from outfold.engine.problem import data_hash, usable_rows
from outfold.errors import UserError
from outfold.runs.predictor import Notify
from outfold.runs.run import Run


def evaluate(
    run: Run, frame: pd.DataFrame, in_sample: bool, notify: Notify, only: np.ndarray | None = None
) -> dict[str, float]:
    """The run's metrics on a frame from `Predictor.read`, or `only` on some of its rows, with intervals, and
    how many rows they cover."""
    predictor, repairs = run.predictor, Repairs.none()
    task = predictor.task
    require_columns(frame, predictor.schema.roles.target)
    scored = predictor.score(frame, in_sample, repairs, only)
    if (
        only is None
        and not in_sample
        and len(scored.rows) == len(frame)
        and data_hash(scored.table) == run.info.data_hash
    ):
        raise UserError(
            "The input is the table that the run was trained on. Give other rows, or add in_sample=true."
        )
    targets = task.targets(scored.table).take(scored.rows)
    if not len(rows := usable_rows(targets)):
        raise UserError(
            f"No row of the input has a label in '{predictor.schema.roles.target[0]}'. Give labels."
        )
    if left_out := len(scored.rows) - len(rows):
        notify(f"{left_out:,} rows with {task.unlabelled} or no weight were left out.")
    for note in [*repairs.notes, *task.table_notes(scored.table)]:
        notify(note)
    run.metric.check(targets.truth)
    units = np.maximum(task.structure(scored.table).take(scored.rows[rows]).units(len(rows)), 0)
    truth, score, prediction = targets.truth.take(rows), scored.score[rows], scored.prediction[rows]
    return honest_figures(task, run.metric, truth, score, prediction, units) | {"rows": len(rows)}
