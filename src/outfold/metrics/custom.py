"""Wraps a user's function as a metric, and finds out whether higher or lower is better."""

import inspect
import pkgutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from outfold.errors import UserError, nearest
from outfold.metrics.metric import Metric, Truth

# The parameters that a function may ask for, and the field of Truth that each gets.
_FIELDS = {"sample_weight": "weight", "groups": "query"}
_PROBE_ROWS, _PROBE_GROUP_ROWS = 600, 30
_CLASS_COUNTS = range(3, 101)
_SMOOTHING = 0.01  # keeps a perfect probability off 0 and 1, where a logarithm is infinite


@dataclass(frozen=True)
class _OfArrays:
    """A function in scikit-learn's form, f(y_true, y_pred), and the keywords that it is given."""

    function: Callable[..., float]
    keywords: tuple[str, ...]
    ignores_weights: bool  # it could take them, and the config does not say whether it should

    def __call__(self, truth: Truth, values: np.ndarray) -> float:
        if truth.target.ndim > 1:
            known = ~np.isnan(truth.target)
            truth, values = _flat(truth), values.reshape(*known.shape, -1)[known][:, 0]
        asked = {name: getattr(truth, _FIELDS[name]) for name in self.keywords}
        return self.function(truth.target, values, **asked)


@dataclass(frozen=True)
class _InferredMetric(Metric):
    """A metric whose direction was found on made-up targets, and which the real ones must bear out."""

    is_certain: bool = False  # whether the made-up targets showed a direction at all

    def check(self, truth: Truth) -> None:
        super().check(truth)
        found = _higher_is_better(self.function, _flat(truth), self.tasks[0], self.uses)
        if found != self.maximise and not (found is None and self.is_certain):
            raise UserError(
                f"Scoring the truth against itself and against a shuffle does not show whether a higher "
                f"{self.name} is better. Say so, as in {{function: module.{self.name}, maximise: false}}."
            )


def import_metric(path: str, options: Mapping[str, Any], task: str) -> Metric:
    """The function at the dotted `path`. `options` may hold `uses`, `maximise` and `needs`."""
    for key in options.keys() - (known := {"function", "uses", "maximise", "needs"}):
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
    name, wrapped = path.rpartition(".")[2], _wrap(path, function, options.get("needs"))
    needs = tuple(_FIELDS[keyword] for keyword in wrapped.keywords)
    if maximise is not None:
        return Metric(name, wrapped, (task,), uses, bool(maximise), needs)
    # Fixed targets give every process, fold and later command the same answer.
    weight, query = np.ones(_PROBE_ROWS), np.arange(_PROBE_ROWS) // _PROBE_GROUP_ROWS
    answers = (_higher_is_better(wrapped, Truth(y, weight, query), task, uses) for y in _probe_targets(task))
    found = next((answer for answer in answers if answer is not None), None)
    return _InferredMetric(
        name, wrapped, (task,), uses, found is not False, needs, is_certain=found is not None
    )


def metric_notes(metric: Metric, truth: Truth) -> list[str]:
    """Says so if the table has weights, and a user's function that could take them is not given them."""
    function = metric.function
    if truth.weight is None or not isinstance(function, _OfArrays) or not function.ignores_weights:
        return []
    return [
        f"{metric.name} is unweighted, because its sample_weight is optional. To pass it dataset.weight, "
        f"write metric: {{function: module.{metric.name}, needs: [sample_weight]}}."
    ]


def _wrap(path: str, function: Callable[..., float], needs: Any) -> _OfArrays:
    """A function gets the keywords that it has no default for, and those that `needs` lists."""
    listed = [] if needs is None else needs if isinstance(needs, list) else [needs]
    for name in map(str, listed):
        if name not in _FIELDS:
            raise UserError(f"metric.needs includes '{name}'. {nearest(name, _FIELDS)}")
    if not callable(function):
        raise UserError(f"metric={path} is not a function. Give module.function.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # a compiled function need not have one
        return _OfArrays(function, tuple(listed), ignores_weights=False)
    required = [name for name, each in signature.parameters.items() if each.default is each.empty]
    keywords = tuple(name for name in _FIELDS if name in (*required, *listed))
    try:
        signature.bind("y_true", "y_pred", **dict.fromkeys(keywords))
    except TypeError as error:
        raise UserError(
            f"metric={path} cannot be called ({error}). It must take y_true and y_pred, and then may ask "
            "for sample_weight and groups, by those names. Give any other parameter a default."
        ) from error
    optional = "sample_weight" in signature.parameters and "sample_weight" not in keywords
    return _OfArrays(function, keywords, ignores_weights=optional and needs is None)


def _flat(truth: Truth) -> Truth:
    """An entry for each known target: for a forecast, each step of each, with its row's weight and group."""
    known = ~np.isnan(truth.target)
    rows = np.nonzero(known)[0]
    weight, query = (None if each is None else each[rows] for each in (truth.weight, truth.query))
    return Truth(truth.target[known], weight, query)


def _probe_targets(task: str) -> Iterator[np.ndarray]:
    """Several, since a function may be written for one range of numbers or one count of classes."""
    rng = np.random.default_rng(0)
    if task in ("binary", "multiclass"):
        for classes in (2,) if task == "binary" else _CLASS_COUNTS:
            yield rng.permutation(_PROBE_ROWS) % classes
    else:
        for low, high in ((1, 10), (-3, 3), (0, 1), (1, 1e6)):
            yield rng.uniform(low, high, _PROBE_ROWS)


def _higher_is_better(
    function: Callable[[Truth, np.ndarray], float], truth: Truth, task: str, uses: str
) -> bool | None:
    """Whether a perfect prediction scores above a wrong one. None if the function cannot tell them apart."""
    perfect = target = truth.target
    if uses == "score" and task in ("binary", "multiclass"):
        classes = max(int(target.max()) + 1, 2)
        probability = (1 - _SMOOTHING) * (target[:, None] == np.arange(classes)) + _SMOOTHING / classes
        perfect = probability[:, 1] if task == "binary" else probability

    def lead_over(rows: np.ndarray) -> float:
        best, wrong = (float(function(deepcopy(truth), each)) for each in (perfect.copy(), perfect[rows]))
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
