"""Lets any regression model forecast."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Features, Table, Targets, row_chunks
from outfold.metrics.metric import Truth
from outfold.models.forecast.inputs import across_series, draw, known_weight, narrowed, positions, watched
from outfold.models.model import FoldData, Model, Trace


@dataclass
class Stacked(Model):
    """One copy of `model` for each target, across all series. Each step of each origin is a row of its own,
    with the columns of that step, so that the steps share what they learn."""

    tasks = ("forecast",)

    model: Model
    max_rows: int
    models_: list[Model] = field(init=False)

    def applies_to(self, table: Table) -> bool:
        return self.model.applies_to(table)

    def check(self, targets: Targets) -> None:
        self.model.check(_as_regression(targets, np.nan_to_num(targets.y[:, 0]), targets.weight[:, 0]))

    def fit(self, data: FoldData, seed: int) -> Trace:
        rng, self.models_, traces = np.random.default_rng(seed), [], []
        for target in range(positions(data.features, "level").size):
            train = _sample(data.features, data.targets, target, self.max_rows, rng)
            watch = _sample(*watched(data), target, self.max_rows // 4, rng)
            self.models_.append(model := copy.deepcopy(self.model))
            traces.append(
                model.fit(narrowed(train, watch, data.threads, data.rounds[target : target + 1]), seed)
            )
        rounds = tuple(trace.rounds[0] for trace in traces if trace and trace.rounds)
        return Trace(self.predict(data.held_features), rounds, traces[0].curve if traces[0] else ())

    def predict(self, features: Features) -> np.ndarray:
        steps = len(positions(features, "ahead"))
        outputs = [np.zeros((0, steps * len(self.models_)), np.float32)]
        for rows in row_chunks(len(features), steps * len(features.columns), cells=1 << 24):
            part = features.take(rows)
            stacked = stack(part, *np.divmod(np.arange(len(part) * steps), steps))
            outputs.append(np.hstack([model.predict(stacked).reshape(-1, steps) for model in self.models_]))
        return np.concatenate(outputs)


def _sample(
    features: Features, targets: Targets, target: int, count: int, rng: np.random.Generator
) -> tuple[Features, Targets]:
    steps = len(positions(features, "ahead"))
    own = slice(target * steps, (target + 1) * steps)
    weight = known_weight(targets)[:, own].ravel()
    at, chance = draw(weight, count, rng)
    weight = weight[at] / chance
    regression = _as_regression(
        targets, targets.y[:, own].ravel()[at], weight * len(at) / (weight.sum() or 1)
    )
    return stack(features, *np.divmod(at, steps)), regression


def stack(features: Features, rows: np.ndarray, steps: np.ndarray) -> Features:
    ahead = positions(features, "ahead")
    shared = features.select(np.setdiff1d(across_series(features), ahead))
    columns = [replace(each := features.columns[at], name=each.name.removesuffix(" 1")) for at in ahead[0]]
    values = np.hstack([shared.values[rows], features.values[rows[:, None], ahead[steps]]])
    return Features(values, (*shared.columns, *columns))


def _as_regression(targets: Targets, y: np.ndarray, weight: np.ndarray) -> Targets:
    return Targets("regression", targets.loss, y[:, None], weight.astype(np.float32)[:, None], Truth(y))
