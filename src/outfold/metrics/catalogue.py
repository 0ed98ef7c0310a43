"""Finds a metric by its name, or wraps the user's function as one."""

from collections.abc import Mapping
from typing import Any

from outfold.errors import UserError, nearest
from outfold.metrics import classification, forecast, jane_street, ranking, regression, selection, sharpe
from outfold.metrics.custom import import_metric
from outfold.metrics.metric import Metric

# A name, the dotted path of a function, or {function: path, uses: ..., maximise: ..., needs: [...]}.
MetricSpec = str | Mapping[str, Any]

_MODULES = (classification, regression, ranking, selection, jane_street, forecast)
_BUILT_IN: list[Metric] = [metric for module in _MODULES for metric in module.METRICS]
_WITH_NUMBER = {"binary": ranking.NAMES, "regression": ("pinball", "pinball@0.9")}


def user_function(spec: MetricSpec) -> str | None:
    """The dotted path of the function that `spec` would import, if any."""
    if not isinstance(spec, str):
        return str(spec.get("function"))
    return spec if "." in spec and "@" not in spec else None


def find_metric(spec: MetricSpec, task: str, maximise: bool | None = None) -> Metric:
    """`maximise` is the direction that a finished run recorded for a user's function, which it keeps."""
    if path := user_function(spec):
        options = {} if isinstance(spec, str) else dict(spec)
        return import_metric(path, options if maximise is None else options | {"maximise": maximise}, task)
    return built_in_metric(str(spec), task)


def built_in_metric(spec: str, task: str) -> Metric:
    name = spec.casefold()
    named = [ranking.named(name), regression.named(name), sharpe.named(name, task)]
    suitable = {metric.name: metric for metric in [*_BUILT_IN, *filter(None, named)] if task in metric.tasks}
    if name not in suitable:
        choices = [*suitable, *_WITH_NUMBER.get(task, ()), *[sharpe.NAME] * (task in sharpe.TASKS)]
        raise UserError(f"There is no metric '{spec}' for a {task} task. {nearest(name, choices)}")
    return suitable[name]
