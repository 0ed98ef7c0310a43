"""Finds a metric by its name, or wraps the user's function as one."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.errors import UserError, nearest
from outfold.metrics import classification, forecast, jane_street, ranking, regression, selection
from outfold.metrics.metric import Metric, Truth

# A name, the dotted path of a function, or {function: path, uses: ..., maximise: ...}.
MetricSpec = str | Mapping[str, Any]

_MODULES = (classification, regression, ranking, selection, jane_street, forecast)
_BUILT_IN: list[Metric] = [metric for module in _MODULES for metric in module.METRICS]


@dataclass(frozen=True)
class _OfArrays:
    """A function in scikit-learn's form, f(y_true, y_pred)."""

    function: Callable[[np.ndarray, np.ndarray], float]

    def __call__(self, truth: Truth, values: np.ndarray) -> float:
        if truth.target.ndim == 1:
            return self.function(truth.target, values)
        known = ~np.isnan(truth.target)  # a forecast: all targets and steps, flat
        return self.function(truth.target[known], values.reshape(*known.shape, -1)[known][:, 0])


def user_function(spec: MetricSpec) -> str | None:
    """The dotted path of the function that `spec` would import, if any."""
    if not isinstance(spec, str):
        return str(spec.get("function"))
    return spec if "." in spec and "@" not in spec else None


def find_metric(spec: MetricSpec, task: str) -> Metric:
    if path := user_function(spec):
        return _import_metric(path, {} if isinstance(spec, str) else spec, task)
    return built_in_metric(str(spec), task)


def built_in_metric(spec: str, task: str) -> Metric:
    name = spec.casefold()
    known = [*_BUILT_IN, *filter(None, [ranking.named(name)])]
    suitable = {metric.name: metric for metric in known if task in metric.tasks}
    if name not in suitable:
        choices = [*suitable, *(ranking.NAMES if task == "binary" else ())]
        raise UserError(f"There is no metric '{spec}' for a {task} task. {nearest(name, choices)}")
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
