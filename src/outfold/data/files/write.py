"""Writes CSV or Parquet, a batch at a time, and puts the file in place only when it is whole."""

import os
import re
import uuid
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from outfold.data.files.arrays import to_arrow
from outfold.errors import UserError

# Where a spreadsheet may start a cell (some split at semicolons and tabs) and find a formula.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-+=@\uff1d\uff0b\uff0d\uff20])")
# A signed number, or signs and words with no call, operator or cell reference, such as -ve and +/-.
_HARMLESS = re.compile(r"\s*[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*|(?!.*[^\W\d]\d) *[-+/@]+[\w .%]*")


def write_table(batches: Iterable[pd.DataFrame], path: Path) -> None:
    """Write the batches, without their index. A file already at `path` survives any failure."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None or path.is_dir():
        raise UserError(f"Cannot write {path}. Name a file that ends in .csv or .parquet.")
    target = path.resolve()  # through a link, not over it
    partial = target.with_name(f".outfold-{uuid.uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            write(batches, file)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that is writable and has room."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _defused(value: object) -> object:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    if not isinstance(value, str) or _HARMLESS.fullmatch(value):
        return value
    # The csv module leaves a lone \r unquoted, which would start a row.
    return _FORMULA.sub(r"\1'", value.replace("\r\n", "\n").replace("\r", "\n"))


def _write_csv(batches: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        safe = batch.copy(deep=False)
        for position, dtype in enumerate(batch.dtypes):
            if dtype.kind in "OU":
                cells = batch.iloc[:, position].tolist()
                safe.isetitem(position, pd.array([_defused(cell) for cell in cells], dtype=object))
        header = [_defused(str(name)) for name in batch.columns] if number == 0 else False
        safe.to_csv(file, header=header, index=False, lineterminator="\n")


def _write_parquet(batches: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for batch in batches:
            table = pa.table([to_arrow(column) for _, column in batch.items()], list(map(str, batch.columns)))
            if writer is None:
                schema = pa.schema(field.with_type(_lasting(field.type)) for field in table.schema)
                writer = stack.enter_context(pq.ParquetWriter(file, schema))
            writer.write_table(table.cast(writer.schema))
        if writer is None:
            pq.write_table(pa.table({}), file)


def _lasting(first: pa.DataType) -> pa.DataType:
    """A type for the whole column, from the first batch's: it may be all blank, or have few categories."""
    if pa.types.is_dictionary(first):
        return _lasting(first.value_type)
    return pa.string() if pa.types.is_null(first) else first
