"""The end of the training table, which a saved model keeps so that new rows need bring no history."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from outfold.data.grid import Grid
from outfold.data.rhythm import Rhythm
from outfold.data.table import Features, Table
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline, with_history

_TRIED_TIMES = 3  # the last ones, on which an undeclared lookback is measured


@dataclass(frozen=True)
class Tail:
    """Each series' last rows, as the first feature step is given them. They hold no target.

    Attributes:
        frame: The role columns. Text is kept as categories, which save and load fast.
        lookback: How many earlier times the features of a row depend on.
    """

    features: Features
    frame: pd.DataFrame
    lookback: int
    rhythm: Rhythm

    @classmethod
    def of(cls, table: Table, labelled: np.ndarray, pipelines: list[Pipeline]) -> Self | None:
        """For every time after the `labelled` rows of `table`. None if the pipelines look back on nothing."""
        if (time := table.codes("time")) is None or all(each.row_wise for each in pipelines):
            return None
        declared = [each.lookback for each in pipelines if each.lookback is not None]
        if len(declared) < len(pipelines):
            declared.append(_measured_lookback(table, time, pipelines[-1]))
        if not (lookback := max(declared)):
            return None
        kept = table.take(with_history(table, np.flatnonzero(time >= time[labelled].max()), lookback))
        text = {name: "category" for name in kept.frame if kept.frame[name].dtype.kind == "O"}
        frame = kept.frame.astype(text).reset_index(drop=True)
        return cls(kept.features, frame, lookback, Rhythm.fit(table.frame[table.roles.time]))

    def before(self, table: Table, rows: np.ndarray) -> tuple[Table, np.ndarray]:
        """The table with what it lacks of the tail put ahead of it, and where its `rows` then lie.

        Raises a UserError if times are missing between the two, and the table does not make up for them.
        """
        roles, grid = table.roles, Grid.of(table.frame, table.roles)
        time, stored = table.frame[roles.time], self.frame[roles.time]
        if grid.time[rows].min() >= self.lookback and time.min() > stored.max():
            return table, rows
        if (gap := self._gap(time)) is not None and self.rhythm.is_too_long(*gap):
            raise UserError(
                f"The model has each series up to {gap[0]}, and the input goes on at {gap[1]}. Its features "
                f"look back {self.lookback} times of '{roles.time}', so send all rows from {gap[0]} on, or "
                f"the {self.lookback} times before those to score. Name the first of those with since=."
            )
        shared = [name for name in self.frame if name in table.frame]
        old, new = _alike(self.frame[shared], table.frame[shared])
        lacking = (stored <= time.max()).to_numpy(copy=True)
        if (overlap := np.flatnonzero(stored >= time.min())).size:
            keys = list(filter(None, (roles.time, roles.series)))
            given = pd.MultiIndex.from_frame(new.loc[time <= stored.max(), keys])
            lacking[overlap] &= ~pd.MultiIndex.from_frame(old[keys].iloc[overlap]).isin(given)
        if not (count := int(lacking.sum())):
            return table, rows
        frame = pd.concat([old[lacking].set_axis(pd.RangeIndex(-count, 0)), new])
        values = np.concatenate([self.features.values[lacking], table.features.values])
        return Table(replace(table.features, values=values), frame, roles), rows + count

    def notes(self, table: Table) -> list[str]:
        """On a gap that is no longer than the training table's holidays."""
        gap = self._gap(table.frame[table.roles.time])
        if gap is None or not self.rhythm.is_unusual(*gap) or self.rhythm.is_too_long(*gap):
            return []
        return [
            f"The input goes on at {gap[1]}, and what lies between that and {gap[0]} was taken for a holiday. "
            "If it has rows, send them too."
        ]

    def _gap(self, time: pd.Series) -> tuple[object, object] | None:
        """The tail's last time and the next of the input, unless the input itself has both."""
        end = self.frame[time.name].max()
        return None if (time <= end).all() or (time == end).any() else (end, time[time > end].min())


def _alike(stored: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both with columns of one type. Names that look like numbers may be text in only one of them."""
    old = stored.astype(dict.fromkeys(stored.select_dtypes("category"), object))
    differ = {name: str for name in old if (old[name].dtype.kind == "O") != (new[name].dtype.kind == "O")}
    zones = {name: new[name].dtype for name in new.select_dtypes("datetimetz")}
    return old.astype(differ | zones), new.astype(differ)


def _measured_lookback(table: Table, time: np.ndarray, pipeline: Pipeline) -> int:
    """Enough earlier times for the last rows to get the features that the whole table gives them."""
    rows = np.flatnonzero(time > time.max() - _TRIED_TIMES)
    expected, times = pipeline.transform_rows(table, rows).values, 0
    while times < time.max():
        kept = with_history(table, rows, times)
        found = pipeline.transform_rows(table.take(kept), np.searchsorted(kept, rows)).values
        if np.allclose(found, expected, rtol=1e-6, atol=0, equal_nan=True):
            break
        times = 2 * times or 1
    return 2 * times  # a window's extreme may happen to lie in its later part
