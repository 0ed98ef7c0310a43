"""The splitter that the roles, and the dependence between the rows, call for."""

from dataclasses import dataclass

from outfold.data.constraints import SplitConstraints
from outfold.splitters.blocks import Blocks
from outfold.splitters.folds import Splitter
from outfold.splitters.kfold import KFold, Stratify
from outfold.splitters.walk_forward import WalkForward


@dataclass(frozen=True)
class AutoSplitter:
    """Holds the parameters of `KFold` and `WalkForward` until the constraints are known."""

    folds: int
    seed: int
    stratify: Stratify
    start: float
    step: int | None
    window: int | None
    gap: int
    cuts: list[str | float] | None = None

    def choose(self, constraints: SplitConstraints) -> Splitter:
        if constraints.time is not None:
            return WalkForward(self.folds, self.start, self.step, self.window, self.gap, self.cuts)
        if constraints.position is not None:
            return Blocks(self.folds)
        return KFold(self.folds, self.seed, self.stratify)
