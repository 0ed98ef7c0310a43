"""The step that turns prices, and the user's expressions, into features."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from outfold.data.grid import Grid, checked_prices
from outfold.data.table import Column, Features, Table, Targets
from outfold.errors import UserError
from outfold.features.history.evaluation import Evaluator
from outfold.features.history.expressions import Expression, UnknownName, column, parse
from outfold.features.pipeline import Step

HISTORY = "history"  # the kind of the columns that are made here


class LookingBack(Step):
    """A step that can make some rows' features without making the others'."""

    def transform(self, table: Table) -> Features:
        return self.transform_rows(table, np.arange(len(table)))


@dataclass
class History(LookingBack):
    """Puts features that compare across series and years in place of raw prices and volumes, and adds the
    user's own. conf/features/history.yaml explains the parameters."""

    before_raw = True
    same_in_every_fold = True

    expressions: dict[str, str | None]
    bars: dict[str, list[str]]
    terms: dict[str, str]
    prices: dict[str, str | None]
    inputs_: list[str] = field(init=False, repr=False)  # the table's columns of numbers
    bars_: dict[str, str] = field(init=False, repr=False)  # the column behind `price`, `open` and the like
    has_series_: bool = field(init=False, repr=False)

    @property
    def lookback(self) -> int:
        """Known once it is fitted."""
        features = self._features.values() if hasattr(self, "bars_") else ()
        return max((each.lookback for each in features), default=0)

    def applies_to(self, table: Table) -> bool:
        roles = table.roles
        if roles.time is None:
            raise UserError("History features need the time of each row. Set dataset.time.")
        if roles.price is not None and roles.price not in table.features.numeric_names:
            raise UserError(
                f"dataset.price='{roles.price}' must be a column of numbers that has no other role and is "
                "not ignored. Name another column."
            )
        if not isinstance(self.expressions, Mapping):
            raise UserError("features.history.expressions needs a name for each, as in {trend: change(x,5)}.")
        Grid.of(table.frame, roles)
        _check_prices(table)
        trial = replace(self)
        trial._find_columns(table)
        return bool(trial._features)

    def fit(self, table: Table, targets: Targets) -> None:
        self._find_columns(table)

    def transform_rows(self, table: Table, rows: np.ndarray) -> Features:
        _check_prices(table)
        replaced = {*self.bars_.values(), *self._features}
        kept = [at for at, name in enumerate(table.features.names) if name not in replaced]
        added = {Column(name, name, HISTORY): each for name, each in self._features.items()}
        return Evaluator(table).widened(table.features.select(kept).take(rows), added, rows)

    def _find_columns(self, table: Table) -> None:
        self.inputs_, self.has_series_ = table.features.numeric_names, table.roles.series is not None
        self.bars_ = {}
        if (price := table.roles.price) is not None:
            by_spelling = {re.sub(r"[\W_]", "", name).casefold(): name for name in reversed(self.inputs_)}
            self.bars_ = {"price": price, "close": price}
            for bar, spellings in self.bars.items():
                if found := [by_spelling[each] for each in spellings if each in by_spelling]:
                    self.bars_[bar] = found[0]

    @cached_property
    def _features(self) -> dict[str, Expression]:
        """By name. A built-in one that lacks its columns is left out."""
        names, features = {bar: column(name) for bar, name in self.bars_.items()}, {}
        for name, text in (*self.terms.items(), *self.prices.items()):
            expression = parsed(text, names, f"history.prices.{name}", optional=True)
            if expression is not None and (self.has_series_ or not expression.compares_series):
                names[name] = expression
                if name in self.prices:  # a column of the user's keeps its name
                    features[f"{name} (history)" if name in self.inputs_ else name] = expression
        names |= {name: column(name) for name in self.inputs_}
        for name, text in self.expressions.items():
            if (expression := parsed(text, names, f"history.expressions.{name}")) is not None:
                names[str(name)] = features[str(name)] = expression
        return features


def parsed(
    text: object, names: Mapping[str, Expression], key: str, optional: bool = False
) -> Expression | None:
    """The expression at `features.KEY`. None if that is null, or is `optional` and lacks a name."""
    try:
        return None if text is None else parse(str(text), names)
    except UserError as error:
        if optional and isinstance(error, UnknownName):
            return None
        raise UserError(f"features.{key}: {error}") from error


def _check_prices(table: Table) -> None:
    if (name := table.roles.price) is not None:
        features, at = table.features, table.features.names.index(name)
        prices = features.values[:, at] + np.float64(features.columns[at].origin)
        checked_prices(pd.Series(prices, table.frame.index, name=name))
