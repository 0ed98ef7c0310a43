"""The return that a position would earn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.data.grid import shifted
from outfold.data.roles import Roles
from outfold.labels.label import Label


@dataclass(frozen=True, kw_only=True)
class ForwardReturn(Label):
    """p(t + lag + horizon) / p(t + lag) - 1, and blank where either price is missing."""

    name = "forward_return"

    def outcomes(self, price: np.ndarray) -> np.ndarray:
        return shifted(price, -self.reach) / shifted(price, -self.lag) - 1


def forward_returns(frame: pd.DataFrame, roles: Roles, lag: int, horizon: int) -> np.ndarray:
    """(rows,) float64: each row's plain forward return, in the frame's order, which may be any.

    `frame` has the columns that `roles` names as the time, the price and, if there is one, the series.
    """
    return ForwardReturn(horizon=horizon, lag=lag, absolute=False, relative=False).values(frame, roles)
