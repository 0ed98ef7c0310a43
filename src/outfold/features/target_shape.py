"""Chooses the scale on which models learn a number, and whether its trend goes on."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import DATE, Column, Features, Table, Targets
from outfold.data.times import clock_times
from outfold.features.pipeline import Step
from outfold.models.model import Model
from outfold.models.reshaped import Reshaped, Shape, Trend
from outfold.numerics.categories import category_limits, category_positions
from outfold.numerics.power import PowerTransform
from outfold.startup import lightgbm_core

_PROBE = {"num_leaves": 15, "learning_rate": 0.15, "max_bin": 63, "min_data_in_leaf": 10, "lambda_l2": 1}
_PROBE_ROUNDS, _PROBE_ROWS, _PROBE_CELLS = 60, 10_000, 500_000
_HELD_SHARE, _FEWEST_ROWS, _FEWEST_TIMES = 0.25, 100, 12
_LEAST_CORRELATION = 0.1  # of the target with the time
_CONTINUATIONS = (0.0, 0.5, 1.0)
_WINDOWS = [[0.5, 0.7], [0.65, 0.85], [0.8, 1.0]]  # of the time. One alone may mistake a season for a trend
# The probes see less history than the models will, and so confuse season and trend more. A trend gets this
# much credit where all is explained, and none on noise. Set on forward folds of hourly bike rentals.
_BENEFIT_OF_DOUBT = 0.35
_VETO = 2.0  # standard errors
_HEADROOM = 0.1  # of the learned target's range


@dataclass
class TargetShape(Step):
    """For regression. A small booster tries each choice on training rows that it did not learn from.

    The scale is the plain one, the square root or the logarithm: the one under which its errors are likeliest
    to be of one size, unless that makes the errors in the target's own units clearly larger. A trend is a
    line along the time, or else along the date column that the target follows most. It is used if it helps on
    later rows, and then the time is a feature.

    Parameters
    ----------
    scale : auto chooses one. Its config passes on task.transform, so any other value leaves the scale alone
    trend : whether to look for one
    """

    runs_last = True

    scale: str
    trend: bool
    shape_: Shape = field(init=False, repr=False)
    origin_: float | None = field(init=False, repr=False)  # of dataset.time, if that becomes a feature

    def fit(self, table: Table, targets: Targets) -> None:
        self.shape_, self.origin_ = Shape(PowerTransform()), None
        may_rescale, self.scale = self.scale == "auto", "chosen"  # saved state holds no auto
        is_plain_number = targets.task == "regression" and targets.loss in ("squared", "absolute")
        if not is_plain_number or len(table) < _FEWEST_ROWS:
            return
        y = targets.y[:, 0].astype(np.float64)
        may_rescale = may_rescale and np.allclose(y, targets.truth.target)
        powers = PowerTransform.candidates(y) if may_rescale else [PowerTransform()]
        at = self._choose_time(table, powers[-1](y))
        if at is None and len(powers) == 1:
            return
        features = self.transform(table)
        count = max(min(_PROBE_ROWS, _PROBE_CELLS // len(features.columns)), _FEWEST_ROWS)
        rows = np.random.default_rng(0).permutation(len(table))[:count]
        sample = features.take(rows), targets.take(rows)
        shape = _best_scale(powers, *sample)
        if at is not None and (share := _best_continuation(shape.power, *sample, at)) is not None:
            shape = replace(shape, trend=_trend(features, shape.power(y), at, share))
        else:
            self.origin_ = None
        if shape.power.exponent != 1:
            learned = shape.learned(targets.y, features)
            shape = replace(shape, highest=float(learned.max() + _HEADROOM * np.ptp(learned)))
        self.shape_ = shape

    def transform(self, table: Table) -> Features:
        if self.origin_ is None:
            return table.features
        name = str(table.roles.time)
        features, room = table.features.widened((Column(name, name, DATE),))
        room[:, 0] = _as_number(table) - self.origin_
        return features

    def adapt(self, model: Model) -> Model:
        is_plain = self.shape_.power.exponent == 1 and self.shape_.trend is None
        return model if is_plain or not model.is_blended else Reshaped(model, self.shape_)

    def _choose_time(self, table: Table, z: np.ndarray) -> int | None:
        """The position, among the features that it then makes, of a time that `z` moves with."""
        if not self.trend:
            return None
        features = table.features
        if table.roles.time is not None:
            if abs(_line(time := _as_number(table), z)[1]) < _LEAST_CORRELATION:
                return None
            self.origin_ = float(time.max())
            return len(features.columns)
        dates = [at for at, column in enumerate(features.columns) if column.kind == DATE]
        strength = {at: abs(_line(features.values[:, at], z)[1]) for at in dates}
        at = max(dates, key=strength.__getitem__, default=None)
        return at if at is not None and strength[at] >= _LEAST_CORRELATION else None


def _best_scale(powers: list[PowerTransform], features: Features, targets: Targets) -> Shape:
    """The rows are in a random order."""
    if len(powers) == 1:
        return Shape(powers[0])
    held = np.arange(len(features)) < _HELD_SHARE * len(features)
    y = targets.y[:, 0].astype(np.float64)
    tried = []
    for power in powers:
        estimate = _probe(features, power(y), targets, held)
        errors = power(y[held]) - estimate
        shape = Shape(power, smearing=power.smearing(errors) if targets.loss == "squared" else 0.0)
        likelihood = power.log_slope(y[held]).mean() - np.log(np.mean(errors**2) + 1e-30) / 2
        tried.append(
            (likelihood, shape, _losses(power.mean(estimate, shape.smearing) - y[held], targets, held))
        )
    least = min((losses for _, _, losses in tried), key=np.mean)
    allowed = [
        (likelihood, shape)
        for likelihood, shape, losses in tried
        if np.mean(losses - least) <= _VETO * np.std(losses - least) / np.sqrt(len(least))
    ]
    return max(allowed, key=lambda each: each[0])[1]


def _best_continuation(power: PowerTransform, features: Features, targets: Targets, at: int) -> float | None:
    """The share of the slope that does best on later rows, or None if it is best to have no trend."""
    time, z = features.values[:, at], power(targets.y[:, 0].astype(np.float64))
    totals: dict[float | None, float] = defaultdict(float)
    unexplained = 0.0
    for start, end in np.nanquantile(time, _WINDOWS):
        rows = np.flatnonzero(time <= end)
        held = time[rows] > start
        if len(np.unique(time[rows[~held]])) >= _FEWEST_TIMES and held.any():
            own = targets.take(rows)
            unexplained += _losses(z[rows[~held]].mean() - z[rows[held]], own, held).sum()
            for share, estimate in _estimates(features.take(rows), z[rows], own, held, at).items():
                totals[share] += _losses(estimate - z[rows[held]], own, held).sum()
    if None in totals:
        totals[None] *= 1 + _BENEFIT_OF_DOUBT * max(1 - totals[None] / (unexplained or 1), 0)
    return min(totals, key=totals.__getitem__, default=None)


def _estimates(
    features: Features, z: np.ndarray, targets: Targets, held: np.ndarray, at: int
) -> dict[float | None, np.ndarray]:
    """For the `held` rows: with each continuation of the trend along column `at`, and without that column."""
    trend = _trend(features.take(~held), z[~held], at, 0.0)
    rest = _probe(features, z - trend(features)[:, 0], targets, held)
    estimates: dict[float | None, np.ndarray] = {
        share: rest + replace(trend, continuation=share)(features.take(held))[:, 0]
        for share in _CONTINUATIONS
    }
    if len(others := np.delete(np.arange(len(features.columns)), at)):
        estimates[None] = _probe(features.select(others), z, targets, held)
    return estimates


def _trend(features: Features, z: np.ndarray, at: int, continuation: float) -> Trend:
    time = features.values[:, at]
    first, last = float(np.nanmin(time)), float(np.nanmax(time))
    return Trend(features.columns[at].name, first, last, _line(time, z)[0], continuation)


def _line(time: np.ndarray, z: np.ndarray) -> tuple[float, float]:
    """The slope of `z` in the time, and their correlation."""
    known = ~np.isnan(time)
    time, z = time[known].astype(np.float64), z[known]
    if not known.any() or not np.ptp(time) or not np.ptp(z):
        return 0.0, 0.0
    correlation = float(np.corrcoef(time, z)[0, 1])
    return correlation * float(z.std() / time.std()), correlation


def _probe(features: Features, z: np.ndarray, targets: Targets, held: np.ndarray) -> np.ndarray:
    """A small booster's estimate of `z` for the `held` rows, from the others."""
    lightgbm = lightgbm_core()
    mean, spread, known = z.mean(), z.std() or 1.0, features.take(~held)
    label = (z[~held] - mean) / spread
    rows = lightgbm.Dataset(
        known.values, label, weight=targets.weight[~held, 0], categorical_feature=category_positions(known)
    )
    settings = _PROBE | category_limits(known, label[:, None])
    settings |= {"verbose": -1, "num_threads": 1, "force_col_wise": True}
    booster = lightgbm.train(settings, rows, _PROBE_ROUNDS)
    return mean + spread * np.asarray(booster.predict(features.values[held], num_threads=1))


def _losses(errors: np.ndarray, targets: Targets, held: np.ndarray) -> np.ndarray:
    return targets.weight[held, 0] * (errors**2 if targets.loss == "squared" else np.abs(errors))


def _as_number(table: Table) -> np.ndarray:
    """dataset.time; dates in days."""
    time = table.frame[table.roles.time]
    if time.dtype.kind != "M":
        return time.to_numpy(np.float64)
    return (clock_times(time) - np.datetime64(0, "s")) / np.timedelta64(1, "D")
