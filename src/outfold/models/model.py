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
    """A fold's training rows, and the evaluation rows that may only be scored and stopped on.

    Attributes
    ----------
    features : the training rows, after the feature steps; `values` is (rows, columns), with NaN for a blank
    targets : theirs; `y` is (rows, outputs), one-hot for many classes, and `weight` is (rows, 1)
    eval_features, eval_targets : the same for the evaluation rows; a refit has none
    stops : which evaluation rows pick the round for which others; `EarlyStopping` follows them
    threads : how many the fit may use
    rounds : for a refit, the rounds that the folds chose
    restore : turns the evaluation rows' outputs into the target's units
    deadline : the `time.time()` at which `EarlyStopping` gives the fit up
    """

    features: Features
    targets: Targets
    eval_features: Features
    eval_targets: Targets
    stops: tuple[StoppingSplit, ...]
    threads: int = 1
    rounds: tuple[int, ...] = ()
    restore: Callable[[np.ndarray], np.ndarray] = np.asarray
    made: dict[Hashable, Any] = field(default_factory=dict)
    deadline: float | None = None

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        """Bins, RankGauss and the like: made once a fold, for all models and seeds that ask."""
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]


@dataclass(frozen=True)
class Trace:
    """What a fit that stops early reports.

    Attributes
    ----------
    eval_output : (evaluation rows, outputs), each row's from a round that its own label did not help to pick
    rounds : the round that each part of the saved model keeps
    curve : pairs of a round, and the loss or metric on all evaluation rows
    probe_outputs : for the reload check: `eval_output` at `probe_rows`, and those rows at the saved round
    measure : the name of what `curve` holds
    """

    eval_output: np.ndarray
    rounds: tuple[int, ...] = ()
    curve: tuple[tuple[int, float], ...] = ()
    probe_outputs: tuple[np.ndarray, np.ndarray] | None = None
    measure: str = "loss"


class Model:
    """The base of all models. A subclass has `fit` and `predict`. Each fold and seed fits a copy.

    A constructor only stores settings. Learned state goes in attributes that end in `_`.

    Attributes are saved for you if they are arrays, bytes, plain values, pandas objects, tensors, torch
    modules, scikit-learn estimators, or lists, dicts, sets and objects of those. Attributes that start
    with `_` are not saved.
    """

    tasks: ClassVar[tuple[str, ...]] = ("binary", "multiclass", "regression")
    # Models of one family use the same prepared data, so a fold's fits of them run in one process.
    family: ClassVar[str | None] = None
    # If False, its output stays out of the blend, and goes to the decision rule as an auxiliary output.
    is_blended: ClassVar[bool] = True

    @property
    def seeded(self) -> bool:
        """Whether the seed matters. If not, the model is fitted once a fold."""
        return True

    def applies_to(self, table: Table) -> bool:
        """Asked before any training, with the whole table. Return False to be left out of the run."""
        return True

    def check(self, targets: Targets) -> None:
        """Raise a UserError, before any training, if a setting cannot work with these targets."""

    def fit(self, data: FoldData, seed: int) -> Trace | None:
        """Learns from `data.features` and `data.targets`, and draws any random numbers from `seed`.

        Returns
        -------
        A `Trace` if it stops early. After None, it is asked to predict the evaluation rows.
        """
        raise NotImplementedError

    def predict(self, features: Features) -> np.ndarray:
        """Scores each row by itself. `features` has the columns that `fit` saw.

        Returns
        -------
        (rows, outputs) estimates of `targets.y`: the positive class's probability, one for each of many
        classes, or the number.
        """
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


def resolve_auto(model: object, **chosen: object) -> None:
    """Puts each `chosen` value in place of the setting of that name if it is `auto`, so that it is saved."""
    for name, value in chosen.items():
        if getattr(model, name, None) == "auto":
            setattr(model, name, value)
