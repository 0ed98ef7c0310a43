"""Whether large price moves go with a rise in volume or open interest."""

import numpy as np
import pandas as pd

from outfold.studies.futures.contracts import Contracts

DAYS = range(1, 6)


def price_correlations(contracts: Contracts, price: str) -> pd.DataFrame:
    """Pearson's r between the absolute relative price change and the signed relative change of a target.

    It is taken over main contracts. Changes lie within one contract, so a roll is never a move.
    """
    rows = []
    for days in DAYS:
        move = _relative_change(contracts, price, days).abs()
        for target in contracts.targets:
            pairs = pd.DataFrame({"move": move, "change": _relative_change(contracts, target, days)})
            for product, own in pairs[contracts.is_main].dropna().groupby(contracts.keys["product"]):
                rows.append((product, target, days, own.corr(min_periods=3).iloc[0, 1], len(own)))
    table = pd.DataFrame(rows, columns=["product", "target", "days", "r", "pairs"])
    return table.sort_values(["product", "target", "days"], ignore_index=True)


def _relative_change(contracts: Contracts, column: str, days: int) -> pd.Series:
    before = contracts.earlier(column, days)
    return (contracts.values[column] - before) / before.abs().replace(0, np.nan)
