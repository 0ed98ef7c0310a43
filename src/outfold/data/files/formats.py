"""What the reader is told, and what it gives back."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from outfold.errors import UserError

Kind = Literal["number", "boolean", "date", "time", "text"]  # a time of day is read as hours


@dataclass(frozen=True)
class ReadOptions:
    """The `dataset.*` keys that settle what a file leaves open. `text` is `dataset.categorical`."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    rename: tuple[tuple[str, str], ...] = ()
    text: tuple[str, ...] = ()
    header: bool | None = None  # None is True, but training refuses a first row that looks like data
    timezone: str | None = None
    coerce: tuple[str, ...] = ()
    keep_empty_rows: bool = False  # no key: `predict` sets it, to answer every row

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise UserError(f"dataset.decimal is '{self.decimal}'. Set it to '.' or ','.")
        if not isinstance(self.header, bool | None):
            raise UserError(f"dataset.header is '{self.header}'. Set it to true or false.")
        try:
            pd.Timestamp(0, tz=self.timezone)
        except (LookupError, ValueError):
            raise UserError(
                f"dataset.timezone is '{self.timezone}', which is unknown. Use a name such as Europe/Berlin."
            ) from None
        if self.date_format is not None:
            try:
                if "%" not in self.date_format:
                    raise ValueError("it has no % field")
                pd.to_datetime(["x"], format=self.date_format, errors="coerce")
            except Exception as error:  # pandas passes on re.error too
                raise UserError(
                    f"dataset.date_format is '{self.date_format}', which is no format: {error}. "
                    "Write it as for strptime, such as '%d/%m/%Y'."
                ) from None


@dataclass(frozen=True)
class ColumnFormat:
    """How a column was read. A saved model keeps it, to read new files the same way."""

    kind: Kind
    decimal: str | None = None  # of numbers, where known
    date_format: str | None = None  # of dates: a strptime format, or just the order of day and month
    declared: bool = False  # text by the user's word, so NA is a value (Namibia) and not a blank
    as_written: bool = False  # it names groups or series, so its kind is whichever changes no cell
    zone: str | None = None  # of dates; without one, a date with an offset becomes UTC and loses it


@dataclass(frozen=True)
class Loaded:
    """Typed rows, indexed by their position among the data rows, and what was done to get them."""

    frame: pd.DataFrame
    formats: dict[str, ColumnFormat]
    notes: list[str]
