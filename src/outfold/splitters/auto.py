"""The splitter that the roles, and the dependence between the rows, call for."""

from dataclasses import dataclass

from outfold.data.constraints import SplitConstraints
from outfold.errors import UserError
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
    repeats: int = 1
    cuts: list[str | float] | None = None

    def choose(self, constraints: SplitConstraints) -> Splitter:
        if self.repeats != 1 and (constraints.time is not None or constraints.position is not None):
            raise UserError(
                "splitter.repeats shuffles the rows again, and these rows have a time or an order, which the "
                "folds must keep. Unset it, and use seeds=[0,1,2] to average more fits."
            )
        if constraints.time is not None:
            return WalkForward(self.folds, self.start, self.step, self.window, self.gap, self.cuts)
        if constraints.position is not None:
            return Blocks(self.folds)
        return KFold(self.folds, self.seed, self.stratify, repeats=self.repeats)
