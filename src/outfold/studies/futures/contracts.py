"""The table that the analyses read."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd


@dataclass(frozen=True)
class Contracts:
    """`keys` and `values` share an index and are sorted by series, then time.

    They are kept apart so that no name of the user's can clash with one of ours.
    """

    keys: pd.DataFrame  # series, product, time
    values: pd.DataFrame  # numbers, under the user's names
    targets: tuple[str, ...]
    size: str  # the target that decides which contract is main

    @cached_property
    def is_main(self) -> pd.Series:
        """Whether the contract is its product's largest that day. A blank keeps the size before it."""
        size = self.values[self.size].groupby(self.keys["series"]).ffill().fillna(0)
        largest = size.groupby([self.keys["product"], self.keys["time"]]).idxmax()
        return pd.Series(self.keys.index.isin(largest), self.keys.index)

    def earlier(self, column: str, rows: int) -> pd.Series:
        """The column as it was that many rows earlier in the same series."""
        return self.values[column].groupby(self.keys["series"]).shift(rows)
