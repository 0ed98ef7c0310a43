"""Sets rows aside. The choice depends on the table alone, so it is the same for every run."""

import numpy as np

from outfold.data.constraints import SplitConstraints
from outfold.data.table import Table
from outfold.data.times import time_like
from outfold.errors import UserError


def set_aside(
    table: Table, constraints: SplitConstraints, holdout: float | str
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to work on and the rows to keep back, given a share or the first time to keep back."""
    rows, order = (
        np.arange(len(table)),
        constraints.position if constraints.time is None else constraints.time,
    )
    if isinstance(holdout, str) or not 0 < holdout < 1:
        aside = _from_time(table, holdout)
    elif order is not None:
        aside = order >= round((1 - holdout) * (order.max() + 1))
    else:
        unit = constraints.units(len(table))
        aside = np.random.default_rng(0).permutation(unit.max() + 1)[unit] < round(holdout * (unit.max() + 1))
    kept, held = constraints.separate(rows[~aside], rows[aside])
    if not len(kept) or not len(held):
        raise UserError(
            f"A holdout of {holdout} leaves {len(kept):,} rows to train on and sets {len(held):,} aside. "
            "Choose a share or a date that leaves rows on both sides."
        )
    return kept, held


def _from_time(table: Table, first: float | str) -> np.ndarray:
    if (time := table.column("time")) is None:
        raise UserError(f"A holdout of {first} is no share between 0 and 1. For a date, set dataset.time.")
    try:
        return (time >= time_like(first, time)).to_numpy()
    except ValueError as error:
        raise UserError(
            f"A holdout of '{first}' is not a time of '{time.name}'. Write it like {time.iloc[-1]}."
        ) from error
