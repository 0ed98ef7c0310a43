"""The splitter that the roles call for."""

from dataclasses import dataclass

from outfold.data.roles import Roles
from outfold.splitters.folds import Splitter
from outfold.splitters.given import FoldColumn
from outfold.splitters.kfold import KFold, Stratify
from outfold.splitters.walk_forward import WalkForward


@dataclass(frozen=True)
class ByRoles:
    folds: int
    seed: int
    stratify: Stratify
    start: float
    step: int | None
    window: int | None
    gap: int

    def choose(self, roles: Roles) -> Splitter:
        if roles.fold is not None:
            return FoldColumn()
        if roles.time is not None:
            return WalkForward(self.folds, self.start, self.step, self.window, self.gap)
        return KFold(self.folds, self.seed, self.stratify)
