"""The table that the analyses read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.table import Table
from outfold.forecast.futures.columns import FuturesColumns
from outfold.forecast.panel import Panel


@dataclass(frozen=True)
class Contracts:
    """`keys` and `values` share an index and are sorted by series, then time.

    They are kept apart so that no name of the user's can clash with one of ours.
    """

    keys: pd.DataFrame  # series, product, time
    values: pd.DataFrame  # numbers, under the user's names
    targets: tuple[str, ...]
    size: str  # the target that decides which contract is main

    @classmethod
    def of(cls, table: Table, columns: FuturesColumns) -> Self:
        panel, targets = Panel(table), table.roles.target
        series, product = panel.role("series"), panel.role("product")
        series = np.full(len(table), "all") if series is None else series
        if product is None:
            product = np.full(len(table), "all") if table.roles.expiry else series
        keys = pd.DataFrame({"series": series, "product": product, "time": panel.times})
        names = filter(None, (*targets, columns.size, columns.price, *columns.customers))
        values = {name: panel.observed(name) for name in names}
        # Features are float32. Its shortest spelling gives back a level as the user wrote it.
        values |= {
            name: panel.observed(name).astype(np.float32).astype(str).astype(float) for name in columns.rules
        }
        return cls(keys, pd.DataFrame(values), targets, columns.size)

    @cached_property
    def is_main(self) -> pd.Series:
        """Whether the contract is its product's largest that day. A blank keeps the size before it."""
        size = self.values[self.size].groupby(self.keys["series"]).ffill().fillna(0)
        largest = size.groupby([self.keys["product"], self.keys["time"]]).idxmax()
        return pd.Series(self.keys.index.isin(largest), self.keys.index)

    def earlier(self, column: str, rows: int) -> pd.Series:
        """The column as it was that many rows earlier in the same series."""
        return self.values[column].groupby(self.keys["series"]).shift(rows)
