"""Wraps a user's function as a metric, and finds out whether higher or lower is better."""

import pkgutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.errors import UserError, nearest
from outfold.metrics.metric import Metric, Truth

ArrayFunction = Callable[[np.ndarray, np.ndarray], float]

_PROBE_ROWS = 600
_CLASS_COUNTS = range(3, 101)
_SMOOTHING = 0.01  # keeps a perfect probability off 0 and 1, where a logarithm is infinite


@dataclass(frozen=True)
class _OfArrays:
    """A function in scikit-learn's form, f(y_true, y_pred)."""

    function: ArrayFunction

    def __call__(self, truth: Truth, values: np.ndarray) -> float:
        if truth.target.ndim == 1:
            return self.function(truth.target, values)
        known = ~np.isnan(truth.target)  # a forecast: all targets and steps, flat
        return self.function(truth.target[known], values.reshape(*known.shape, -1)[known][:, 0])


@dataclass(frozen=True)
class _InferredMetric(Metric):
    """A metric whose direction was found on made-up targets, and which the real ones must bear out."""

    is_certain: bool = False  # whether the made-up targets showed a direction at all

    def check(self, truth: Truth) -> None:
        assert isinstance(self.function, _OfArrays)
        target = truth.target[~np.isnan(truth.target)]
        found = _higher_is_better(self.function.function, target, self.tasks[0], self.uses)
        if found != self.maximise and not (found is None and self.is_certain):
            raise UserError(
                f"Scoring the truth against itself and against a shuffle does not show whether a higher "
                f"{self.name} is better. Say so, as in {{function: module.{self.name}, maximise: false}}."
            )


def import_metric(path: str, options: Mapping[str, Any], task: str) -> Metric:
    """The function at the dotted `path`. `options` may hold `uses` and `maximise`."""
    for key in options.keys() - (known := {"function", "uses", "maximise"}):
        raise UserError(f"metric.{key} is not a key of a metric. {nearest(key, known)}")
    uses, maximise = options.get("uses", "prediction"), options.get("maximise")
    if uses not in ("prediction", "score"):
        raise UserError(f"metric.uses is '{uses}'. Choose prediction or score.")
    if maximise not in (None, True, False):
        raise UserError(f"metric.maximise is '{maximise}'. Choose true or false.")
    try:
        function = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"metric={path} cannot be imported ({error}). Give module.function.") from error
    name, wrapped = path.rpartition(".")[2], _OfArrays(function)
    if maximise is not None:
        return Metric(name, wrapped, (task,), uses, bool(maximise))
    # Fixed targets give every process, fold and later command the same answer.
    answers = (_higher_is_better(function, target, task, uses) for target in _probe_targets(task))
    found = next((answer for answer in answers if answer is not None), None)
    return _InferredMetric(name, wrapped, (task,), uses, found is not False, is_certain=found is not None)


def _probe_targets(task: str) -> Iterator[np.ndarray]:
    """Several, since a function may be written for one range of numbers or one count of classes."""
    rng = np.random.default_rng(0)
    if task in ("binary", "multiclass"):
        for classes in (2,) if task == "binary" else _CLASS_COUNTS:
            yield rng.permutation(_PROBE_ROWS) % classes
    else:
        for low, high in ((1, 10), (-3, 3), (0, 1), (1, 1e6)):
            yield rng.uniform(low, high, _PROBE_ROWS)


def _higher_is_better(function: ArrayFunction, target: np.ndarray, task: str, uses: str) -> bool | None:
    """Whether a perfect prediction scores above a wrong one. None if the function cannot tell them apart."""
    perfect = target
    if uses == "score" and task in ("binary", "multiclass"):
        classes = max(int(target.max()) + 1, 2)
        probability = (1 - _SMOOTHING) * (target[:, None] == np.arange(classes)) + _SMOOTHING / classes
        perfect = probability[:, 1] if task == "binary" else probability

    def lead_over(rows: np.ndarray) -> float:
        best, wrong = (float(function(target.copy(), each)) for each in (perfect.copy(), perfect[rows]))
        return 0.0 if np.isclose(best, wrong, rtol=1e-9, atol=1e-12) else best - wrong

    try:
        with warnings.catch_warnings(action="ignore"):
            leads = np.array([lead_over(np.random.default_rng(0).permutation(len(target)))])
            if not leads.any():  # a function of totals, such as the size of a bias, ignores a shuffle
                ends = (target.argmin(), target.argmax())
                leads = np.array([lead_over(np.full(len(target), row)) for row in ends])
    except Exception:  # the function is the user's, and may refuse these targets in any way
        return None
    return True if (leads > 0).all() else False if (leads < 0).all() else None
