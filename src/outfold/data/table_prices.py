"""A table's prices, for the metrics and the backtest that trade on them."""

import numpy as np
import pandas as pd

from outfold.data.constraints import SplitConstraints
from outfold.data.table import Table
from outfold.metrics.prices import Prices


def prices_of(table: Table) -> Prices | None:
    """None unless the table has a time, and a column of numbers as its price."""
    time, series, price = table.column("time"), table.codes("series"), _price(table)
    if time is None or price is None:
        return None
    codes, times = pd.factorize(time, sort=True)
    series = np.zeros_like(codes) if series is None else series
    return Prices(times.rename(time.name), codes, series, price, *_lag_and_horizon(table))


def _price(table: Table) -> np.ndarray | None:
    """Exact where the table keeps the column itself, else as the feature has it."""
    if (column := table.column("price")) is not None:
        return column.to_numpy(np.float64, na_value=np.nan) if column.dtype.kind in "iuf" else None
    for at, each in enumerate(table.features.columns):
        if each.name == table.roles.price and not each.categories:
            return table.features.values[:, at].astype(np.float64) + each.origin
    return None


def _lag_and_horizon(table: Table) -> tuple[int, int]:
    if (label := table.roles.label) is not None:
        return label.lag, label.horizon
    horizon = table.roles.horizon
    return 1, max(SplitConstraints.of(table).gap if isinstance(horizon, str) else horizon or 1, 1)
