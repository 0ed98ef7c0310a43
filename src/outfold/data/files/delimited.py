"""Delimited text as columns of strings: chardet names the encoding and DuckDB splits the rows.

DuckDB is told the layout. Its own sniffer takes the rows above a ragged one for titles and drops them,
and splits `1,5;2,5` at the commas.
"""

import csv
import glob
import gzip
import io
import itertools
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import layout
from outfold.data.files.formats import ReadOptions
from outfold.errors import UserError

_SEPARATORS = "\t;|,"  # in a tie the comma loses, since numbers and names hold commas too
_ONE_COLUMN = "\x1f"
_CHUNK = 1 << 20
_SAMPLE = 200_000


@dataclass(frozen=True)
class TextFile:
    """A file as UTF-8 with plain line ends, and the layout of its table."""

    source: str
    copy: Path
    separator: str
    header: list[str]
    lines_above: int  # the header's own included
    lines: int
    has_quotes: bool


def _open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding_of(path: Path) -> str:
    """chardet's verdict on the lines that are not ASCII, wherever in the file they are."""
    sample = b""
    with _open_bytes(path) as file:
        chunk = file.read(_CHUNK)
        if b"\0" in chunk[:100] or chunk.startswith((b"\xff\xfe", b"\xfe\xff")):  # not to be cut at bytes
            sample, chunk = chunk, b""
        while chunk and len(sample) < _SAMPLE:
            if not chunk.isascii():
                lines = (chunk + file.readline(_CHUNK)).splitlines(keepends=True)
                sample += b"".join(line for line in lines if not line.isascii())
            chunk = file.read(_CHUNK)
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if found["encoding"] is None:
        raise UserError(f"{path} is not text. Give it the ending of its format, or set dataset.encoding.")
    return found["encoding"]


def _split(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of lines up to its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:  # a cell over the module's limit; the rows so far will do
        return


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the most rows the same width."""
    best, most = _ONE_COLUMN, 0
    for separator in _SEPARATORS:
        rows = [row for row, _ in _split(lines, separator)]
        width, count = layout.usual_width(rows)
        if width > 1 and count > most:
            start = layout.find_header(rows)
            # One column of 1,5 under its name is not two columns under a title.
            if not (start and width == 2 and len(layout.figures(rows[start])) == 2):
                best, most = separator, count
    return best


def _told_separator(separator: str) -> str:
    separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(f"dataset.separator is '{separator}'. Set it to one character, 'tab' or 'space'.")
    return separator


@contextmanager
def open_text(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[TextFile]:
    encoding = options.encoding or _encoding_of(path)
    if not options.encoding and not encoding.lower().startswith(("utf", "ascii")):
        notes.append(f"{path} was read as {encoding}. If its letters look wrong, set dataset.encoding.")
    with tempfile.TemporaryDirectory(prefix="outfold-") as folder:
        copy = Path(folder, "table.csv")
        lines, has_quotes = _copy_as_utf8(path, encoding, copy)
        with copy.open(encoding="utf-8") as file:
            head = list(itertools.islice(file, layout.HEAD_ROWS))
        separator = _told_separator(options.separator) if options.separator else _find_separator(head)
        split = list(_split(head, separator))
        rows = [row for row, _ in split]
        if not layout.usual_width(rows)[0]:
            raise UserError(f"{path} is empty. It needs a header and rows below it.")
        start = layout.find_header(rows)
        notes += layout.title_notes(rows[:start], str(path))
        yield TextFile(str(path), copy, separator, rows[start], split[start][1], lines, has_quotes)


def _copy_as_utf8(path: Path, encoding: str, copy: Path) -> tuple[int, bool]:
    """Returns the number of lines, and whether any holds a quote."""
    lines, has_quotes, last = 0, False, "\n"
    try:
        with io.TextIOWrapper(_open_bytes(path), encoding) as text, copy.open("wb") as out:
            chunk = text.read(_CHUNK).removeprefix("\ufeff")
            while chunk:
                out.write(chunk.encode())
                lines, has_quotes, last = lines + chunk.count("\n"), has_quotes or '"' in chunk, chunk[-1]
                chunk = text.read(_CHUNK)
    except LookupError:
        raise UserError(
            f"dataset.encoding is '{encoding}', which is unknown. Use a name such as utf-8, cp1252 or gbk."
        ) from None
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} throughout ({error}). Set dataset.encoding.") from None
    return lines + (last != "\n"), has_quotes


def text_tables(file: TextFile, rows: int, notes: list[str]) -> Iterator[pa.Table]:
    """The rows below the header, as strings."""
    import duckdb

    width = len(file.header)
    lines_left, short = file.lines - file.lines_above, 0
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    cells = ", ".join(f"nullif(c{position}, '')" for position in range(width))
    yield pa.table([pa.array([], pa.string())] * width, file.header)
    try:
        with duckdb.connect(config={**offline, "threads": 1}) as connection:
            relation = connection.read_csv(
                glob.escape(str(file.copy)),
                auto_detect=False,
                header=False,
                sep=file.separator,
                quotechar='"',
                escapechar='"',
                skiprows=file.lines_above,
                columns={f"c{position}": "VARCHAR" for position in range(width)},
                na_values="\x1e",  # no cell is this, so only those that a short row lacks are null
                null_padding=True,
                parallel=False,
                buffer_size=4_000_000,
                max_line_size=2_000_000,
                hive_partitioning=False,
            )
            for batch in relation.project(f"{cells}, c{width - 1} is null").to_arrow_reader(rows):
                *columns, is_short = batch.columns
                table = pa.table(columns, file.header)
                lines_left -= len(table)
                if file.has_quotes:
                    lines_left -= sum(_line_breaks(column) for column in columns)
                if is_short.true_count:
                    short += len(table.filter(is_short)) - len(layout.empty_rows(table.filter(is_short)))
                yield table
    except (duckdb.Error, OSError) as error:  # Arrow passes on DuckDB's errors as OSError
        raise UserError(_explain(str(error), file)) from None
    notes += layout.empty_note(lines_left, file.source)
    if short:
        notes.append(
            f"{file.source}: rows with fewer cells than the header were filled with blanks: {short:,}."
        )


def _line_breaks(column: pa.Array) -> int:
    return pc.sum(pc.count_substring(column, "\n")).as_py() or 0


def _explain(error: str, file: TextFile) -> str:
    found = re.search(r"Line: (\d+)\s+Original Line: ?(.*)", error)
    if not found:
        return f"{file.source} cannot be read as a table: {error.splitlines()[0]}"
    place = f"{file.source}, line {found[1]} ('{found[2][:80]}')"
    if "Expected Number of Columns" in error:
        return (
            f"{place} has more cells than the {len(file.header)} of the header. Put quotes around values "
            f"that hold {file.separator!r}, or set dataset.separator if that is not the separator."
        )
    return f'{place} has a quote that is not closed. Close it, and write a quote inside a value as "".'
