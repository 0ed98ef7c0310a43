"""Evaluates a run on later labels, or on the rows that it set aside."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from outfold.data.schema import Source, load_table
from outfold.data.table import Table
from outfold.engine.problem import data_hash
from outfold.errors import UserError
from outfold.recipe.dataset import source_of
from outfold.runs import evaluation, storage
from outfold.runs.ledger import Ledger
from outfold.runs.predictor import Notify
from outfold.runs.run import Run
from outfold.runs.trained_rows import Trained, TrainingRecord
from outfold.splitters.dependence.find import Dependence
from outfold.splitters.holdout import set_aside
from outfold.splitters.structure import Structure

# What a run's config may have called without being trusted.
_HARMLESS = (
    "outfold.data.market.simulate_market",
    "outfold.data.extremes.simulate_extremes",
    "outfold.data.exchange.simulate_exchange",
)


def evaluate(run: Run, source: Source, in_sample: bool, notify: Notify) -> dict[str, float]:
    loaded = run.predictor.read(source, labelled=True)
    for note in loaded.notes:
        notify(note)
    return evaluation.evaluate(run, loaded.frame, None if in_sample else _trained(run), in_sample, notify)


def evaluate_holdout(
    run: Run, ledger: Path, notify: Notify, frame: pd.DataFrame | None = None
) -> dict[str, float]:
    """Also gives `looks`: how often these rows have been scored, by any run, this time included."""
    if run.config["dataset"]["holdout"] is None:
        raise UserError("This run set no rows aside. Give input=FILE, or train with dataset.holdout=0.2.")
    held = training_table(run, frame)[1]
    loaded = run.predictor.read(source_of(run.config["dataset"]) if frame is None else frame, labelled=True)
    figures = evaluation.evaluate(run, loaded.frame, None, False, notify, held)
    Ledger(ledger).record("looks", run.info.rows_hash, uuid.uuid4().hex)
    return figures | {"looks": Ledger(ledger).count("looks", run.info.rows_hash)}


def training_table(run: Run, frame: pd.DataFrame | None = None) -> tuple[Table, np.ndarray]:
    """The table that a run was trained on, read again, and the positions in the file of its holdout.

    A run from a DataFrame needs that `frame`.
    """
    node, schema, record = run.config["dataset"], run.predictor.schema, run.validation.record
    storage.require_trust([name for name in _targets_in(node) if name not in _HARMLESS], run.trust)
    table = whole = load_table(
        source_of(node) if frame is None else frame, schema.roles, schema.options, schema
    )[0]
    held = np.zeros(0, np.int64)
    if record is not None and record.kept is not None and record.held is not None:
        table, held = table.take(record.kept[record.kept < len(table)]), record.held
    elif node["holdout"] is not None:  # format 1 chose them by the roles alone
        kept, held = set_aside(table, Structure.of(table), node["holdout"])
        table = table.take(kept)
    if data_hash(table) != run.info.data_hash or held.max(initial=0) >= len(whole):
        raise UserError(
            f"The table {node['path'] or ''} is not as it was when {run.folder} was trained. Restore it."
        )
    return table, held


def _trained(run: Run) -> Trained | None:
    """Format 1 keeps no record of its rows, so one is made from its table, where that is still at hand."""
    if (record := run.validation.record) is not None:
        return record.trained
    try:
        table, held = training_table(run)
    except UserError:
        return None
    stated = run.predictor.task.structure(table)
    return TrainingRecord.of(
        table, run.predictor.task.targets(table), Dependence(stated, stated), held
    ).trained


def _targets_in(node: object) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _targets_in(each)
