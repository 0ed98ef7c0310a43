"""Finds the table in a grid of cells: its header, and the rows that are not data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outfold.data.files.arrays import as_text
from outfold.data.files.cells import BLANK
from outfold.data.files.headers import NO_HEADER
from outfold.errors import UserError

HEAD_ROWS = 200
_NUMERIC = re.compile(r"[-+(]?[\d.,][-+\d.,/: eE%)]*")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|合计|总计|合計|итого):?")


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def numeric_cells(row: Sequence[str]) -> list[str]:
    """The row's cells that look like numbers or dates."""
    return [cell for cell in _filled(row) if _NUMERIC.fullmatch(cell)]


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row (in a tie, the greater), and how many rows have it."""
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The position of the header: the first row that is not a title or a line such as `Date:,2024`."""
    width, _ = usual_width(rows)
    counts = [len(_filled(row)) for row in rows]
    full = max(count for count, row in zip(counts, rows, strict=True) if len(row) == width)
    for position, (row, count) in enumerate(zip(rows, counts, strict=True)):
        if count == 0:
            continue
        # pandas leaves the header of its index empty.
        if count >= full or (count == full - 1 and len(row) == width and not row[0].strip()):
            return position
        wider = next(later for later, n in zip(rows[position:], counts[position:], strict=True) if n > count)
        is_narrow = len(row) < width or count <= max(2, full // 2)
        if count > 1 and (numeric_cells(wider) or not is_narrow):
            return position
    return 0


def read_header(
    rows: Sequence[Sequence[str]], has_header: bool | None, source: str, notes: list[str]
) -> tuple[list[str], int]:
    """The columns' names, and the number of rows above the data. `has_header` is `dataset.header`."""
    if not (width := usual_width(rows)[0]):
        raise UserError(f"{source} is empty. It needs a header and rows below it.")
    if has_header is False:
        return [f"column_{number}" for number in range(1, width + 1)], 0
    start = find_header(rows)
    titles = [" ".join(cells) for row in rows[:start] if (cells := _filled(row))]
    note_rows(notes, source, len(titles), "above the header skipped", *titles[:1])
    if stacked := _stacked_header(rows[start:]):
        names, depth = stacked
        notes.append(f"{source}: the header has {depth} rows, read as {', '.join(names[:3])}, ...")
        return names, start + depth
    if has_header is None:
        _check_header(rows[start], rows[start + 1 :], source, notes)
    return list(rows[start]), start + 1


def _is_word(cell: str) -> bool:
    return not _NUMERIC.fullmatch(cell) and not re.match(BLANK, cell)


def _stacked_header(rows: Sequence[Sequence[str]]) -> tuple[list[str], int] | None:
    """The names and the depth of a header with two levels, as pandas saves yfinance's tables:

        Price,Close,Open      or      Date,Close,Open
        Ticker,ABC,ABC                ,ABC,ABC
        Date,,

    A level that is the same in every column is left out. Otherwise the names are like Close_ABC.
    """
    head = [[cell.strip() for cell in row] for row in rows[:4]]
    if len(head) < 3 or len({len(row) for row in head}) > 1 or not all(head[0][1:] + head[1][1:] or [""]):
        return None
    if _is_word(head[1][0]) and _is_word(head[2][0]) and not any(head[2][1:]):
        index_name, depth = head[2][0], 3
    elif not head[1][0] and all(map(_is_word, head[1][1:])) and not any(map(_is_word, head[2][1:])):
        index_name, depth = head[0][0], 2
    else:
        return None
    if len(head) == depth or not head[depth][0][:1].isdigit():  # dates follow
        return None
    levels = [row[1:] for row in head[:2] if len(set(row[1:])) > 1] or [head[0][1:]]
    return [index_name, *map("_".join, zip(*levels, strict=True))], depth


def _check_header(
    header: Sequence[str], below: Sequence[Sequence[str]], source: str, notes: list[str]
) -> None:
    """Refuses a header that is like the rows below it, and remarks on one that may be."""
    below = [row for row in below if len(row) == len(header) and row != header]
    words = {at: cell.strip() for at, cell in enumerate(header) if _is_word(cell.strip())}
    columns = {at: [row[at].strip() for row in below] for at in words}
    if any(numeric_cells(column) and not any(map(_is_word, column)) for column in columns.values()):
        return  # a name above numbers
    recurring, numbers = [word in columns[at] for at, word in words.items()], numeric_cells(header)
    if not numbers and not any(recurring):
        return
    # Years, wavelengths and pandas' 0, 1, 2 are names too.
    is_series = len(numbers) > 1 and numbers == sorted(set(numbers), key=lambda each: (len(each), each))
    if below and all(recurring) and (words or not is_series):
        raise UserError(
            f"{source}: the first row ('{','.join(header)[:60]}') looks like data. {NO_HEADER} "
            "If that row is the header, set dataset.header=true."
        )
    notes.append(f"{source}: the first row was taken as the header. {NO_HEADER}")


def note_rows(notes: list[str], source: str, count: int, what: str, example: str = "") -> None:
    """Adds a note such as "t.csv: 2 rows `what` ('`example`').", unless `count` is zero."""
    if count > 0:
        shown = f" ('{example[:60]}')" if example else ""
        notes.append(f"{source}: {count:,} row{'' if count == 1 else 's'} {what}{shown}.")


def _rows_equal(table: pa.Table, cells: Iterable[str]) -> np.ndarray:
    """The positions of the rows that hold just these cells. Nearly always, one column settles it."""
    positions = np.arange(len(table))
    for column, cell in zip(table.columns, cells, strict=True):
        if not len(positions):
            break
        text = as_text(column if len(positions) == len(table) else column.take(positions))
        positions = positions[np.asarray(pc.equal(pc.utf8_trim_whitespace(text).fill_null(""), cell.strip()))]
    return positions


def empty_rows(table: pa.Table) -> np.ndarray:
    """The positions of the rows that hold nothing but padding."""
    return _rows_equal(table, [""] * table.num_columns)


def _total_label(table: pa.Table) -> str | None:
    """The word that marks the last row as a sum, unless it is a value like any other in its column."""
    for column in table.columns if len(table) > 2 else ():
        if label := str(column[-1].as_py() or "").strip():
            is_total = _TOTAL.fullmatch(label) and pc.index(column, column[-1]).as_py() == len(table) - 1
            return label if is_total else None
    return None


def data_rows(
    tables: Iterable[pa.Table], keep_empty: bool, source: str, notes: list[str]
) -> Iterator[pa.Table]:
    """The tables without repeats of the header, a last row of totals and, unless kept, empty rows."""
    empty = repeats = 0
    held = None  # one table behind, to know the last
    for table in tables:
        blank = np.zeros(0, np.int64) if keep_empty else empty_rows(table)
        headers = _rows_equal(table, table.column_names)
        if numeric_cells(table.column_names) or table.num_columns == 1:  # such a header may equal a true row
            headers = headers[:0]
        if len(blank) or len(headers):
            table = table.take(np.delete(np.arange(len(table)), np.concatenate([blank, headers])))
        empty, repeats = empty + len(blank), repeats + len(headers)
        if held is None or len(table) <= 2:
            held = table if held is None else pa.concat_tables([held, table])
        else:
            yield held
            held = table
    note_rows(notes, source, empty, "with only empty cells skipped")
    note_rows(notes, source, repeats, "equal to the header skipped")
    if held is not None:
        if label := _total_label(held):
            notes.append(f"{source}: the last row, marked '{label}', was skipped.")
        yield held[:-1] if label else held
