"""Category codes as a part of the table would have them, had it been read alone."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.data.table import Features, Table
from outfold.features.pipeline import Step

_LEAST_COUNT = 2  # as in the schema's vocabularies


@dataclass
class Recode(Step):
    """Keeps the categories that some rows have twice or more, and numbers them in their present order.

    No config names it. It heads the pipeline of a fold that was fitted on a part of the table.
    """

    before_raw = True
    same_in_every_fold = True  # it has no `fit`, and must stay ahead of the steps that share this

    codes: dict[str, np.ndarray]  # by column: the new code of each old one, and a last entry for blanks

    @classmethod
    def for_rows(cls, features: Features, rows: np.ndarray | slice) -> Self | None:
        """None if those rows would give every category the code that it has."""
        codes = {}
        for at, column in enumerate(features.columns):
            if column.categories:
                values = features.values[rows, at]
                counts = np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=column.categories)
                kept = counts >= _LEAST_COUNT
                # A column with no vocabulary has one category, which no row is in.
                if not kept.all() and (counts.any() or column.categories > 1):
                    codes[column.name] = np.append(np.where(kept, kept.cumsum() - 1, np.nan), np.nan)
        return cls(codes) if codes else None

    def transform(self, table: Table) -> Features:
        values, columns = table.features.values.copy(), list(table.features.columns)
        for name, codes in self.codes.items():
            at = table.features.names.index(name)
            values[:, at] = codes[np.fmax(values[:, at], -1).astype(np.int64)]
            columns[at] = replace(columns[at], categories=max(int(np.isfinite(codes).sum()), 1))
        return Features(values, tuple(columns))
