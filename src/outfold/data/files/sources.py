"""Files of each format as pieces of named Arrow columns, not yet typed."""

import glob
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from outfold.data.files import delimited, layout
from outfold.data.files.arrays import as_text, to_arrow
from outfold.data.files.formats import ReadOptions
from outfold.data.files.headers import find_column
from outfold.errors import UserError, nearest

_TEXT_ROWS = 1 << 17
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


@dataclass
class Piece:
    """Consecutive rows, from one file or several."""

    columns: dict[str, pa.Array | pa.ChunkedArray]
    length: int
    origins: list[tuple[int, str]]  # each file's first row, counted from this piece's first, and its path
    separator: str | None = None  # of delimited text

    @property
    def source(self) -> str:
        return self.origins[0][1]

    def place(self, row: int) -> str:
        """The file and the row in it, for a message about this piece's `row`."""
        start, source = next(origin for origin in reversed(self.origins) if origin[0] <= row)
        return f"{source}, data row {row - start + 1}"


def find_files(source: str | Path) -> list[Path]:
    """The file that `source` names, or those that it matches as a glob, in natural order."""
    path = Path(source).expanduser()
    if path.is_dir():
        raise UserError(
            f"{path} is a folder. Name a file, or several with a glob such as '{path / '*.csv'}'."
        )
    if path.exists():
        return [path]
    matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (Path.glob takes no absolute one)
    # Excel keeps a ~$ file beside each open workbook.
    if files := [match for match in matches if match.is_file() and not match.name.startswith("~$")]:
        return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))
    beside = [file.name for file in path.parent.glob("*")]
    raise UserError(
        f"No file matches '{path}'. {nearest(path.name, beside) if beside else 'Check the path.'}"
    )


@contextmanager
def unchanged(files: Sequence[Path]) -> Iterator[None]:
    """Raises at the end if a file has been written to since the start: rows of two versions were read."""

    def version(path: Path) -> tuple[int, ...] | None:
        status = path.stat() if path.exists() else None
        return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def check() -> None:
        for path, first in zip(files, versions, strict=True):
            if version(path) != first:
                raise UserError(f"{path} changed while it was being read. Try again once it is whole.")

    versions = [version(path) for path in files]
    try:
        yield
    except Exception:  # a half-written file fails in many ways, and this is their cause
        check()
        raise
    check()


def file_tables(
    path: Path, options: ReadOptions, rows: int | None, notes: list[str]
) -> Iterator[tuple[pa.Table, str | None]]:
    """At least one table, each with the file's separator. With `rows`, they are of about that length."""
    ending = path.suffix.lower()
    try:
        if ending in (".parquet", ".pq"):
            for table in _parquet(path, rows):
                yield _without_row_numbers(table), None
        elif ending in (".feather", ".arrow"):
            with pa.ipc.open_file(path) as feather:
                yield _without_row_numbers(feather.read_all()), None
        elif ending in (".xlsx", ".xlsm", ".xls", ".ods"):
            sheet = _sheet(path, options, notes)
            for table in layout.data_rows([sheet], options.keep_empty_rows, str(path), notes):
                yield table, None
        else:
            with delimited.open_text(path, options, notes) as file:
                tables = delimited.text_tables(file, rows or _TEXT_ROWS, options.keep_empty_rows, notes)
                for table in layout.data_rows(tables, options.keep_empty_rows, str(path), notes):
                    yield table, file.separator
    except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(
        f"{path} cannot be read: {str(error).strip().rstrip('.')}. "
        "Check that the file is whole, and of the format that its ending says."
    )


def _parquet(path: Path, rows: int | None) -> Iterator[pa.Table]:
    import pyarrow.parquet as pq

    # Without pre-buffering, Arrow holds a page of each column and not the file's bytes.
    with pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
        if rows is None or file.metadata.num_rows == 0:
            yield file.read()
        else:
            yield from (pa.table(batch) for batch in file.iter_batches(rows))


def _without_row_numbers(table: pa.Table) -> pa.Table:
    """Drops the column in which pandas saves an index that has no name."""
    return table.drop_columns(list(filter(_PANDAS_INDEX.fullmatch, table.column_names)))


def _sheet(path: Path, options: ReadOptions, notes: list[str]) -> pa.Table:
    """The rows below the header of `dataset.sheet`, or else of the workbook's largest sheet."""
    from python_calamine import CalamineError

    name = options.sheet
    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = [str(sheet) for sheet in book.sheet_names]
            if name is not None and (found := find_column(str(name), names)) is None:
                raise UserError(f"{path} has no sheet '{name}' (dataset.sheet). {nearest(str(name), names)}")
            chosen = names if name is None else [found]
            grids = book.parse(chosen, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise _unreadable(path, error) from None
    sheet, grid = max(grids.items(), key=lambda item: item[1].size)
    head = grid.head(layout.HEAD_ROWS).astype(str).to_numpy().tolist()
    if name is None and len(names) > 1:
        notes.append(
            f"{path}: read '{sheet}', the largest of {len(names)} sheets. dataset.sheet picks another."
        )
    header, above = layout.read_header(head, options.header, str(path), notes)
    body = grid.iloc[above:]
    return pa.table([to_arrow(body[column].mask(body[column] == "")) for column in body], header)


def join(pieces: Sequence[Piece]) -> Piece:
    """The pieces, which have the same columns, one below the other."""
    if len(pieces) == 1:
        return pieces[0]
    origins, length = [], 0
    for piece in pieces:
        origins += [(length + start, source) for start, source in piece.origins]
        length += piece.length
    columns = {
        name: _stack([piece.columns.pop(name) for piece in pieces]) for name in list(pieces[0].columns)
    }
    return Piece(columns, length, origins, pieces[0].separator)


def _stack(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One column from its parts in several files, whose types may differ."""
    types = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    if len(types) > 1 and all(map(pa.types.is_floating, types)):
        types = {pa.float64()}
    elif len(types) > 1:  # as text, they are typed together and no digit is lost
        parts, types = [as_text(part) for part in parts], {pa.large_string()}
    (shared,) = types
    filled = [
        part.cast(shared).chunks if part.null_count < len(part) else [pa.nulls(len(part), shared)]
        for part in parts
    ]
    return pa.chunked_array([chunk for chunks in filled for chunk in chunks], shared)
