"""LightGBM, given arrays, because it refuses some column names and ignores their order."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from outfold.data.table import Loss, Targets
from outfold.errors import UserError, nearest
from outfold.models.auto_parameters import Capacity
from outfold.models.boosted import Boosted, Descent, Growing
from outfold.models.iterative import Auto, resolve
from outfold.models.losses import LOG_LINKED
from outfold.models.model import FoldData, resolve_auto
from outfold.numerics.categories import category_limits, category_positions
from outfold.numerics.links import logit
from outfold.startup import lightgbm_core

if TYPE_CHECKING:
    import lightgbm

# LightGBM knows the other losses by our names.
_OBJECTIVES = {"log": "binary", "softmax": "multiclass", "squared": "l2", "absolute": "l1"}
# Parameters that outfold sets itself, and what to use in their place.
_OURS = {
    "num_iterations": "rounds",
    "early_stopping_round": "patience",
    "metric": "stop_on",
    "seed": "the top-level key seeds",
    "num_threads": "engine.cores",
    "categorical_feature": "dataset.categorical",
    "num_class": "dataset.task",
    "tweedie_variance_power": "task.power",
}
_CHANGES_OUTPUT = (
    "LightGBM applies it outside the trees, so the saved model would differ from the validated one"
)
_COUNTS_COLUMNS = "Its file counts columns by position, and feature steps move them"
# Parameters that cannot work here: the values that do no harm, why the others do, and the way out.
_REFUSED: dict[str, tuple[tuple[object, ...], str, str]] = {
    "boosting": (("gbdt", "gbrt", "goss"), _CHANGES_OUTPUT, "For a forest, use model=forest."),
    "reg_sqrt": ((False,), _CHANGES_OUTPUT, "Use task.transform=sqrt."),
    "sigmoid": ((1,), _CHANGES_OUTPUT, "Change learning_rate instead."),
    "forcedsplits_filename": (("",), _COUNTS_COLUMNS, "Leave it out."),
    "forcedbins_filename": (("",), _COUNTS_COLUMNS, "Use max_bin_by_feature."),
}
_ROWS_FOR_THREADS = 1000
_ROWS_FOR_BINS = 20_000


@dataclass(kw_only=True)
class LightGBM(Boosted):
    family = "lightgbm"
    column_settings: ClassVar[dict[str, object]] = {
        "monotone_constraints": 0,
        "interaction_constraints": None,
        "feature_contri": 1.0,
        "cegb_penalty_feature_lazy": 0.0,
        "cegb_penalty_feature_coupled": 0.0,
        "max_bin_by_feature": None,  # max_bin
    }

    num_leaves: int | Auto
    min_data_in_leaf: int | Auto
    lambda_l2: float | Auto
    feature_fraction: float | Auto
    bagging_fraction: float
    extra_trees: bool

    @property
    def seeded(self) -> bool:
        sampled = self.feature_fraction != 1 or self.bagging_fraction != 1 or self.objective == "pairwise"
        return sampled or self.extra_trees or bool(self.extra)

    def check(self, targets: Targets) -> None:
        super().check(targets)
        for key, value in self.extra.items():
            if key not in (main_name := _main_names()):
                raise UserError(
                    f"LightGBM has no parameter '{key}'. {nearest(key, [*vars(self), *main_name])}"
                )
            # LightGBM would let our setting win over the alias in silence.
            if (name := main_name[key]) in _OURS or name in vars(self):
                raise UserError(f"In place of '{key}', set {_OURS.get(name, name)}.")
            if name in _REFUSED and value not in _REFUSED[name][0]:
                raise UserError("{}={} cannot be used. {}. {}".format(key, value, *_REFUSED[name][1:]))

    def margin(self, values: np.ndarray) -> np.ndarray:
        threads = 0 if len(values) > _ROWS_FOR_THREADS else 1
        return np.asarray(self._booster.predict(values, raw_score=True, num_threads=threads))

    @cached_property
    def _booster(self) -> "lightgbm.Booster":
        return lightgbm_core().Booster(model_str=self.booster_.decode())

    def _main_name(self, key: str) -> str:
        return name if (name := _main_names().get(key, key)) in self.column_settings else key

    def _start(
        self, data: FoldData, label: np.ndarray, eval_label: np.ndarray, capacity: Capacity, seed: int
    ) -> Growing:
        lightgbm = lightgbm_core()
        binning: dict[str, Any] = {
            "max_bin": self.max_bin,
            "feature_pre_filter": False,  # it would tie the bins to one min_data_in_leaf
            "bin_construct_sample_cnt": _ROWS_FOR_BINS,
            "data_random_seed": 0,
            "verbose": -1,
        } | self._extra_for(data.features)
        if bins := binning.get("max_bin_by_feature"):
            binning["max_bin_by_feature"] = [each or self.max_bin for each in bins]

        def make_bins() -> tuple[Any, Any]:
            train = lightgbm.Dataset(
                data.features.values,
                label,
                weight=data.targets.weight[:, 0],
                categorical_feature=category_positions(data.features),
                params=binning | {"num_threads": data.threads},
            ).construct()
            return train, train.create_valid(data.eval_features.values, eval_label, params=train.params)

        resolve_auto(self, **(parameters := self._parameters(data, capacity, seed)))
        try:
            train, evaluated = data.shared(("lightgbm", repr(binning)), make_bins)
            booster = lightgbm.Booster(parameters | binning, train)
        except lightgbm.basic.LightGBMError as error:
            raise UserError(f"LightGBM refused its settings: {str(error).strip()}") from error
        if len(eval_label):
            booster.add_valid(evaluated, "held")
        return _Growing(booster, data.targets.loss if self.objective == "loss" else None)

    def _parameters(self, data: FoldData, capacity: Capacity, seed: int) -> dict[str, Any]:
        boldness = 1.5 if self.extra_trees else 1  # random split points already hold a tree back
        loss, parameter = data.targets.loss, data.targets.loss_parameter
        return {
            "objective": _OBJECTIVES.get(loss, loss) if self.objective == "loss" else "none",
            "num_class": data.targets.y.shape[1],
            "alpha": parameter if loss == "quantile" else 1.0,  # else Huber's bend, in standard deviations
            **({"tweedie_variance_power": parameter} if loss == "tweedie" else {}),
            "scale_pos_weight": self.scale_pos_weight,
            "learning_rate": resolve(self.learning_rate, capacity.learning_rate * boldness),
            "num_leaves": resolve(self.num_leaves, capacity.leaves),
            "min_data_in_leaf": resolve(self.min_data_in_leaf, round(capacity.leaf_rows / boldness)),
            "lambda_l2": resolve(self.lambda_l2, capacity.l2),
            "feature_fraction": resolve(self.feature_fraction, capacity.column_share),
            "bagging_fraction": self.bagging_fraction,
            "bagging_freq": int(self.bagging_fraction < 1),
            "extra_trees": self.extra_trees,
            **category_limits(data.features, data.targets.y),
            "metric": "none",
            "seed": seed,
            "num_threads": data.threads,
            "deterministic": True,
            "force_col_wise": True,
        }


@cache
def _main_names() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    return {
        alias: name for name, others in _ConfigAliases._get_all_param_aliases().items() for alias in others
    }


@dataclass(frozen=True)
class _Growing:
    booster: "lightgbm.Booster"
    loss: Loss | None
    # After each round, how many have left trees. One that finds no split leaves none.
    iterations: list[int] = field(default_factory=list)

    def add_round(self, descent: Descent | None) -> None:
        self.booster.update(fobj=descent and (lambda margin, _: descent(margin)))
        self.iterations.append(self.booster.current_iteration())

    def eval_margin(self) -> np.ndarray:
        # An evaluation callback is the public way to LightGBM's running scores. It gets probabilities.
        seen: list[np.ndarray] = []

        def keep(output: np.ndarray, _: object) -> tuple[str, float, bool]:
            seen.append(output)
            return "", 0.0, False

        self.booster.eval_valid(keep)
        if self.loss in ("softmax", *LOG_LINKED):
            return np.log(np.maximum(seen[0], 1e-30))
        return logit(seen[0]) if self.loss == "log" else seen[0]

    def saved(self, rounds: int) -> bytes:
        return self.booster.model_to_string(num_iteration=self.iterations[rounds - 1]).encode()
