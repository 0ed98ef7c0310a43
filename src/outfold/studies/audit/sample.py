"""Some rows of a dataset, with the target in one form for every task."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from outfold.data.table import Features, Targets
from outfold.dependence.evidence import number_of, outcome, some
from outfold.tasks.dataset import Dataset

_POOL, _FEWEST_GROUPS = 200_000, 300


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray  # positions in the table
    features: Features
    y: np.ndarray  # (rows, outputs): 0 or 1 for each of the commonest classes, or a number's rank in 0..1
    number: np.ndarray  # the target itself, where it is a number
    classes: bool

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray) -> Self:
        targets, features = dataset.targets, dataset.table.features.take(rows)
        return cls(rows, features, outcome(targets, rows), number_of(targets, rows), targets.has_classes)

    @property
    def measure(self) -> str:
        return "AUC" if self.classes else "correlation"

    def shown(self, skill: float) -> float:
        """Skill runs from 0 for chance to 1 for every task. For classes, people know it as AUC."""
        return float((1 + skill) / 2 if self.classes else skill)

    @cached_property
    def independent(self) -> float:
        """About how many rows a score rests on. With classes, that is the rarest one's."""
        counts = self.y.sum(axis=0)
        return max(float(np.minimum(counts, len(self.y) - counts).min() if self.classes else len(self.y)), 1)

    @cached_property
    def order(self) -> np.ndarray:
        """(columns, rows): what sorts each column, blanks last."""
        return np.argsort(np.ascontiguousarray(self.features.values.T), axis=1)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.take_along_axis(self.features.values.T, self.order, axis=1)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where a new value starts in `ordered`."""
        starts = ~np.isnan(self.ordered)
        starts[:, 1:] &= self.ordered[:, 1:] != self.ordered[:, :-1]
        return starts

    @cached_property
    def distinct(self) -> np.ndarray:
        return self.starts.sum(axis=1)

    @cached_property
    def whole(self) -> np.ndarray:
        """Which columns hold only whole numbers or categories, as ids and counters do."""
        return ~(self.ordered > np.floor(self.ordered)).any(axis=1)


def whole_groups(rows: np.ndarray, group: np.ndarray | None, most: int) -> np.ndarray:
    """As `some`, but small groups stay whole: a sample of rows would leave each without its fellows."""
    if group is not None and len(rows) > most:
        groups = np.unique(group[rows])
        rows = rows[np.isin(group[rows], some(groups, max(len(groups) * most // len(rows), _FEWEST_GROUPS)))]
    return some(rows, most)


def balanced(targets: Targets, rows: np.ndarray, most: int) -> np.ndarray:
    """As `some`, but no class crowds out a rare one. AUC does not depend on the classes' shares."""
    if not targets.has_classes:
        return some(rows, most)
    rows = some(rows, _POOL)
    codes = targets.truth.target[rows]
    present, counts = np.unique(codes, return_counts=True)
    each = max(min(most // len(present), max(4 * counts.min(), 200)), 1)
    return np.sort(np.concatenate([some(rows[codes == code], each) for code in present]))


def rows_for(width: int, cells: int, most: int) -> int:
    """How many rows of this width a budget of cells allows."""
    return int(np.clip(cells // max(width, 1), 60, most))
