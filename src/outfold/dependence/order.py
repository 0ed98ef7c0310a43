"""Tests whether labels move together along an order, and finds the columns that may hold one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outfold.dependence.evidence import Evidence, Key
from outfold.dependence.roughness import means_by, serial_share, share_by_value
from outfold.dependence.series import detrended, follows_lookalikes, sequences

# Set with scripts/dependence_study.py --seed 0.
_LABEL_SHARE, FEATURE_SHARE = 0.004, 0.03  # of the variance, that near rows must have in common
_FEWEST_COUNTS, _MANY_COUNTS = 30, 200  # distinct values of a column that may count days
_UNEVEN = 0.1  # the most by which such a column's distribution may differ from a uniform one
_MOST_KEYS, _MOST_ROWS = 6, 100_000


@dataclass(frozen=True)
class Order:
    column: str | None  # None for the file's own order
    codes: np.ndarray  # each row's place, from 0; rows of one moment share it
    forward: bool  # whether new rows are known to come at its end


def labels_move_along(
    evidence: Evidence, time: np.ndarray, group: np.ndarray | None, series: np.ndarray | None, ties: bool
) -> bool:
    """Whether rows that are near in `time` share their labels, in a way that whole groups do not contain.

    With `ties`, so does what only the rows of one time share.
    """
    outcome = evidence.outcome
    for rows, own in sequences(evidence, time, series):
        centred = detrended(outcome[rows], time[rows], own)
        if is_serial(centred if group is None else centred[np.diff(group[rows], prepend=-1) != 0]):
            return True
    if group is not None and is_compact(group, time):
        outcome, time = means_by(group, outcome), first_of(group, time)
    elif group is not None:  # a large group's own rate is no reason to cut in time
        outcome = outcome - means_by(group, outcome)[group] * (np.bincount(group)[group, None] >= 10)
    time = np.unique(time, return_inverse=True)[1]
    if is_serial(means_by(time, outcome), outcome):
        return True
    if group is None and follows_lookalikes(evidence, time):
        return True
    if not ties:
        return False
    rows = _sorted_by(time)
    return is_serial(outcome[rows]) or share_by_value(outcome[rows], time[rows]).max() >= _LABEL_SHARE


def column_order(evidence: Evidence, group: np.ndarray | None, series: np.ndarray | None) -> Order | None:
    """The first column that is like a time, and along which the labels move."""
    for key in _time_like(evidence):
        # A cause, such as the hour of the week, can act roughly too. A time also moves other columns, or has
        # many values; and where models do not see it, only those other columns could flatter them.
        certain = key.kind == "date" or _spells_dates(key) or _moves_features(key, evidence)
        likely = key.position is not None and key.distinct >= _MANY_COUNTS
        if (certain or likely) and labels_move_along(evidence, key.codes, group, series, ties=certain):
            return Order(key.name, key.codes, forward=not np.isnan(key.values).any())
    return None


def is_compact(group: np.ndarray, time: np.ndarray) -> bool:
    """Whether most rows are in groups that last a small part of the times."""
    span = -first_of(group, -time) - first_of(group, time)
    return bool(np.mean(span[group] > 0.1 * np.ptp(time)) < 0.25)


def first_of(group: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The earliest time of each group."""
    first = np.full(group.max() + 1, time.max())
    np.minimum.at(first, group, time)
    return first


def is_serial(values: np.ndarray, whole: np.ndarray | None = None, least: float = _LABEL_SHARE) -> bool:
    """`values` may be means of the rows in `whole`, whose variance is the one that counts."""
    if len(values) < 2:
        return False
    share = serial_share(values)
    if whole is not None:
        share *= values.var(axis=0) / np.maximum(whole.var(axis=0), 1e-12)
    return bool((share >= least).any())


def _sorted_by(time: np.ndarray) -> np.ndarray:
    """Ties are shuffled, since the file may sort them by label."""
    shuffled = np.random.default_rng(0).permutation(len(time))
    return shuffled[np.argsort(time[shuffled], kind="stable")]


def _time_like(evidence: Evidence) -> Iterator[Key]:
    filled = [key for key in evidence.keys if key.distinct > 3 and np.isnan(key.values[:5000]).mean() < 0.05]
    dates = [key for key in filled if key.kind == "date" or _spells_dates(key)]
    counts = [
        key for key in filled if key.kind == "whole" and not _spells_dates(key) and _could_count_days(key)
    ]
    # Of a day and a row number that both follow the time, the day says more plainly what is going on.
    yield from dates[:_MOST_KEYS]
    yield from sorted(counts, key=lambda key: (key.distinct == len(key.sample), -key.distinct))[:_MOST_KEYS]


def _spells_dates(key: Key) -> bool:
    """As 20240131 and 202401 do."""
    if key.kind != "whole" or not len(key.sample):
        return False
    digits = key.sample.astype(np.float64) + key.origin
    months, days = np.divmod(digits, 100) if digits[0] > 1e7 else (digits, np.ones(1))
    year, month = np.divmod(months, 100)
    parts = ((year, 1900, 2100), (month, 1, 12), (days, 1, 31))
    return all(low <= each.min() and each.max() <= high for each, low, high in parts)


def _could_count_days(key: Key) -> bool:
    """Days order the file, fill their range evenly, or have about as many rows each; measures thin out."""
    if key.distinct < _FEWEST_COUNTS:
        return False
    steps = np.diff(key.values[:_MOST_ROWS])
    if 20 * min(np.sum(steps > 0), np.sum(steps < 0)) < np.count_nonzero(steps):
        return True
    sample, share = key.sample.astype(np.float64), np.linspace(0, 1, len(key.sample))
    steps = np.diff(sample)
    by_value = np.abs((sample - sample[0]) / np.ptp(sample) - share).max()
    by_rank = np.abs(np.cumsum(steps > 0) / (key.distinct - 1) - share[1:]).max()
    regular = np.mean(steps[steps > 0] == steps[steps > 0].min()) >= 0.5
    return bool(by_value < _UNEVEN or (regular and by_rank < _UNEVEN))


def _moves_features(key: Key, evidence: Evidence) -> bool:
    rows = np.flatnonzero(key.codes <= (key.codes.max() + 1) * _MOST_ROWS // len(evidence))
    by_value = means_by(key.codes[rows], features := evidence.scaled_features(rows, [key.position]))
    if is_serial(by_value, features, FEATURE_SHARE):
        return True
    return any(
        is_serial(
            detrended(evidence.scaled_features(rows, [key.position]), key.codes[rows], own),
            least=FEATURE_SHARE,
        )
        for rows, own in sequences(evidence, key.codes, None)
    )
