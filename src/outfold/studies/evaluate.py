"""`outfold evaluate`: scores a run on later labels, or on the rows that it set aside."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from outfold.config.dataset import source_of
from outfold.data.constraints import SplitConstraints
from outfold.data.ranges import RangeCheck
from outfold.data.schema import Repairs, Source, require_columns
from outfold.data.table import Table, Targets
from outfold.dependence.find import Dependence, find_dependence
from outfold.engine.scoring import honest_metrics
from outfold.engine.trained_rows import Trained, TrainedPeriod, TrainedRows, TrainingRecord
from outfold.errors import UserError
from outfold.metrics.bootstrap import why_no_interval
from outfold.runs.ledger import Ledger
from outfold.runs.predictor import Notify
from outfold.runs.run import Run
from outfold.studies.periods import Evaluated, by_period, date_column
from outfold.studies.training_table import training_table
from outfold.tasks.dataset import data_hash


@dataclass(frozen=True)
class Breakdown:
    """Asks for the metric in each period too. The fields are keys of `outfold evaluate`."""

    by: str
    page: str | Path | None = None

    @classmethod
    def of(cls, by: str | None, page: str | Path | None) -> Self | None:
        if by is None and page is not None:
            raise UserError("The page shows each period. Add by=month.")
        return None if by is None else cls(by, page)

    def page_for(self, run: Run) -> Path:
        if (page := Path(self.page or run.folder / "evaluate.html")).suffix.lower() != ".html":
            raise UserError(f"page={page} must end in .html.")
        return page


def evaluate(
    run: Run, source: Source, in_sample: bool, notify: Notify, breakdown: Breakdown | None = None
) -> dict[str, Any]:
    """The metrics by name. A `breakdown` adds `periods` and `trend`, and writes its page."""
    loaded = run.predictor.read(source, labelled=True)
    for note in loaded.notes:
        notify(note)
    trained = None if in_sample else _trained(run)
    table = "new rows" if isinstance(source, pd.DataFrame) else Path(source).name
    return _report(run, loaded.frame, table, trained, in_sample, notify, breakdown)


def evaluate_holdout(
    run: Run,
    ledger: Path,
    notify: Notify,
    frame: pd.DataFrame | None = None,
    breakdown: Breakdown | None = None,
) -> dict[str, Any]:
    """Also gives `looks`: how often these rows have been scored, by any run, this time included."""
    if run.config["dataset"]["holdout"] is None:
        raise UserError("This run set no rows aside. Give input=FILE, or train with dataset.holdout=0.2.")
    held = training_table(run, frame)[1]
    loaded = run.predictor.read(source_of(run.config["dataset"]) if frame is None else frame, labelled=True)
    metrics = _report(run, loaded.frame, "the rows that were set aside", None, False, notify, breakdown, held)
    Ledger(ledger).record("looks", run.info.rows_hash, uuid.uuid4().hex)
    return metrics | {"looks": Ledger(ledger).count("looks", run.info.rows_hash)}


def _trained(run: Run) -> Trained | None:
    """Format 1 keeps no record of its rows, so one is made from its table, where that is still at hand."""
    if (record := run.validation.record) is not None:
        return record.trained
    try:
        table, held = training_table(run)
    except UserError:
        return None
    stated = run.predictor.task.constraints(table)
    return TrainingRecord.of(
        table, run.predictor.task.targets(table), Dependence(stated, stated), held
    ).trained


def _report(
    run: Run,
    frame: pd.DataFrame,
    table: str,
    trained: Trained | None,
    in_sample: bool,
    notify: Notify,
    breakdown: Breakdown | None,
    only: np.ndarray | None = None,
) -> dict[str, Any]:
    """`_score`'s metrics, and their `breakdown`. `table` names the frame's rows for a reader of the page."""
    if breakdown is None:
        return _score(run, frame, trained, in_sample, notify, only)[0]
    from outfold.studies.periods_page import write_periods

    predictor, page = run.predictor, breakdown.page_for(run)
    require_columns(frame, [name := date_column(predictor.schema, breakdown.by)])
    notes = ["With in_sample=true, rows that the model was trained on count too, and flatter it."] * in_sample

    def notify_and_keep(note: str) -> None:
        notify(note)
        notes.append(note)

    metrics, evaluated = _score(run, frame, trained, in_sample, notify_and_keep, only)
    dates = frame[name].loc[evaluated.table.frame.index]
    periods = by_period(evaluated, dates, breakdown.by, run.metric, predictor.schema, predictor.ranges)
    write_periods(page, run, table, metrics, periods, notes)
    return metrics | {"periods": periods.as_records(), "trend": periods.trend}


def _score(
    run: Run,
    frame: pd.DataFrame,
    trained: Trained | None,
    in_sample: bool,
    notify: Notify,
    only: np.ndarray | None = None,
) -> tuple[dict[str, float], Evaluated]:
    """The run's metrics with their intervals and how many rows they cover, and those rows.

    `frame` comes from `Predictor.read`. The rows that `trained` recognises are left out, unless `in_sample`.
    `only` holds the positions of the rows to score.
    """
    predictor, repairs = run.predictor, Repairs.none()
    task = predictor.task
    require_columns(frame, predictor.schema.roles.label_sources)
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
    constraints = _constraints(run, table, targets, rows, trained)
    evaluated, check = (
        Evaluated(table.take(rows), truth, score, prediction, constraints),
        RangeCheck(predictor.ranges),
    )
    check.add(evaluated.table)
    for note in check.notes(repairs.unseen):
        notify(note)
    units = np.maximum(constraints.units(len(rows)), 0)
    if reason := why_no_interval(units):
        notify(reason)
    bounds, widening = predictor.post_processing.calibrator.bounds(score), constraints.block_widening
    metrics = honest_metrics(task, run.metric, truth, score, prediction, bounds, units, widening)
    metrics |= {"rows": len(rows)} | ({"rows_left_out": int(seen.sum())} if seen.any() else {})
    return metrics, evaluated


def _report_seen(seen: int, rows: int, reason: str, notify: Notify) -> None:
    if seen == rows:
        raise UserError(f"All {rows:,} rows {reason}. Give other rows, or add in_sample=true.")
    if seen:
        notify(f"{seen:,} of {rows:,} rows {reason}, and were left out of the score.")


def _constraints(
    run: Run, table: Table, targets: Targets, rows: np.ndarray, trained: Trained | None
) -> SplitConstraints:
    """Of `rows`. An interval must respect their dependence too, and the overlap seen in training."""
    predictor = run.predictor
    stated = predictor.task.constraints(table)
    found = find_dependence(table, targets, rows, stated, predictor.schema.dates, table.frame[[]]).careful
    overlap = trained.horizon or 0 if isinstance(trained, TrainedPeriod) else 0
    return replace(found, gap=max(found.gap, overlap)).take(rows)
