"""The triple-barrier label of López de Prado (2018)."""

from dataclasses import dataclass

import numpy as np

from outfold.data.grid import shifted
from outfold.errors import UserError
from outfold.labels.label import Label
from outfold.numerics.windows import rolling_std


@dataclass(frozen=True, kw_only=True)
class Barrier(Label):
    """1 if the position first gains `width` standard deviations, -1 if it first loses as much, and 0 if
    `horizon` times pass first.

    Attributes:
        width: In standard deviations of one time's return.
        window: How many returns, up to the row's own time, that deviation is measured on.
    """

    name = "barrier"

    width: float
    window: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width <= 0 or self.window < 2:
            raise UserError("label.width must be above 0, and label.window 2 or more.")

    def outcomes(self, price: np.ndarray) -> np.ndarray:
        barrier = self.width * rolling_std(price / shifted(price, 1) - 1, self.window)
        entry, outcome = shifted(price, -self.lag), np.full(price.shape, np.nan)
        outcome[np.isfinite(shifted(price, -self.reach) * entry * barrier)] = 0
        for held in range(self.horizon, 0, -1):  # backwards, so that the first touch stays
            gain = shifted(price, -self.lag - held) / entry - 1
            np.copyto(outcome, np.sign(gain), where=np.abs(gain) > barrier)
        # At the table's end only the early touches are known, and those are not a fair sample.
        outcome[-self.reach :] = np.nan
        return outcome
