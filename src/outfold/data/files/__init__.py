"""The one reader and the one writer of tables. `read.py` leads a file through these steps:

1. `sources`: each file as Arrow columns. Text passes through `decoding`, `delimited` and `layout`.
2. `headers`: the columns' names.
3. `columns`: each column's kind and values. `cells` tries the spellings in `numbers` and `dates`,
   `spellings` chooses between two that fit, and `zones` finds the time zone.
"""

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
