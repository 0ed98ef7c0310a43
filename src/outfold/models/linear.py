"""A ridge-penalised linear model. It errs differently from trees, and it extrapolates steadily."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from outfold.data.table import Features, Targets, row_chunks
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder
from outfold.models.dense import DenseEncoder
from outfold.models.losses import Link
from outfold.models.model import FoldData, Model, Trace
from outfold.models.own_scale import OwnScale
from outfold.models.stopping import EarlyStopping
from outfold.numerics.links import TINY

_STEPS_PER_PENALTY = 30  # 100 gave no steady gain on nine public tables, and took longer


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
    coefficients_: np.ndarray = field(init=False, repr=False)  # (1 + columns, outputs), the intercept first

    @property
    def seeded(self) -> bool:
        return False

    def check(self, targets: Targets) -> None:
        if not self.penalties or min(self.penalties) < 0:
            raise UserError(f"penalties is {self.penalties}. Give numbers from 0 up, as in [300,30,3].")

    def fit(self, data: FoldData, seed: int) -> Trace:
        self.encoder_ = dense_encoder(data)
        if not data.targets.has_classes:
            self.own_scale_ = OwnScale.choose(data.features, data.targets, self.encoder_)
        evaluated = self._inputs(data.eval_features.values)
        width = evaluated.shape[1]
        rows = np.arange(0, len(data.features), -(-len(data.features) * width // self.max_cells))
        inputs = self._inputs(data.features.values[rows])
        targets, self.link_ = data.targets.take(rows), Link.fit(data.targets)
        path = _logistic_path if targets.has_classes else _ridge_path
        stopping = EarlyStopping(data, "loss", patience=1, spread=self.link_.scale)
        for done, fitted in enumerate(path(inputs, targets, sorted(self.penalties, reverse=True)), 1):
            coefficients = np.vstack([fitted[0] - self.link_.offset, fitted[1:]]) / self.link_.scale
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


def _ridge_path(inputs: np.ndarray, targets: Targets, penalties: list[float]) -> Iterator[np.ndarray]:
    """For each penalty, the intercept and the coefficients in the target's units: (1 + columns, 1)."""
    from sklearn.linear_model import Ridge

    for penalty in penalties:
        # The default solver's time grows with the cube of the columns.
        ridge = Ridge(penalty, solver="lsqr").fit(inputs, targets.y[:, 0], targets.weight[:, 0])
        yield np.append(ridge.intercept_, ridge.coef_)[:, None]


def _logistic_path(inputs: np.ndarray, targets: Targets, penalties: list[float]) -> Iterator[np.ndarray]:
    """For each penalty, the intercepts and the coefficients in log odds: (1 + columns, outputs)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    outputs = targets.y.shape[1]
    labels = targets.y[:, 0] if outputs == 1 else targets.y.argmax(axis=1)
    # A class that these rows lack still needs its output, so it gets one row of next to no weight.
    lacking = np.setdiff1d(np.arange(max(outputs, 2)), labels)
    inputs, labels = np.pad(inputs, ((0, len(lacking)), (0, 0))), np.append(labels, lacking)
    weight = np.append(targets.weight, np.full(len(lacking), TINY))
    model = LogisticRegression(max_iter=_STEPS_PER_PENALTY, warm_start=True)
    for penalty in penalties:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "'C' was deprecated")  # from scikit-learn 1.10; gone in 1.14
            model.set_params(C=1 / max(penalty, TINY)).fit(inputs, labels, weight)
        fitted = np.vstack([model.intercept_, model.coef_.T])
        yield np.hstack([-fitted, fitted]) / 2 if outputs == 2 else fitted  # for two classes it fits one
