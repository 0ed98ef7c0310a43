"""The step that lays out each row's recent past for a network to read as a sequence."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outfold.data.table import Column, Features, Table, Targets
from outfold.errors import UserError
from outfold.features.history.changes import is_plain_number
from outfold.features.history.evaluation import Evaluator
from outfold.features.history.expressions import column, node
from outfold.features.history.step import LookingBack

_SAMPLE_ROWS = 20_000


@dataclass
class Window(LookingBack):
    """Adds the last `times` values of up to `channels` columns: those of `prices` that the steps before it
    made, then the file's columns of numbers whose recent values correlate most with the target."""

    times: int
    channels: int
    prices: list[str]
    sources_: list[str] = field(init=False, repr=False)

    @property
    def lookback(self) -> int:
        return self.times - 1

    def applies_to(self, table: Table) -> bool:
        if table.roles.time is None:
            raise UserError("model=seq2seq reads each row's recent history. Set dataset.time.")
        if self.times < 2 or self.channels < 1:
            raise UserError("features.window.times must be 2 or more, and its channels 1 or more.")
        return True

    def fit(self, table: Table, targets: Targets) -> None:
        made = [name for name in self.prices if name in table.features.numeric_names]
        plain = [each.name for each in table.features.columns if is_plain_number(each)]
        if len(made) + len(plain) > self.channels:
            evaluator, rows = Evaluator(table), np.arange(0, len(table), len(table) // _SAMPLE_ROWS + 1)
            plain.sort(key=lambda name: -self._relevance(name, evaluator, rows, targets.y[rows]))
        self.sources_ = list(dict.fromkeys([*made, *plain]))[: self.channels]
        if not self.sources_:
            raise UserError("model=seq2seq reads the history of numbers, and the table has no such column.")

    def transform_rows(self, table: Table, rows: np.ndarray) -> Features:
        added = {
            Column(f"{name} window {lag}", name, "window", sequence=name, offset=-lag): (
                node("lag", column(name), value=lag) if lag else column(name)
            )
            for name in self.sources_
            for lag in range(self.times)
        }
        return Evaluator(table).widened(table.features.take(rows), added, rows)

    def _relevance(self, name: str, evaluator: Evaluator, rows: np.ndarray, y: np.ndarray) -> float:
        """The largest rank correlation with an output, of the value, the one before, or the window's mean."""
        own = column(name)
        views = own, node("lag", own, value=1), node("mean", own, value=self.times)
        ranks = pd.DataFrame(np.column_stack([*evaluator.values(views, rows), y])).rank()
        return float(ranks.corr().iloc[: len(views), len(views) :].abs().fillna(0).max(axis=None))
