"""Lets any regression model forecast."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Features, Table, Targets, row_chunks
from outfold.forecast.arrays import SeriesArrays, without_history
from outfold.forecast.models.inputs import draw, known_weight, sampled_fold, stopping_rows
from outfold.metrics.metric import Truth
from outfold.models.model import FoldData, Model, Trace

_REWEIGHTINGS, _SMALL_ERROR, _RIDGE = 8, 0.02, 0.5


@dataclass
class LongFormat(Model):
    """One copy of `model` for each target, across all series. Each step of each origin is a row of its own,
    with the columns of that step, so that the steps share what they learn.

    It learns what a straight line through the analogues' paths leaves over: trees can only approach a slope
    in small stairs.
    """

    tasks = ("forecast",)

    model: Model
    max_rows: int
    slopes_: list[np.ndarray] = field(init=False, repr=False)  # for each target, over the stacked columns
    models_: list[Model] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return self.model.applies_to(table)

    def check(self, targets: Targets) -> None:
        self.model.check(_as_regression(targets, np.nan_to_num(targets.y[:, 0]), targets.weight[:, 0]))

    def fit(self, data: FoldData, seed: int) -> Trace:
        rng, traces = np.random.default_rng(seed), []
        self.slopes_, self.models_ = [], []
        for target in range(SeriesArrays(data.features).level.shape[1]):
            train = _sample(data.features, data.targets, target, self.max_rows, rng)
            stopping = _sample(*stopping_rows(data), target, self.max_rows // 4, rng)
            self.slopes_.append(_fit_slopes(*train))
            train, stopping = (self._residuals(target, *each) for each in (train, stopping))
            self.models_.append(model := copy.deepcopy(self.model))
            traces.append(
                model.fit(sampled_fold(train, stopping, data.threads, data.rounds[target : target + 1]), seed)
            )
        rounds = tuple(trace.rounds[0] for trace in traces if trace and trace.rounds)
        curve, measure = (traces[0].curve, traces[0].measure) if traces[0] else ((), "loss")
        return Trace(self.predict(data.eval_features), rounds, curve, measure=measure)

    def predict(self, features: Features) -> np.ndarray:
        steps = SeriesArrays(features).steps
        outputs = [np.zeros((0, steps * len(self.models_)), np.float32)]
        for rows in row_chunks(len(features), steps * len(features.columns), cells=1 << 24):
            part = features.take(rows)
            stacked = stack(part, *np.divmod(np.arange(len(part) * steps), steps))
            by_target = [
                model.predict(stacked)[:, 0] + self.linear_parts(target, stacked).sum(axis=1)
                for target, model in enumerate(self.models_)
            ]
            outputs.append(np.hstack([each.reshape(-1, steps) for each in by_target]))
        return np.concatenate(outputs)

    def linear_parts(self, target: int, stacked: Features) -> np.ndarray:
        """(rows, columns): what each stacked column adds through the straight line."""
        used = np.flatnonzero(self.slopes_[target])
        parts = np.zeros_like(stacked.values)
        parts[:, used] = np.nan_to_num(stacked.values[:, used]) * self.slopes_[target][used]
        return parts

    def _residuals(self, target: int, stacked: Features, targets: Targets) -> tuple[Features, Targets]:
        y = targets.y[:, 0] - self.linear_parts(target, stacked).sum(axis=1)
        return stacked, _as_regression(targets, y, targets.weight[:, 0])


def _fit_slopes(stacked: Features, targets: Targets) -> np.ndarray:
    """Least absolute error, by reweighted ridge regression."""
    used = np.flatnonzero([each.block == "analogues" and each.kind == "ahead" for each in stacked.columns])
    x, y, slopes = (
        np.nan_to_num(stacked.values[:, used]).astype(np.float64),
        targets.y[:, 0],
        np.zeros(len(stacked.columns)),
    )
    for _ in range(_REWEIGHTINGS):
        error = np.maximum(np.abs(y - x @ slopes[used]), _SMALL_ERROR)
        weight = targets.weight[:, 0] / error
        ridge = _RIDGE * np.average(error, weights=weight) ** 2  # a noisy target gets a flatter line
        weighted = x.T * (weight / weight.sum())
        slopes[used] = np.linalg.solve(weighted @ x + ridge * np.eye(len(used)), weighted @ y)
    return slopes


def _sample(
    features: Features, targets: Targets, target: int, count: int, rng: np.random.Generator
) -> tuple[Features, Targets]:
    """At most `count` stacked rows of one target, drawn by weight, as a regression."""
    steps = SeriesArrays(features).steps
    own = slice(target * steps, (target + 1) * steps)
    weight = known_weight(targets)[:, own].ravel()
    at, chance = draw(weight, count, rng)
    weight = weight[at] / chance
    regression = _as_regression(
        targets, targets.y[:, own].ravel()[at], weight * len(at) / (weight.sum() or 1)
    )
    return stack(features, *np.divmod(at, steps)), regression


def stack(features: Features, rows: np.ndarray, steps: np.ndarray) -> Features:
    """A row for each pair from `rows` and `steps`: what the origin's steps share, then that step's own."""
    arrays, shared = SeriesArrays(features), features.select(shared_by_steps(features))
    first_step = (features.columns[at] for at in arrays.positions("ahead")[0])
    channels = (replace(each, name=each.sequence or each.name) for each in first_step)
    return Features(np.hstack([shared.values[rows], arrays.ahead[rows, steps]]), (*shared.columns, *channels))


def shared_by_steps(features: Features) -> np.ndarray:
    """The positions of the columns that `stack` repeats for every step."""
    return np.setdiff1d(without_history(features), SeriesArrays(features).positions("ahead"))


def _as_regression(targets: Targets, y: np.ndarray, weight: np.ndarray) -> Targets:
    return Targets("regression", targets.loss, y[:, None], weight.astype(np.float32)[:, None], Truth(y))
