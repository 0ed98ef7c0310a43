"""The protocol of a model, and what it is given to learn from."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from outfold.data.table import Features, Table, Targets

T = TypeVar("T")


@dataclass(frozen=True)
class StoppingSplit:
    """`stopping_rows` pick the round that the `scored` rows get. Both are among the evaluation rows."""

    stopping_rows: np.ndarray
    scored: np.ndarray


@dataclass(frozen=True)
class FoldData:
    """A fold's training rows, and the evaluation rows that may only be scored and stopped on."""

    features: Features
    targets: Targets
    eval_features: Features
    eval_targets: Targets
    stops: tuple[StoppingSplit, ...]
    threads: int = 1
    rounds: tuple[int, ...] = ()  # for a refit, which holds no rows back: what the folds chose
    restore: Callable[[np.ndarray], np.ndarray] = (
        np.asarray
    )  # the evaluation rows' outputs, in the target's units
    made: dict[Hashable, Any] = field(default_factory=dict)

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Bins, RankGauss and the like: made once a fold, for all models and seeds that ask."""
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]


@dataclass(frozen=True)
class Trace:
    """What a fit found out on the way."""

    eval_output: np.ndarray  # (evaluation rows, outputs), each row's from a round that it had no say in
    rounds: tuple[int, ...] = ()  # the round that each part of the saved model keeps
    curve: tuple[tuple[int, float], ...] = ()  # (round, the loss or metric on all evaluation rows)
    # Of the rows at `probe_rows`: their `eval_output`, and their output at the round that is saved.
    probe_outputs: tuple[np.ndarray, np.ndarray] | None = None


class Model:
    """A constructor only stores settings. Learned state goes in attributes that end in `_`.

    Attributes are saved for you if they are arrays, bytes, plain values, pandas objects, tensors, torch
    modules, scikit-learn estimators, or lists, dicts, sets and objects of those. Attributes that start
    with `_` are not saved.
    """

    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "regression")
    # Models of one family use the same prepared data, so a fold's fits of them run in one process.
    family: ClassVar[str | None] = None
    # A model that does not vote stays out of the blend, and its output goes to the decision rule.
    is_blended: ClassVar[bool] = True

    @property
    def seeded(self) -> bool:
        """Whether the seed matters. If not, the model is fitted once a fold."""
        return True

    def applies_to(self, table: Table) -> bool:
        """Return False to be left out of a run."""
        return True

    def check(self, targets: Targets) -> None:
        """Raise a UserError, before any training, if a setting cannot work."""

    def fit(self, data: FoldData, seed: int) -> Trace | None:
        """A model that stops early returns its Trace. Any other is asked to predict the evaluation rows."""
        raise NotImplementedError

    def predict(self, features: Features) -> np.ndarray:
        """(rows, outputs): probabilities for classes, else estimates of `targets.y`."""
        raise NotImplementedError

    def __getstate__(self) -> Any:
        """Leaves out a booster or module that predicting has loaded, so that unpickling imports nothing."""
        if not isinstance(state := super().__getstate__(), dict):
            return state
        return {
            name: each
            for name, each in state.items()
            if not (name.startswith("_") and isinstance(getattr(type(self), name, None), cached_property))
        }


def resolve_auto(model: Model, **chosen: object) -> None:
    """Puts each `chosen` value in place of the setting of that name if it is `auto`, so that it is saved."""
    for name, value in chosen.items():
        if getattr(model, name, None) == "auto":
            setattr(model, name, value)
