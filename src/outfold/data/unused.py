"""The id and the ignored columns. No model sees them, but they can show which rows belong together."""

from contextlib import suppress

import pandas as pd

from outfold.data.files import ReadOptions, read_table
from outfold.data.roles import Roles
from outfold.errors import UserError

_MOST_COLUMNS, _SAMPLE_ROWS = 12, 200


def unused_columns(frame: pd.DataFrame, roles: Roles, options: ReadOptions) -> pd.DataFrame:
    """Those that hold dates, whole numbers or text. `frame` has them as they are in the file."""
    spelling = ReadOptions(
        decimal=options.decimal, date_format=options.date_format, timezone=options.timezone
    )
    names = [name for name in dict.fromkeys([*roles.ids, *roles.ignore]) if name in frame]
    columns: dict[str, pd.Series] = {}
    for name in names:
        with suppress(UserError):  # a column that is ignored need not make sense
            sample = read_table(frame[[name]].head(_SAMPLE_ROWS), spelling).frame.iloc[:, 0]
            if sample.dtype.kind != "f" or (sample.dropna() % 1 == 0).all():
                typed = sample.dtype.kind != "O"
                columns[name] = read_table(frame[[name]], spelling).frame.iloc[:, 0] if typed else frame[name]
        if len(columns) == _MOST_COLUMNS:
            break
    return pd.DataFrame(columns, frame.index)
