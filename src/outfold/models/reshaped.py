"""Lets any model learn a number on another scale, and less its trend."""

from dataclasses import dataclass, replace

import numpy as np

from outfold.data.table import Features, Targets
from outfold.models.model import FoldData, Model, Trace
from outfold.numerics.power import PowerTransform


@dataclass(frozen=True)
class Trend:
    """A line in time, which goes on past the training rows at a share of its slope."""

    column: str  # the feature that holds the time
    first: float
    last: float
    slope: float
    continuation: float

    def __call__(self, features: Features) -> np.ndarray:
        """(rows, 1), and 0 at the last training time. It goes on only for as long as it was seen."""
        time = np.nan_to_num(self._time(features).astype(np.float64), nan=(self.first + self.last) / 2)
        beyond = (time - self.last).clip(self.first - self.last, self.last - self.first)
        return (self.slope * np.where(beyond > 0, self.continuation * beyond, beyond))[:, None]

    def held_within(self, features: Features) -> Features:
        """With no time later than training's last, so that the model adds no continuation of its own."""
        if not (self._time(features) > self.last).any():
            return features
        features = replace(features, values=features.values.copy())
        np.minimum(time := self._time(features), self.last, out=time)
        return features

    def _time(self, features: Features) -> np.ndarray:
        return features.values[:, features.names.index(self.column)]


@dataclass(frozen=True)
class Shape:
    """What a model learns is power(target) - trend."""

    power: PowerTransform
    trend: Trend | None = None
    smearing: float = 0.0
    # Undoing a power would blow up an estimate from far beyond what was learned.
    highest: float = np.inf

    def learned(self, y: np.ndarray, features: Features) -> np.ndarray:
        return self.power(y.astype(np.float64)) - self.level(features)

    def restored(self, output: np.ndarray, features: Features) -> np.ndarray:
        z = np.minimum(output.astype(np.float64), self.highest) + self.level(features)
        return self.power.mean(z, self.smearing).astype(np.float32)

    def level(self, features: Features) -> np.ndarray | float:
        return 0.0 if self.trend is None else self.trend(features)

    def visible(self, features: Features) -> Features:
        return features if self.trend is None else self.trend.held_within(features)


@dataclass
class Reshaped(Model):
    """`model` learns the target in this `shape`, and its outputs are turned back into the target's units."""

    tasks = ("regression",)

    model: Model
    shape: Shape

    def fit(self, data: FoldData, seed: int) -> Trace | None:
        shape, evaluated = self.shape, data.eval_features
        own = data.shared("reshaped", lambda: self._reshaped(data))
        if (trace := self.model.fit(replace(own, rounds=data.rounds, deadline=data.deadline), seed)) is None:
            return None
        return Trace(
            shape.restored(trace.eval_output, evaluated), trace.rounds, trace.curve, measure=trace.measure
        )

    def predict(self, features: Features) -> np.ndarray:
        return self.shape.restored(self.model.predict(self.shape.visible(features)), features)

    def _reshaped(self, data: FoldData) -> FoldData:
        def learned(targets: Targets, features: Features) -> Targets:
            return replace(targets, y=self.shape.learned(targets.y, features).astype(np.float32))

        return replace(
            data,
            targets=learned(data.targets, data.features),
            eval_features=self.shape.visible(data.eval_features),
            eval_targets=learned(data.eval_targets, data.eval_features),
            restore=lambda output: data.restore(self.shape.restored(output, data.eval_features)),
            made={},
        )
