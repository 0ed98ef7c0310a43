"""Combinatorial purged cross-validation (López de Prado, 2018)."""

from dataclasses import dataclass

import numpy as np

from outfold.data.constraints import SplitConstraints
from outfold.errors import UserError
from outfold.splitters.folds import Cut
from outfold.tasks.dataset import Dataset


@dataclass(frozen=True)
class Combinatorial:
    """Cuts the times into blocks, and validates each pair of blocks on all others, earlier and later.

    path 0  vvv .. .. vvv     path 1  .. vvv .. vvv     path 2  .... vvv vvv     v validates, . trains,
            .. vvv vvv ..             vvv .. vvv ..             vvv vvv ....     blank is the gap

    The pairs come in paths, each of which validates every row once: 6 blocks make 15 folds in 5 paths.

    Parameters
    ----------
    blocks : how many; an even number
    embargo : times to leave out on both sides of a validated block, beyond those that labels overlap
    path : only this one's folds, counted from 0; by default all
    """

    blocks: int
    embargo: int = 0
    path: int | None = None

    def __post_init__(self) -> None:
        if self.blocks < 4 or self.blocks % 2 or self.embargo < 0:
            raise UserError("splitter.blocks must be even and 4 or more, and splitter.embargo 0 or more.")
        if self.path not in (None, *range(self.blocks - 1)):
            raise UserError(f"splitter.path is {self.path}, and must be from 0 to {self.blocks - 2}.")

    @property
    def paths(self) -> list[int]:
        return list(range(self.blocks - 1)) if self.path is None else [self.path]

    def constraints(self, dated: SplitConstraints) -> SplitConstraints:
        """The times as an order without a direction, so that every step purges on both sides."""
        if dated.time is None or dated.label_end is None:
            raise UserError("splitter=combinatorial needs times. Set dataset.time.")
        longest_label = max(dated.gap, int(np.max(dated.label_end - dated.time)), 1)
        return SplitConstraints(dated.group, gap=longest_label + self.embargo, position=dated.time)

    def split(self, dataset: Dataset) -> list[Cut]:
        rows, constraints = dataset.rows, dataset.constraints
        assert constraints.position is not None
        times, place = np.unique(constraints.position[rows], return_inverse=True)
        if len(times) < self.blocks:
            raise UserError(f"The table has {len(times)} distinct times, too few. Lower splitter.blocks.")
        block = place * self.blocks // len(times)
        masks = (np.isin(block, pair) for path in self.paths for pair in self._pairs(path))
        return [(constraints.apart_from(rows[~valid], rows[valid]), rows[valid]) for valid in masks]

    def _pairs(self, path: int) -> list[tuple[int, int]]:
        """One round of a round-robin tournament, in which every block meets every other once."""
        last = self.blocks - 1
        return [(path, last), *(((path + k) % last, (path - k) % last) for k in range(1, self.blocks // 2))]
