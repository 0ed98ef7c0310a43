"""Remembers what a run was trained on, so that `evaluate` can leave those rows out of its score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.horizon import as_numbers, label_end_times
from outfold.data.table import Table, Targets
from outfold.dependence.copies import expected_repeats, identifying_columns, row_keys
from outfold.dependence.evidence import Evidence
from outfold.dependence.find import Dependence
from outfold.errors import UserError

_COINCIDENCE = 0.001  # a row that chance would repeat less often than this is known by its features alone


@dataclass(frozen=True)
class TrainedRows:
    """For a table without a time: a hash of each row, from which the row cannot be read back."""

    reason = "were trained on"

    columns: list[str]  # the features that are hashed. An id may be written anew
    distinctive: np.ndarray
    common: np.ndarray  # of the rows that new ones may equal by chance, with their labels

    @classmethod
    def of(cls, table: Table, targets: Targets, rows: np.ndarray, dependence: Dependence) -> Self:
        evidence = Evidence.of(table, targets, rows, (), table.frame[[]])
        columns, values = identifying_columns(evidence), evidence.features.values
        keys = row_keys(values, columns)
        rare = expected_repeats(values, columns) < _COINCIDENCE
        # Columns that go together make a row less rare than it seems. Its repeats in training show that.
        has_copies = any(each.check == "duplicates" for each in dependence.findings)
        if not has_copies and pd.Series(keys[rare]).duplicated().sum() > 0.05 * rare.sum():
            rare[:] = False
        names = [table.features.columns[at].name for at in columns]
        return cls(names, np.unique(keys[rare]), np.sort(_with_label(keys, evidence.label)[~rare]))

    def recognise(self, table: Table, label: np.ndarray) -> np.ndarray:
        """A mask of the table's rows that were trained on."""
        keys = row_keys(table.features.values, [table.features.names.index(name) for name in self.columns])
        trained, labelled = np.isin(keys, self.distinctive), pd.Series(_with_label(keys, label))
        # Only their number tells common rows from new ones. Where the table plainly holds training rows,
        # as many of each are left out as training had.
        in_training = np.searchsorted(self.common, labelled, "right") - np.searchsorted(self.common, labelled)
        matched = labelled.groupby(labelled).cumcount().to_numpy() < in_training
        overlaps = trained.mean() > 0.01 or matched.sum() == len(self.common) > len(self.distinctive)
        return trained | matched if overlaps else trained


@dataclass(frozen=True)
class TrainedPeriod:
    """For a table with a time. Dates are in seconds since 1970."""

    reason = "are no later than training, or have labels that overlap its labels"

    last_time: float
    labels_end: float  # the latest time that a training label may reach
    horizon: int | None  # where labels last a count of times: no more than so many new ones overlap them

    @classmethod
    def of(cls, table: Table, rows: np.ndarray, dependence: Dependence) -> Self:
        time, stated = as_numbers(table.frame[table.roles.time]), table.roles.horizon
        times, last = np.unique(time), float(time[rows].max())
        count = min(max(stated if isinstance(stated, int) else 0, dependence.overlap), len(times) - 1)
        end = last + float(np.max(times[count:] - times[: len(times) - count]))
        if isinstance(stated, str):
            return cls(last, max(end, float(as_numbers(label_end_times(table))[rows].max())), None)
        return cls(last, end, count)

    def recognise(self, table: Table, label: np.ndarray) -> np.ndarray:
        """A mask of the table's rows that are no later than training, or whose labels overlap its labels."""
        if (column := table.column("time")) is None or (
            column.isna() & table.frame[table.roles.target[0]].notna()
        ).any():
            raise UserError(
                f"The input needs '{table.roles.time}' in every row, to show that it is later than training. "
                "Add it, or skip that check with in_sample=true."
            )
        time = as_numbers(column)
        later = np.unique(time[(time > self.last_time) & (time <= self.labels_end)])
        return time <= np.max(later[: self.horizon], initial=self.last_time)


Trained = TrainedRows | TrainedPeriod


@dataclass(frozen=True)
class TrainingRecord:
    trained: Trained | None  # None for a forecast, whose model knows its fair origins
    # With a holdout, the positions in the file of the rows that the run had, and of those that it set aside.
    kept: np.ndarray | None
    held: np.ndarray | None
    cuts: tuple[str | float, ...] = ()  # the first time of each forward fold, for `from=` to keep

    @classmethod
    def of(cls, table: Table, targets: Targets, dependence: Dependence, held: np.ndarray) -> Self:
        rows, trained = targets.usable_rows, None
        if targets.task != "forecast":
            trained = (
                TrainedPeriod.of(table, rows, dependence)
                if table.roles.time
                else TrainedRows.of(table, targets, rows, dependence)
            )
        return cls(trained, table.frame.index.to_numpy(), held) if len(held) else cls(trained, None, None)


def _with_label(keys: np.ndarray, label: np.ndarray) -> np.ndarray:
    return keys + row_keys(label.astype(np.float32)[:, None], [0]) * np.uint64(3)
