"""Any scikit-learn transformer as a feature step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.pipeline import Step


@dataclass
class SklearnStep(Step):
    """Gives the transformer the numeric columns, and adds its output. Blanks become training medians."""

    transformer: Any
    numeric_: np.ndarray = field(init=False, repr=False)
    medians_: np.ndarray = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def fit(self, table: Table, targets: Targets) -> None:
        self.numeric_ = table.features.numeric
        self.medians_ = np.nanmedian(table.features.values[:, self.numeric_], axis=0)
        inputs, name = self._inputs(table), type(self.transformer).__name__
        self.transformer.fit(inputs, targets.truth.target)
        width = self.transformer.transform(inputs[:2]).shape[1]
        self.added_ = tuple(Column(f"{name} {at + 1}", name, "sklearn") for at in range(width))

    def transform(self, table: Table) -> Features:
        features, room = table.features.widened(self.added_)
        output = self.transformer.transform(self._inputs(table))
        room[:] = output.toarray() if hasattr(output, "toarray") else output
        return features

    def _inputs(self, table: Table) -> np.ndarray:
        values = table.features.values[:, self.numeric_].astype(np.float64)
        return np.where(np.isnan(values), self.medians_, values)
