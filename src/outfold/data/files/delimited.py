"""Delimited text as columns of strings, split by DuckDB.

DuckDB is told the layout. Its own sniffer takes the rows above a ragged one for titles and drops them,
and splits `1,5;2,5` at the commas.
"""

import csv
import glob
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files import decoding, layout
from outfold.data.files.formats import ReadOptions
from outfold.errors import UserError

_SEPARATORS = "\t;|,"  # in a tie the comma loses, since numbers and names hold commas too
_ONE_COLUMN = "\x1f"
_OPEN_QUOTE = 'has a quote that is not closed. Close it, and write a quote inside a value as "".'


@dataclass(frozen=True)
class TextFile:
    """Where a file's text lies as UTF-8, and the layout of its table."""

    source: str
    path: Path
    separator: str
    header: list[str]
    rows_above: int  # the header included
    lines_below: int
    empty_lines: int
    has_breaks: bool


def _split(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of lines up to its end."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        for row in reader:
            yield row, reader.line_num
    except csv.Error:  # a cell over the module's limit; the rows so far will do
        return


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the largest share of the rows the same width."""
    best, most = _ONE_COLUMN, 0.0
    for separator in _SEPARATORS:
        rows = [row for row, _ in _split(lines, separator)]
        width, count = layout.usual_width(rows)
        if width > 1 and count / len(rows) > most:
            start = layout.find_header(rows)
            # One column of 1,5 under its name is not two columns under a title.
            if not (start and width == 2 and len(layout.figures(rows[start])) == 2):
                best, most = separator, count / len(rows)
    return best


def _told_separator(separator: str) -> str:
    separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(f"dataset.separator is '{separator}'. Set it to one character, 'tab' or 'space'.")
    return separator


@contextmanager
def open_text(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[TextFile]:
    with decoding.as_utf8(path, options.encoding, notes) as plain:
        with plain.open(encoding="utf-8") as file:
            head = list(itertools.islice(file, layout.HEAD_ROWS))
        separator = _told_separator(options.separator) if options.separator else _find_separator(head)
        split = list(_split(head, separator))
        rows = [row for row, _ in split]
        header, above = layout.read_header(rows, options.header, str(path), notes)
        width = layout.usual_width(rows[above:])[0]
        if not any(cell.strip() for row in rows[above:] for cell in row[len(header) :]):
            header = header + [""] * (width - len(header))  # the rows end in a separator, the header does not
        counts = _count_lines(plain, after=split[above - 1][1] if above else 0)
        yield TextFile(str(path), plain, separator, header, above, *counts)


def _count_lines(path: Path, after: int) -> tuple[int, int, bool]:
    """The number of lines, the number of empty ones, and whether a quoted cell may hold a line break."""
    lines, empty, has_breaks = 0, 0, False
    with path.open("rb") as file:
        for line in itertools.islice(file, after, None):
            lines, empty, has_breaks = (
                lines + 1,
                empty + (line == b"\n"),
                has_breaks or line.count(b'"') % 2 == 1,
            )
    return lines, empty, has_breaks


def text_tables(file: TextFile, rows: int, keep_empty: bool, notes: list[str]) -> Iterator[pa.Table]:
    """The rows below the header. Every line is accounted for, since DuckDB skips some in silence."""
    lines_left, padded, remarks = file.lines_below, 0, list[str]()
    yield pa.table([pa.array([], pa.string())] * len(file.header), file.header)
    for batch in _batches(file, rows):
        *columns, is_short, is_lone = batch.columns
        table = pa.table(columns, file.header)
        lines_left -= len(table) + (sum(map(_line_breaks, columns)) if file.has_breaks else 0)
        if is_short.true_count:
            # In a wider table, words with no separator are a comment or a footer.
            has_words = pc.match_substring_regex(columns[0], r"[^-+\d\s.,:/]").fill_null(False)
            is_remark = pc.and_(has_words, pc.and_(is_lone, len(columns) > 2))
            remarks += columns[0].filter(is_remark).to_pylist()
            short = table.filter(pc.and_not(is_short, is_remark))
            padded += len(short) - len(layout.empty_rows(short))
            if keep_empty:  # a line of spaces is still no row, as an empty line is none
                is_spaces = pc.utf8_is_space(columns[0]).fill_null(False)
                is_remark = pc.or_(is_remark, pc.and_(is_lone, is_spaces))
            table = table.filter(pc.invert(is_remark))
        yield table
    if lines_left > file.empty_lines:
        raise UserError(
            f"{file.source}, near line {file.rows_above + file.lines_below - lines_left + 1} {_OPEN_QUOTE}"
        )
    layout.note_rows(notes, file.source, lines_left, "with no values skipped")
    layout.note_rows(notes, file.source, len(remarks), "with no separator skipped", *remarks[:1])
    layout.note_rows(notes, file.source, padded, "shorter than the header filled with blanks")


def _batches(file: TextFile, rows: int) -> Iterator[pa.RecordBatch]:
    """The cells of each row, then whether it lacks the last one, and whether it has only the first."""
    import duckdb

    names = [f"c{position}" for position in range(len(file.header))]
    selected = [f"nullif({name}, '')" for name in names] + [
        f"{names[-1]} is null",
        f"{names[:2][-1]} is null",
    ]
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    config |= {"threads": 1, "temp_directory": ""}
    if file.has_breaks:  # the serial reader keeps what it has read until it meets a limit
        config["memory_limit"] = f"{256 + len(names) // 4}MB"
    try:
        with duckdb.connect(config=config) as connection:
            relation = connection.read_csv(
                glob.escape(str(file.path)),
                auto_detect=False,
                header=False,
                sep=file.separator,
                quotechar='"',
                escapechar='"',
                skiprows=file.rows_above,
                columns=dict.fromkeys(names, "VARCHAR"),
                # No cell is \x1e, so only those that a short row lacks are null. In a lone column,
                # an empty line is an empty cell.
                na_values="\x1e" if len(names) > 1 else "",
                null_padding=True,
                parallel=not file.has_breaks,  # the parallel reader cannot pad rows that span lines
                buffer_size=4_000_000,
                max_line_size=2_000_000,
                hive_partitioning=False,
            )
            yield from relation.project(", ".join(selected)).to_arrow_reader(rows)
    except (duckdb.Error, OSError) as error:  # Arrow passes on DuckDB's errors as OSError
        raise UserError(_explain(str(error), file)) from None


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
    return f"{place} {_OPEN_QUOTE}"
