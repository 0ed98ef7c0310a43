"""The table's own columns, as far as the training rows know them."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.pipeline import Step


@dataclass
class Raw(Step):
    """Drops constant columns, and numbers each column's categories from the most frequent down.

    A category that training saw too rarely, or never, becomes blank.
    """

    sample_rows = 200_000

    min_count: int
    max_categories: int | None
    kept_: np.ndarray = field(init=False, repr=False)
    columns_: tuple[Column, ...] = field(init=False, repr=False)
    recode_: list[tuple[int, np.ndarray]] = field(init=False, repr=False)

    def fit(self, table: Table, targets: Targets) -> None:
        values = table.features.values
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        partly_blank = np.isnan(values).any(axis=0) & ~np.isnan(lowest)
        varies = (lowest < highest) | partly_blank
        # With nothing to learn from, models still need a column to predict the average with.
        self.kept_ = np.flatnonzero(varies) if varies.any() else np.arange(min(len(varies), 1))
        columns, self.recode_ = [], []
        for place, at in enumerate(self.kept_):
            column = table.features.columns[at]
            if column.categories:
                codes = self._frequent_codes(values[:, at], column.categories)
                self.recode_.append((place, codes))
                column = replace(column, categories=max(int(np.isfinite(codes).sum()), 1))
            columns.append(column)
        self.columns_ = tuple(columns)

    def transform(self, table: Table) -> Features:
        values = table.features.values
        if self.recode_ or len(self.kept_) < values.shape[1]:
            values = values.take(self.kept_, axis=1)
        for place, codes in self.recode_:
            values[:, place] = codes[np.fmax(values[:, place], -1).astype(np.int64)]
        return Features(values, self.columns_)

    def _frequent_codes(self, values: np.ndarray, categories: int) -> np.ndarray:
        """The new code of each old one, and a last entry for blanks."""
        counts = np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=categories)
        frequent = np.argsort(-counts, kind="stable")[: self.max_categories]
        frequent = frequent[counts[frequent] >= self.min_count]
        codes = np.full(categories + 1, np.nan, np.float32)
        codes[frequent] = np.arange(len(frequent))
        return codes
