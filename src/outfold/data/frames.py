"""Tables in memory as DataFrames: those of Polars, Arrow and NumPy."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from outfold.data.files.arrays import flat
from outfold.errors import UserError


class ArrowStream(Protocol):
    """Arrow's interface for tables, which Polars and DuckDB also have."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableLike: TypeAlias = str | Path | pd.DataFrame | ArrowStream | ArrayLike | Mapping[str, ArrayLike]


def as_source(table: TableLike, inputs: Sequence[str] = ()) -> str | Path | pd.DataFrame:
    """A file's path as it is, and any other table as `as_frame` gives it."""
    return os.fspath(table) if isinstance(table, str | os.PathLike) else as_frame(table, inputs)


def as_frame(table: Any, inputs: Sequence[str] = ()) -> pd.DataFrame:
    """A DataFrame as it is, and any other table in memory as one.

    An array's columns take the names of a model's `inputs`, if they are as many. Otherwise they are numbered
    from 0, as pandas does.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if type(table).__name__ == "LazyFrame":
        table = table.collect()
    try:
        if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.Series):
            return _from_arrow(pa.table(table))
        frame = _from_python(table)
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise UserError(
            f"This {type(table).__name__} is not a table ({error}). Give a file's path, a table of pandas, "
            "Polars or Arrow, or a dense array of (rows, columns)."
        ) from error
    is_unnamed = frame.columns.equals(pd.RangeIndex(len(inputs)))
    return frame.set_axis(list(inputs), axis=1) if is_unnamed else frame


def as_column(values: Any, rows: pd.Index, what: str) -> pd.Series:
    """One value for each of the `rows`, by position, from a Series, an array, a list or a table."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.table({what: values})
    elif hasattr(values, "to_frame") and not isinstance(values, pd.Series):  # a Series of Polars
        values = values.to_frame()
    if isinstance(values, pd.Series):
        column = values
    elif hasattr(values, "columns") or np.ndim(values) > 1:
        if (frame := as_frame(values)).shape[1] != 1:
            raise UserError(f"{what} has {frame.shape[1]} columns. Give one value for each row.")
        column = frame.iloc[:, 0]
    else:
        column = pd.Series(values)
    if len(column) != len(rows):
        raise UserError(
            f"{what} has {len(column):,} values, and the table {len(rows):,} rows. Give one each."
        )
    if isinstance(values, pd.Series | pd.DataFrame) and _is_reordered(column.index, rows):
        raise UserError(
            f"{what} has the table's index in another order. Align it with .loc[table.index], or give its "
            "values alone to match them by position."
        )
    return column.set_axis(rows)


def storable(index: pd.Index) -> pd.Index:
    """The index, or its labels as text where Parquet cannot hold them, as with numbers among words."""
    try:
        pa.Table.from_pandas(pd.DataFrame(index=index))
    except (pa.ArrowException, TypeError, OverflowError):
        return index.to_flat_index().map(str)
    return index


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    plain = pa.table([*map(flat, table.columns)], table.column_names, metadata=table.schema.metadata)
    # Whole numbers with blanks would become floats, which round long ids.
    return plain.to_pandas(integer_object_nulls=True, date_as_object=False, split_blocks=True)


def _from_python(table: Any) -> pd.DataFrame:
    if isinstance(table, Mapping):
        return pd.DataFrame(dict(table))
    has_records = isinstance(table, list) and len(table) > 0 and isinstance(table[0], Mapping)
    if has_records or getattr(getattr(table, "dtype", None), "names", None):
        return pd.DataFrame(table)
    values = table if isinstance(table, list | tuple | np.ndarray) else np.asarray(table)
    if (axes := np.ndim(values)) != 2:
        raise ValueError(f"it has {axes} dimension{'' if axes == 1 else 's'}, not 2")
    return pd.DataFrame(values)


def _is_reordered(index: pd.Index, other: pd.Index) -> bool:
    return not index.equals(other) and index.nlevels == other.nlevels and bool(index.isin(other).all())
