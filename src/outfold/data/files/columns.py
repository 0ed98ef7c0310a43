"""Gives each column its kind and its values, or says which cell is in the way."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import dates, numbers, zones
from outfold.data.files.arrays import as_it_is, as_text, flat, kind_of, to_pandas
from outfold.data.files.cells import NEARLY_ALL, TEXT_BLANKS, Cells, Reading, normalized, without
from outfold.data.files.formats import ColumnFormat, Kind, ReadOptions
from outfold.data.files.sources import Piece
from outfold.errors import UserError

_SPELLINGS = {"number": numbers.MARKS, "date": dates.ORDERS, "time": ("",), "boolean": ("",)}
_WITH_UNIT = r"^[-+]?\d[\d.,]* ?[\pL°/]{1,6}$"


@dataclass
class ColumnReader:
    """Types the pieces of one source. What a piece shows of a column's spelling holds for the rest."""

    options: ReadOptions
    like: Mapping[str, ColumnFormat] | None
    verbatim: Collection[str]
    skip: Collection[str]
    notes: list[str]
    as_written: Collection[str] = ()
    whole_source: Callable[[], Iterable[Piece]] | None = None  # to look ahead, when read in pieces
    _possible: dict[tuple[str, Kind], list[str]] = field(default_factory=dict)
    _by_format: dict[str, str | None] = field(default_factory=dict)  # dates read by a strptime format
    _zones: dict[str, str] = field(default_factory=dict)

    def is_untyped(self, name: str) -> bool:
        return name in self.verbatim or name in self.skip or (self.like is not None and name not in self.like)

    def read(self, piece: Piece) -> tuple[dict[str, object], dict[str, ColumnFormat]]:
        values: dict[str, object] = dict.fromkeys(piece.columns)
        formats = {}
        ambiguous = {}
        while piece.columns:  # a column's text is freed as soon as it is read
            name = next(iter(piece.columns))
            column = flat(piece.columns.pop(name))
            if self.is_untyped(name):
                values[name], formats[name] = as_it_is(column), ColumnFormat(kind_of(column.type))
            elif (reading := self._reading(name, column, piece)).is_ambiguous:
                ambiguous[name] = reading, column
            else:
                values[name] = self._finished(name, next(iter(reading.values.values())), column)
                formats[name] = ColumnFormat(reading.kind)
        if ambiguous:
            self._look_ahead()
        for name, (reading, column) in ambiguous.items():
            spelling = self._choose(name, reading, column, piece)
            values[name] = self._finished(name, reading.values[spelling], column)
            formats[name] = ColumnFormat(reading.kind)
        return values, {name: self._format(name, formats[name].kind) for name in values}

    def _finished(self, name: str, values: pa.Array, column: pa.Array) -> object:
        """The values for pandas. Dates are in UTC so far, and take their zone here."""
        if not pa.types.is_timestamp(values.type):
            return to_pandas(values)
        times, offsets = pd.DatetimeIndex(to_pandas(values)), zones.written_offsets(column)
        typed = getattr(column.type, "tz", None)
        zone = self.like[name].zone if self.like else self.options.timezone or typed
        written = ~np.isnan(offsets) & times.notna()
        is_open = (
            zone is None if self.like is None else zone and zones.is_clock_change(zone, offsets[written])
        )
        if is_open and written.any() and not self.options.timezone:
            zone = self._zone_of(name, times[written].tz_localize("UTC"), offsets[written])
        if zone is None:
            return times.array
        self._zones[name] = zone
        instants = times.tz_localize("UTC").tz_convert(zone)
        return (instants if typed else instants.where(written, zones.localized(times, zone))).array

    def _zone_of(self, name: str, instants: pd.DatetimeIndex, offsets: np.ndarray) -> str:
        zone = zones.fitting_zone(instants, offsets)
        if self.like is None and zone != "UTC":
            self.notes.append(
                f"Column '{name}' was read in the time zone {zone or 'UTC'}, as its offsets fit "
                f"{'that' if zone else 'no one zone'}. dataset.timezone names another."
            )
        return zone or (self.like and self.like[name].zone) or "UTC"

    def _is_as_written(self, name: str) -> bool:
        return self.like[name].as_written if self.like and name in self.like else name in self.as_written

    def _is_declared(self, name: str) -> bool:
        if self._is_as_written(name):
            return True
        return self.like[name].declared if self.like and name in self.like else name in self.options.text

    def _format(self, name: str, kind: Kind) -> ColumnFormat:
        if self.like and name in self.like:
            return self.like[name]
        if self._is_as_written(name):
            return ColumnFormat(kind, as_written=True, zone=self._zones.get(name))
        if kind == "text":
            return ColumnFormat(kind, declared=self._is_declared(name))
        spelling = self._spelling(name, kind)
        if kind == "number":
            return ColumnFormat(kind, decimal=spelling)
        if kind == "date":
            return ColumnFormat(kind, None, self._by_format.get(name, spelling), zone=self._zones.get(name))
        return ColumnFormat(kind)

    def _reading(self, name: str, column: pa.Array, piece: Piece) -> Reading:
        wanted = self.like[name].kind if self.like else "text" if name in self.options.text else None
        kind = kind_of(column.type)
        if as_written := self._is_as_written(name):
            wanted = "text" if kind == "text" else kind
        if pa.types.is_duration(column.type):
            self.notes.append(f"Column '{name}' holds durations, which were read as seconds.")
            column, kind = pa.array(column.to_pandas().dt.total_seconds()), "number"
        if pa.types.is_decimal(column.type) and wanted != "text" and column.type.scale > 0:
            column, kind = numbers.plain_numbers(as_text(column)), "number"
        if wanted == "number" and kind == "boolean":
            column, kind = column.cast(pa.int64()), "number"
        # 20240131 is a date if dataset.date_format says so.
        may_be_date = wanted is None and self.options.date_format and pa.types.is_integer(column.type)
        if kind != "text" and wanted in (None, kind) and not may_be_date:
            try:
                return Reading(kind, {"": column.cast(dates.TIMESTAMP) if kind == "date" else column})
            except pa.ArrowInvalid:
                wanted = "date"  # out of range: the reading of its text names the row
        try:
            text = as_text(column)
        except pa.ArrowException:
            raise UserError(
                f"{piece.source}: column '{name}' holds {column.type}, not single numbers, dates or text. "
                "Split it into plain columns, or add it to dataset.ignore."
            ) from None
        if as_written:
            return _as_written(self._tidy(name, text))
        reading = None if wanted == "text" else self._read_text(name, text, wanted)
        if (
            wanted is None
            and reading
            and any(numbers.loses_digits(text, each) for each in reading.values.values())
        ):
            self.notes.append(f"Column '{name}' was read as text: its integers are too long for 64 bits.")
            reading = None
        if reading is None:
            return Reading("text", {"": self._tidy(name, text)})
        if not reading.values and name in self.options.coerce:
            share = f" ({1 - reading.share:.2%})" if self.like is None else ""
            self.notes.append(
                f"The cells of '{name}' that are not {reading.kind}s{share} were read as blanks."
            )
            text = pc.if_else(reading.readable, text, None)
            reading = self._read_text(name, text, reading.kind) or reading
        if not reading.values:
            raise UserError(self._stray_message(name, reading, text, piece))
        if set(reading.values) < set(self._spellings(name, reading.kind)):
            self._possible[name, reading.kind] = list(reading.values)
        return reading

    def _spellings(self, name: str, kind: Kind) -> list[str]:
        return self._possible.get((name, kind)) or list(_SPELLINGS[kind])

    def _read_text(self, name: str, text: pa.Array, wanted: Kind | None) -> Reading | None:
        """The column as numbers, dates or booleans; None if it is text."""
        told = self.options.date_format or (self.like[name].date_format if self.like else None)
        if wanted in (None, "date") and (by_format := _dates_by_format(text, told)):
            self._by_format[name] = told
            return by_format
        marks = self._spellings(name, "number")
        if wanted in (None, "number") and "." in marks and (plain := numbers.plain_numbers(text)) is not None:
            if pa.types.is_integer(plain.type):
                return Reading("number", dict.fromkeys(marks, plain))
            if marks == ["."] or not numbers.may_be_grouped(text):
                return Reading("number", {".": plain})
        cells = Cells(text)
        if wanted is not None or cells.is_blank:
            return cells.read(wanted or "number", self._spellings(name, wanted or "number"))
        kind: Kind
        for kind in ("number", "date", "time"):
            if not cells.may_be(kind, _SPELLINGS[kind]):
                continue
            reading = cells.read(kind, _SPELLINGS[kind])
            # Scores and ratios look like times too, so there a stray is no error.
            enough = 0.25 if name in self.options.coerce else 1 if kind == "time" else NEARLY_ALL
            if reading.share >= enough:
                return reading
            if reading.share >= 0.25:
                self.notes.append(
                    f"Column '{name}' was read as text, though {reading.share:.0%} of it is {kind}s: "
                    f"it also holds '{text[reading.stray]}'. dataset.coerce=[{name}] makes such cells blanks."
                )
        if pc.all(pc.match_substring_regex(cells.distinct, _WITH_UNIT)).as_py():
            self.notes.append(
                f"Column '{name}' was read as text. If values such as '{cells.distinct.drop_null()[0]}' "
                "are quantities, take the unit out of the cells."
            )
        return None

    def _tidy(self, name: str, text: pa.Array) -> pa.Array:
        encoded = text.dictionary_encode()
        distinct = normalized(encoded.dictionary, "NFC")
        blanks = TEXT_BLANKS
        if self._is_declared(name):  # pandas saves the code 3 as 3.0 as soon as its column has a blank
            distinct, blanks = pc.replace_substring_regex(distinct, r"^(-?\d+)\.0$", r"\1"), blanks[:1]
        if self.like is None and len(markers := distinct.filter(pc.is_in(distinct, blanks[1:]))):
            self.notes.append(
                f"'{markers[0]}' in column '{name}' was read as a blank. "
                "To keep it as a value, add the column to dataset.categorical."
            )
        return without(distinct, blanks).take(encoded.indices)

    def _look_ahead(self) -> None:
        """One pass over the whole source, so that the size of a piece never decides a spelling."""
        pieces, self.whole_source = self.whole_source, None
        for piece in pieces() if pieces else ():
            for name, column in piece.columns.items():
                if not self.is_untyped(name):
                    self._reading(name, flat(column), piece)

    def _spelling(self, name: str, kind: Kind) -> str | None:
        """By the column's own values, else the user's word, else training's or the other columns'."""
        if own := self._possible.get((name, kind)):
            return own[0]
        told = self.options.decimal if kind == "number" else dates.order_of(self.options.date_format)
        shown = {other: only[0] for (other, of), only in self._possible.items() if of == kind}
        if told:
            return told
        # Training's word stands unless some column shows that this file is spelled another way.
        if (trained := self._trained(name, kind)) and all(
            self._trained(other, kind) in (None, spelling) for other, spelling in shown.items()
        ):
            return trained
        return next(iter(shown.values())) if len(set(shown.values())) == 1 else trained

    def _trained(self, name: str, kind: Kind) -> str | None:
        if self.like is None or name not in self.like:
            return None
        return self.like[name].decimal if kind == "number" else dates.order_of(self.like[name].date_format)

    def _choose(self, name: str, reading: Reading, column: pa.Array, piece: Piece) -> str:
        spelling = self._spelling(name, reading.kind)
        if spelling in reading.values:
            return spelling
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
            self._possible[name, "number"] = ["."]
            return "."
        raise UserError(
            f"{cell} may be {first[row]} or {second[row]}. "
            "Name the decimal mark: dataset.decimal='.' or dataset.decimal=','."
        )

    def _stray_message(self, name: str, reading: Reading, text: pa.Array, piece: Piece) -> str:
        fix = "Correct or empty that cell"
        if reading.kind == "date":
            fix += " (years run from 1678 to 2261), or give the spelling in dataset.date_format"
        if self.like is None:
            fix += (
                f". To read such cells as blanks, set dataset.coerce=[{name}]. "
                "If the column holds categories, add it to dataset.categorical; or add it to dataset.ignore"
            )
        return (
            f"{piece.place(reading.stray)}: column '{name}' holds '{text[reading.stray]}', which is not a "
            f"{reading.kind} like {'its other values' if self.like is None else 'those in training'}. {fix}."
        )


def _as_written(text: pa.Array) -> Reading:
    """Whole numbers or dates where no cell is changed by it, so that 9 sorts before 10. Otherwise text."""
    for to in (pa.int64(), dates.TIMESTAMP):
        if (values := numbers.cast(text, to)) is not None and as_text(values).equals(text):
            return Reading(kind_of(to), {"": values})
    return Reading("text", {"": text})


def _dates_by_format(text: pa.Array, date_format: str | None) -> Reading | None:
    """The column under a strptime format, if that is how its values are spelled."""
    if not date_format or date_format in dates.ORDERS:
        return None
    if not Cells(text.drop_null()[:200]).may_be("date", [date_format]):
        return None
    reading = Cells(text).read("date", [date_format])
    return reading if reading.share >= NEARLY_ALL else None
