"""What the features of contracts are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outfold.forecast.features import Measure, SeriesContext
from outfold.forecast.futures.columns import FuturesColumns


@dataclass(frozen=True)
class Context(SeriesContext):
    """Adds the contracts that trade beside each row. A session is one product at one time."""

    columns: FuturesColumns

    @property
    def size(self) -> Measure:
        """The measure that decides which contract is main."""
        return self.measures[self.columns.size]

    @cached_property
    def main(self) -> np.ndarray:
        """The row of the main contract of each row's session."""
        return self.panel.largest(self.size.amount)

    @cached_property
    def has_siblings(self) -> bool:
        return bool(self.panel.table.roles.product or self.panel.table.roles.expiry)

    @cached_property
    def chain(self) -> "Chain | None":
        expiry = self.panel.role("expiry")
        return None if expiry is None else Chain(self.panel.session, expiry)


class Chain:
    """The contracts of each session, from the nearest expiry to the farthest."""

    def __init__(self, session: np.ndarray, expiry: np.ndarray) -> None:
        self.expiry, self._order = expiry, np.lexsort((expiry, session))
        self._place, self._session = np.argsort(self._order), session[self._order]
        self.rank = self._place - np.searchsorted(self._session, session)
        self.front = self._order[self._place - self.rank]

    def previous(self, values: np.ndarray) -> np.ndarray:
        """The value of the contract that expires just before; NaN for the front one."""
        return np.where(self.rank > 0, values[self._order[self._place - 1]], np.nan)

    def nearer_total(self, values: np.ndarray) -> np.ndarray:
        """Over the contracts that expire before: they hold what may roll into this one."""
        running = pd.Series(values[self._order]).groupby(self._session).cumsum().to_numpy()
        return np.nan_to_num(self.previous(running[self._place]))

    def of_largest_nearer(self, values: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The value of the largest of the contracts that expire before."""
        ordered = size[self._order]
        is_record = ordered >= pd.Series(ordered).groupby(self._session).cummax().to_numpy()
        record = np.maximum.accumulate(np.where(is_record, np.arange(len(size)), 0))
        return self.previous(values[self._order[record[self._place]]])
