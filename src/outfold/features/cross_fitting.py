"""Splits a fold's training rows again, for steps whose features are made of other rows' labels."""

from collections.abc import Iterator

import numpy as np

from outfold.data.constraints import SplitConstraints
from outfold.data.table import Targets
from outfold.numerics.power import PowerTransform

TARGET_MEAN = "target mean"  # the kind of the columns that are made of labels

# Enough parts that a training row's feature rests on nearly as many rows as a validation row's does.
_INNER_FOLDS = 10


def tamed(targets: Targets) -> np.ndarray:
    """`targets.y`, but a number with a long tail is pulled in, or a few rows would decide every estimate."""
    return PowerTransform.least_skewed(targets.y)(targets.y) if targets.task == "regression" else targets.y


def inner_splits(
    constraints: SplitConstraints, train: np.ndarray, folds: int = _INNER_FOLDS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of the rows to fit on and the rows to transform, as positions in `train`.

    Each row is transformed once, by a fit that has no row of its group, none near it along an order and, with
    a time, only rows whose labels end before its own time. The earliest rows have none to fit on.
    """
    group = np.arange(len(train)) if constraints.group is None else constraints.group[train]
    distinct, group = np.unique(group, return_inverse=True)
    fold = (np.random.default_rng(0).permutation(len(distinct)) % folds)[group]
    for known, block in _blocks(constraints, train, 2 * folds):
        if not np.isin(group[block], group[known], kind="table").any():
            yield known, block
            continue
        for number in np.unique(fold[block]):
            yield known[fold[known] != number], block[fold[block] == number]


def _blocks(
    constraints: SplitConstraints, train: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that may inform a block of the time or the order, and that block's rows."""
    if constraints.time is not None and constraints.label_end is not None:
        time, label_end = constraints.time[train], constraints.label_end[train]
        for block in _cut(time, count):
            yield np.flatnonzero(label_end < time[block].min()), block
    elif constraints.position is not None:
        position = constraints.position[train]
        for block in _cut(position, count):
            first, last = position[block].min() - constraints.gap, position[block].max() + constraints.gap
            yield np.flatnonzero((position < first) | (position > last)), block
    else:
        yield np.arange(len(train)), np.arange(len(train))


def _cut(order: np.ndarray, count: int) -> list[np.ndarray]:
    """Consecutive blocks of about equal size. Rows that tie stay together."""
    starts = np.unique(np.quantile(order, np.arange(count) / count, method="higher"))
    block = np.searchsorted(starts, order, side="right") - 1
    return [np.flatnonzero(block == number) for number in range(len(starts))]
