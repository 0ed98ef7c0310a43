"""The task whose target is a number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from outfold.blending.decisions import AsScored, Decision
from outfold.data.checks import refuse_rows
from outfold.data.schema import LARGEST
from outfold.data.table import Table, Targets
from outfold.errors import UserError
from outfold.models.iterative import Iterative
from outfold.models.least_squares import LeastSquares
from outfold.models.losses import LOG_LINKED
from outfold.models.model import Model
from outfold.tasks.task import Task, target_column, truth_of

RegressionLoss = Literal["squared", "absolute", "huber", "poisson", "tweedie", "quantile"]
Transform = Literal["none", "log", "log1p", "sqrt", "asinh"]

_STRATA = 10
_FORTH_AND_BACK: dict[str, tuple[Callable[..., np.ndarray], Callable[..., np.ndarray]]] = {
    "none": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
    "sqrt": (np.sqrt, lambda root: np.maximum(root, 0) ** 2),
    "asinh": (np.arcsinh, np.sinh),
}


@dataclass(frozen=True)
class Regression(Task):
    name = "regression"
    also_reported = ("mse", "mae", "r2")

    loss: RegressionLoss
    transform: Transform
    floor: float | None = None  # no prediction is lower
    loss_parameter: float = 0.0  # the quantile, or Tweedie's power

    @property
    def default_metric(self) -> str:
        return (
            f"pinball@{np.format_float_positional(self.loss_parameter)}" if self.loss == "quantile" else "mse"
        )

    def targets(self, table: Table) -> Targets:
        column = target_column(table)
        target = column.to_numpy(np.float64, na_value=np.nan)
        refuse_rows(
            column, np.abs(target) > LARGEST, "dataset.target", "infinite", "Correct or blank those rows."
        )
        if self.loss in LOG_LINKED:
            fix = f"task.loss={self.loss} is for counts and amounts. Choose another."
            refuse_rows(column, target < 0, "dataset.target", "negative", fix)
        with np.errstate(all="ignore"):
            y = _FORTH_AND_BACK[self.transform][0](target)
        fault = f"outside the range of {self.transform}"
        refuse_rows(
            column, ~np.isfinite(y) & ~np.isnan(target), "dataset.target", fault, "Try task.transform=asinh."
        )
        y = y.astype(np.float32)[:, None]
        return Targets(self.name, self.loss, y, np.ones_like(y), truth_of(table, target), self.loss_parameter)

    def strata(self, targets: Targets) -> np.ndarray:
        target = targets.truth.target
        return np.searchsorted(np.nanquantile(target, np.arange(1, _STRATA) / _STRATA), target)

    def check_training_rows(self, targets: Targets, where: str) -> None:
        if not np.ptp(targets.y):
            raise UserError(
                f"The target is {targets.truth.target[0]:g} in all of {where}. Give rows where it varies."
            )

    def restore(self, output: np.ndarray, table: Table, rows: np.ndarray | slice) -> np.ndarray:
        restored = _FORTH_AND_BACK[self.transform][1](output)
        return restored if self.floor is None else np.maximum(restored, self.floor)

    def adapt(self, model: Model) -> Model:
        if self.loss not in (*LOG_LINKED, "quantile") or self.name not in model.tasks or not model.is_blended:
            return model
        return model if isinstance(model, Iterative) and model.objective == "loss" else LeastSquares(model)

    def default_decision(self) -> Decision:
        return AsScored()

    def output(self, score: np.ndarray, prediction: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": prediction}
