"""The feature step of a forecast."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outfold.data.table import Column, Features, Table, Targets
from outfold.data.times import clock_times
from outfold.errors import UserError
from outfold.features.pipeline import Step
from outfold.forecast.calendar import Calendar
from outfold.forecast.futures import families
from outfold.forecast.futures.analogues import analogues
from outfold.forecast.futures.columns import FuturesColumns
from outfold.forecast.futures.context import Context
from outfold.forecast.panel import Panel

_MAX_PRODUCTS = 64

Made = Iterator[tuple[Column, np.ndarray]]


@dataclass
class FuturesFeatures(Step):
    """Each family is a block. The kind of a column tells models how to read it (see `models.forecast`):

    history N  log(1 + target) N rows ago, blank before the series starts
    level      each target's recent level, from which its changes are measured
    lag N      a measure N rows ago, less its level
    ahead N    something known today about step N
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
        assert isinstance(table.roles.horizon, int)
        context = Context(Panel(table), self.columns_, self.calendar_, table.roles.horizon)
        made = [(column, values.astype(np.float32)) for column, values in self._make(context)]
        used = {self.columns_.price, self.columns_.size, *self.columns_.rules, *self.columns_.customers}
        others = table.features.select(
            [at for at, name in enumerate(table.features.names) if name not in used]
        )
        features, room = others.widened(tuple(column for column, _ in made))
        room[context.panel.order] = np.array([values for _, values in made]).T
        return features

    def _make(self, context: Context) -> Made:
        yield from self._windows(context)
        if (product := context.panel.role("product")) is not None:
            code = pd.Index(self.products_).get_indexer(product.astype(str))
            yield (
                Column("product", "product", "product", len(self.products_)),
                np.where(code < 0, np.nan, code),
            )
        switched = (
            (self.settlement, families.settlement),
            (self.market, families.market),
            (self.customers, families.customers),
            (self.contract, families.contract),
            (self.contract, analogues),
            (True, families.known_in_advance),
        )
        for family, make in ((make.__name__, make) for on, make in switched if on):
            for name, values in make(context):
                if values.ndim == 1:
                    yield Column(name, family, family), values
                else:
                    for step, each in enumerate(values.T, 1):
                        yield Column(f"{name} step {step}", family, f"ahead {step}"), each

    def _windows(self, context: Context) -> Made:
        panel = context.panel
        for name, measure in context.measures.items():
            for rows in range(self.window):
                yield (
                    Column(f"{name} lag {rows}", "window", f"lag {rows}"),
                    panel.lag(measure.log, rows) - measure.level,
                )
        for name in panel.table.roles.target:
            measure = context.measures[name]
            yield Column(f"{name} base", "history", "level"), measure.level
            for rows in range(self.history):
                past = np.where(panel.age >= rows, panel.lag(measure.log, rows), np.nan)
                yield Column(f"{name} history {rows}", "history", f"history {rows}"), past
        yield Column("rows so far", "history", "age"), panel.age
