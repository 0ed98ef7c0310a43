"""Tests the order of the file itself. What a sort explains does not count, so independent rows pass however
they are sorted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.dependence.evidence import Evidence, Key, ranks
from outfold.dependence.order import FEATURE_SHARE, Order, is_compact, is_serial
from outfold.dependence.roughness import means_by, serial_share

_MOST_ROWS, _STRETCHES = 100_000, 8
_FEWEST_TIES = 5  # rows in a typical cell, for the order within cells to be worth a test


@dataclass(frozen=True)
class _Sort:
    """What a file is sorted by."""

    keys: list[Key]  # apart from the label
    by_label: bool
    cell: np.ndarray  # a code for the rows that tie in the keys, leaving out a last key that hardly ties
    leaves_ties: bool


def file_order(evidence: Evidence, group: np.ndarray | None) -> Order | None:
    """The file's order, if near rows share their labels and a model could tell that they are near."""
    place, sort = np.arange(len(evidence)), _find_sort(evidence)
    # A single fine key may be a time, whose neighbours are alike. Any other full sort is just that.
    if not sort.leaves_ties and (sort.by_label or len(sort.keys) > 1):
        return None
    rows = np.concatenate([each[: _MOST_ROWS // _STRETCHES] for each in np.array_split(place, _STRETCHES)])
    features = evidence.scaled_features(rows, without=[key.position for key in sort.keys])
    values = _unsorted(np.hstack([evidence.outcome[rows], features]), sort, rows)
    if group is not None and is_compact(group, place):
        values = means_by(pd.factorize(group[rows])[0], values)
    outcome, features = np.hsplit(values, [evidence.outcome.shape[1]])
    if not (sort.by_label or is_serial(outcome)):
        return None
    # A sort by label hides how labels cluster, so there the features must show it more clearly.
    alike = serial_share(features) >= FEATURE_SHARE
    if alike.sum() < (max(len(alike) / 2, 2) if sort.by_label else 1):
        return None
    if sort.by_label:  # the classes are laid side by side, so that every stretch has all of them
        within = pd.Series(place).groupby(evidence.label).rank(pct=True).to_numpy()
        place = np.unique(within, return_inverse=True)[1]
    return Order(None, place, forward=False)


def _find_sort(evidence: Evidence) -> _Sort:
    new_cell, keys, by_label = np.zeros(len(evidence) - 1, bool), list[Key](), False
    waiting: list[Key | None] = [None, *(key for key in evidence.keys if key.position is not None)]
    leaves_ties = True
    while leaves_ties:
        for at, key in enumerate(waiting):  # noqa: B007
            named = evidence.has_classes if key is None else key.kind == "text"
            steps = _steps_if_sorted(evidence.label if key is None else key.values, new_cell, named)
            if steps is not None:
                break
        else:
            break
        keys, by_label = [*keys, *filter(None, [waiting.pop(at)])], by_label or key is None
        if leaves_ties := bool(_FEWEST_TIES * (new_cell | steps).mean() < 1):
            new_cell |= steps
    return _Sort(keys, by_label, np.concatenate([[0], np.cumsum(new_cell)]), leaves_ties)


def _steps_if_sorted(values: np.ndarray, new_cell: np.ndarray, named: bool) -> np.ndarray | None:
    """Where the values change, if they are sorted within each cell. Names need only stand together."""
    for rows in (2_000, len(values)):  # most columns fail in their first rows
        head, within = values[:rows].astype(np.float64), ~new_cell[: rows - 1]
        change = np.nan_to_num(np.diff(head)) * within
        steps = (change != 0) | (np.diff(np.isnan(head)) & within)
        together = named and steps.sum() < len(pd.unique(head)) <= len(head) / _FEWEST_TIES
        if (change > 0).any() and (change < 0).any() and not together:
            return None
    # A label that runs for long is often sorted within small cells by chance.
    return steps if steps.sum() > new_cell.sum() / 2 else None


def _unsorted(values: np.ndarray, sort: _Sort, rows: np.ndarray) -> np.ndarray:
    """The values, less each cell's mean and a line in the last key."""
    cell = np.unique(sort.cell[rows], return_inverse=True)[1]
    both = np.column_stack([values, *(ranks(np.nan_to_num(key.values[rows])) for key in sort.keys[-1:])])
    both -= means_by(cell, both)[cell]
    values, line = np.hsplit(both, [values.shape[1]])
    return values - line @ (line.T @ values) / max(np.sum(line**2), 1e-9)
