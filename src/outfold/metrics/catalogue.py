"""Finds a metric by its name, or wraps the user's function as one."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.errors import UserError, nearest
from outfold.metrics import classification, forecast, jane_street, regression
from outfold.metrics.metric import Metric, Truth

# A name, the dotted path of a function, or {function: path, uses: ..., maximise: ...}.
MetricSpec = str | Mapping[str, Any]

_BUILT_IN = (*classification.METRICS, *regression.METRICS, *jane_street.METRICS, *forecast.METRICS)


@dataclass(frozen=True)
class _OfArrays:
    """A function in scikit-learn's form, f(y_true, y_pred)."""

    function: Callable[[np.ndarray, np.ndarray], float]

    def __call__(self, truth: Truth, values: np.ndarray) -> float:
        return self.function(truth.target, values)


def user_function(spec: MetricSpec) -> str | None:
    """The dotted path of the function that `spec` would import, if any."""
    if not isinstance(spec, str):
        return str(spec.get("function"))
    return spec if "." in spec and "@" not in spec else None


def find_metric(spec: MetricSpec, task: str) -> Metric:
    if path := user_function(spec):
        return _import_metric(path, {} if isinstance(spec, str) else spec, task)
    name = str(spec).casefold()
    suitable = {metric.name: metric for metric in _BUILT_IN if task in metric.tasks}
    if name not in suitable:
        raise UserError(f"There is no metric '{spec}' for a {task} task. {nearest(name, suitable)}")
    return suitable[name]


def _import_metric(path: str, options: Mapping[str, Any], task: str) -> Metric:
    for key in options.keys() - (known := {"function", "uses", "maximise"}):
        raise UserError(f"metric.{key} is not a key of a metric. {nearest(key, known)}")
    uses = options.get("uses", "prediction")
    if uses not in ("prediction", "score"):
        raise UserError(f"metric.uses is '{uses}'. Choose prediction or score.")
    try:
        function = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"metric={path} cannot be imported ({error}). Give module.function.") from error
    return Metric(path.rpartition(".")[2], _OfArrays(function), (task,), uses, options.get("maximise", True))
