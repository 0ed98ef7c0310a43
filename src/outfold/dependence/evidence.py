"""A table's labelled rows, in the form that the tests for dependence read."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from outfold.data.table import Features, Table, Targets

Kind = Literal["date", "whole", "text", "fraction"]

_MOST_CLASSES = 6
_SAMPLE_ROWS, _SAMPLE_CELLS = 5_000, 500_000
_MOST_FEATURES = 32


@dataclass(frozen=True)
class Key:
    """A column that may order the rows, or say which belong together."""

    name: str
    kind: Kind
    values: np.ndarray  # (rows,) numbers, or codes for text; NaN is blank
    sample: np.ndarray  # of the values: sorted, and without blanks
    position: int | None  # among the features; None if models do not see it
    origin: float = 0.0  # what to add to `values` for those of the file

    @cached_property
    def distinct(self) -> int:
        """In the sample."""
        return int(np.count_nonzero(np.diff(self.sample))) + bool(len(self.sample))

    @cached_property
    def scale(self) -> tuple[float, float, float, float]:
        """The 1st percentile, the mean, the 99th percentile and the standard deviation, within those two."""
        low, high = self.sample[len(self.sample) // 100], self.sample[-1 - len(self.sample) // 100]
        inside = self.sample.clip(low, high).astype(np.float64)
        return low, inside.mean(), high, inside.std() or 1

    @cached_property
    def codes(self) -> np.ndarray:
        """0, 1, 2, ... in sorted order. Blanks come first."""
        codes = pd.factorize(self.values, sort=True)[0]
        return codes - codes.min()


@dataclass(frozen=True)
class Evidence:
    """Every array has an entry for each labelled row, in the file's order."""

    outcome: np.ndarray  # (rows, outputs), of mean 0: the commonest classes, or a number's rank
    label: np.ndarray  # class codes, or the number
    has_classes: bool
    features: Features
    keys: tuple[Key, ...]

    @classmethod
    def of(
        cls, table: Table, targets: Targets, rows: np.ndarray, dates: Collection[str], unused: pd.DataFrame
    ) -> Self:
        """`dates` names the features that are dates. `unused` holds, for each row of the table, the id and
        the ignored columns."""
        features = table.features if len(rows) == len(table) else table.features.take(rows)
        picked = some(np.arange(len(rows)), min(_SAMPLE_ROWS, _SAMPLE_CELLS // (len(features.columns) + 1)))
        samples = np.sort(features.values[picked].T, axis=1)
        keys = [
            _key(column.name, kind, features.values[:, at], samples[at], at, column.origin)
            for at, column in enumerate(features.columns)
            if column.name == column.block  # a date's weekday and month are not columns of the file
            for kind in ["text" if column.categories else "date" if column.name in dates else "number"]
        ]
        for name, column in unused.iloc[rows].items():
            kind = "date" if column.dtype.kind == "M" else "number" if column.dtype.kind in "iuf" else "text"
            values = column.to_numpy(np.float64, na_value=np.nan) if kind == "number" else _codes(column)
            keys.append(_key(str(name), kind, values, np.sort(values[picked]), None))
        y = outcome(targets, rows)
        return cls(y - y.mean(axis=0), targets.truth.target[rows], targets.has_classes, features, tuple(keys))

    def __len__(self) -> int:
        return len(self.outcome)

    def scaled_features(
        self, rows: np.ndarray | slice, without: Collection[int | None] = (), distinct: int = 2
    ) -> np.ndarray:
        """(rows, at most 32): the numeric features with the most values, of mean 0 and with outliers pulled
        in. Ids are left out, as are the positions in `without` and columns with under `distinct` values."""
        keys = [key for key in self._telling if key.position not in without and key.distinct >= distinct]
        low, middle, high, spread = np.array([key.scale for key in keys], np.float32).reshape(-1, 4).T
        values = self.features.values[rows][:, np.array([key.position for key in keys], np.int64)]
        return np.nan_to_num((values.clip(low, high) - middle) / spread, copy=False)

    @cached_property
    def _telling(self) -> list[Key]:
        numbers = [key for key in self.keys if key.position is not None and key.kind != "text"]
        varying = [key for key in numbers if key.distinct > 1 and not looks_like_id(key)]
        return sorted(varying, key=lambda key: -key.distinct)[:_MOST_FEATURES]


def looks_like_id(key: Key) -> bool:
    """Whole numbers or dates that hardly repeat."""
    return key.kind in ("date", "whole") and key.distinct >= 0.97 * len(key.sample) > 0


def outcome(targets: Targets, rows: np.ndarray) -> np.ndarray:
    """(rows, outputs): 0 or 1 for each of the commonest classes, or a number's rank from 0 to 1."""
    if targets.has_classes:
        y = targets.y[rows]
        return y[:, np.sort(np.argsort(-y.sum(axis=0))[:_MOST_CLASSES])].astype(np.float64)
    return ranks(number_of(targets, rows))[:, None]


def number_of(targets: Targets, rows: np.ndarray) -> np.ndarray:
    """A forecast has several outputs, and the first that is known stands for them."""
    y = targets.y[rows]
    return y[np.arange(len(y)), np.isnan(y).argmin(axis=1)]


def ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ties share their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[place] / len(values)


def some(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, at random, in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def _key(
    name: str, kind: str, values: np.ndarray, sample: np.ndarray, position: int | None, origin: float = 0.0
) -> Key:
    sample = sample[~np.isnan(sample)]
    number: Kind = "fraction" if (sample > np.floor(sample)).any() else "whole"
    return Key(
        name,
        "date" if kind == "date" else "text" if kind == "text" else number,
        values,
        sample,
        position,
        origin,
    )


def _codes(column: pd.Series) -> np.ndarray:
    codes = pd.factorize(column, sort=column.dtype.kind == "M")[0]
    return np.where(codes < 0, np.nan, codes)
