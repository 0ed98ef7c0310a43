"""The protocol of a label."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from outfold.data.grid import Grid, checked_prices
from outfold.data.roles import Roles
from outfold.data.table import Table
from outfold.errors import UserError


@dataclass(frozen=True, kw_only=True)
class Label:
    """Makes the target from each series' later prices. A run keeps it as `predictor.schema.roles.label`.

    A subclass gives `name` and `outcomes`.

    Attributes:
        name: Of the target's column.
        horizon: How many times a position is held: `dataset.horizon`.
        lag: A score made at time t is traded at t + lag.
        absolute: Whether to keep only the outcome's size.
        relative: What is done within each time: "demean" (or True), "rank", or False for nothing.
    """

    name: ClassVar[str]

    horizon: int
    lag: int
    absolute: bool
    relative: bool | Literal["demean", "rank"]

    def __post_init__(self) -> None:
        if self.horizon < 1 or self.lag < 0:
            raise UserError("A label needs dataset.horizon of 1 or more, and label.lag of 0 or more.")

    @property
    def reach(self) -> int:
        """How many times after its row a label is known at the latest. This sets every gap."""
        return self.lag + self.horizon

    def outcomes(self, price: np.ndarray) -> np.ndarray:
        """(times, series) from prices of that shape. NaN is unknown."""
        raise NotImplementedError

    def values(self, frame: pd.DataFrame, roles: Roles) -> np.ndarray:
        """(rows,): the label of each row of a frame that has the time, the series and the price."""
        grid = Grid.of(frame, roles)
        values = grid.long(self.outcomes(grid.wide(checked_prices(frame[roles.price]))))
        values = np.abs(values) if self.absolute else values
        if self.relative == "rank":  # from -0.5 to 0.5, however many series there are
            ranks = pd.DataFrame(grid.wide(values)).rank(axis=1)
            return grid.long((ranks - 0.5).div(ranks.count(axis=1), axis=0).to_numpy() - 0.5)
        if self.relative:
            return values - pd.Series(values).groupby(grid.time).transform("mean").to_numpy()
        return values

    def added_to(self, table: Table, frame: pd.DataFrame) -> Table:
        """The table that was read from `frame`, with the label and the exact price among its role columns.

        Rows to be scored need neither, so a frame may lack what they are made from, or have empty rows.
        """
        roles = table.roles
        if not set(roles.label_sources) <= set(frame):
            return table
        prices = frame[list(roles.label_sources)]
        label = np.full(len(frame), np.nan)
        if (filled := prices.notna().any(axis=1).to_numpy()).any():
            label[filled] = self.values(prices[filled], roles)
        added = {str(roles.price): frame[roles.price], self.name: label}
        return replace(table, frame=table.frame.assign(**added))
