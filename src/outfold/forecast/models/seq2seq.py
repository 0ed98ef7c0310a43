"""Seq2Seq as a model: its settings and inputs. The network itself is in `nets.seq2seq`."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from outfold.data.table import Features, Targets
from outfold.forecast.models.inputs import (
    SoftScaler,
    across_series,
    draw,
    known_weight,
    narrowed,
    positions,
    watched,
)
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import require_positive
from outfold.models.model import FoldData, Trace
from outfold.models.networks import Layout, Network

if TYPE_CHECKING:
    from torch import nn


@dataclass(kw_only=True)
class Seq2Seq(Network):
    tasks = ("forecast",)

    max_rows: int
    width: int
    dropout: float
    context_dropout: float
    encoder_width: int = field(default=16, init=False)
    covariate_width: int = field(default=32, init=False)
    window_: np.ndarray = field(
        init=False, repr=False
    )  # (days, channels) of the encoded columns, oldest first
    ahead_: np.ndarray = field(init=False, repr=False)  # (steps, channels)

    def check(self, targets: Targets) -> None:
        super().check(targets)
        require_positive(self, "max_rows", "width")

    def fit(self, data: FoldData, seed: int) -> Trace:
        rng = np.random.default_rng(seed)
        train = _sample(data.features, data.targets, self.max_rows, rng)
        own = narrowed(train, _sample(*watched(data), self.max_rows // 8, rng), data.threads, data.rounds)
        features = own.features
        self.window_ = np.searchsorted(features.numeric, positions(features, "lag")[::-1])
        self.ahead_ = np.searchsorted(features.numeric, positions(features, "ahead"))
        scaler = SoftScaler.fit(features.values[:, features.numeric])
        own.made["dense"] = replace(DenseEncoder.fit(features), rank_gauss=scaler)  # type: ignore[arg-type]
        trace = super().fit(own, seed)
        return replace(trace, eval_output=self.predict(data.eval_features)) if data.stops else trace

    def predict(self, features: Features) -> np.ndarray:
        return super().predict(features.select(across_series(features)))

    def build(self, layout: Layout) -> "nn.Module":
        from outfold.forecast.models.encoder_decoder import EncoderDecoder

        return EncoderDecoder(self, layout)


def _sample(
    features: Features, targets: Targets, count: int, rng: np.random.Generator
) -> tuple[Features, Targets]:
    weight = known_weight(targets)
    rows, chance = draw(weight.sum(axis=1), count, rng)
    weight = weight[rows] / chance[:, None]
    weight *= weight.size / (weight.sum() or 1)
    sample = features.take(rows).select(across_series(features))
    return sample, replace(targets.take(rows), weight=weight.astype(np.float32))
