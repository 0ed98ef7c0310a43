"""How trading responds to the exchange's rules: the level of a margin or fee, and its changes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outfold.studies.futures.contracts import Contracts

WINDOW = 5  # rows on either side of a change


def variation_by_level(contracts: Contracts, rule: str) -> pd.DataFrame:
    """The coefficient of variation of a product's daily total, under each level of its main contract's rule.

    The total is used because one contract's variation is mostly its life cycle.
    """
    keys, main = contracts.keys, contracts.is_main
    rows = []
    for target in contracts.targets:
        by_day = contracts.values[target].groupby([keys["product"], keys["time"]])
        total = by_day.transform("sum").where(contracts.values[target].notna())[main]
        for (product, level), own in total.dropna().groupby([keys["product"], contracts.values[rule]]):
            if len(own) >= WINDOW and own.mean() > 0:
                rows.append((product, target, level, len(own), own.std() / own.mean()))
    return pd.DataFrame(rows, columns=["product", "target", "level", "days", "variation"])


def variation_correlations(by_level: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r between a level and the variation under it. It needs three levels: two give ±1."""
    rows = [
        (product, target, len(own), own[["level", "variation"]].corr(min_periods=3).iloc[0, 1])
        for (product, target), own in by_level.groupby(["product", "target"])
    ]
    return pd.DataFrame(rows, columns=["product", "target", "levels", "r"])


def around_changes(contracts: Contracts, rule: str, columns: Sequence[str]) -> pd.DataFrame:
    """For each change of the rule and each column, the daily mean before it and from its first day on.

    Contracts of a product that change alike on one day are added up, if they have rows on both sides.
    """
    keys = contracts.keys
    level = contracts.values[rule].groupby(keys["series"]).ffill()
    old = level.groupby(keys["series"]).shift()
    by_series = keys.groupby("series")
    room = (by_series.cumcount() >= WINDOW) & (by_series.cumcount(ascending=False) >= WINDOW - 1)
    at = np.flatnonzero(old.notna() & (level != old) & room)
    changes = keys[["product", "time"]].assign(old=old, new=level).iloc[at]

    def mean(column: str, offsets: range) -> np.ndarray:
        window = contracts.values[column].to_numpy()[at[:, None] + np.array(offsets)]
        return pd.DataFrame(window).mean(axis=1).to_numpy()

    sides = [
        changes.assign(column=name, before=mean(name, range(-WINDOW, 0)), after=mean(name, range(WINDOW)))
        for name in columns
    ]
    table = pd.concat(sides).dropna().groupby([*changes, "column"], as_index=False).sum()
    return table.assign(change=table["after"] / table["before"].replace(0, np.nan) - 1)


def typical_responses(changes: pd.DataFrame) -> pd.DataFrame:
    """For each column, the median change after a rise and after a cut, and the elasticity of all changes.

    The elasticity is the median of log(after / before) / log(new / old).
    """
    usable = changes[(changes[["before", "after", "old", "new"]] > 0).all(axis=1)]
    elasticity = np.log(usable["after"] / usable["before"]) / np.log(usable["new"] / usable["old"])
    rise = changes["new"] > changes["old"]
    parts = {"after a rise": changes["change"][rise], "after a cut": changes["change"][~rise]}
    table = (
        pd.DataFrame(parts | {"elasticity": elasticity}, changes.index).groupby(changes["column"]).median()
    )
    return table.assign(changes=changes["column"].value_counts()).reset_index()
