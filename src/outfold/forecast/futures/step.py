"""The feature step of a forecast."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outfold.data.table import Column, Features, Table, Targets
from outfold.data.times import clock_times
from outfold.errors import UserError
from outfold.features.pipeline import Step
from outfold.forecast.calendar import Calendar
from outfold.forecast.features import ColumnValues, as_columns, known_in_advance, own_past
from outfold.forecast.futures import families
from outfold.forecast.futures.analogues import analogues
from outfold.forecast.futures.columns import FuturesColumns
from outfold.forecast.futures.context import Context
from outfold.forecast.panel import Panel

_MAX_PRODUCTS = 64


@dataclass
class FuturesFeatures(Step):
    """Describes each origin by the arrays of `SeriesArrays`, and by families of features, each a block.

    None looks past the origin, except at what is known in advance. The settings are the keys of
    `features.futures`, where they are explained.
    """

    window: int
    history: int
    settlement: bool
    market: bool
    customers: bool
    contract: bool
    calendar_: Calendar = field(init=False, repr=False)
    columns_: FuturesColumns = field(init=False, repr=False)
    products_: tuple[str, ...] = field(init=False, repr=False)

    @property
    def row_wise(self) -> bool:
        return False

    def applies_to(self, table: Table) -> bool:
        if min(self.window, self.history) < 1:
            raise UserError(f"window ({self.window}) and history ({self.history}) must be 1 or more.")
        return True

    def fit(self, table: Table, targets: Targets) -> None:
        if targets.task != "forecast":
            raise UserError(
                f"features=futures is for forecasts, not a {targets.task} task. Use experiment=futures."
            )
        self.calendar_ = Calendar.fit(clock_times(table.frame[table.roles.time]))
        self.columns_ = FuturesColumns.of(table)
        product = table.column("product")
        self.products_ = (
            () if product is None else tuple(product.astype(str).value_counts().index[:_MAX_PRODUCTS])
        )

    def transform(self, table: Table) -> Features:
        horizon, columns = table.roles.horizon, self.columns_
        assert isinstance(horizon, int)
        measured = (*table.roles.target, columns.size)
        context = Context(Panel(table), self.calendar_, horizon, measured, columns.known, columns)
        made = [(column, values.astype(np.float32)) for column, values in self._columns(context)]
        used = {columns.price, columns.size, *columns.rules, *columns.customers}
        others = table.features.select(
            [at for at, name in enumerate(table.features.names) if name not in used]
        )
        features, room = others.widened(tuple(column for column, _ in made))
        room[context.panel.order] = np.array([values for _, values in made]).T
        return features

    def _columns(self, context: Context) -> ColumnValues:
        yield from own_past(context, self.window, self.history)
        if (product := context.panel.role("product")) is not None:
            code = pd.Index(self.products_).get_indexer(product.astype(str))
            yield (
                Column("product", "product", "product", len(self.products_)),
                np.where(code < 0, np.nan, code),
            )
        optional = (
            ("settlement", self.settlement, families.settlement),
            ("market", self.market, families.market),
            ("customers", self.customers, families.customers),
            ("contract", self.contract, families.contract),
            ("analogues", self.contract, analogues),
        )
        for block, is_on, family in optional:
            if is_on:
                yield from as_columns(block, family(context))
        yield from as_columns("known_in_advance", known_in_advance(context))
