"""Features of the rows that are seen at one moment."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from outfold.data.schema import require_columns
from outfold.data.table import Column, Features, Table, Targets, row_chunks
from outfold.errors import UserError
from outfold.features.cross_fitting import TARGET_MEAN
from outfold.features.pipeline import Step
from outfold.numerics.scaler import Scaler

_STATISTICS = ("slice mean", "slice std", "vs slice")


@dataclass
class Slices(Step):
    """Adds the mean and standard deviation over the row's slice, and the row's distance from that mean.

    One more column is the mean of those deviations.
    They are taken of each block's component, and of each numeric feature that is in no block. Rows
    whose target is blank count too. In causal mode a row sees itself and the rows above it in the file.
    """

    sample_rows = 20_000
    within_slices = True

    mode: Literal["whole", "causal"]
    optional: bool
    sources_: np.ndarray = field(init=False, repr=False)
    scaler_: Scaler = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    @property
    def row_wise(self) -> bool:
        return False

    def applies_to(self, table: Table) -> bool:
        if table.roles.slice is None and not self.optional:
            raise UserError(
                "Slice features need to know which rows are seen at one moment. "
                "Set dataset.slice, or choose other features, such as features=blocks."
            )
        return table.roles.slice is not None

    def fit(self, table: Table, targets: Targets) -> None:
        columns = table.features.columns
        summarised = {column.block for column in columns if column.kind == "component"}
        self.sources_ = np.flatnonzero(
            [
                column.kind == "component"
                if column.block in summarised
                # The target means of a row's neighbours may hold its own label.
                else not column.categories and column.kind != TARGET_MEAN
                for column in columns
            ]
        )
        self.scaler_ = Scaler.fit(table.features.values.take(self.sources_, axis=1))
        each = tuple(
            Column(f"{columns[at].name} {kind}", columns[at].block, kind)
            for at in self.sources_
            for kind in _STATISTICS
        )
        self.added_ = (*each, Column("slice spread", "slice spread", "slice std"))

    def transform(self, table: Table) -> Features:
        moment = slice_codes(table)
        features, room = table.features.widened(self.added_)
        spread = np.zeros(len(table))
        for part in row_chunks(len(self.sources_), len(table), cells=1 << 21):
            values = self.scaler_.select(part)(table.features.values.take(self.sources_[part], axis=1))
            known = ~np.isnan(values)
            filled = np.where(known, values, 0)
            by_slice = pd.DataFrame(np.hstack([known, filled, filled**2])).groupby(moment, sort=False)
            sums = by_slice.cumsum() if self.mode == "causal" else by_slice.transform("sum")
            count, total, squares = np.hsplit(sums.to_numpy(), 3)
            mean = total / np.where(count > 0, count, np.nan)
            std = np.sqrt(np.maximum(squares - total * mean, 0) / np.maximum(count - 1, 1))
            for offset, statistic in enumerate((mean, std, values - mean)):
                room[:, offset : -1 : len(_STATISTICS)][:, part] = statistic
            spread += np.nansum(std, axis=1) / len(self.sources_)
        room[:, -1] = spread
        return features


def slice_codes(table: Table) -> np.ndarray:
    """Which slice each row is in. New files pass through here too, so the column is checked."""
    require_columns(table.frame, [str(table.roles.slice)])
    codes = table.codes("slice")
    assert codes is not None
    if (codes < 0).any():
        row = table.frame.index[np.argmin(codes)] + 1
        raise UserError(f"dataset.slice='{table.roles.slice}' is blank in data row {row}. Fill it in.")
    return codes
