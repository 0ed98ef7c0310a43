"""Works out the task from the target's values, and asks where they leave it open."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from outfold.data.schema import fold_case
from outfold.data.table import Table
from outfold.errors import UserError, nearest
from outfold.metrics.catalogue import user_function
from outfold.metrics.regression import MAPE, pinball_quantile
from outfold.models.losses import LOG_LINKED
from outfold.tasks.classes import Binary, Multiclass
from outfold.tasks.regression import Regression, RegressionLoss, Transform
from outfold.tasks.task import Task, target_column

MAX_CLASSES = 100
_FEW_WHOLE_NUMBERS = 20
_USUAL_POWER = 1.5  # Tweedie's, as LightGBM and XGBoost have it
_AFFIRMATIVE = {"1", "true", "t", "yes", "y", "positive", "pos", "up", "是"}
# Metrics that squared error on the raw scale does not serve, by name and as scikit-learn's functions.
_LOG_METRICS = (
    "rmsle",
    "sklearn.metrics.root_mean_squared_log_error",
    "sklearn.metrics.mean_squared_log_error",
)
_ABSOLUTE_METRICS = ("mae", "sklearn.metrics.mean_absolute_error")


@dataclass(frozen=True)
class TaskChoice:
    """The keys that shape the task: three of `dataset`, the metric, and those of `task`."""

    task: Literal["auto", "binary", "multiclass", "regression"]
    positive: Any
    above: float | None
    metric: Any
    loss: Literal["auto", RegressionLoss]
    transform: Literal["auto", Transform]
    quantile: float | Literal["auto"]
    power: float | Literal["auto"]

    def refuse_for_forecast(self) -> None:
        if self.task != "auto" or self.above is not None or self._shapes_regression:
            raise UserError(
                "A forecast takes no dataset.task, dataset.above, task.loss or task.transform. Unset them."
            )

    def resolve(self, table: Table) -> Task:
        """The task, with every `auto` resolved."""
        if len(table.roles.target) > 1:
            raise UserError(
                "dataset.target names several columns. Name one, or forecast with experiment=futures."
            )
        column = target_column(table).dropna()
        if column.empty:
            raise UserError(
                f"dataset.target='{column.name}' is blank in every row. Name a column with labels."
            )
        if column.dtype.kind == "M":
            raise UserError(
                f"dataset.target='{column.name}' holds dates. Name a column of labels or numbers."
            )
        name = self.task if self.task != "auto" else "binary" if self.above is not None else _task_of(column)
        if (name == "regression" or self.above is not None) and column.dtype.kind not in "iufb":
            raise UserError(
                f"dataset.target='{column.name}' holds text such as '{column.iloc[0]}', not numbers."
            )
        if name == "regression":
            return self._regression(column)
        if self._shapes_regression:
            raise UserError(
                f"task.loss and task.transform are for regression, as are task.quantile and task.power, and "
                f"this task is {name}. Unset them."
            )
        if self.above is not None:
            return Binary((0, 1), self.above)
        labels = _labels(column, name)
        return Binary(self._positive_last(labels, column)) if name == "binary" else Multiclass(labels)

    @property
    def _shapes_regression(self) -> bool:
        named = (self.quantile, self.power) != ("auto", "auto")
        return named or self.loss not in ("auto", "squared") or self.transform not in ("auto", "none")

    def _regression(self, column: pd.Series) -> Regression:
        """`auto` gives the loss and the transform under which a model learns what the metric rewards."""
        spec = self.metric if isinstance(self.metric, Mapping) else str(self.metric)
        metric = user_function(spec) or str(spec).casefold()
        loss, transform, floor = _suited_to(metric, float(column.min()))
        loss = loss if self.loss == "auto" else self.loss
        if loss in LOG_LINKED:
            if self.transform not in ("auto", "none"):
                raise UserError(f"task.loss={loss} has a log link of its own. Unset task.transform.")
            transform, floor = "none", 0.0
        transform = transform if self.transform == "auto" else self.transform
        return Regression(loss, transform, floor, self._loss_parameter(loss, metric))

    def _loss_parameter(self, loss: RegressionLoss, metric: str) -> float:
        for key, value, owner in (("quantile", self.quantile, "quantile"), ("power", self.power, "tweedie")):
            if value != "auto" and loss != owner:
                raise UserError(f"task.{key} is for task.loss={owner}. Add that, or unset it.")
        if loss == "tweedie":
            return _between("power", _USUAL_POWER if self.power == "auto" else self.power, 1, 2)
        if loss != "quantile":
            return 0.0
        measured = pinball_quantile(metric)
        quantile = _between("quantile", (measured or 0.5) if self.quantile == "auto" else self.quantile, 0, 1)
        if measured not in (None, quantile):
            raise UserError(
                f"metric={metric} measures another quantile than task.quantile={quantile}. "
                f"Write metric=pinball@{quantile}."
            )
        return quantile

    def _positive_last(self, labels: tuple[Any, ...], column: pd.Series) -> tuple[Any, ...]:
        """Unless the user says: a word for yes, else the larger number, else the later word."""
        folded = [fold_case(label) for label in labels]
        if self.positive is None:
            flip = (
                column.dtype.kind not in "iufb"
                and folded[0] in _AFFIRMATIVE
                and folded[1] not in _AFFIRMATIVE
            )
        elif (wanted := fold_case(self.positive)) in folded:
            flip = wanted == folded[0]
        else:
            raise UserError(f"dataset.positive='{self.positive}' is not a label. {nearest(wanted, labels)}")
        return labels[::-1] if flip else labels


def _suited_to(metric: str, least_target: float) -> tuple[RegressionLoss, Transform, float | None]:
    """The loss, the transform, and the least prediction."""
    # With a negative target, it is the metric that should say what is wrong.
    if metric in _LOG_METRICS and least_target >= 0:
        return "squared", "log1p", 0.0
    if metric == MAPE.name:
        return ("squared", "log", None) if least_target > 0 else ("absolute", "none", None)
    if pinball_quantile(metric) is not None:
        return "quantile", "none", None
    return "absolute" if metric in _ABSOLUTE_METRICS else "squared", "none", None


def _between(key: str, value: float, low: int, high: int) -> float:
    if not low < value < high:
        raise UserError(f"task.{key} is {value}. Give a number above {low} and below {high}.")
    return value


def _task_of(column: pd.Series) -> str:
    if column.dtype.kind not in "iuf":
        return "binary" if len({fold_case(value) for value in column.unique()}) <= 2 else "multiclass"
    distinct = column.unique()
    if len(distinct) <= 2:
        return "binary"
    if len(distinct) <= _FEW_WHOLE_NUMBERS and (distinct % 1 == 0).all():
        raise UserError(
            f"dataset.target='{column.name}' holds {len(distinct)} whole numbers, from {distinct.min():g} to "
            f"{distinct.max():g}, which may be classes or amounts. "
            "Add dataset.task=multiclass or dataset.task=regression."
        )
    return "regression"


def _labels(column: pd.Series, task: str) -> tuple[Any, ...]:
    """Each class in its most frequent spelling, sorted."""
    spellings: dict[str, Any] = {}
    for value in column.value_counts()[lambda counts: counts > 0].index.tolist():
        whole = isinstance(value, float) and value.is_integer()  # blanks make a column of integers float
        spellings.setdefault(fold_case(value), int(value) if whole else value)
    labels = sorted(
        spellings.values(), key=lambda label: fold_case(label) if isinstance(label, str) else label
    )
    shown = f"dataset.target='{column.name}' has"
    if len(labels) == 1:
        merged = ", since case and spacing are ignored" if column.nunique() > 1 else ""
        raise UserError(
            f"{shown} only one class, '{labels[0]}'{merged}. Training needs rows of at least two."
        )
    if len(labels) > MAX_CLASSES:
        raise UserError(
            f"{shown} {len(labels):,} classes and the limit is {MAX_CLASSES}. Merge the rare ones."
        )
    if (len(labels) == 2) != (task == "binary"):
        raise UserError(
            f"{shown} {len(labels)} classes, which does not suit dataset.task={task}. Unset that key."
        )
    return tuple(labels)
