"""Scores a saved model against labels that it has not seen."""

import numpy as np
import pandas as pd

from outfold.data.schema import Repairs, require_columns
from outfold.engine.assessment import honest_figures
from outfold.engine.problem import usable_rows
from outfold.errors import UserError
from outfold.runs.predictor import Notify
from outfold.runs.run import Run


def evaluate(run: Run, frame: pd.DataFrame, in_sample: bool, notify: Notify) -> dict[str, float]:
    """The run's metrics on a frame from `Predictor.read`, with intervals, and how many rows they cover."""
    predictor, repairs = run.predictor, Repairs.none()
    require_columns(frame, predictor.schema.roles.target)
    scored = predictor.score(frame, in_sample, repairs)
    targets = predictor.task.targets(scored.table)
    if not len(rows := usable_rows(targets)):
        raise UserError(
            f"No row of the input has a label in '{predictor.schema.roles.target[0]}'. Give labels."
        )
    if left_out := len(frame) - len(rows):
        notify(f"{left_out:,} rows with a blank target or no weight were left out.")
    for note in repairs.notes:
        notify(note)
    run.metric.check(targets.truth)
    units = np.maximum(predictor.task.structure(scored.table).take(rows).units(len(rows)), 0)
    truth, score, prediction = targets.truth.take(rows), scored.score[rows], scored.prediction[rows]
    return honest_figures(predictor.task, run.metric, truth, score, prediction, units) | {"rows": len(rows)}
