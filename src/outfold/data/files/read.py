"""Reads a file, a glob or a DataFrame into typed columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from outfold.data.files import layout
from outfold.data.files.arrays import to_arrow
from outfold.data.files.cells import is_tidy
from outfold.data.files.columns import ColumnReader
from outfold.data.files.formats import ColumnFormat, Loaded, ReadOptions
from outfold.data.files.headers import UNNAMED, check_repeats, settle_names
from outfold.data.files.sources import Piece, file_tables, find_files, join, unchanged
from outfold.data.notes import merge_alike
from outfold.errors import UserError

_FRAME = "The DataFrame"
_TEXT = ColumnFormat("text")
_FEW_ROWS = 200
# The types in which a DataFrame's column needs no reading.
_READY = {np.dtype(code): ColumnFormat("number") for code in "bhilqBHILQfd"}
_READY |= {np.dtype(bool): ColumnFormat("boolean"), np.dtype("datetime64[ns]"): ColumnFormat("date")}


def read_table(
    source: str | Path | pd.DataFrame,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    like: Mapping[str, ColumnFormat] | None = None,
    verbatim: Sequence[str] = (),
    skip: Sequence[str] = (),
    as_written: Sequence[str] = (),
) -> Loaded:
    """Reads all of a table. docs/reference/files.md lists the formats and spellings.

    Args:
        source: A file, a glob or a DataFrame.
        options: The `dataset.*` keys that settle what a file leaves open.
        like: The formats from training. Those columns are read as they were then, and no others are typed.
        verbatim: Columns to pass on as they are in the source, such as the id.
        skip: Columns that will not be used. They are passed on too, and may be repeated or missing.
        as_written: Columns of names, which are text unless whole numbers or dates would be written the same.

    Returns:
        The rows, each column's format, and notes for the user. Text comes as Python strings in `object`
        columns, with None for a blank. Numeric columns share memory with the source and may be read-only:
        replace a column, never write into it.
    """
    reader = ColumnReader(options, like, verbatim, skip, as_written)
    if isinstance(source, pd.DataFrame):
        return _read_frame(source, reader)
    with unchanged(files := find_files(source)):
        whole = join(list(_pieces(files, reader, None, reader.notes)))
    return _load(whole, reader, 0)


def read_batches(
    source: str | Path | pd.DataFrame,
    options: ReadOptions,
    like: Mapping[str, ColumnFormat] | None,
    verbatim: Sequence[str],
    rows: int,
    skip: Sequence[str] = (),
) -> Iterator[Loaded]:
    """What `read_table` gives, in at least one batch of at most `rows` rows. Each note comes once.

    With `like`, Parquet and delimited text are streamed. Anything else is read whole and then cut.
    """
    if like is None or isinstance(source, pd.DataFrame):  # without `like`, a kind depends on every row
        yield from _cut(read_table(source, options, like, verbatim, skip), rows)
        return
    files = find_files(source)
    reader = ColumnReader(options, like, verbatim, skip, all_pieces=lambda: _pieces(files, reader, rows, []))
    start, noted = 0, set[str]()
    with unchanged(files):
        for piece in _pieces(files, reader, rows, reader.notes):
            loaded = _load(piece, reader, start)
            if piece.length:
                yield from _cut(replace(loaded, notes=[n for n in loaded.notes if n not in noted]), rows)
                start, noted = start + piece.length, set(loaded.notes)
    if not start:
        yield loaded


def _cut(loaded: Loaded, rows: int) -> Iterator[Loaded]:
    for start in range(0, max(len(loaded.frame), 1), rows):
        yield Loaded(loaded.frame.iloc[start : start + rows], loaded.formats, [] if start else loaded.notes)


def _positions(names: list[str], reader: ColumnReader, source: str) -> dict[str, int]:
    """Each column's position. A repeated name is an error, unless nothing will look at it."""
    positions = dict(zip(names, range(len(names)), strict=True))
    if len(positions) < len(names):
        check_repeats([name for name in names if reader.is_needed(name)], source)
    return positions


def _pieces(files: list[Path], reader: ColumnReader, rows: int | None, notes: list[str]) -> Iterator[Piece]:
    """The files' rows under settled names. Every file must have the columns of the first."""
    known, options = reader.known_names, reader.options
    if reader.like is not None and options.header is None:  # training has settled it
        options = replace(options, header=True)
    first: list[str] = []
    for path in files:
        start = 0
        for table, separator in file_tables(path, options, rows, notes):
            if not start:
                names = settle_names(table.column_names, reader.options.rename, known | dict.fromkeys(first))
                positions = _positions(names, reader, str(path))
                first = first or list(positions)
                _check_same_columns(first, files[0], list(positions), path, reader)
            columns = {
                name: table.column(positions[name])
                if name in positions
                else pa.chunked_array([pa.nulls(len(table))])
                for name in first
            }
            piece = Piece(columns, len(table), [(-start, str(path))], separator)
            start += len(table)
            yield piece


def _check_same_columns(
    first: list[str], first_path: Path, names: list[str], path: Path, reader: ColumnReader
) -> None:
    """Raises if a column that is needed is in only one of the two files."""

    def only_in(these: list[str], those: list[str]) -> list[str]:
        spare = set(these).difference(those)
        return [
            name
            for name in these
            if name in spare and reader.is_needed(name) and not name.startswith(UNNAMED)
        ]

    old, new = only_in(first, names), only_in(names, first)
    if old or new:
        raise UserError(
            f"The files' columns differ. Only in {first_path}: {old}. Only in {path}: {new}. "
            "Pair the names that changed, as in dataset.rename=[[old,new]]; add the rest to dataset.ignore."
        )


def _load(piece: Piece, reader: ColumnReader, start: int) -> Loaded:
    """The piece as a typed frame, whose index counts from `start`."""
    known = reader.known_names
    for name in [name for name in piece.columns if name.startswith(UNNAMED) and name not in known]:
        if len(layout.empty_rows(pa.table({name: piece.columns[name]}))) == piece.length:
            del piece.columns[name]  # left by a separator at the end of each line
        elif reader.like is None:
            reader.notes.append(f"A column of {piece.source} has no header, and was named '{name}'.")
    values, formats = reader.read(piece)
    frame = pd.DataFrame(values, index=pd.RangeIndex(start, start + piece.length), copy=False)
    return Loaded(frame, formats, merge_alike(reader.notes))


def _read_frame(source: pd.DataFrame, reader: ColumnReader) -> Loaded:
    """`read_table` for a DataFrame. Only the columns that are not yet of their final type are copied."""
    if levels := [name for name in source.index.names if name is not None and name not in source.columns]:
        source = source.reset_index(levels)  # a named index is a column, as it is in a saved file
    header = source.columns.tolist()
    names = settle_names([str(name) for name in header], reader.options.rename, reader.known_names)
    positions = _positions(names, reader, _FRAME)
    frame = (
        source.copy(deep=False) if len(positions) == len(names) else source.iloc[:, list(positions.values())]
    )
    frame.index = pd.RangeIndex(len(frame))
    if header != list(positions):
        frame.columns = pd.Index(list(positions))
    formats, pending, like = {}, {}, reader.like or {}
    for name, dtype in zip(positions, frame.dtypes.tolist(), strict=True):
        formats[name] = like.get(name) or _READY.get(dtype, _TEXT)
        if _is_ready(name, dtype, formats[name], reader) or reader.is_untyped(name):
            continue
        if name in like and (words := _tidy_words(frame[name], like[name])) is not None:
            if dtype != np.dtype(object):
                frame[name] = words
        else:
            pending[name] = to_arrow(frame[name])
    if pending:
        values, found = reader.read(Piece(pending, len(frame), [(0, _FRAME)]))
        formats |= found
        for name, column in values.items():
            frame[name] = column
    return Loaded(frame, formats, merge_alike(reader.notes))


def _tidy_words(column: pd.Series, trained: ColumnFormat) -> np.ndarray | None:
    """A few rows of text that reading would not change, as live scoring mostly gets. Otherwise None."""
    if trained.kind != "text" or trained.as_written or len(column) > _FEW_ROWS:
        return None
    words = column.to_numpy(object)
    return words if all(map(is_tidy, words)) else None


def _is_ready(name: str, dtype: np.dtype, wanted: ColumnFormat, reader: ColumnReader) -> bool:
    """Whether a DataFrame's column is of the kind `wanted`, and no option may change it."""
    ready, options = _READY.get(dtype), reader.options
    if ready is None or ready.kind != wanted.kind or name in reader.as_written:
        return False
    if ready.kind == "date" and (options.timezone or wanted.zone):
        return False
    may_be_date = options.date_format and dtype.kind in "iu"
    return bool(reader.like) or not (name in options.text or may_be_date)
