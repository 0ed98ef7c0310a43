"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outfold.data.table import Features, Targets
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder
from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData, Model


@dataclass
class SklearnModel(Model):
    """The estimator gets RankGauss numbers and one-hot categories, so it never meets a blank."""

    estimator: Any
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
        self.estimator.set_params(**dict.fromkeys(self._seed_keys, seed))
        y, weight = data.targets.y, data.targets.weight[:, 0]
        self.classes_ = 0 if data.targets.task == "regression" else max(y.shape[1], 2)
        self.estimator.fit(
            self.encoder_(data.features.values),
            data.targets.truth.target if self.classes_ else y[:, 0],
            **({"sample_weight": weight} if np.ptp(weight) else {}),
        )

    def predict(self, features: Features) -> np.ndarray:
        inputs = self.encoder_(features.values)
        if not self.classes_:
            return self.estimator.predict(inputs).reshape(-1, 1)
        probability = np.zeros((len(inputs), self.classes_), np.float32)
        probability[:, self.estimator.classes_] = self.estimator.predict_proba(inputs)
        return probability[:, 1:] if self.classes_ == 2 else probability

    def _takes_weights(self) -> bool:
        from sklearn.utils.validation import has_fit_parameter

        return has_fit_parameter(self.estimator, "sample_weight")
