"""Turns any splitter's cuts into folds that keep the roles' promises and can stop early honestly."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from outfold.data.constraints import SplitConstraints
from outfold.errors import UserError
from outfold.models.model import StoppingSplit
from outfold.tasks.dataset import Dataset

Cut = tuple[np.ndarray, np.ndarray]  # training rows, validation rows

_STOPPING_SHARE = 0.15
_NO_ROWS = np.zeros(0, np.int64)


class Splitter(Protocol):
    """Cuts a dataset into folds. `make_folds` refuses or purges a cut that would leak."""

    def split(self, dataset: Dataset) -> Iterable[Cut]:
        """Returns or yields, for each fold, its training rows and its validation rows.

        Both are 1-D arrays of positions in `dataset.table`. A row is validated once, or once in each of
        several repeats that follow one another. Rows that are not in `dataset.rows` have nothing to learn
        from, and are left out.
        """


@dataclass(frozen=True)
class Fold:
    """A cut, and the rows that stop its models early. Rows are positions in the table."""

    train: np.ndarray
    valid: np.ndarray
    stopping: np.ndarray  # rows kept back from training to pick the round, where `valid` cannot be halved
    stops: tuple[StoppingSplit, ...]  # positions in `evaluated`

    @property
    def evaluated(self) -> np.ndarray:
        return np.concatenate([self.stopping, self.valid])

    @classmethod
    def refit_on(cls, rows: np.ndarray) -> "Fold":
        return cls(rows, _NO_ROWS, _NO_ROWS, ())


def make_folds(splitter: Splitter, dataset: Dataset) -> list[Fold]:
    cuts = [_checked(number, cut, dataset) for number, cut in enumerate(splitter.split(dataset) or ())]
    if not cuts:
        raise UserError("The splitter gives no folds. Yield (training rows, validation rows) for each.")
    validated = [valid for _, valid in cuts]
    repeats = repeats_of(validated)
    rows = [np.sort(np.concatenate([validated[number] for number in repeat])) for repeat in repeats]
    whole = all(np.array_equal(each, np.unique(rows[0])) for each in rows)
    if not whole or (len(repeats) > 1 and dataset.constraints.time is not None):
        raise UserError(
            "The splitter validates some rows twice. Use one whose validation folds do not overlap, "
            "or splitter.repeats."
        )
    if len(repeats[0]) < 2 and dataset.constraints.time is None:
        raise UserError(
            "The splitter gives one fold, and the honest score needs two or more. Use more folds."
        )
    folds = [_make_fold(number, *cut, dataset) for number, cut in enumerate(cuts)]
    for number, fold in enumerate(folds):
        dataset.task.check_training_rows(
            dataset.targets.take(fold.train), f"the training rows of fold {number}"
        )
    return folds


def repeats_of(validated: Sequence[np.ndarray]) -> list[range]:
    """The numbers of each repeat's folds, given each fold's validation rows. A repeat begins wherever a row
    is validated again."""
    starts, seen = [0], np.zeros(max(rows.max(initial=0) for rows in validated) + 1, bool)
    for number, rows in enumerate(validated):
        if seen[rows].any():
            starts.append(number)
            seen[:] = False
        seen[rows] = True
    return [range(*ends) for ends in pairwise([*starts, len(validated)])]


def _checked(number: int, cut: Cut, dataset: Dataset) -> Cut:
    """A cut from any splitter as two arrays of usable rows."""
    sides, size = [np.asarray(side) for side in cut] if np.iterable(cut) else [], len(dataset.table)
    if len(sides) != 2 or any(side.ndim != 1 for side in sides):
        raise UserError(f"Fold {number} is not a pair. Yield (training rows, validation rows) for each fold.")
    for rows in filter(len, sides):
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= size:
            raise UserError(
                f"Fold {number} must give rows as positions from 0 to {size - 1:,}, not as a mask or an "
                "index. Use np.flatnonzero(mask)."
            )
    train, valid = (rows[np.isin(rows, dataset.rows)].astype(np.int64) for rows in sides)
    if np.isin(valid, train).any():
        raise UserError(f"Fold {number} trains on rows that it validates. Keep the two sides apart.")
    return train, valid


def _make_fold(number: int, train: np.ndarray, valid: np.ndarray, dataset: Dataset) -> Fold:
    constraints, roles = dataset.constraints, dataset.table.roles
    if constraints.time is not None:
        if len(train) and len(valid) and constraints.time[train].max() >= constraints.time[valid].min():
            raise UserError(
                f"Fold {number} would train on rows as late as those that it validates, by "
                f"dataset.time='{roles.time}'. Use splitter=walk_forward, or unset dataset.time."
            )
        train, valid = constraints.separate(train, valid)
    elif len(constraints.apart_from(train, valid)) < len(train):
        raise UserError(
            f"Fold {number} has rows with the same '{roles.group or roles.slice}' on both sides. "
            "Use splitter=group, or folds that keep each group whole."
        )
    fold = _with_stops(train, valid, constraints) if len(train) and len(valid) else None
    if fold is None or not len(fold.train) or not all(len(stop.stopping_rows) for stop in fold.stops):
        gap = f", once the gap of {constraints.gap} times is left out" if constraints.gap else ""
        raise UserError(
            f"Fold {number} has too few rows to train, stop early and validate on{gap}. "
            "Give more rows, groups or times, or change splitter.folds or dataset.horizon."
        )
    return fold


def _with_stops(train: np.ndarray, valid: np.ndarray, constraints: SplitConstraints) -> Fold:
    """No choice here looks at a label."""
    if constraints.time is not None:
        times = np.unique(constraints.time[train])
        latest = constraints.time[train] >= times[-max(round(_STOPPING_SHARE * len(times)), 1)]
        train, stopping = constraints.separate(train[~latest], train[latest])
    else:
        in_first, inside = _share(valid, constraints, 0.5), constraints.take(valid)
        halves = np.flatnonzero(in_first), np.flatnonzero(~in_first)
        stops = tuple(
            StoppingSplit(inside.apart_from(one, other), other) for one, other in (halves, halves[::-1])
        )
        if all(len(stop.stopping_rows) for stop in stops):
            return Fold(train, valid, _NO_ROWS, stops)
        kept_back = _share(train, constraints, _STOPPING_SHARE)
        train, stopping = constraints.apart_from(train[~kept_back], train[kept_back]), train[kept_back]
    return Fold(
        train,
        valid,
        stopping,
        (StoppingSplit(np.arange(len(stopping)), np.arange(len(stopping) + len(valid))),),
    )


def _share(rows: np.ndarray, constraints: SplitConstraints, share: float) -> np.ndarray:
    """A mask of whole groups, at least one: at random, or the first along an order that has a gap."""
    if constraints.position is not None and constraints.gap:
        return constraints.position[rows] <= np.quantile(constraints.position[rows], share, method="lower")
    units, unit = np.unique(
        rows if constraints.group is None else constraints.group[rows], return_inverse=True
    )
    return np.random.default_rng(0).permutation(len(units))[unit] < max(round(share * len(units)), 1)
