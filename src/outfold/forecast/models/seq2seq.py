"""Seq2Seq as a model: its settings and inputs. The network itself is in `encoder_decoder`."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from outfold.data.table import Features, Targets
from outfold.forecast.arrays import SeriesArrays, without_history
from outfold.forecast.models.inputs import SoftScaler, draw, known_weight, sampled_fold, stopping_rows
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import require_positive
from outfold.models.model import FoldData, Trace
from outfold.models.networks import Layout, Network

if TYPE_CHECKING:
    from torch import nn


@dataclass(kw_only=True)
class Seq2Seq(Network):
    """Encodes the columns of the kind "window" as a sequence, and takes the others as its context.

    A forecast has one network for all targets and steps, which learns from `max_rows` origins, drawn by
    weight. For classes and numbers, one layer takes the place of the decoder.
    """

    tasks = ("binary", "multiclass", "regression", "forecast")

    max_rows: int
    width: int
    dropout: float
    context_dropout: float
    encoder_width: int = field(default=16, init=False)
    covariate_width: int = field(default=32, init=False)
    # Where `SeriesArrays.window` and `ahead` lie in a row of the network's input.
    window_: np.ndarray = field(init=False, repr=False)  # (days, channels)
    ahead_: np.ndarray = field(init=False, repr=False)  # (steps, channels); empty but for a forecast

    def check(self, targets: Targets) -> None:
        super().check(targets)
        require_positive(self, "max_rows", "width")

    def fit(self, data: FoldData, seed: int) -> Trace:
        if data.targets.task != "forecast":
            self.window_ = np.searchsorted(
                data.features.numeric, SeriesArrays(data.features).positions("window")
            )
            self.ahead_ = np.zeros((0, 0), np.int64)
            return super().fit(data, seed)
        rng = np.random.default_rng(seed)
        train = _sample(data.features, data.targets, self.max_rows, rng)
        stopping = _sample(*stopping_rows(data), self.max_rows // 8, rng)
        own = sampled_fold(train, stopping, data.threads, data.rounds)
        features, arrays = own.features, SeriesArrays(own.features)
        self.window_ = np.searchsorted(features.numeric, arrays.positions("window"))
        self.ahead_ = np.searchsorted(features.numeric, arrays.positions("ahead"))
        scaler = SoftScaler.fit(features.values[:, features.numeric])
        own.made["dense"] = replace(DenseEncoder.fit(features), scaler=scaler)
        trace = super().fit(own, seed)
        return replace(trace, eval_output=self.predict(data.eval_features)) if data.stops else trace

    def predict(self, features: Features) -> np.ndarray:
        return super().predict(features.select(without_history(features)) if self.ahead_.size else features)

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.forecast.models.encoder_decoder import Encoder, EncoderDecoder

        return EncoderDecoder(self, layout) if self.ahead_.size else Encoder(self, layout)


def _sample(
    features: Features, targets: Targets, count: int, rng: np.random.Generator
) -> tuple[Features, Targets]:
    weight = known_weight(targets)
    rows, chance = draw(weight.sum(axis=1), count, rng)
    weight = weight[rows] / chance[:, None]
    weight *= weight.size / (weight.sum() or 1)
    sample = features.take(rows).select(without_history(features))
    return sample, replace(targets.take(rows), weight=weight.astype(np.float32))
