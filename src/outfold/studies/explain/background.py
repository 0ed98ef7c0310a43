"""The rows that stand in for a feature that is left out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from outfold.data.table import Features
from outfold.errors import UserError

_ROWS_FOR_MEAN = 2000


@dataclass(frozen=True)
class Background:
    kind: Literal["sample", "stratified", "mean"]
    rows: int

    def __post_init__(self) -> None:
        if self.rows < 2:
            raise UserError(f"background.rows is {self.rows}. A standard error needs 2 or more.")

    def choose(self, candidates: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`strata` has an entry for each candidate."""
        order = rng.permutation(len(candidates))
        if self.kind == "mean":
            return candidates[order[:_ROWS_FOR_MEAN]]
        if self.kind == "stratified":
            order = order[np.argsort(strata[order], kind="stable")]
        # Even steps through the sorted rows give each stratum its share.
        return candidates[order[((np.arange(self.rows) + rng.random()) * len(order) / self.rows).astype(int)]]

    def values(self, chosen: Features) -> np.ndarray:
        """(rows, features). The mean is repeated, so that it gets as many orders as a sample does."""
        if self.kind != "mean":
            return chosen.values
        frame = pd.DataFrame(chosen.values)
        typical = frame.mean().to_numpy(np.float32, copy=True)
        for at, column in enumerate(chosen.columns):
            if column.categories:
                typical[at] = frame[at].mode(dropna=False).iloc[0]
        return np.tile(typical, (self.rows, 1))
