"""Looks for each kind of dependence in turn, and says how folds must be cut to respect what it finds."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from outfold.data.constraints import DEFAULT_GAP_SHARE, SplitConstraints
from outfold.data.table import Table, Targets
from outfold.dependence.clusters import cluster_key
from outfold.dependence.copies import connected, exact_copies, near_copies
from outfold.dependence.evidence import Evidence
from outfold.dependence.file_order import file_order
from outfold.dependence.order import (
    Order,
    column_order,
    first_of,
    is_compact,
    labels_move_along,
)
from outfold.dependence.series import label_overlap

_FEWEST_ROWS = 50
# As shares of the times. Past these, the default folds would have no rows left to train or to stop on.
_WIDEST_GAP, _WIDEST_GAP_OF_BLOCKS = 0.15, 0.05
_FEWEST_TIMES, _FIRST_TRAINING = 15, 0.25  # for forward folds, and the share of them that the first trains on


@dataclass(frozen=True, eq=False)
class Finding:
    """Each sentence is for the user."""

    check: Literal["duplicates", "twins", "group", "time", "horizon"]
    column: str | None
    found: str
    done: str  # by the default folds
    role: str  # that would state it
    sets: np.ndarray | None = None  # for copies, a code for each row that its copies share


@dataclass(frozen=True)
class Dependence:
    stated: SplitConstraints  # by the roles, with a gap as long as the labels overlap
    careful: SplitConstraints  # that, and all that was found
    findings: tuple[Finding, ...] = ()
    overlap: int = 0  # how many times the labels were measured to overlap, beyond a stated horizon

    @property
    def unstated(self) -> list[Finding]:
        """What only `careful` respects."""
        return [each for each in self.findings if each.check != "horizon"]

    def respected_by(self, cuts: Sequence[tuple[np.ndarray, np.ndarray]]) -> bool:
        """Whether these training and validation rows lie about as far apart as the default folds would put
        them. They need leave no gap, so long as they touch only at the ends of long stretches."""
        touching = replace(self.careful, label_end=self.careful.time, gap=0)
        least_share = 0.75 if self.careful.time is None else 0
        return not self.unstated or all(
            len(touching.apart_from(train, valid)) == len(train)
            and len(self.careful.apart_from(train, valid)) >= least_share * len(train)
            for train, valid in cuts
        )

    def take(self, rows: np.ndarray) -> Self:
        findings = [
            each if each.sets is None else replace(each, sets=each.sets[rows]) for each in self.findings
        ]
        return replace(
            self, stated=self.stated.take(rows), careful=self.careful.take(rows), findings=tuple(findings)
        )


@threadpool_limits.wrap(1)  # its matrices are too thin for threads to do anything but wait
def find_dependence(
    table: Table,
    targets: Targets,
    rows: np.ndarray,
    stated: SplitConstraints,
    dates: Collection[str],
    unused: pd.DataFrame,
) -> Dependence:
    """What the folds of a table must respect. The same table always gives the same result.

    `rows` are those that can be learned from, and `stated` is what the roles say. `dates` names the features
    that are dates, and `unused` holds the id and the ignored columns.
    """
    if len(rows) < _FEWEST_ROWS or targets.task == "forecast":  # a forecast knows where its labels end
        return Dependence(stated, stated)
    search = _Search(table, rows, Evidence.of(table, targets, rows, dates, unused), stated, [])
    overlap = 0 if stated.time is None else search.measure_overlap()
    stated = search.constraints
    search.keep_together(exact_copies(search.evidence), "duplicates")
    if stated.time is not None:
        search.keep_twins_together()
        return Dependence(stated, search.constraints, tuple(search.findings), overlap)
    order = search.slice_order() or column_order(search.evidence, search.group, search.series)
    if order is None:
        search.keep_clusters_whole()
        order = file_order(search.evidence, search.group)
    if order is not None:
        search.respect(order)
    else:
        search.keep_twins_together()
        search.keep_slices_in_order()
    return Dependence(stated, search.constraints, tuple(search.findings))


@dataclass
class _Search:
    """`constraints` has an entry for each row of the table, and `evidence` one for each of `rows`."""

    table: Table
    rows: np.ndarray
    evidence: Evidence
    constraints: SplitConstraints
    findings: list[Finding]

    @property
    def group(self) -> np.ndarray | None:
        return self._of_rows(self.constraints.group)

    @property
    def series(self) -> np.ndarray | None:
        return self._of_rows(self.table.codes("series"))

    def measure_overlap(self) -> int:
        time, gap, roles = self.constraints.time, self.constraints.gap, self.table.roles
        assert time is not None and self.constraints.label_end is not None
        series = self.group if self.series is None else self.series
        overlap = label_overlap(self.evidence, time[self.rows], series, 0 if roles.horizon is None else gap)
        if (overlap := min(overlap, int(_WIDEST_GAP * time.max()))) > gap:
            label_end = np.maximum(self.constraints.label_end, time + overlap)
            self.constraints = replace(self.constraints, label_end=label_end, gap=overlap)
            found = f"The labels overlap for longer than the gap of {gap:,} times of '{roles.time}'."
            role = "Set dataset.horizon to how far a label looks ahead, as in 20 or 20D."
            self.findings.append(
                Finding("horizon", roles.time, found, f"Every split leaves a gap of {overlap:,}.", role)
            )
        return overlap

    def keep_together(self, codes: np.ndarray | None, check: Literal["duplicates", "twins"]) -> None:
        if codes is None:
            return
        sets, time = self._for_all_rows(codes, apart=True), self.constraints.time
        if (time is not None and np.array_equal(first_of(sets, time)[sets], time)) or not self._join(sets):
            return  # the roles keep them together anyway
        copies = "an exact copy" if check == "duplicates" else "a near twin"
        found = f"{np.sum(np.bincount(codes)[codes] > 1):,} rows have {copies} with the same label."
        role = "Remove the copies, or give them one value of a column and set it as dataset.group."
        self.findings.append(Finding(check, None, found, "Copies stay in one fold.", role, sets))

    def keep_twins_together(self) -> None:
        """Rows of one cluster, or of neighbouring times, pass for twins, and are already kept apart."""
        if (
            any(each.check == "group" for each in self.findings)
            or (codes := near_copies(self.evidence)) is None
        ):
            return
        twins, time = np.bincount(codes)[codes] > 1, self._of_rows(self.constraints.time)
        if time is None or not is_compact(np.unique(codes[twins], return_inverse=True)[1], time[twins]):
            self.keep_together(codes, "twins")

    def keep_clusters_whole(self) -> None:
        if self.table.roles.group or self.table.roles.slice or (key := cluster_key(self.evidence)) is None:
            return
        codes = np.where(np.isnan(key.values), key.codes.max() + 1 + np.arange(len(self.rows)), key.codes)
        self._join(self._for_all_rows(codes, apart=True))
        found = f"Rows with the same '{key.name}' are alike, in their labels and in the other columns."
        self.findings.append(
            Finding("group", key.name, found, "They stay in one fold.", f"Set dataset.group={key.name}.")
        )

    def slice_order(self) -> Order | None:
        if (column := self.table.column("slice")) is None:
            return None
        ordered = (codes := self._ordered_slices()) is not None
        codes = self._of_rows(codes if ordered else pd.factorize(column)[0])
        assert codes is not None
        moves = labels_move_along(self.evidence, codes, self.group, self.series, ties=True)
        return Order(str(column.name), codes, forward=ordered) if moves else None

    def keep_slices_in_order(self) -> None:
        """It costs nothing, and covers a dependence too weak to be measured."""
        codes, group = self._ordered_slices(), self.constraints.group
        if codes is not None and group is not None and is_compact(group, codes):
            self.constraints = replace(self.constraints, position=first_of(group, codes)[group])

    def respect(self, order: Order) -> None:
        times, place = int(order.codes.max()) + 1, self._for_all_rows(order.codes, apart=False)
        gap = max(
            label_overlap(self.evidence, order.codes, self.series, 0), math.ceil(DEFAULT_GAP_SHARE * times)
        )
        named, group = self._of_rows(self.table.codes("group")), self.constraints.group
        # Groups that last throughout would be in every block, so only forward folds can keep them apart.
        if self._can_walk_forward(order) or (named is not None and not is_compact(named, order.codes)):
            gap = min(gap, int(_WIDEST_GAP * times))
            self.constraints = SplitConstraints(group, place, place + gap, gap)
            done = "The folds walk forward"
        else:
            gap = min(gap, int(_WIDEST_GAP_OF_BLOCKS * times))
            if group is not None:
                place = first_of(group, place)[group]
            self.constraints = SplitConstraints(group, gap=gap, position=place)
            done = "The folds are unbroken stretches"
        if order.column is None:
            found = "Neighbouring rows of the file are alike, in their labels and in other columns."
            done += f" of the file, with a gap of {gap:,} rows."
            role = "Name the column that orders or groups them as dataset.time or dataset.group."
        else:
            found = f"Labels move together along '{order.column}'."
            done += f" in it, with a gap of {gap:,} of its {times:,} values."
            role = f"Set dataset.time={order.column}, and dataset.horizon."
        self.findings.append(Finding("time", order.column, found, done, role))

    def _can_walk_forward(self, order: Order) -> bool:
        early = self.evidence.label[order.codes < _FIRST_TRAINING * order.codes.max()]
        needed = len(np.unique(self.evidence.label)) if self.evidence.has_classes else 2
        enough = (
            len(early) >= max(0.05 * len(self.rows), _FEWEST_ROWS / 2) and len(np.unique(early)) >= needed
        )
        return order.forward and order.codes.max() >= _FEWEST_TIMES and enough

    def _ordered_slices(self) -> np.ndarray | None:
        """Each row's slice as a code, if slices are dates or numbers."""
        if (column := self.table.column("slice")) is None:
            return None
        return self.table.codes("slice") if column.dtype.kind in "iufM" else None

    def _join(self, sets: np.ndarray) -> bool:
        """Makes each set part of one group. False if they already were."""
        if (group := self.constraints.group) is not None:
            joined = connected(group, group.max() + 1 + sets, group.max() + sets.max() + 2)[group]
            if joined.max() == group.max():
                return False
            sets = joined
        self.constraints = replace(self.constraints, group=sets)
        return True

    def _of_rows(self, codes: np.ndarray | None) -> np.ndarray | None:
        return None if codes is None else np.unique(codes[self.rows], return_inverse=True)[1]

    def _for_all_rows(self, codes: np.ndarray, apart: bool) -> np.ndarray:
        """Rows with no label get a code each if `apart`, and else the first."""
        filled = (
            codes.max() + 1 + np.arange(len(self.table)) if apart else np.zeros(len(self.table), np.int64)
        )
        filled[self.rows] = codes
        return np.unique(filled, return_inverse=True)[1]
