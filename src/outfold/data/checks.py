"""Refuses a table that cannot be trained on, before any work is done."""

import numpy as np
import pandas as pd

from outfold.data.table import Table
from outfold.errors import UserError

MAX_ROWS, MAX_COLUMNS = 100_000_000, 10_000


def check_table(table: Table) -> None:
    _check_size(table)
    for role in ("group", "time", "slice", "weight", "fold"):
        if (column := table.column(role)) is not None:
            refuse_rows(
                column, column.isna(), f"dataset.{role}", "blank", "Fill it in, or remove those rows."
            )
    for role in ("group", "slice"):
        if (column := table.column(role)) is not None and column.is_unique:
            raise UserError(
                f"dataset.{role}='{column.name}' is different in every row, so it groups nothing. "
                "Name a column whose values repeat, or make this one dataset.id."
            )
    if (time := table.column("time")) is not None and time.dtype.kind not in "iufM":
        raise UserError(
            f"dataset.time='{time.name}' holds text such as '{time.iloc[0]}', whose order is unknown. "
            "Give numbers or dates, and set dataset.date_format if the dates are spelt unusually."
        )
    if (weight := table.column("weight")) is not None:
        _check_weight(weight)
    if table.roles.label is not None:
        _check_label(table)


def refuse_rows(column: pd.Series, bad: pd.Series | np.ndarray, key: str, fault: str, fix: str) -> None:
    """Raise, naming the first of the `bad` rows, if there are any."""
    if len(found := column[bad]):
        value = "" if pd.isna(found.iloc[0]) else f" ({found.iloc[0]})"
        raise UserError(
            f"{key}='{column.name}' is {fault} in {len(found):,} of {len(column):,} rows, "
            f"first in data row {found.index[0] + 1}{value}. {fix}"
        )


def _check_size(table: Table) -> None:
    if not len(table):
        raise UserError("The table has a header and no rows. Check dataset.path.")
    for count, limit, unit in (
        (len(table), MAX_ROWS, "rows"),
        (len(table.features.columns), MAX_COLUMNS, "columns"),
    ):
        if count > limit:
            raise UserError(f"The table has {count:,} {unit} and the limit is {limit:,}. Use fewer {unit}.")


def _check_label(table: Table) -> None:
    roles = table.roles
    if (label := table.frame[roles.target[0]]).isna().all():
        raise UserError(
            f"No row has a {label.name}: no series has prices as far as {roles.horizon} times of "
            f"'{roles.time}' ahead. Give more times, lower dataset.horizon, or round the times so that the "
            "series share them."
        )
    if roles.label and roles.label.relative and table.frame[roles.time].is_unique:
        raise UserError(
            f"label.relative compares the series of one time, and '{roles.series}' has one at a time. "
            "Unset dataset.series, or set label.relative=false."
        )


def _check_weight(weight: pd.Series) -> None:
    if weight.dtype.kind not in "iufb":
        raise UserError(f"dataset.weight='{weight.name}' holds '{weight.iloc[0]}'. Name a column of numbers.")
    refuse_rows(weight, weight < 0, "dataset.weight", "negative", "Weights must be 0 or more.")
    refuse_rows(weight, np.isinf(weight), "dataset.weight", "infinite", "Give finite weights.")
    if not weight.any():
        raise UserError(
            f"dataset.weight='{weight.name}' is 0 in every row. Name another column, or unset it."
        )
