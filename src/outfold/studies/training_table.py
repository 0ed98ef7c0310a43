"""Reads again the table that a finished run was trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from outfold.config.dataset import source_of
from outfold.data.constraints import SplitConstraints
from outfold.data.schema import load_table
from outfold.data.table import Table
from outfold.errors import UserError
from outfold.runs import storage
from outfold.runs.run import Run
from outfold.splitters.holdout import set_aside
from outfold.tasks.dataset import data_hash

# What a run's config may have called without being trusted.
_HARMLESS = (
    "outfold.datasets.market.simulate_market",
    "outfold.datasets.extremes.simulate_extremes",
    "outfold.datasets.exchange.simulate_exchange",
    "outfold.datasets.stocks.simulate_stocks",
)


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
        kept, held = set_aside(table, SplitConstraints.of(table), node["holdout"])
        table = table.take(kept)
    if data_hash(table) != run.info.data_hash or held.max(initial=0) >= len(whole):
        raise UserError(
            f"The table {node['path'] or ''} is not as it was when {run.folder} was trained. Restore it."
        )
    return table, held


def _targets_in(node: object) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _targets_in(each)
