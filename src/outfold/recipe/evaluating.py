"""Evaluates a run on later labels, or on the rows that it set aside."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from outfold.data.schema import Source
from outfold.engine.problem import data_hash
from outfold.errors import UserError
from outfold.recipe.dataset import Dataset, load_dataset, source_of
from outfold.runs import evaluation, storage
from outfold.runs.ledger import Ledger
from outfold.runs.predictor import Notify
from outfold.runs.run import Run

# What a run's config may have called without being trusted.
_HARMLESS = (
    "outfold.tasks.forecast.ForecastSettings",
    "outfold.data.market.simulate_market",
    "outfold.data.extremes.simulate_extremes",
    "outfold.data.exchange.simulate_exchange",
)


def evaluate(run: Run, source: Source, in_sample: bool, notify: Notify) -> dict[str, float]:
    loaded = run.predictor.read(source, labelled=True)
    for note in loaded.notes:
        notify(note)
    return evaluation.evaluate(run, loaded.frame, in_sample, notify)


def evaluate_holdout(
    run: Run, ledger: Path, notify: Notify, frame: pd.DataFrame | None = None
) -> dict[str, float]:
    """Also gives `looks`: how often these rows have been scored, by any run, this time included."""
    if run.config["dataset"]["holdout"] is None:
        raise UserError("This run set no rows aside. Give input=FILE, or train with dataset.holdout=0.2.")
    held = training_dataset(run, frame).holdout
    loaded = run.predictor.read(source_of(run.config["dataset"]) if frame is None else frame, labelled=True)
    figures = evaluation.evaluate(run, loaded.frame, False, notify, held)
    Ledger(ledger).record("looks", run.info.rows_hash, uuid.uuid4().hex)
    return figures | {"looks": Ledger(ledger).count("looks", run.info.rows_hash)}


def training_dataset(run: Run, frame: pd.DataFrame | None = None) -> Dataset:
    """The table that a run was trained on, read again. A run from a DataFrame needs that `frame`."""
    node = run.config["dataset"]
    makers = _targets_in([node, run.config["task"]])
    storage.require_trust([name for name in makers if name not in _HARMLESS], run.trust)
    dataset = load_dataset(run.config, frame, run.predictor.schema)
    if data_hash(dataset.table) != run.info.data_hash:
        raise UserError(
            f"The table {node['path'] or ''} is not as it was when {run.folder} was trained. Restore it."
        )
    return dataset


def _targets_in(node: object) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _targets_in(each)
