"""The one reader and the one writer of tables."""

from outfold.data.files.formats import ColumnFormat, Loaded, ReadOptions
from outfold.data.files.headers import find_column
from outfold.data.files.read import read_batches, read_table
from outfold.data.files.write import write_table

__all__ = [
    "ColumnFormat",
    "Loaded",
    "ReadOptions",
    "find_column",
    "read_batches",
    "read_table",
    "write_table",
]
