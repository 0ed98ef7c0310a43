"""CatBoost, which is an optional extra."""

import inspect
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from outfold.data.table import Targets
from outfold.errors import UserError, nearest
from outfold.models.auto_parameters import Capacity
from outfold.models.boosted import Boosted, Descent, Growing
from outfold.models.iterative import Auto, resolve
from outfold.models.losses import Link
from outfold.models.model import FoldData, resolve_auto
from outfold.numerics.categories import category_positions
from outfold.numerics.links import TINY

if TYPE_CHECKING:
    import catboost

_LOSSES = {
    "log": "Logloss",
    "softmax": "MultiClass",
    "squared": "RMSE",
    "absolute": "MAE",
    "huber": "Huber:delta=1",
    "poisson": "Poisson",
    "tweedie": "Tweedie:variance_power={}",
    "quantile": "Quantile:alpha={}",
}
# Parameters that outfold sets itself, with their aliases, by what to use in their place.
_OURS = {
    "rounds": ("iterations", "n_estimators", "num_boost_round", "num_trees"),
    "patience": ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model"),
    "stop_on": ("eval_metric",),
    "task.loss": ("loss_function", "boost_from_average"),
    "the top-level key seeds": ("random_seed", "random_state"),
    "engine.cores": ("thread_count",),
    "dataset.categorical": ("cat_features",),
    "max_bin": ("border_count",),
    "depth": ("max_depth",),
    "learning_rate": ("eta",),
    "l2_leaf_reg": ("reg_lambda",),
}
# These rescale earlier trees or look at the evaluation rows, so a round would not be what was validated.
_REFUSED = ("model_shrink_rate", "langevin", "posterior_sampling", "counter_calc_method")


@dataclass(kw_only=True)
class CatBoost(Boosted):
    """Symmetric trees, with ordered target statistics for the categories and their combinations."""

    family = "catboost"
    column_settings: ClassVar[dict[str, object]] = {"monotone_constraints": 0, "feature_weights": 1.0}

    depth: int | Auto
    l2_leaf_reg: float | Auto
    one_hot_max_size: int
    max_ctr_complexity: int
    categories_: list[int] = field(init=False, repr=False)  # the positions of those columns

    def check(self, targets: Targets) -> None:
        super().check(targets)
        known = inspect.signature(_library().CatBoostClassifier).parameters
        if self.objective != "loss":
            raise UserError(f"objective={self.objective} needs model=lightgbm, xgboost or a network.")
        for key in self.extra:
            if ours := [name for name, keys in _OURS.items() if key in keys]:
                raise UserError(f"In place of '{key}', set {ours[0]}.")
            if key in _REFUSED:
                raise UserError(
                    f"With '{key}', early stopping could not score each round honestly. Unset it."
                )
            if key not in known:
                raise UserError(f"CatBoost has no parameter '{key}'. {nearest(key, [*vars(self), *known])}")

    def margin(self, values: np.ndarray) -> np.ndarray:
        return self._booster.predict(_pool(values, self.categories_), "RawFormulaVal")

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """TreeSHAP: for each row and output, a value for each column and then the base value."""
        return self._booster.get_feature_importance(_pool(values, self.categories_), type="ShapValues")

    @cached_property
    def _booster(self) -> "catboost.CatBoost":
        return _library().CatBoost().load_model(blob=self.booster_)

    def _link_for(self, link: Link, targets: Targets) -> Link:
        """The base rate stays in the link, as CatBoost cannot start many classes from theirs."""
        return link

    def _start(
        self, data: FoldData, label: np.ndarray, eval_label: np.ndarray, capacity: Capacity, seed: int
    ) -> Growing:
        resolve_auto(self, **(parameters := self._parameters(data, capacity, seed)))
        self.categories_ = category_positions(data.features)
        start = self.link_.offset + self._weighting_shift if data.targets.has_classes else np.zeros(1)

        def labelled(values: np.ndarray, label: np.ndarray, weight: np.ndarray) -> "catboost.Pool":
            # A class that these rows lack still needs its output, so it gets one row of next to no weight.
            lacking = np.setdiff1d(np.arange(len(start) if len(start) > 1 else 0), label)
            return _pool(
                np.pad(values, ((0, len(lacking)), (0, 0)), "edge"),
                self.categories_,
                label=np.append(label, lacking),
                weight=np.append(weight, np.full(len(lacking), TINY)),
                baseline=np.tile(start, (len(values) + len(lacking), 1)),
            )

        def grow(rounds: int, **stopping: Any) -> "catboost.CatBoost":
            train = labelled(data.features.values, label, data.targets.weight)
            try:
                return _library().CatBoost(parameters).fit(train, callbacks=[_StopAt(rounds)], **stopping)
            except _library().CatBoostError as error:
                raise UserError(f"CatBoost refused its settings: {error}") from error

        if data.rounds:  # the loop goes on to its next check
            return _Replay(grow(data.rounds[0] + self.patience), grow, None)
        evaluated = labelled(data.eval_features.values, eval_label, data.eval_targets.weight)
        ahead = grow(self.rounds, eval_set=evaluated, early_stopping_rounds=2 * self.patience)
        return _Replay(ahead, grow, _pool(data.eval_features.values, self.categories_))

    def _parameters(self, data: FoldData, capacity: Capacity, seed: int) -> dict[str, Any]:
        targets = data.targets
        parameters = {
            "loss_function": _LOSSES[targets.loss].format(targets.loss_parameter),
            "iterations": self.rounds,
            # A symmetric tree learns less than a free one, so it gets a longer step and one more level.
            "learning_rate": resolve(self.learning_rate, 2 * capacity.learning_rate),
            "depth": resolve(self.depth, int(np.log2(capacity.leaves)) + 2),
            "l2_leaf_reg": resolve(self.l2_leaf_reg, capacity.l2),
            "border_count": self.max_bin,
            "one_hot_max_size": self.one_hot_max_size,
            "max_ctr_complexity": self.max_ctr_complexity,
            "counter_calc_method": "SkipTest",
            "model_shrink_rate": 0,  # monotone constraints would turn it on
            "boost_from_average": False,
            "use_best_model": False,
            "random_seed": seed,
            "thread_count": data.threads,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }
        if targets.loss == "log":
            parameters["scale_pos_weight"] = self.scale_pos_weight
        elif targets.loss == "softmax":
            parameters["classes_count"] = targets.y.shape[1]
        return parameters | self._extra_for(data.features)


def _library() -> ModuleType:
    try:
        import catboost
    except ModuleNotFoundError as error:
        raise UserError("CatBoost is not installed. Run: pip install 'outfold[catboost]'") from error
    return catboost


def _pool(values: np.ndarray, categories: Sequence[int], **labels: np.ndarray) -> "catboost.Pool":
    """CatBoost takes categories only as whole numbers or text, so a blank becomes -1."""
    frame = pd.DataFrame(values)
    for at in categories:
        frame[at] = frame[at].fillna(-1).astype(np.int32)
    return _library().Pool(frame, cat_features=list(categories), **labels)


@dataclass(frozen=True)
class _StopAt:
    """A callback. Lowering `iterations` would not do: CatBoost's other defaults follow it."""

    rounds: int

    def after_iteration(self, info: Any) -> bool:
        return bool(info.iteration < self.rounds)


@dataclass
class _Replay:
    """CatBoost cannot add a round at a time, so it trains ahead and its trees are handed out one by one.

    Its own early stopping only guesses how many will be needed. If more are, it grows the same trees again
    and goes further, so the evaluation rows' labels decide nothing here.
    """

    booster: "catboost.CatBoost"
    grow: Callable[[int], "catboost.CatBoost"]
    evaluated: "catboost.Pool | None"
    done: int = 0
    scored: int = 0  # the rounds that `margin` covers
    margin: Any = 0.0

    def add_round(self, descent: Descent | None) -> None:
        self.done += 1
        if self.done > self.booster.tree_count_:
            self.booster = self.grow(2 * self.done)

    def eval_margin(self) -> np.ndarray:
        latest = self.booster.predict(self.evaluated, "RawFormulaVal", self.scored, self.done, thread_count=1)
        self.margin, self.scored = self.margin + latest, self.done
        return self.margin

    def saved(self, rounds: int) -> bytes:
        self.booster.shrink(rounds)
        with tempfile.TemporaryDirectory() as scratch:
            self.booster.save_model(path := str(Path(scratch) / "model.cbm"))
            return Path(path).read_bytes()
