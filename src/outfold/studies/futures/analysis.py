"""Runs the analyses that a table has the columns for."""

from dataclasses import dataclass

import pandas as pd

from outfold.data.table import Table
from outfold.forecast.futures.columns import FuturesColumns
from outfold.studies.futures import life_cycle, rules
from outfold.studies.futures.contracts import Contracts
from outfold.studies.futures.price_moves import price_correlations


@dataclass(frozen=True)
class Analysis:
    contracts: Contracts
    tables: dict[str, pd.DataFrame]  # only those of the analyses that ran
    lacking: tuple[str, ...]  # a sentence for each part that did not


def analyze_table(table: Table) -> Analysis:
    columns = FuturesColumns.of(table)
    contracts, tables, lacking = Contracts.of(table, columns), {}, []
    if table.roles.product or table.roles.expiry:
        tables["peaks"] = life_cycle.count_peaks(contracts)
        tables["double_peaks"] = life_cycle.double_peak_shares(tables["peaks"])
    else:
        lacking.append("The life cycle needs to know which series succeed each other. Set dataset.product.")
    if columns.price:
        tables["price_correlations"] = price_correlations(contracts, columns.price)
    else:
        lacking.append("The analysis of price moves lacks a price column. Set dataset.price.")
    for rule in "margin", "fee":
        if (name := getattr(columns, rule)) is None:
            lacking.append(
                f"The analyses of {rule} levels and {rule} changes lack a {rule} column. Set dataset.{rule}."
            )
            continue
        by_level = rules.variation_by_level(contracts, name)
        changes = rules.around_changes(contracts, name, [*contracts.targets, *columns.customers])
        tables |= {
            f"{rule}_levels": by_level,
            f"{rule}_correlations": rules.variation_correlations(by_level),
            f"{rule}_changes": changes,
            f"{rule}_responses": rules.typical_responses(changes),
        }
    if not columns.customers:
        lacking.append("The comparison of customer groups lacks their columns. Set dataset.customers.")
    return Analysis(contracts, tables, tuple(lacking))
