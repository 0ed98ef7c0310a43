"""Scores a saved model against labels that it has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from outfold.data.schema import Repairs, require_columns
from outfold.data.table import Table, Targets
from outfold.engine.assessment import honest_figures
from outfold.engine.problem import data_hash
from outfold.errors import UserError
from outfold.metrics.bootstrap import why_no_interval
from outfold.runs.predictor import Notify
from outfold.runs.run import Run
from outfold.runs.trained_rows import Trained, TrainedPeriod, TrainedRows
from outfold.splitters.dependence.find import find_dependence
from outfold.splitters.structure import Structure


def evaluate(
    run: Run,
    frame: pd.DataFrame,
    trained: Trained | None,
    in_sample: bool,
    notify: Notify,
    only: np.ndarray | None = None,
) -> dict[str, float]:
    """The run's metrics with their intervals, and how many rows they cover.

    `frame` comes from `Predictor.read`. The rows that `trained` recognises are left out, unless `in_sample`.
    `only` holds the positions of the rows to score.
    """
    predictor, repairs = run.predictor, Repairs.none()
    task = predictor.task
    require_columns(frame, predictor.schema.roles.target)
    scored = predictor.score(frame, in_sample or trained is not None, repairs, only)
    table, targets = scored.table, task.targets(scored.table)
    if not (labelled := np.isin(scored.rows, targets.usable_rows)).any():
        raise UserError(
            f"No row of the input has a label in '{predictor.schema.roles.target[0]}'. Give labels."
        )
    if left_out := np.sum(~labelled):
        notify(f"{left_out:,} rows with {task.unlabelled} or no weight were left out.")
    for note in [*repairs.notes, *task.table_notes(table)]:
        notify(note)
    seen = np.zeros_like(labelled)
    if trained is None and only is None and not in_sample and len(scored.rows) == len(frame):
        seen |= data_hash(table) == run.info.data_hash
        _report_seen(int(seen.sum()), len(seen), TrainedRows.reason, notify)
    elif trained is not None and not in_sample:
        seen = labelled & trained.recognise(table, targets.truth.target)[scored.rows]
        _report_seen(int(seen.sum()), int(labelled.sum()), trained.reason, notify)

    rows, score, prediction = (
        each[labelled & ~seen] for each in (scored.rows, scored.score, scored.prediction)
    )
    run.metric.check(truth := targets.truth.take(rows))
    structure = _structure(run, table, targets, rows, trained)
    units = np.maximum(structure.units(len(rows)), 0)
    if reason := why_no_interval(units):
        notify(reason)
    figures = honest_figures(task, run.metric, truth, score, prediction, units, structure.block_widening)
    return figures | {"rows": len(rows)} | ({"rows_left_out": int(seen.sum())} if seen.any() else {})


def _report_seen(seen: int, rows: int, reason: str, notify: Notify) -> None:
    if seen == rows:
        raise UserError(f"All {rows:,} rows {reason}. Give other rows, or add in_sample=true.")
    if seen:
        notify(f"{seen:,} of {rows:,} rows {reason}, and were left out of the score.")


def _structure(
    run: Run, table: Table, targets: Targets, rows: np.ndarray, trained: Trained | None
) -> Structure:
    """Of `rows`. An interval must respect their dependence too, and the overlap seen in training."""
    predictor = run.predictor
    stated = predictor.task.structure(table)
    found = find_dependence(table, targets, rows, stated, predictor.schema.dates, table.frame[[]]).careful
    overlap = trained.horizon or 0 if isinstance(trained, TrainedPeriod) else 0
    return replace(found, gap=max(found.gap, overlap)).take(rows)
