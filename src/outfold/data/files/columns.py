"""Gives each column its kind and its values, or says which cell is in the way."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import dates, numbers, zones
from outfold.data.files.arrays import as_text, flat, kind_of, to_pandas, to_pandas_nullable
from outfold.data.files.cells import TEXT_BLANKS, Cells, Reading, normalized
from outfold.data.files.formats import ColumnFormat, Kind, ReadOptions
from outfold.data.files.sources import Piece
from outfold.data.files.spellings import Spellings
from outfold.errors import UserError

# Of a column's filled cells, the share that makes it numbers or dates, and the share that earns a note.
_NEARLY_ALL, _MANY = 0.8, 0.25
_WITH_UNIT = r"^[-+]?\d[\d.,]* ?[\pL°/]{1,6}$"


@dataclass
class ColumnReader:
    """Types the pieces of one source, and gathers the notes. The first fields are `read_table`'s."""

    options: ReadOptions
    like: Mapping[str, ColumnFormat] | None
    verbatim: Collection[str]
    skip: Collection[str]
    as_written: Collection[str] = ()
    all_pieces: Callable[[], Iterable[Piece]] | None = None  # to look ahead, when read in pieces
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._spellings = Spellings(self.options, self.like)
        self._date_formats: dict[str, str | None] = {}  # of the columns read by a strptime format
        self._zones: dict[str, str] = {}

    @property
    def known_names(self) -> dict[str, None]:
        """The columns that the caller has named, as an ordered set."""
        named = (self.verbatim, self.options.text, self.options.coerce, self.skip, self.as_written)
        return dict.fromkeys(name for names in (self.like or (), *named) for name in names)

    def is_untyped(self, name: str) -> bool:
        """Whether the column is passed on as it is in the source."""
        return name in self.verbatim or name in self.skip or (self.like is not None and name not in self.like)

    def is_needed(self, name: str) -> bool:
        """Whether the caller will look at the column."""
        return name in self.verbatim or not self.is_untyped(name)

    def read(self, piece: Piece) -> tuple[dict[str, object], dict[str, ColumnFormat]]:
        """Each column's values for pandas, and its format. Empties `piece`, to free its text early."""
        values: dict[str, object] = dict.fromkeys(piece.columns)
        kinds, ambiguous = {}, {}
        for name in values:
            column = flat(piece.columns.pop(name))
            if self.is_untyped(name):
                values[name], kinds[name] = to_pandas_nullable(column), kind_of(column.type)
                continue
            reading = self._read_column(name, column, piece)
            kinds[name] = reading.kind
            if reading.is_ambiguous:  # other columns or later rows may settle it
                ambiguous[name] = reading, column
            else:
                values[name] = self._to_pandas(name, next(iter(reading.values.values())), column)
        if ambiguous:
            self._look_ahead()
        for name, (reading, column) in ambiguous.items():
            values[name] = self._to_pandas(name, self._spellings.choose(name, reading, column, piece), column)
        return values, {name: self._format(name, kind) for name, kind in kinds.items()}

    def _look_ahead(self) -> None:
        """One pass over the whole source, so that the size of a piece never decides a spelling."""
        all_pieces, self.all_pieces = self.all_pieces, None
        for piece in all_pieces() if all_pieces else ():
            for name, column in piece.columns.items():
                if not self.is_untyped(name):
                    self._read_column(name, flat(column), piece)

    def _read_column(self, name: str, column: pa.Array, piece: Piece) -> Reading:
        """A column of any Arrow type. One that is not yet of the kind wanted is read from its text."""
        wanted = self.like[name].kind if self.like else "text" if name in self.options.text else None
        if as_written := self.like[name].as_written if self.like else name in self.as_written:
            wanted = kind_of(column.type)
        if pa.types.is_duration(column.type):
            self.notes.append(f"Column '{name}' holds durations, which were read as seconds.")
            column = pa.array(column.to_pandas().dt.total_seconds())
        elif pa.types.is_decimal(column.type) and wanted != "text" and column.type.scale > 0:
            column = numbers.plain_numbers(as_text(column))
        elif pa.types.is_boolean(column.type) and wanted == "number":
            column = column.cast(pa.int64())
        kind = kind_of(column.type)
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
            return _as_written(self._tidy(name, text, is_declared=True))
        if wanted == "text" or (reading := self._parse(name, text, wanted)) is None:
            return Reading("text", {"": self._tidy(name, text, self._is_declared(name))})
        if wanted is None and any(numbers.loses_digits(text, each) for each in reading.values.values()):
            self.notes.append(f"Column '{name}' was read as text: its integers are too long for 64 bits.")
            return Reading("text", {"": self._tidy(name, text, is_declared=False)})
        if not reading.values:
            reading = self._without_strays(name, reading, text, piece)
        self._spellings.learn(name, reading)
        return reading

    def _parse(self, name: str, text: pa.Array, wanted: Kind | None) -> Reading | None:
        """The text as the kind `wanted`, or else as the kind that it looks like; None if that is text."""
        date_format = self.options.date_format or (self.like[name].date_format if self.like else None)
        if wanted in (None, "date") and (reading := _dates_by_format(text, date_format)):
            self._date_formats[name] = date_format
            return reading
        marks = self._spellings.possible(name, "number")
        if wanted in (None, "number") and "." in marks and (plain := numbers.plain_numbers(text)) is not None:
            if pa.types.is_integer(plain.type):
                return Reading("number", dict.fromkeys(marks, plain))
            if "," not in marks or not numbers.may_be_grouped(text):
                return Reading("number", {".": plain})
        cells = Cells(text)
        if wanted is None and not cells.is_blank:
            return self._infer(name, cells, text)
        return cells.read(wanted or "number", self._spellings.possible(name, wanted or "number"))

    def _infer(self, name: str, cells: Cells, text: pa.Array) -> Reading | None:
        """The cells as the first kind that enough of them are; None if there is no such kind."""
        kind: Kind
        for kind in ("number", "date", "time"):
            if not cells.may_be(kind, spellings := self._spellings.possible(name, kind)):
                continue
            reading = cells.read(kind, spellings)
            # Scores and ratios look like times too, so there a stray is no error.
            enough = _MANY if name in self.options.coerce else 1 if kind == "time" else _NEARLY_ALL
            if reading.share >= enough:
                return reading
            if reading.share >= _MANY:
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

    def _without_strays(self, name: str, reading: Reading, text: pa.Array, piece: Piece) -> Reading:
        """Cells of another kind become blanks under `dataset.coerce`. Otherwise the first is an error."""
        if name in self.options.coerce:
            share = f" ({1 - reading.share:.2%})" if self.like is None else ""
            self.notes.append(
                f"The cells of '{name}' that are not {reading.kind}s{share} were read as blanks."
            )
            text = pc.if_else(reading.readable, text, None)
            reading = self._parse(name, text, reading.kind) or reading
            if reading.values:
                return reading
        fix = "Correct or empty that cell"
        if reading.kind == "date":
            fix += " (years run from 1678 to 2261), or give the spelling in dataset.date_format"
        if self.like is None:
            fix += (
                f". To read such cells as blanks, set dataset.coerce=[{name}]. "
                "If the column holds categories, add it to dataset.categorical; or add it to dataset.ignore"
            )
        raise UserError(
            f"{piece.place(reading.stray)}: column '{name}' holds '{text[reading.stray]}', which is not a "
            f"{reading.kind} like {'its other values' if self.like is None else 'those in training'}. {fix}."
        )

    def _is_declared(self, name: str) -> bool:
        return self.like[name].declared if self.like and name in self.like else name in self.options.text

    def _tidy(self, name: str, text: pa.Array, is_declared: bool) -> pa.Array:
        """Stripped text with null for a blank. In a column declared as text, only an empty cell is one."""
        encoded = text.dictionary_encode()
        distinct, blanks = normalized(encoded.dictionary, "NFC"), TEXT_BLANKS
        if is_declared:  # pandas saves the code 3 as 3.0 as soon as its column has a blank
            distinct, blanks = pc.replace_substring_regex(distinct, r"^(-?\d+)\.0$", r"\1"), blanks[:1]
        if self.like is None and len(markers := distinct.filter(pc.is_in(distinct, blanks[1:]))):
            self.notes.append(
                f"'{markers[0]}' in column '{name}' was read as a blank. "
                "To keep it as a value, add the column to dataset.categorical."
            )
        return pc.if_else(pc.is_in(distinct, blanks), None, distinct).take(encoded.indices)

    def _to_pandas(self, name: str, values: pa.Array, column: pa.Array) -> object:
        """The `values` read from `column`, for pandas. Dates are in UTC so far, and take their zone here."""
        if not pa.types.is_timestamp(values.type):
            return to_pandas(values)
        times, offsets = pd.DatetimeIndex(to_pandas(values)), zones.written_offsets(column)
        has_offset, own_zone = ~np.isnan(offsets) & times.notna(), getattr(column.type, "tz", None)
        zone = self.like[name].zone if self.like else self.options.timezone or own_zone
        if has_offset.any() and not self.options.timezone:
            zone = self._zone_by_offsets(name, zone, times[has_offset], offsets[has_offset])
        if zone is None:
            return times.array
        self._zones[name] = zone
        instants = times.tz_localize("UTC").tz_convert(zone)
        return (instants if own_zone else instants.where(has_offset, zones.localized(times, zone))).array

    def _zone_by_offsets(
        self, name: str, trained: str | None, times: pd.DatetimeIndex, offsets: np.ndarray
    ) -> str | None:
        """The zone of times in UTC that were written with these offsets. Training's zone mostly stands."""
        if self.like and not (trained and zones.is_clock_change(trained, offsets)):
            return trained
        zone = zones.fitting_zone(times.tz_localize("UTC"), offsets)
        if self.like is None and zone != "UTC":
            self.notes.append(
                f"Column '{name}' was read in the time zone {zone or 'UTC'}, as its offsets fit "
                f"{'that' if zone else 'no one zone'}. dataset.timezone names another."
            )
        return zone or trained or "UTC"

    def _format(self, name: str, kind: Kind) -> ColumnFormat:
        """What a saved model needs to read the column in the same way."""
        if self.like and name in self.like:
            return self.like[name]
        if name in self.as_written:
            return ColumnFormat(kind, as_written=True, zone=self._zones.get(name))
        if kind == "number":
            return ColumnFormat(kind, decimal=self._spellings.preferred(name, kind))
        if kind == "date":
            date_format = self._date_formats.get(name, self._spellings.preferred(name, kind))
            return ColumnFormat(kind, date_format=date_format, zone=self._zones.get(name))
        return ColumnFormat(kind, declared=kind == "text" and self._is_declared(name))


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
    return reading if reading.share >= _NEARLY_ALL else None
