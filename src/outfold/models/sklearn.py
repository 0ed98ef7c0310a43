"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from outfold.data.table import Features, Targets
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder
from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData, Model, resolve_auto


@dataclass
class SklearnModel(Model):
    """Fits a scikit-learn estimator, with the run's seeds and weights. Categories come one-hot.

    Parameters
    ----------
    estimator : a regressor, or a classifier with `predict_proba`
    inputs : the form of the numbers. rank_gauss makes each column normal, with no blanks. plain leaves them
        as they are, and fills blanks with medians only if the estimator refuses NaN. auto is plain for
        scikit-learn's trees, forests and gradient boosting.
    """

    estimator: Any
    inputs: Literal["auto", "rank_gauss", "plain"] = "auto"
    fill_: np.ndarray | None = field(default=None, init=False, repr=False)  # for blanks in plain inputs
    encoder_: DenseEncoder = field(init=False, repr=False)
    classes_: int = field(init=False, repr=False)

    @property
    def seeded(self) -> bool:
        return bool(self._seed_keys)

    @property
    def _seed_keys(self) -> list[str]:
        return [key for key in self.estimator.get_params() if key.endswith("random_state")]

    def check(self, targets: Targets) -> None:
        from sklearn.base import is_regressor

        name = type(self.estimator).__name__
        if targets.task == "regression" and not is_regressor(self.estimator):
            raise UserError(f"{name} is not a regressor, and the task is regression. Choose a regressor.")
        if targets.task != "regression" and not hasattr(self.estimator, "predict_proba"):
            raise UserError(f"{name} gives no class probabilities. Choose a classifier with predict_proba.")
        if np.ptp(targets.weight) and not self._takes_weights():
            raise UserError(f"{name} takes no sample weights. Set weights=none, or choose another estimator.")

    def fit(self, data: FoldData, seed: int) -> None:
        self.encoder_ = dense_encoder(data)
        resolve_auto(self, inputs="plain" if _is_made_of_trees(self.estimator) else "rank_gauss")
        if self.inputs == "plain" and not self._takes_blanks():
            numbers = data.features.values.take(self.encoder_.numeric, axis=1)
            self.fill_ = np.ma.median(np.ma.masked_invalid(numbers), axis=0).filled(0)
        self.estimator.set_params(**dict.fromkeys(self._seed_keys, seed))
        y, weight = data.targets.y, data.targets.weight[:, 0]
        self.classes_ = 0 if data.targets.task == "regression" else max(y.shape[1], 2)
        self.estimator.fit(
            self._encode(data.features.values),
            data.targets.truth.target if self.classes_ else y[:, 0],
            **({"sample_weight": weight} if np.ptp(weight) else {}),
        )

    def predict(self, features: Features) -> np.ndarray:
        inputs = self._encode(features.values)
        if not self.classes_:
            return self.estimator.predict(inputs).reshape(-1, 1)
        probability = np.zeros((len(inputs), self.classes_), np.float32)
        probability[:, self.estimator.classes_] = self.estimator.predict_proba(inputs)
        return probability[:, 1:] if self.classes_ == 2 else probability

    def _encode(self, values: np.ndarray) -> np.ndarray:
        if self.inputs == "rank_gauss":
            return self.encoder_(values)
        numbers = values.take(self.encoder_.numeric, axis=1)
        filled = np.where(np.isfinite(numbers), numbers, np.nan if self.fill_ is None else self.fill_)
        return self.encoder_.with_flags(filled, values)

    def _takes_blanks(self) -> bool:
        from sklearn.utils import get_tags

        return get_tags(self.estimator).input_tags.allow_nan

    def _takes_weights(self) -> bool:
        from sklearn.utils.validation import has_fit_parameter

        return has_fit_parameter(self.estimator, "sample_weight")


def _is_made_of_trees(estimator: Any) -> bool:
    kinds = ("DecisionTree", "ExtraTrees", "RandomForest", "GradientBoosting", "HistGradientBoosting")
    own = (kind.__name__ for kind in type(estimator).__mro__ if kind.__module__.startswith("sklearn."))
    return any(name.startswith(kinds) for name in own)
