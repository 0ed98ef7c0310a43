"""Lets a model that knows only the squared loss serve the Poisson, Tweedie and quantile losses."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Features, Table, Targets
from outfold.models.model import FoldData, Model, Trace
from outfold.numerics.error_quantiles import ErrorQuantiles

_PARTS = 5  # one of them measures the errors


@dataclass
class LeastSquares(Model):
    """`model` learns the mean, which is also what the Poisson and Tweedie losses ask for.

    For a quantile, it learns from four fifths of the training rows, and its errors on the others tell how
    far from the mean that quantile lies.
    """

    tasks = ("regression",)

    model: Model
    quantile_: ErrorQuantiles | None = field(init=False, repr=False, default=None)

    @property
    def seeded(self) -> bool:
        return self.model.seeded

    def applies_to(self, table: Table) -> bool:
        return self.model.applies_to(table)

    def check(self, targets: Targets) -> None:
        self.model.check(_squared(targets))

    def fit(self, data: FoldData, seed: int) -> Trace | None:
        targets, evaluated = _squared(data.targets), _squared(data.eval_targets)
        if data.targets.loss != "quantile":
            return self.model.fit(replace(data, targets=targets, eval_targets=evaluated), seed)
        learning, measuring = _divided(targets)
        features, targets = data.features.take(learning), targets.take(learning)
        part = replace(data, features=features, targets=targets, eval_targets=evaluated, made={})
        trace = self.model.fit(part, seed)
        mean = self.model.predict(data.features.take(measuring))[:, 0]
        self.quantile_ = ErrorQuantiles.fit(mean, data.targets.y[measuring, 0], [data.targets.loss_parameter])
        return trace and replace(trace, eval_output=self._output(trace.eval_output), probe_outputs=None)

    def predict(self, features: Features) -> np.ndarray:
        return self._output(self.model.predict(features))

    def _output(self, mean: np.ndarray) -> np.ndarray:
        return mean if self.quantile_ is None else self.quantile_(mean[:, 0]).astype(np.float32)


def _squared(targets: Targets) -> Targets:
    return replace(targets, loss="squared")


def _divided(targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The rows to learn from and those to measure errors on: whole slices, groups or times, if any."""
    rows, query = np.arange(len(targets.y)), targets.truth.query
    unit = rows if query is None or not np.ptp(query) else np.unique(query, return_inverse=True)[1]
    measures = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _PARTS == 0
    return rows[~measures], rows[measures]
