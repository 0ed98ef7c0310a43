"""XGBoost, through its native interface."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from outfold.data.table import Features, Targets
from outfold.errors import UserError, nearest
from outfold.models.auto_parameters import Capacity
from outfold.models.boosted import Boosted, Descent, Growing
from outfold.models.gpus import own_gpu, visible_gpus
from outfold.models.iterative import Auto, resolve
from outfold.models.model import FoldData, resolve_auto

if TYPE_CHECKING:
    import xgboost

_OBJECTIVES = {
    "log": "binary:logistic",
    "softmax": "multi:softprob",
    "squared": "reg:squarederror",
    "absolute": "reg:absoluteerror",
    "huber": "reg:pseudohubererror",
    "poisson": "count:poisson",
    "tweedie": "reg:tweedie",
    "quantile": "reg:quantileerror",
}
_LOSS_PARAMETERS = {"tweedie": "tweedie_variance_power", "quantile": "quantile_alpha"}
# Parameters that outfold sets itself, or aliases of them, and what to use in their place.
_OURS = {
    "n_estimators": "rounds",
    "early_stopping_rounds": "patience",
    "eval_metric": "stop_on",
    "random_state": "the top-level key seeds",
    "n_jobs": "engine.cores",
    "tweedie_variance_power": "task.power",
    "quantile_alpha": "task.quantile",
    "eta": "learning_rate",
    "lambda": "reg_lambda",
}


@dataclass(kw_only=True)
class XGBoost(Boosted):
    family = "xgboost"
    column_settings: ClassVar[dict[str, object]] = {
        "monotone_constraints": 0,
        "interaction_constraints": None,
    }

    max_depth: int | Auto
    min_child_weight: float | Auto
    reg_lambda: float | Auto
    colsample_bytree: float | Auto
    subsample: float
    device: str

    @property
    def seeded(self) -> bool:
        return (
            self.colsample_bytree != 1
            or self.subsample != 1
            or self.objective == "pairwise"
            or bool(self.extra)
        )

    def check(self, targets: Targets) -> None:
        super().check(targets)
        if not self.extra:
            return
        from xgboost import XGBModel

        known = [*vars(self), *XGBModel().get_xgb_params(), "alpha", "min_split_loss", "huber_slope"]
        for key in self.extra:
            if key in _OURS:
                raise UserError(f"In place of '{key}', set {_OURS[key]}.")
            if key not in known:
                raise UserError(f"XGBoost has no parameter '{key}'. {nearest(key, known)}")
        if self.extra.get("booster", "gbtree") != "gbtree":
            raise UserError(
                f"booster={self.extra['booster']} keeps no best round. Use model=linear, or trees."
            )

    def margin(self, values: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(values, predict_type="margin")

    @cached_property
    def _booster(self) -> "xgboost.Booster":
        import xgboost

        return xgboost.Booster({"device": "cpu"}, model_file=bytearray(self.booster_))

    def _start(
        self, data: FoldData, label: np.ndarray, eval_label: np.ndarray, capacity: Capacity, seed: int
    ) -> Growing:
        import xgboost

        resolve_auto(self, **(parameters := self._parameters(data, capacity, seed)))
        binned = parameters.get("tree_method") not in ("exact", "approx")  # those two read the values

        def make_bins() -> tuple[xgboost.DMatrix, xgboost.DMatrix]:
            options = matrix_options(data.features, data.threads)
            matrix = partial(xgboost.QuantileDMatrix, max_bin=self.max_bin) if binned else xgboost.DMatrix
            train = matrix(data.features.values, label, weight=data.targets.weight[:, 0], **options)
            return train, xgboost.DMatrix(data.eval_features.values, eval_label, **options)

        try:
            train, evaluated = data.shared(("xgboost", self.max_bin, binned), make_bins)
            booster = xgboost.Booster(parameters, [train, evaluated])
            with warnings.catch_warnings(action="ignore"):  # of a GPU that turns out to be unusable
                booster.save_config()  # settings are checked at first use
        except xgboost.core.XGBoostError as error:
            raise _refusal(error) from error
        return _Growing(booster, train, evaluated)

    def _parameters(self, data: FoldData, capacity: Capacity, seed: int) -> dict[str, Any]:
        targets = data.targets
        # XGBoost sizes a leaf by its hessians, not its rows.
        row_hessian = float(targets.y.var(axis=0).mean()) if targets.has_classes else 1.0
        parameters = {
            "objective": _OBJECTIVES[targets.loss],
            "learning_rate": resolve(self.learning_rate, capacity.learning_rate),
            "max_depth": resolve(self.max_depth, int(np.log2(capacity.leaves)) + 1),
            "min_child_weight": resolve(self.min_child_weight, capacity.leaf_rows * row_hessian / 2),
            "reg_lambda": resolve(self.reg_lambda, capacity.l2),
            "colsample_bytree": resolve(self.colsample_bytree, capacity.column_share),
            "subsample": self.subsample,
            "max_bin": self.max_bin,
            "device": resolve(self.device, own_gpu(visible_gpus())),
            "seed": seed,
            "nthread": data.threads,
        }
        if self.objective != "loss":
            parameters |= {"objective": "reg:squarederror", "base_score": 0.0}
        elif targets.loss == "log":
            parameters["scale_pos_weight"] = self.scale_pos_weight
        elif targets.loss == "softmax":
            parameters["num_class"] = targets.y.shape[1]
        elif targets.loss in _LOSS_PARAMETERS:
            parameters[_LOSS_PARAMETERS[targets.loss]] = targets.loss_parameter
        extra = self._extra_for(data.features)
        if "monotone_constraints" in extra:
            extra["monotone_constraints"] = tuple(extra["monotone_constraints"])
        if "interaction_constraints" in extra:  # as a list, it would be read as names
            extra["interaction_constraints"] = json.dumps(extra["interaction_constraints"])
        return parameters | extra


def matrix_options(features: Features, threads: int) -> dict[str, Any]:
    types = ["c" if column.categories else "q" for column in features.columns]
    return {"feature_types": types, "enable_categorical": True, "nthread": threads}


def _refusal(error: Exception) -> UserError:
    return UserError(f"XGBoost refused its settings: {str(error).splitlines()[0]}")


@dataclass
class _Growing:
    booster: "xgboost.Booster"
    train: "xgboost.DMatrix"
    evaluated: "xgboost.DMatrix"
    done: int = 0

    def add_round(self, descent: Descent | None) -> None:
        from xgboost.core import XGBoostError

        try:
            self.booster.update(self.train, self.done, descent and (lambda margin, _: descent(margin)))
        except XGBoostError as error:  # some settings are checked only when a tree is grown
            raise _refusal(error) from error
        self.done += 1

    def eval_margin(self) -> np.ndarray:
        return self.booster.predict(self.evaluated, output_margin=True)

    def saved(self, rounds: int) -> bytes:
        return bytes(self.booster[:rounds].save_raw("ubj"))
