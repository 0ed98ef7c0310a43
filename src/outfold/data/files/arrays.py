"""Columns between Arrow, pandas and text, with no digit lost on the way."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files.formats import Kind

_EXACT_IN_FLOAT = 2**53


def as_text(column: pa.Array) -> pa.Array:
    """Typed values as a text file would hold them."""
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        integers = pc.if_else(whole, column, None).cast(pa.int64(), safe=False)  # Arrow would write 1e+10
        return pc.coalesce(integers.cast(pa.large_string()), column.cast(pa.large_string()))
    text = column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(text, r"(?: 00:00:00)?(?:\.0+)?$", "")
    return text


def to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """A pandas column in Arrow; as text, if its values are of several types."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.CategoricalDtype) and isinstance(
        column.cat.categories, pd.IntervalIndex
    ):
        column = column.cat.rename_categories(str)  # as pd.cut makes them
    with suppress(pa.ArrowException, OverflowError, TypeError):
        values = pa.array(column, from_pandas=True)
        # Arrow would read a number among dates as a date, cut a time after a date to its day,
        # and give every time the offset of the first.
        if (
            column.dtype != object
            or not pa.types.is_temporal(values.type)
            or len({(type(each), str(getattr(each, "tzinfo", ""))) for each in column.dropna()}) == 1
        ):
            return values
    return pa.array(column.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)


def is_long(numbers: pa.Array) -> bool:
    """Whether any of the numbers is so large that a float may round it to another integer."""
    low, high = pc.min_max(numbers).as_py().values()
    return low is not None and max(-low, high) >= _EXACT_IN_FLOAT


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column as one array of a plain type, which Arrow's compute functions all take."""
    if pa.types.is_dictionary(column.type):
        if pa.types.is_string_view(column.type.value_type):  # as Polars has them; Arrow cannot decode those
            column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
        column = column.cast(column.type.value_type)
    if pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())  # joined, its chunks may pass 2 GB
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def kind_of(of: pa.DataType) -> Kind:
    """The kind of a column of this Arrow type. All that is not a number, date or boolean counts as text."""
    if pa.types.is_integer(of) or pa.types.is_floating(of):
        return "number"
    if pa.types.is_timestamp(of) or pa.types.is_date(of):
        return "date"
    return "boolean" if pa.types.is_boolean(of) else "text"


def to_pandas(values: pa.Array) -> object:
    """NaN for a blank number, except among integers that a float would round: those become nullable."""
    if pa.types.is_integer(values.type) and not (values.null_count and is_long(values)):
        return values.to_numpy(zero_copy_only=False)
    return to_pandas_nullable(values)


def to_pandas_nullable(values: pa.Array) -> object:
    """The values for pandas, where integers and booleans with blanks keep their type."""
    if values.null_count and pa.types.is_integer(values.type):
        return pd.arrays.IntegerArray(np.array(values.fill_null(0)), np.asarray(values.is_null()))
    if values.null_count and pa.types.is_boolean(values.type):
        return pd.arrays.BooleanArray(np.asarray(values.fill_null(False)), np.asarray(values.is_null()))
    return (
        values.to_numpy(zero_copy_only=False)
        if kind_of(values.type) == "number"
        else values.to_pandas().array
    )
