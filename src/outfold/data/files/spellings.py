"""Settles cells that can be read in two ways, such as 1,234 and 01/02/2024."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import dates, numbers
from outfold.data.files.cells import Reading
from outfold.data.files.formats import ColumnFormat, Kind, ReadOptions
from outfold.data.files.sources import Piece
from outfold.errors import UserError

_ALL = {"number": numbers.MARKS, "date": dates.ORDERS, "time": ("",), "boolean": ("",)}


class Spellings:
    """What one source has shown so far of each column's spelling: its decimal mark, or its order of day
    and month. `like` is the formats from training.
    """

    def __init__(self, options: ReadOptions, like: Mapping[str, ColumnFormat] | None) -> None:
        self._options, self._like = options, like or {}
        self._shown: dict[tuple[str, Kind], str] = {}

    def possible(self, name: str, kind: Kind) -> tuple[str, ...]:
        """The spellings that the column's values have not ruled out."""
        return (self._shown[name, kind],) if (name, kind) in self._shown else _ALL[kind]

    def learn(self, name: str, reading: Reading) -> None:
        """Where one spelling alone reads these rows, it holds for the rest of the column."""
        if set(reading.values) < set(self.possible(name, reading.kind)):
            (self._shown[name, reading.kind],) = reading.values

    def preferred(self, name: str, kind: Kind) -> str | None:
        """The spelling by the column's values, else the user's key, else training or the other columns."""
        told = self._options.decimal if kind == "number" else dates.order_of(self._options.date_format)
        if settled := self._shown.get((name, kind), told):
            return settled
        others = {other: spelling for (other, of), spelling in self._shown.items() if of == kind}
        trained = self._trained(name, kind)
        # Training stands unless some column shows that this file is spelled another way.
        if trained and all(self._trained(other, kind) in (None, each) for other, each in others.items()):
            return trained
        agreed = set(others.values())
        return agreed.pop() if len(agreed) == 1 else trained

    def choose(self, name: str, reading: Reading, column: pa.Array, piece: Piece) -> pa.Array:
        """One of an ambiguous reading's two sets of values, or an error that names the key to set."""
        if (spelling := self.preferred(name, reading.kind)) in reading.values:
            return reading.values[spelling]
        first, second = reading.values.values()
        row = pc.index(pc.not_equal(first, second), True).as_py()
        cell = f"{piece.place(row)}: '{column[row]}' in column '{name}'"
        if reading.kind == "date":
            raise UserError(
                f"{cell} may be {first[row].as_py():%d %B %Y} or {second[row].as_py():%d %B %Y}. "
                f"Set dataset.date_format='{dates.DAY_FIRST}' or dataset.date_format='{dates.MONTH_FIRST}'."
            )
        # Where commas separate the columns, or the text comes from a program, a point is a decimal point.
        if piece.separator == "," or (piece.separator is None and "," not in str(column[row])):
            self._shown[name, "number"] = "."
            return reading.values["."]
        raise UserError(
            f"{cell} may be {first[row]} or {second[row]}. "
            "Name the decimal mark: dataset.decimal='.' or dataset.decimal=','."
        )

    def _trained(self, name: str, kind: Kind) -> str | None:
        if (trained := self._like.get(name)) is None:
            return None
        return trained.decimal if kind == "number" else dates.order_of(trained.date_format)
