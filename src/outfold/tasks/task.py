"""The protocol of a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.data.constraints import SplitConstraints
from outfold.data.table import Table, Targets
from outfold.data.table_prices import prices_of
from outfold.metrics.metric import Metric, Truth
from outfold.metrics.selection import SPREAD, tied_times
from outfold.models.model import Model


@dataclass(frozen=True)
class Task:
    """Owns what a target is, and what a prediction looks like. A sample is always a row of the table."""

    name: ClassVar[str]
    also_reported: ClassVar[tuple[str, ...]] = ()
    unlabelled: ClassVar[str] = "a blank target"  # what a row has that cannot be learned from

    @property
    def default_metric(self) -> str:
        raise NotImplementedError

    def targets(self, table: Table) -> Targets:
        """For every row, NaN where the target is blank. The weights here are the task's own, usually 1."""
        raise NotImplementedError

    def strata(self, targets: Targets) -> np.ndarray:
        """What a stratified splitter spreads evenly over the folds."""
        raise NotImplementedError

    def constraints(self, table: Table) -> SplitConstraints:
        return SplitConstraints.of(table)

    def labelled_at(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """The rows that hold the labels of `rows`."""
        return rows

    def table_notes(self, table: Table) -> list[str]:
        """What the user should know about how the table is read."""
        return []

    def check_training_rows(self, targets: Targets, where: str) -> None:
        """Raise a UserError if nothing sound can be learned from these rows."""

    def fold_notes(self, targets: Targets, training_rows: Sequence[np.ndarray]) -> list[str]:
        """What the user should know about the folds, given the rows that each one trains on."""
        return []

    def visible(self, table: Table) -> Table:
        """What feature steps may see. They cannot leak a target that they are never shown."""
        hidden = [name for name in table.roles.target if name in table.frame]
        return replace(table, frame=table.frame.drop(columns=hidden)) if hidden else table

    def restore(self, output: np.ndarray, table: Table, rows: np.ndarray | slice) -> np.ndarray:
        """A model's output for some rows of the table, in the units that metrics measure."""
        return output

    def adapt(self, model: Model) -> Model:
        """The model as it must be wrapped to learn this task."""
        return model

    def calibrator(self) -> Calibrator:
        return Calibrator()

    def default_decision(self) -> Decision:
        raise NotImplementedError

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        """Targets or predictions as the user writes them."""
        return values

    def score_columns(self, prefix: str, score: np.ndarray) -> dict[str, np.ndarray]:
        """A (rows, outputs) score as named columns."""
        return {prefix: score[:, 0]}

    def label_columns(self, name: str, values: np.ndarray) -> dict[str, np.ndarray]:
        """Targets or predictions, as columns of oof.parquet."""
        return {name: self.inverse_transform(values)}

    def output(self, score: np.ndarray, prediction: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that `predict` writes, before any bounds and marks."""
        return {"prediction": self.inverse_transform(prediction), **self.score_columns("score", score)}

    def metrics(self, score: np.ndarray, prediction: np.ndarray, truth: Truth) -> dict[str, float]:
        """Honest figures besides the metrics."""
        return {"tied_times": tied_times(truth, score[:, 0])} if self._selects_series(truth) else {}

    def tuned_metrics(
        self, score: np.ndarray, predictions: Predictions, objective: Objective
    ) -> dict[str, float]:
        """Figures that are chosen and scored on the same rows, to print beside the honest ones."""
        return {}

    def notes(self, score: np.ndarray, prediction: np.ndarray, truth: Truth) -> list[str]:
        """What the user should know about the out-of-fold result."""
        if not self._selects_series(truth) or not (tied := tied_times(truth, score[:, 0])):
            return []
        return [
            f"At {tied:,} of the validated times, every series has the same score. Nothing is selected then, "
            "so they add 0 to rank_ic, spread and turnover."
        ]

    def metric_notes(self, metric: Metric) -> list[str]:
        """What the user should know about how the metric reads the target."""
        return []

    def _selects_series(self, truth: Truth) -> bool:
        return self.name in SPREAD.tasks and truth.time is not None and truth.series is not None


def truth_of(table: Table, target: np.ndarray, gain: np.ndarray | None = None) -> Truth:
    weight = table.column("weight")
    return Truth(
        target,
        weight=None if weight is None else weight.to_numpy(np.float64),
        query=query_of(table),
        time=table.codes("time"),
        series=table.codes("series"),
        gain=gain,
        prices=prices_of(table) if target.ndim == 1 else None,  # a forecast is not traded
    )


def query_of(table: Table) -> np.ndarray | None:
    """Rows are ranked within their slice, else their group, else their time."""
    role = next((role for role in ("slice", "group", "time") if getattr(table.roles, role)), None)
    return None if role is None else table.codes(role)


def target_column(table: Table) -> pd.Series:
    return table.frame[table.roles.target[0]]
