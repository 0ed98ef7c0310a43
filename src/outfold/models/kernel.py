"""Kernel ridge regression. Where the signal is smooth, it needs far fewer rows than trees do."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from outfold.data.table import Features, Table, Targets, row_chunks
from outfold.models.auto_parameters import dense_encoder
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import require_positive
from outfold.models.model import FoldData, Model
from outfold.models.stopping import require_time
from outfold.numerics.gaussian_process import fit_scales, matern, solve
from outfold.numerics.links import probability_of
from outfold.numerics.logistic import fit_logistic

_MOST_COLUMNS = 200  # those that correlate most with the target


@dataclass(kw_only=True)
class Kernel(Model):
    """The mean of a Gaussian process with a Matérn 3/2 kernel. conf/model/kernel.yaml explains the settings.

    Each column's scale, and the noise, are those that make a sample of the training rows likeliest. Classes
    are learned as numbers, which leave-one-out predictions then turn into probabilities.
    """

    family = "kernel"

    max_rows: int
    search_rows: int
    search_steps: int
    prior: float
    skip_above_rows: int | None
    encoder_: DenseEncoder = field(init=False, repr=False)
    columns_: np.ndarray = field(init=False, repr=False)  # of the encoder's
    scales_: np.ndarray = field(init=False, repr=False)
    rows_: np.ndarray = field(init=False, repr=False)  # (rows, columns), scaled
    dual_: np.ndarray = field(init=False, repr=False)  # (rows, outputs)
    offset_: np.ndarray = field(init=False, repr=False)
    has_classes_: bool = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return self.skip_above_rows is None or len(table) <= self.skip_above_rows

    def check(self, targets: Targets) -> None:
        require_positive(self, "max_rows", "search_rows", "search_steps")

    def fit(self, data: FoldData, seed: int) -> None:
        self.encoder_ = dense_encoder(data).with_own_scale(data.features)
        if len(data.features.numeric):  # large categories come in by their encodings
            self.encoder_ = self.encoder_.with_embeddings(data.features)
        self.has_classes_ = data.targets.has_classes
        rows = np.random.default_rng(seed).permutation(len(data.features))[: self.max_rows]
        x, y, weight = (
            self.encoder_(data.features.values[rows]),
            data.targets.y[rows],
            data.targets.weight[rows, 0],
        )
        mean = np.average(y.astype(np.float64), axis=0, weights=weight)
        spread = float((y - mean).std()) or 1.0
        standard = ((y - mean) / spread).astype(np.float32)

        self.columns_ = _most_correlated(x, standard)
        x, sample = x[:, self.columns_], slice(self.search_rows)
        self.scales_, noise = fit_scales(
            x[sample], standard[sample], self.search_steps, self.prior, partial(require_time, data.deadline)
        )
        self.rows_ = (x * self.scales_).astype(np.float32)
        dual, left_out = solve(self.rows_, standard, noise / np.maximum(weight, 1e-6), self.has_classes_)
        if left_out is None:
            self.dual_, self.offset_ = spread * dual.astype(np.float64), mean
        else:
            slope, self.offset_ = fit_logistic(left_out[:, :, None].astype(np.float64), y, least_slope=0)
            self.dual_ = slope * dual

    def predict(self, features: Features) -> np.ndarray:
        chunks = row_chunks(len(features), len(self.encoder_.sources))
        margin = np.concatenate([self._margin(features.values[rows]) for rows in chunks])
        return (probability_of(margin) if self.has_classes_ else margin).astype(np.float32)

    def _margin(self, values: np.ndarray) -> np.ndarray:
        # Distances and sums are in float64, since large coefficients of both signs cancel.
        scaled = self.encoder_(values)[:, self.columns_] * self.scales_
        parts = (
            matern(scaled[rows], self._precise_rows) for rows in row_chunks(len(scaled), len(self.rows_))
        )
        return self.offset_ + np.concatenate([kernel @ self.dual_ for kernel in parts])

    @cached_property
    def _precise_rows(self) -> np.ndarray:
        return self.rows_.astype(np.float64)


def _most_correlated(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`y` has mean 0."""
    strength = ((x.T @ y) ** 2).sum(axis=1) / np.maximum(x.var(axis=0), 1e-9)
    return np.sort(np.argsort(-strength, kind="stable")[:_MOST_COLUMNS])
