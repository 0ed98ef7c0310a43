"""Support vector regression on the log of the ratio of change."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Features, Targets, row_chunks
from outfold.forecast.arrays import without_history
from outfold.forecast.models.inputs import SoftScaler, draw, known_weight
from outfold.models.iterative import require_positive
from outfold.models.model import FoldData, Model


@dataclass(kw_only=True)
class SVR(Model):
    """Its cost grows with the square of the rows, so it learns from `max_rows` of them, drawn by weight.
    All outputs share those rows, and so one kernel matrix."""

    tasks = ("forecast",)

    max_rows: int
    C: float
    epsilon: float  # in standard deviations of the output
    gamma: float  # of the RBF kernel, times the number of columns
    scaler_: SoftScaler = field(init=False, repr=False)
    support_: np.ndarray = field(init=False, repr=False)  # (rows, columns)
    dual_: np.ndarray = field(init=False, repr=False)  # (rows, outputs)
    intercept_: np.ndarray = field(init=False, repr=False)

    def check(self, targets: Targets) -> None:
        require_positive(self, "max_rows", "C", "epsilon", "gamma")

    def fit(self, data: FoldData, seed: int) -> None:
        from sklearn import svm

        rows, _ = draw(known_weight(data.targets).sum(axis=1), self.max_rows, np.random.default_rng(seed))
        values, y = _numbers(data.features.take(rows)), data.targets.y[rows]
        self.scaler_ = SoftScaler.fit(values)
        self.support_ = self.scaler_(values)
        kernel = self._kernel(self.support_).astype(np.float64)
        self.dual_, self.intercept_ = np.zeros(y.shape), np.zeros(y.shape[1])
        for output, label in enumerate(y.T):
            if len(known := np.flatnonzero(~np.isnan(label))):
                spread = label[known].std() or 1.0
                machine = svm.SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon)
                machine.fit(kernel[np.ix_(known, known)], label[known] / spread)
                self.dual_[known[machine.support_], output] = spread * machine.dual_coef_[0]
                self.intercept_[output] = spread * machine.intercept_[0]

    def predict(self, features: Features) -> np.ndarray:
        chunks = row_chunks(len(features), len(self.support_), cells=1 << 20)
        parts = [self._kernel(self.scaler_(_numbers(features.take(rows)))) @ self.dual_ for rows in chunks]
        return (np.concatenate(parts) + self.intercept_).astype(np.float32)

    def _kernel(self, scaled: np.ndarray) -> np.ndarray:
        squared = (
            (scaled**2).sum(axis=1)[:, None] + (self.support_**2).sum(axis=1) - 2 * scaled @ self.support_.T
        )
        return np.exp(squared * (-self.gamma / scaled.shape[1]))


def _numbers(features: Features) -> np.ndarray:
    return features.values.take(np.intersect1d(without_history(features), features.numeric), axis=1)
