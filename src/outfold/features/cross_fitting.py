"""Splits a fold's training rows again, for steps whose features are made of other rows' labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from outfold.data.table import Table

# Enough parts that a training row's feature rests on nearly as many rows as a validation row's does.
_INNER_FOLDS, _BLOCKS = 10, 20
_GAP_SHARE = 0.02  # of all times, where no horizon is given; the splitters leave the same


class Dependence(Protocol):
    """Which rows depend on each other. Each array has an entry for every row of the table."""

    @property
    def group(self) -> np.ndarray | None: ...
    @property
    def time(self) -> np.ndarray | None: ...
    @property
    def label_end(self) -> np.ndarray | None: ...  # the last time that a row's label looks at
    @property
    def position(self) -> np.ndarray | None: ...  # along an order that has no direction
    @property
    def gap(self) -> int: ...  # rows whose positions differ by no more than this depend on each other


@dataclass(frozen=True)
class RoleDependence:
    """The dependence that a table's roles state."""

    group: np.ndarray | None
    time: np.ndarray | None
    label_end: np.ndarray | None
    position: np.ndarray | None = None
    gap: int = 0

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

    Each row is transformed once, by a fit that has no row of its group, none near it along an order and, with
    a time, only rows whose labels end before its own time. The earliest rows have none to fit on.
    """
    group = np.arange(len(train)) if dependence.group is None else dependence.group[train]
    distinct, group = np.unique(group, return_inverse=True)
    fold = (np.random.default_rng(0).permutation(len(distinct)) % _INNER_FOLDS)[group]
    for known, block in _blocks(dependence, train):
        if not np.isin(group[block], group[known], kind="table").any():
            yield known, block
            continue
        for number in np.unique(fold[block]):
            yield known[fold[known] != number], block[fold[block] == number]


def _blocks(dependence: Dependence, train: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that may inform a block of the time or the order, and that block's rows."""
    if dependence.time is not None and dependence.label_end is not None:
        time, label_end = dependence.time[train], dependence.label_end[train]
        for block in _cut(time):
            yield np.flatnonzero(label_end < time[block].min()), block
    elif dependence.position is not None:
        position = dependence.position[train]
        for block in _cut(position):
            first, last = position[block].min() - dependence.gap, position[block].max() + dependence.gap
            yield np.flatnonzero((position < first) | (position > last)), block
    else:
        yield np.arange(len(train)), np.arange(len(train))


def _cut(order: np.ndarray) -> list[np.ndarray]:
    """Consecutive blocks of about equal size. Rows that tie stay together."""
    starts = np.unique(np.quantile(order, np.arange(_BLOCKS) / _BLOCKS, method="higher"))
    block = np.searchsorted(starts, order, side="right") - 1
    return [np.flatnonzero(block == number) for number in range(len(starts))]
