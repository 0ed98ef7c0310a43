"""Turns a file's columns into a Table, in the same way at training and ever after."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.data.files import ColumnFormat, Loaded, ReadOptions, find_column, read_table
from outfold.data.files.headers import NO_HEADER
from outfold.data.free_text import is_free_text, marked_lengths
from outfold.data.precision import Shift, fit_shifts
from outfold.data.roles import Roles
from outfold.data.table import DATE, TEXT, Column, Features, Table, row_chunks
from outfold.data.times import clock_times
from outfold.data.unused import unused_columns
from outfold.errors import UserError, nearest

Source: TypeAlias = str | Path | pd.DataFrame

# Far beyond real data, and small enough that sums and differences stay finite in float32.
LARGEST = 1e30
_DATE_PARTS = ("", " weekday", " month", " hour")
_NAMING_ROLES = ("group", "slice", "fold")


@dataclass
class Repairs:
    """How many cells of each column could not be used as they were."""

    infinite: Counter[str]
    unseen: Counter[str]

    @classmethod
    def none(cls) -> Self:
        return cls(Counter(), Counter())

    @property
    def notes(self) -> list[str]:
        sentences = (
            (self.infinite, f"Infinite or huge values were clipped to ±{LARGEST:g}"),
            (self.unseen, "Categories that training saw once or never were treated as blank"),
        )
        return [
            f"{sentence}: {', '.join(f'{count} in {name!r}' for name, count in counts.most_common(10))}."
            for counts, sentence in sentences
            if counts
        ]


@dataclass(frozen=True)
class Schema:
    roles: Roles
    options: ReadOptions
    formats: dict[str, ColumnFormat]
    inputs: tuple[str, ...]  # the file's columns that become features
    vocabularies: dict[str, tuple[str, ...]]
    shifts: tuple[tuple[str, Shift], ...] = ()  # for the inputs whose values float32 would merge
    # Free text. As a feature it is its length, or a category if most of its rows repeat another.
    texts: tuple[str, ...] = ()

    @classmethod
    def infer(cls, loaded: Loaded, roles: Roles, options: ReadOptions) -> Self:
        roles = roles.matched_to(list(loaded.frame))
        for key, names in ("categorical", options.text), ("coerce", options.coerce):
            for name in (name for name in names if name not in loaded.frame):
                raise UserError(
                    f"dataset.{key}: the table has no column '{name}'. {nearest(name, loaded.frame)}"
                )
        taken = {*roles.columns, *roles.ignore}
        inputs = tuple(name for name in loaded.frame if name not in taken)
        formats = {name: loaded.formats[name] for name in (*roles.columns, *inputs) if name not in roles.ids}
        formats |= {name: loaded.formats[name] for name in roles.ids if name == roles.time}
        words = {name: loaded.frame[name] for name in inputs if formats[name].kind == "text"}
        texts = tuple(name for name, each in words.items() if name not in options.text and is_free_text(each))
        vocabularies = {
            name: _repeated_words(each)
            for name, each in words.items()
            if name not in texts or each.nunique() < each.count() / 2
        }
        shifts = fit_shifts(loaded.frame, [name for name in inputs if formats[name].kind == "number"])
        for name in inputs:
            if formats[name].kind == "date" and (shift := Shift.fit(_days(loaded.frame[name]), is_date=True)):
                shifts[name] = shift
        return cls(roles, options, formats, inputs, vocabularies, tuple(shifts.items()), texts)

    @cached_property
    def _columns(self) -> tuple[Column, ...]:
        columns = [
            Column(name, name, TEXT if name in self.texts else "raw", self._categories(name))
            for name in self._plain
        ]
        for name in self.dates:
            columns += [Column(name + part, name, "raw" if part else DATE) for part in _DATE_PARTS]
        origins = {name: shift.origin for name, shift in self.shifts}
        return tuple(
            replace(each, origin=origins[each.name]) if each.name in origins else each for each in columns
        )

    @property
    def dates(self) -> list[str]:
        """The inputs that are dates."""
        return [name for name in self.inputs if self.formats[name].kind == "date"]

    @cached_property
    def _plain(self) -> list[str]:
        return [name for name in self.inputs if self.formats[name].kind != "date"]

    @cached_property
    def _numbers(self) -> dict[int, str]:
        words = {*self.vocabularies, *self.texts}
        return {at: name for at, name in enumerate(self._plain) if name not in words}

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {
            name: {fold_case(word): at for at, word in enumerate(words)}
            for name, words in self.vocabularies.items()
        }

    def _categories(self, name: str) -> int:
        return max(len(self.vocabularies[name]), 1) if name in self.vocabularies else 0

    def encode(self, frame: pd.DataFrame, repairs: Repairs) -> Table:
        """Columns are matched by name. Those with a role are kept where the frame has them."""
        require_columns(frame, self.inputs)
        values = np.empty((len(frame), len(self._columns)), np.float32)
        self._encode_numbers(frame, values, repairs)
        shifts: dict[str, Callable[[pd.Series], np.ndarray]] = dict(self.shifts)
        for name in shifts.keys() - self.dates:
            values[:, self._plain.index(name)] = shifts[name](frame[name]).clip(-LARGEST, LARGEST)
        for name in self.vocabularies:
            values[:, self._plain.index(name)] = self._encode_words(frame[name], name, repairs)
        for name in set(self.texts) - self.vocabularies.keys():
            values[:, self._plain.index(name)] = marked_lengths(frame[name])
        for at, name in enumerate(self.dates):
            start, column = len(self._plain) + at * len(_DATE_PARTS), self._as_trained(frame[name])
            days, dates = shifts.get(name, np.asarray)(_days(column)), column.dt
            parts = [days, dates.weekday, dates.month, dates.hour + dates.minute / 60]
            values[:, start : start + len(parts)] = np.column_stack(parts)
        with_roles = {name: self._role_column(frame[name]) for name in self.roles.columns if name in frame}
        kept = pd.DataFrame(with_roles | {name: frame[name] for name in self.texts}, frame.index)
        table = Table(Features(values, self._columns), kept, self.roles)
        return table if self.roles.label is None else self.roles.label.added_to(table, frame)

    def _encode_numbers(self, frame: pd.DataFrame, values: np.ndarray, repairs: Repairs) -> None:
        positions, names = list(self._numbers), list(self._numbers.values())
        in_frame = {name: at for at, name in enumerate(frame.columns.tolist())}
        wanted = [in_frame[name] for name in names]
        for rows in row_chunks(len(frame), len(names), cells=1 << 22):
            numbers = frame.iloc[rows].take(wanted, axis=1).to_numpy(np.float64, na_value=np.nan)
            if (huge := np.abs(numbers) > LARGEST).any():
                repairs.infinite += Counter(dict(zip(names, huge.sum(axis=0).tolist(), strict=True)))
                numbers = numbers.clip(-LARGEST, LARGEST)
            values[rows, slice(None) if len(names) == values.shape[1] else positions] = numbers

    def _encode_words(self, column: pd.Series, name: str, repairs: Repairs) -> np.ndarray:
        places, words = pd.factorize(column.to_numpy())
        known = self._codes[name]
        # The place of a blank is -1, which picks the last entry.
        codes = np.array([*(known.get(fold_case(word), np.nan) for word in words), np.nan])[places]
        if name not in self.texts and (unseen := int(np.sum(np.isnan(codes) & (places >= 0)))):
            repairs.unseen[name] += unseen
        return codes

    def _role_column(self, column: pd.Series) -> pd.Series:
        names_a_set = any(column.name == getattr(self.roles, role) for role in _NAMING_ROLES)
        if names_a_set and column.name not in self.roles.ids and column.dtype.kind == "O":
            return column.astype("string[pyarrow]").str.lower()
        return self._as_trained(column)

    def _as_trained(self, column: pd.Series) -> pd.Series:
        """Dates with a zone in UTC, if training's had none: in a blend, one reading serves several runs."""
        trained = self.formats.get(str(column.name))
        if isinstance(column.dtype, pd.DatetimeTZDtype) and trained and trained.zone is None:
            return column.dt.tz_convert(None)
        return column


def load_table(
    source: Source, roles: Roles, options: ReadOptions, saved: Schema | None = None
) -> tuple[Table, Schema, pd.DataFrame, list[str]]:
    """Read a training table. Returns it, the schema that reads later files alike, its
    `unused_columns`, and notes.

    With the `saved` schema of a run, the table is read as that run read it.
    """
    if saved is None:
        loaded, schema = _read_first_time(source, roles, options)
    else:
        ids = [name for name in saved.roles.ids if name not in saved.formats]
        loaded, schema = read_table(source, saved.options, saved.formats, ids), saved
        require_columns(loaded.frame, saved.roles.columns)
    repairs = Repairs.none()
    table = schema.encode(loaded.frame, repairs)
    repairs.unseen.clear()
    unused, notes = unused_columns(loaded.frame, schema.roles, options), [*loaded.notes, *repairs.notes]
    del loaded
    pa.default_memory_pool().release_unused()  # or Arrow keeps the file's size for the whole run
    return table, schema, unused, notes


def _read_first_time(source: Source, roles: Roles, options: ReadOptions) -> tuple[Loaded, Schema]:
    measured = (*roles.target, roles.time, roles.expiry, roles.slice, roles.weight, roles.fold, *options.text)
    naming = filter(None, (roles.group, roles.series, roles.product))
    loaded = read_table(
        source,
        options,
        verbatim=[name for name in roles.ids if name != roles.time],
        skip=[name for name in roles.ignore if name not in roles.columns],
        as_written=[name for name in naming if not find_column(name, [*set(filter(None, measured))])],
    )
    try:
        schema = Schema.infer(loaded, roles, options)
    except UserError as error:  # a column is not found
        raise UserError(f"{error} {NO_HEADER}") if NO_HEADER in "".join(loaded.notes) else error from None
    # A time of day is an amount only as a feature: as a target it is a class, and it cannot order days.
    named = (*schema.roles.target, schema.roles.time)
    if clocks := [name for name, each in schema.formats.items() if name in named and each.kind == "time"]:
        return _read_first_time(source, roles, replace(options, text=(*options.text, *clocks)))
    return loaded, schema


def _days(dates: pd.Series) -> pd.Series:
    return (pd.Series(clock_times(dates)) - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=1)


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    present = set(frame.columns.tolist())
    if missing := [name for name in names if name not in present]:
        raise UserError(
            f"The input lacks {', '.join(map(repr, missing[:10]))}, which the model was trained with. "
            "Add the column, or give it the name that it had in training."
        )


def fold_case(value: object) -> str:
    """One spelling for values that people take to be the same: Yes and yes, 1 and 1.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value).strip().casefold())


def _repeated_words(column: pd.Series) -> tuple[str, ...]:
    """A word that occurs once can teach nothing, and a column of ids would bloat the saved model."""
    counts: Counter[str] = Counter()
    for word, count in column.value_counts().items():
        counts[fold_case(word)] += count
    return tuple(sorted(word for word, count in counts.items() if count > 1))
