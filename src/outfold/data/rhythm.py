"""How far apart a table's times usually are, to tell a weekend or a holiday from missing rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.times import clock_times

_WEEK = 7 * 86_400
_USUAL, _HOLIDAYS = 0.9, 0.995  # shares of the steps: what is rarer than a holiday was itself an outage
_ROUNDING = 1.001


@dataclass(frozen=True)
class Rhythm:
    """Steps between dates count only the moments of the week that have rows, so Friday to Monday is 1.

    Attributes:
        moments: Those moments, in seconds of the week by the local clock. None for times that are numbers.
        usual, longest: Steps. Those between the two are taken for holidays.
    """

    moments: np.ndarray | None
    usual: float
    longest: float

    @classmethod
    def fit(cls, times: pd.Series) -> Self:
        distinct, moments = np.unique(clock_times(times)), None
        if distinct.dtype.kind == "M":
            moments, counts = np.unique(_seconds(distinct) % _WEEK, return_counts=True)
            moments = moments[4 * counts > counts.max()]
        steps = np.diff(_positions(distinct, moments)) if len(distinct) > 1 else np.ones(1)
        median, usual, holidays = np.quantile(steps, [0.5, _USUAL, _HOLIDAYS], method="higher")
        return cls(moments, float(usual), float(holidays if usual <= _ROUNDING * median else steps.max()))

    def is_unusual(self, earlier: object, later: object) -> bool:
        return self._step(earlier, later) > _ROUNDING * self.usual

    def is_too_long(self, earlier: object, later: object) -> bool:
        return self._step(earlier, later) > _ROUNDING * self.longest

    def _step(self, earlier: object, later: object) -> float:
        times = np.concatenate([clock_times(pd.Series([each])) for each in (earlier, later)])
        return float(np.diff(_positions(times, self.moments))[0])


def _positions(times: np.ndarray, moments: np.ndarray | None) -> np.ndarray:
    if moments is None:
        return times
    weeks, moment = np.divmod(_seconds(times), _WEEK)
    return weeks * len(moments) + np.searchsorted(moments, moment, "right")


def _seconds(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[s]").astype(np.int64)
