"""Features as ranks, which ignore outliers and, within a slice, the level of the whole market."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from outfold.data.table import Column, Features, Table, Targets, row_chunks
from outfold.errors import UserError
from outfold.features.cross_fitting import TARGET_MEAN
from outfold.features.pipeline import Step
from outfold.features.slices import slice_codes
from outfold.numerics.rank_gauss import RankGauss


@dataclass
class Ranks(Step):
    """Adds each numeric feature's percentile: among the training rows, or among the rows of its slice."""

    sample_rows = 20_000
    within_slices = True

    within: Literal["fold", "slice"]
    numeric_: np.ndarray = field(init=False, repr=False)
    rank_gauss_: RankGauss = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    @property
    def row_wise(self) -> bool:
        return self.within == "fold"

    def applies_to(self, table: Table) -> bool:
        if self.within == "slice" and table.roles.slice is None:
            raise UserError("features.ranks.within=slice needs dataset.slice. Set it, or use within=fold.")
        return True

    def fit(self, table: Table, targets: Targets) -> None:
        self.numeric_, columns = table.features.numeric, table.features.columns
        if self.within == "slice":  # the target means of a row's neighbours may hold its own label
            self.numeric_ = self.numeric_[[columns[at].kind != TARGET_MEAN for at in self.numeric_]]
        self.added_ = tuple(
            Column(f"{columns[at].name} rank", columns[at].block, "rank") for at in self.numeric_
        )
        if self.within == "fold":
            self.rank_gauss_ = RankGauss.fit(table.features.values.take(self.numeric_, axis=1))

    def transform(self, table: Table) -> Features:
        features, room = table.features.widened(self.added_)
        if self.within == "fold":
            from scipy.special import ndtr

            for rows in row_chunks(*room.shape):
                values = table.features.values[rows].take(self.numeric_, axis=1)
                room[rows] = np.where(np.isnan(values), np.nan, ndtr(self.rank_gauss_(values)))
            return features
        moment = slice_codes(table)
        for part in row_chunks(len(self.numeric_), len(table), cells=1 << 21):
            by_slice = pd.DataFrame(table.features.values.take(self.numeric_[part], axis=1)).groupby(moment)
            room[:, part] = (by_slice.rank() - 0.5) / by_slice.transform("count")
        return features
