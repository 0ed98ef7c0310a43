"""Splits a fold's training rows again, for steps whose features are made of other rows' labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from outfold.data.table import Table

# Enough parts that a training row's feature rests on nearly as many rows as a validation row's does.
_INNER_FOLDS, _TIME_BLOCKS = 10, 20
_GAP_SHARE = 0.02  # of all times, where no horizon is given; the splitters leave the same


class Dependence(Protocol):
    """Which rows depend on each other. Each array has an entry for every row of the table."""

    @property
    def group(self) -> np.ndarray | None: ...
    @property
    def time(self) -> np.ndarray | None: ...
    @property
    def label_end(self) -> np.ndarray | None: ...  # the last time that a row's label looks at


@dataclass(frozen=True)
class RoleDependence:
    """The dependence that a table's roles state."""

    group: np.ndarray | None
    time: np.ndarray | None
    label_end: np.ndarray | None

    @classmethod
    def of(cls, table: Table) -> Self:
        group = table.codes("group" if table.roles.group else "slice")
        if (time := table.codes("time")) is None:
            return cls(group, None, None)
        horizon = table.roles.horizon
        gap = horizon if isinstance(horizon, int) else math.ceil(_GAP_SHARE * (time.max() + 1))
        return cls(group, time, time + gap)


def inner_splits(dependence: Dependence, train: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of the rows to fit on and the rows to transform, as positions in `train`.

    Each row is transformed once, by a fit that has no row of its group and, with a time, only rows whose
    labels end before its own time. The earliest rows have none to fit on. No label is read.
    """
    group = np.arange(len(train)) if dependence.group is None else dependence.group[train]
    distinct, group = np.unique(group, return_inverse=True)
    fold = (np.random.default_rng(0).permutation(len(distinct)) % _INNER_FOLDS)[group]
    for known, block in _time_blocks(dependence, train):
        if not np.isin(group[block], group[known], kind="table").any():
            yield known, block
            continue
        for number in np.unique(fold[block]):
            yield known[fold[known] != number], block[fold[block] == number]


def _time_blocks(dependence: Dependence, train: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows whose labels are known when a block of time starts, and that block's rows."""
    if dependence.time is None or dependence.label_end is None:
        yield np.arange(len(train)), np.arange(len(train))
        return
    time, label_end = dependence.time[train], dependence.label_end[train]
    starts = np.unique(np.quantile(time, np.arange(_TIME_BLOCKS) / _TIME_BLOCKS, method="higher"))
    block = np.searchsorted(starts, time, side="right") - 1
    for number, start in enumerate(starts):
        yield np.flatnonzero(label_end < start), np.flatnonzero(block == number)
