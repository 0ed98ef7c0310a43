"""Turns any splitter's cuts into folds that keep the roles' promises and can stop early honestly."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from outfold.data.table import Table
from outfold.errors import UserError
from outfold.models.model import Stop
from outfold.splitters.structure import Structure

Cut = tuple[np.ndarray, np.ndarray]  # training rows, validation rows

_WATCH_SHARE = 0.15
_NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Population:
    """What a splitter cuts. All arrays have an entry for each row of the table."""

    rows: np.ndarray  # those that can be learned from; a cut holds no others
    table: Table
    structure: Structure
    strata: np.ndarray


class Splitter(Protocol):
    def split(self, population: Population) -> list[Cut]: ...


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    valid: np.ndarray
    watch: np.ndarray  # rows kept back from training to pick the round, where `valid` cannot be halved
    stops: tuple[Stop, ...]  # positions in `held`

    @property
    def held(self) -> np.ndarray:
        return np.concatenate([self.watch, self.valid])

    @classmethod
    def refit_on(cls, rows: np.ndarray) -> "Fold":
        return cls(rows, _NO_ROWS, _NO_ROWS, ())


def make_folds(splitter: Splitter, population: Population) -> list[Fold]:
    cuts = splitter.split(population)
    validated = np.concatenate([valid for _, valid in cuts])
    if len(np.unique(validated)) < len(validated):
        raise UserError(
            "The splitter validates some rows twice. Use one whose validation folds do not overlap."
        )
    if len(cuts) < 2 and population.structure.time is None:
        raise UserError(
            "The splitter gives one fold, and the honest score needs two or more. Use more folds."
        )
    return [_make_fold(number, *cut, population) for number, cut in enumerate(cuts)]


def _make_fold(number: int, train: np.ndarray, valid: np.ndarray, population: Population) -> Fold:
    structure, roles = population.structure, population.table.roles
    if structure.time is not None:
        if len(train) and len(valid) and structure.time[train].max() >= structure.time[valid].min():
            raise UserError(
                f"Fold {number} would train on rows as late as those that it validates, by "
                f"dataset.time='{roles.time}'. Use splitter=walk_forward, or unset dataset.time."
            )
        train, valid = structure.separate(train, valid)
    elif len(structure.apart_from(train, valid)) < len(train):
        raise UserError(
            f"Fold {number} has rows with the same '{roles.group or roles.slice}' on both sides. "
            "Use splitter=group, or folds that keep each group whole."
        )
    fold = _with_stops(train, valid, structure) if len(train) and len(valid) else None
    if fold is None or not len(fold.train) or not all(len(stop.judges) for stop in fold.stops):
        gap = f", once the gap of {structure.gap} times is left out" if structure.gap else ""
        raise UserError(
            f"Fold {number} has too few rows to train, stop early and validate on{gap}. "
            "Give more rows, groups or times, or change splitter.folds or dataset.horizon."
        )
    return fold


def _with_stops(train: np.ndarray, valid: np.ndarray, structure: Structure) -> Fold:
    """No choice here looks at a label."""
    if structure.time is not None:
        times = np.unique(structure.time[train])
        latest = structure.time[train] >= times[-max(round(_WATCH_SHARE * len(times)), 1)]
        train, watch = structure.separate(train[~latest], train[latest])
    else:
        in_first, inside = _share(valid, structure, 0.5), structure.take(valid)
        halves = np.flatnonzero(in_first), np.flatnonzero(~in_first)
        stops = tuple(Stop(inside.apart_from(one, other), other) for one, other in (halves, halves[::-1]))
        if all(len(stop.judges) for stop in stops):
            return Fold(train, valid, _NO_ROWS, stops)
        kept_back = _share(train, structure, _WATCH_SHARE)
        train, watch = structure.apart_from(train[~kept_back], train[kept_back]), train[kept_back]
    return Fold(train, valid, watch, (Stop(np.arange(len(watch)), np.arange(len(watch) + len(valid))),))


def _share(rows: np.ndarray, structure: Structure, share: float) -> np.ndarray:
    """A mask of whole groups, at least one: at random, or the first along an order that has a gap."""
    if structure.position is not None and structure.gap:
        return structure.position[rows] <= np.quantile(structure.position[rows], share, method="lower")
    units, unit = np.unique(rows if structure.group is None else structure.group[rows], return_inverse=True)
    return np.random.default_rng(0).permutation(len(units))[unit] < max(round(share * len(units)), 1)
