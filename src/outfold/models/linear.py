"""A ridge-penalised linear model. It errs differently from trees, and it extrapolates steadily."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from outfold.data.table import Features, row_chunks
from outfold.models.auto_parameters import dense_encoder
from outfold.models.dense import DenseEncoder
from outfold.models.losses import Link, row_losses
from outfold.models.model import FoldData, Model, Trace
from outfold.models.own_scale import OwnScale
from outfold.models.stopping import EarlyStopping


@dataclass(kw_only=True)
class Linear(Model):
    """Walks from the strongest penalty to the weakest, and lets early stopping pick one.

    Numbers enter by their ranks. In regression, those that the target follows also enter in their own units.
    """

    family = "dense"

    penalties: list[float]
    max_cells: int  # of the training matrix; a linear model gains nothing from more
    encoder_: DenseEncoder = field(init=False, repr=False)
    own_scale_: OwnScale | None = field(init=False, repr=False, default=None)
    link_: Link = field(init=False, repr=False)
    coefficients_: np.ndarray = field(
        init=False, repr=False
    )  # (1 + columns, outputs); the first row is the intercept

    @property
    def seeded(self) -> bool:
        return False

    def fit(self, data: FoldData, seed: int) -> Trace:
        from scipy.optimize import minimize

        self.encoder_ = dense_encoder(data)
        if not data.targets.has_classes:
            self.own_scale_ = OwnScale.choose(data.features, data.targets, self.encoder_)
        evaluated = self._inputs(data.eval_features.values)
        width = evaluated.shape[1]
        rows = np.arange(0, len(data.features), -(-len(data.features) * width // self.max_cells))
        inputs = self._inputs(data.features.values[rows])
        targets, self.link_ = data.targets.take(rows), Link.fit(data.targets)
        shape = (1 + width, targets.y.shape[1])

        def loss_and_gradient(flat: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
            coefficients = flat.reshape(shape)
            output = self._output(inputs, coefficients.astype(np.float32))
            residual = ((output - targets.y) / self.link_.scale * targets.weight).astype(np.float32)
            if targets.has_classes:
                loss = row_losses(targets, output, 1.0).sum(dtype=np.float64)
            else:
                loss = np.sum(residual**2 / targets.weight, dtype=np.float64) / 2
            gradient = np.vstack([residual.sum(axis=0), inputs.T @ residual + penalty * coefficients[1:]])
            return (loss + penalty * np.sum(coefficients[1:] ** 2) / 2) / len(rows), gradient.ravel() / len(
                rows
            )

        stopping = EarlyStopping(data, "loss", patience=1, spread=self.link_.scale)
        coefficients = np.zeros(shape)
        for done, penalty in enumerate(sorted(self.penalties, reverse=True), 1):
            options = {"maxiter": 30, "ftol": 1e-6}
            found = minimize(
                loss_and_gradient, coefficients.ravel(), (penalty,), "L-BFGS-B", True, options=options
            )
            coefficients = found.x.reshape(shape)
            finished = stopping.should_stop(done, partial(self._output, evaluated, coefficients))
            if stopping.best_round == done:
                self.coefficients_ = coefficients
            if finished:
                break
        return stopping.trace

    def predict(self, features: Features) -> np.ndarray:
        chunks = row_chunks(len(features), len(self.coefficients_))
        return np.concatenate(
            [self._output(self._inputs(features.values[rows]), self.coefficients_) for rows in chunks]
        )

    def _inputs(self, values: np.ndarray) -> np.ndarray:
        ranked = self.encoder_(values)
        return ranked if self.own_scale_ is None else np.hstack([ranked, self.own_scale_(values)])

    def _output(self, inputs: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        return self.link_(coefficients[0] + inputs @ coefficients[1:])
