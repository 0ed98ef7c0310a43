"""Takes containers of Python, pandas and torch apart into values that can be saved, and rebuilds them."""

import io
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.runs.parts import path_of

_FACTORIES = {each.__name__: each for each in (list, set, dict, int, float, str)}


def taken_apart(value: Any) -> tuple[str, list[Any]] | None:
    """A key of `REBUILD` and the arguments that rebuild `value` with it, or None for any other type."""
    match value:
        case set() | frozenset():
            return "set" if isinstance(value, set) else "frozenset", [sorted(value, key=repr)]
        case OrderedDict():
            return "ordered_dict", [dict(value)]
        case Counter():
            return "counter", [dict(value)]
        case defaultdict() if value.default_factory in _FACTORIES.values():
            return "default_dict", [getattr(value.default_factory, "__name__", None), dict(value)]
        case np.ndarray() if value.dtype == object:
            return "object_array", [list(value.ravel()), value.shape]
        case pd.DataFrame():
            return "frame", [[_values(each) for _, each in value.items()], value.index, value.columns]
        case pd.Series():
            return "series", [_values(value), value.index, value.name]
        case pd.MultiIndex():
            return "multi_index", [[value.get_level_values(level) for level in range(value.nlevels)]]
        case pd.Index():
            return "index", [_values(value), value.name]
        case pd.Categorical():
            return "categorical", [value.codes, value.categories, value.ordered]
        case pd.api.extensions.ExtensionArray():
            pd.DataFrame({"values": value}).to_feather(file := io.BytesIO())
            return "pandas_array", [file.getvalue()]
        case pd.Timestamp() | pd.Timedelta() | pd.Period() | pd.Interval():
            return "pandas_scalar", [pd.Series([value]).array]
    if "torch.Tensor" in map(path_of, type(value).__mro__):  # by name, as torch is slow to import
        from outfold.models.nets.tensors import tensor_parts

        return "tensor", tensor_parts(value)
    return None


def _values(column: pd.Series | pd.Index) -> Any:
    in_numpy = isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mM"
    return column.to_numpy() if in_numpy else column.array


def _frame(columns: list[Any], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    series = {at: pd.Series(each, dtype=each.dtype) for at, each in enumerate(columns)}
    return pd.DataFrame(series, pd.RangeIndex(len(index))).set_axis(index).set_axis(names, axis=1)


def _pandas_array(content: bytes) -> Any:
    """From a copy that Arrow owns: its threads abort an exiting process if they free a Python object."""
    (copy := pa.BufferOutputStream()).write(content)
    return pd.read_feather(pa.BufferReader(copy.getvalue()))["values"].array


def _tensor(*parts: Any) -> Any:
    from outfold.models.nets.tensors import tensor_from

    return tensor_from(*parts)


REBUILD: dict[str, Callable[..., Any]] = {
    "set": set,
    "frozenset": frozenset,
    "ordered_dict": OrderedDict,
    "counter": Counter,
    "default_dict": lambda factory, items: defaultdict(_FACTORIES[factory], items),
    "object_array": lambda items, shape: np.fromiter(items, object, len(items)).reshape(shape),
    "frame": _frame,
    "series": lambda values, index, name: pd.Series(values, index, values.dtype, name),
    "multi_index": pd.MultiIndex.from_arrays,
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "categorical": pd.Categorical.from_codes,
    "pandas_array": _pandas_array,
    "pandas_scalar": lambda values: values[0],
    "tensor": _tensor,
    "columns": lambda array, part, parts: np.hsplit(array, parts)[part],  # only an upgrade writes it
}
