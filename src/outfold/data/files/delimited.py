"""Delimited text as columns of strings, split by DuckDB.

DuckDB is told the layout, since its sniffer drops the rows above a ragged one and splits `1,5;2,5` at
the commas. Arrow's reader can neither fill a short row nor report an unclosed quote.
"""

import csv
import glob
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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
# A row's cells, then its flaw. In a table of three columns or more, words with no separator are a remark.
_CELLS_AND_FLAW = r"""
    nullif(columns(*), ''),
    case
        when {last} is not null then null
        when {width} > 2 and {second} is null and regexp_matches(c0, '[^-+\d\s.,:/]') then 'remark'
        when regexp_matches(concat({names}), '[^\s\pZ]') then 'short'
        when {second} is null and c0 != '' then 'spaces'
    end
"""


@dataclass(frozen=True)
class TextFile:
    """Where a file's text lies as UTF-8, and the layout of its table."""

    source: str  # the user's path, for messages
    path: Path
    separator: str
    header: list[str]
    rows_above: int  # the header included
    lines_below: int
    empty_lines: int
    has_breaks: bool  # whether a quoted cell may hold a line break


@contextmanager
def open_text(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[TextFile]:
    """Finds the separator and the header of `path` from its first lines, unless `options` give them."""
    with decoding.as_utf8(path, options.encoding, notes) as utf8, utf8.open(encoding="utf-8") as file:
        head = list(itertools.islice(file, layout.HEAD_ROWS))
        separator = _told_separator(options.separator) if options.separator else _find_separator(head)
        rows, line_ends = _split(head, separator)
        header, above = layout.read_header(rows, options.header, str(path), notes)
        if not any(cell.strip() for row in rows[above:] for cell in row[len(header) :]):
            # The rows may end in a separator where the header does not.
            header += [""] * (layout.usual_width(rows[above:])[0] - len(header))
        counts = _count_lines(itertools.chain(head[line_ends[above] :], file))
        yield TextFile(str(path), utf8, separator, header, above, *counts)


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the number of lines that the first 0, 1, 2, ... of them take."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, line_ends = [], [0]
    with suppress(csv.Error):  # a cell over the module's limit; the rows so far will do
        for row in reader:
            rows.append(row)
            line_ends.append(reader.line_num)
    return rows, line_ends


def _find_separator(lines: list[str]) -> str:
    """The separator that gives the largest share of the rows the same width."""
    best, most = _ONE_COLUMN, 0.0
    for separator in _SEPARATORS:
        rows, _ = _split(lines, separator)
        width, count = layout.usual_width(rows)
        if width > 1 and count / len(rows) > most:
            start = layout.find_header(rows)
            # One column of 1,5 under its name is not two columns under a title.
            if not (start and width == 2 and len(layout.numeric_cells(rows[start])) == 2):
                best, most = separator, count / len(rows)
    return best


def _told_separator(separator: str) -> str:
    separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator, separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(f"dataset.separator is '{separator}'. Set it to one character, 'tab' or 'space'.")
    return separator


def _count_lines(lines: Iterable[str]) -> tuple[int, int, bool]:
    """The number of lines, the number of empty ones, and whether any but the last may leave a quote open."""
    total = empty = first_open = 0
    for total, line in enumerate(lines, start=1):
        if line == "\n":
            empty += 1
        elif not first_open and '"' in line and line.count('"') % 2:
            first_open = total
    return total, empty, 0 < first_open < total


def text_tables(file: TextFile, rows: int, keep_empty: bool, notes: list[str]) -> Iterator[pa.Table]:
    """The rows below the header, as at least one table of strings with at most `rows` rows each.

    Remarks are left out, and short rows are filled with nulls. Every line is accounted for, since DuckDB
    passes over empty lines in silence, and its serial reader over all that follows an unclosed quote.
    """
    lines_left, padded, remarks = file.lines_below, 0, list[str]()
    yield pa.table([pa.array([], pa.string())] * len(file.header), file.header)
    for batch in _batches(file, rows):
        *columns, flaws = batch.columns
        table = pa.table(columns, file.header)
        lines_left -= len(table) + (sum(map(_line_breaks, columns)) if file.has_breaks else 0)
        if flaws.null_count < len(flaws):
            remarks += columns[0].filter(pc.equal(flaws, "remark")).to_pylist()
            padded += pc.equal(flaws, "short").true_count
            # Where rows of empty cells are kept, a line of spaces is still no row, as an empty line is none.
            skipped = pa.array(["remark", "spaces"] if keep_empty else ["remark"])
            table = table.filter(pc.invert(pc.is_in(flaws, skipped)))
        yield table
    if lines_left > file.empty_lines:
        raise UserError(
            f"{file.source}, near line {file.rows_above + file.lines_below - lines_left + 1} {_OPEN_QUOTE}"
        )
    layout.note_rows(notes, file.source, lines_left, "with no values skipped")
    layout.note_rows(notes, file.source, len(remarks), "with no separator skipped", *remarks[:1])
    layout.note_rows(notes, file.source, padded, "shorter than the header filled with blanks")


def _batches(file: TextFile, rows: int) -> Iterator[pa.RecordBatch]:
    """DuckDB's reading of the file, in the columns of `_CELLS_AND_FLAW`."""
    import duckdb

    names = [f"c{position}" for position in range(len(file.header))]
    selected = _CELLS_AND_FLAW.format(
        names=", ".join(names), width=len(names), second=names[:2][-1], last=names[-1]
    )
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
            yield from relation.project(selected).to_arrow_reader(rows)
    except (duckdb.Error, OSError) as error:  # Arrow passes on DuckDB's errors as OSError
        raise UserError(_explain(str(error), file)) from None


def _line_breaks(column: pa.Array) -> int:
    return pc.sum(pc.count_substring(column, "\n")).as_py() or 0


def _explain(error: str, file: TextFile) -> str:
    """DuckDB's error as a message that names the fix."""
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
