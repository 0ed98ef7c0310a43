"""Which rows depend on each other, and so must be kept apart or resampled together."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outfold.data.horizon import label_ends
from outfold.data.table import Table

DEFAULT_GAP_SHARE = 0.02


@dataclass(frozen=True)
class SplitConstraints:
    group: np.ndarray | None = None
    time: np.ndarray | None = None  # counted in distinct times
    label_end: np.ndarray | None = None  # the last time that a row's label looks at
    gap: int = 0  # counted in times, or in positions
    position: np.ndarray | None = None  # along an order that has no direction, so that both sides are purged

    @classmethod
    def of(cls, table: Table) -> Self:
        # Rows of a slice share a market state, so a slice is a group unless the user names another.
        group = table.codes("group" if table.roles.group else "slice")
        if (time := table.codes("time")) is None:
            return cls(group)
        if isinstance(gap := table.roles.horizon, str):
            label_end = label_ends(table)
            return cls(group, time, label_end, int(np.median(label_end - time)))
        gap = math.ceil(DEFAULT_GAP_SHARE * (time.max() + 1)) if gap is None else gap
        return cls(group, time, time + gap, gap)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **{name: each[rows] for name, each in arrays.items()})

    def known_before(self, rows: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Those of `rows` whose labels are known before the first of `later`."""
        if self.time is None or self.label_end is None or not len(later):
            return rows
        return rows[self.label_end[rows] < self.time[later].min()]

    def apart_from(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Those of `rows` that may inform a prediction for `others`."""
        rows = self.known_before(rows, others)
        if self.position is not None and len(others):
            taken = np.concatenate([[-np.inf], np.sort(self.position[others]), [np.inf]])
            own = self.position[rows]
            after = np.searchsorted(taken, own)
            rows = rows[np.minimum(own - taken[after - 1], taken[after] - own) > self.gap]
        return rows if self.group is None else rows[~np.isin(self.group[rows], self.group[others])]

    def separate(self, earlier: np.ndarray, later: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Purge a cut in time. Groups that lie across it go alternately to one side and the other."""
        earlier = self.known_before(earlier, later)
        if self.group is not None:
            across = np.intersect1d(self.group[earlier], self.group[later])
            later = later[~np.isin(self.group[later], across[1::2])]
        return self.apart_from(earlier, later), later

    def units(self, rows: int) -> np.ndarray:
        """What a bootstrap draws: blocks of time or of the order, else groups, else rows."""
        if (order := self._order) is None:
            return np.arange(rows) if self.group is None else self.group
        span = int(np.ptp(order)) + 1
        return (order - order.min()) * max(span // self._block_length(span), 1) // span

    @property
    def block_widening(self) -> float:
        """Labels of length h cross the ends of blocks of length L, which hides h / 3L of the variance."""
        if (order := self._order) is None or self.gap < 2:
            return 1.0
        return (1 - self.gap / (3 * self._block_length(int(np.ptp(order)) + 1))) ** -0.5

    @property
    def _order(self) -> np.ndarray | None:
        return self.position if self.time is None and self.gap else self.time

    def _block_length(self, span: int) -> int:
        """Blocks must be several horizons long for neighbours to be nearly independent."""
        return max(self.gap, min(max(3 * self.gap, round(span ** (1 / 3))), span // 8), 1)
