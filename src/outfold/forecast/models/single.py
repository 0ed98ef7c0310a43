"""Models that see nothing but one series' own history."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Features, Targets
from outfold.errors import UserError
from outfold.forecast.arrays import SeriesArrays
from outfold.models.model import FoldData, Model

FEWEST_ROWS = 8


@dataclass(kw_only=True)
class LastValue(Model):
    """The baseline. It learns nothing from other rows."""

    tasks = ("forecast",)

    @property
    def seeded(self) -> bool:
        return False

    def fit(self, data: FoldData, seed: int) -> None:
        pass

    def predict(self, features: Features) -> np.ndarray:
        arrays = SeriesArrays(features)
        history, level, age, steps = arrays.history, arrays.level, arrays.age, arrays.steps
        targets = range(level.shape[1])
        return np.hstack([self._extend(history[:, :, at], age, steps) - level[:, [at]] for at in targets])

    def _extend(self, history: np.ndarray, age: np.ndarray, steps: int) -> np.ndarray:
        """The (rows, steps) values that follow one target's (rows, days) history."""
        return np.repeat(history[:, -1:], steps, axis=1)


@dataclass(kw_only=True)
class Arima(LastValue):
    """statsforecast's ARIMA on each series' log(1 + target). A series of under 8 rows keeps its last value.

    Estimating at every origin would take minutes. The coefficients are estimated when a series is 8, 16, ...
    rows old and then every `refit_every` rows, and each origin applies the latest to its own history.
    """

    order: list[int]  # p, d, q
    refit_every: int
    min_rows: int = field(default=FEWEST_ROWS, init=False)
    max_root: float = field(default=0.95, init=False)
    # Times the highest recent value. In logs, one jump would otherwise be repeated without end.
    max_growth: float = field(default=2.0, init=False)

    def check(self, targets: Targets) -> None:
        if np.shape(self.order) != (3,) or not all(isinstance(n, int) and 0 <= n <= 5 for n in self.order):
            raise UserError(f"order is {self.order}. Give p, d and q from 0 to 5, as in order=[1,1,1].")
        if self.refit_every < 1:
            raise UserError(f"refit_every is {self.refit_every}. It must be above 0.")

    def _extend(self, history: np.ndarray, age: np.ndarray, steps: int) -> np.ndarray:
        if (length := history.shape[1] - self.refit_every + 1) < 2 * self.min_rows:
            raise UserError(
                f"refit_every={self.refit_every} leaves too little of the history to estimate on. "
                f"Lower it, or raise features.futures.history to {self.refit_every + 2 * self.min_rows}."
            )
        seen = age + 1
        at_fit = np.where(
            seen < self.refit_every, 2 ** np.log2(seen).astype(np.int64), seen - seen % self.refit_every
        )
        start = (history.shape[1] - (seen - at_fit) - length)[:, None]  # of the latest estimate's days
        windows = np.take_along_axis(history, start + np.arange(length), axis=1)
        # Origins between two estimates have the same window, whichever other rows are being scored.
        keys = np.ascontiguousarray(windows).view(f"V{windows.itemsize * length}").ravel()
        _, first, shared = np.unique(keys, return_index=True, return_inverse=True)
        estimates = np.array([self._estimate(each[~np.isnan(each)]) for each in windows[first]])[shared]
        p, d, _ = self.order
        ar, ma, mean = estimates[:, :p], estimates[:, p:-1], estimates[:, -1:]
        # The recursion starts where the estimate did: older rows were no part of the fit.
        since = np.where(np.arange(history.shape[1]) >= start, history, np.nan)
        extended = run_forward(since - mean, ar, d, ma, steps) + mean
        extended = np.minimum(extended, np.nanmax(since, axis=1, keepdims=True) + np.log(self.max_growth))
        usable = np.isfinite(extended).all(axis=1, keepdims=True)
        return np.where(usable, extended, history[:, -1:]).astype(np.float32)

    def _estimate(self, series: np.ndarray) -> np.ndarray:
        """The AR and MA coefficients and the mean; NaN where the series allows no estimate."""
        from statsforecast.models import ARIMA

        p, d, q = self.order
        failed, series = np.full(p + q + 1, np.nan), series.astype(np.float64)
        if len(series) < max(self.min_rows, 2 * (p + d + q)) or not np.ptp(series):
            return failed
        model = ARIMA((p, d, q), include_mean=False, method="CSS")
        try:
            with warnings.catch_warnings(action="ignore"):  # of slow convergence, which short series bring
                found = np.array(
                    [*model.fit((series - series.mean()) / series.std()).model_["coef"].values()]
                )
        except (ValueError, RuntimeError):
            return failed
        if not np.isfinite(found).all():
            return failed
        ar, ma = -_damped(-found[:p], self.max_root), _damped(found[p:], self.max_root)
        return np.concatenate([ar, ma, [series.mean()]])


def run_forward(series: np.ndarray, ar: np.ndarray, d: int, ma: np.ndarray, steps: int) -> np.ndarray:
    """ARIMA's recursion for many (rows, times) series at once. They may start with blanks."""
    if d:
        return series[:, -1:] + run_forward(np.diff(series), ar, d - 1, ma, steps).cumsum(axis=1)
    start, end = (lead := max(ar.shape[1], ma.shape[1])), lead + series.shape[1]
    values = np.pad(np.nan_to_num(series.T), ((lead, steps), (0, 0)))
    shocks = np.zeros_like(values)
    for now in range(start, end + steps):
        expected = sum(weight * values[now - back] for back, weight in enumerate(ar.T, 1))
        expected += sum(weight * shocks[now - back] for back, weight in enumerate(ma.T, 1))
        if now < end:
            shocks[now] = values[now] - expected
        else:
            values[now] = expected
    return values[end:].T


def _damped(coefficients: np.ndarray, max_root: float) -> np.ndarray:
    """Pulls the roots inside the unit circle. Least squares does not, and the recursion would explode."""
    largest = np.abs(np.roots([1, *coefficients])).max(initial=max_root)
    return coefficients * (max_root / largest) ** np.arange(1, len(coefficients) + 1)
