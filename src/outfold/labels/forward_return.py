"""The return that a position would earn."""

from dataclasses import dataclass

import numpy as np

from outfold.data.grid import shifted
from outfold.labels.label import Label


@dataclass(frozen=True, kw_only=True)
class ForwardReturn(Label):
    """p(t + lag + horizon) / p(t + lag) - 1, and blank where either price is missing."""

    name = "forward_return"

    def outcomes(self, price: np.ndarray) -> np.ndarray:
        return shifted(price, -self.reach) / shifted(price, -self.lag) - 1
