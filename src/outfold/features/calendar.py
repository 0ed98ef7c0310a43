"""Shows models where in the day, the week and the year each row's dataset.time lies."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outfold.data.table import Column, Features, Table, Targets
from outfold.data.times import clock_times
from outfold.features.pipeline import Step
from outfold.numerics.categories import prior_rows
from outfold.numerics.term_selection import responses

# For each part: NumPy's unit that it counts, the days of its cycle, and how many cycles it takes to judge it.
_PARTS = {"hour": ("h", 1, 7), "weekday": ("D", 7, 4), "month": ("M", 365, 2)}
_CLEAR = 0.05  # the share of the variance that a part must explain


@dataclass
class Calendar(Step):
    """Adds the time's hour, weekday and month, each where the training rows' target clearly follows it."""

    parts_: list[str] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return (time := table.column("time")) is not None and time.dtype.kind == "M"

    def fit(self, table: Table, targets: Targets) -> None:
        by_time = pd.DataFrame(responses(targets)).groupby(clock_times(table.frame[table.roles.time])).mean()
        self.parts_ = [part for part in _PARTS if _follows(by_time, part)]

    def transform(self, table: Table) -> Features:
        if not self.parts_:
            return table.features
        name = str(table.roles.time)
        features, room = table.features.widened(tuple(Column(f"{name} {part}", name) for part in self.parts_))
        for at, part in enumerate(self.parts_):
            room[:, at] = getattr(table.frame[name].dt, part)
        return features


def _follows(by_time: pd.DataFrame, part: str) -> bool:
    """Rows of one hour, day or month share their luck, so it is their means that must follow the part, once
    the level around them is taken off."""
    unit, days, fewest_cycles = _PARTS[part]
    if (by_time.index[-1] - by_time.index[0]).days < days * fewest_cycles:
        return False
    means = by_time.groupby(by_time.index.to_numpy().astype(f"M8[{unit}]").astype("M8[s]")).mean()
    means -= means.rolling(f"{days}D", center=True).mean()
    levels = getattr(means.index, part).to_numpy(np.int64)
    most = min(1 / _CLEAR, len(levels) / len(np.unique(levels)) / 2)  # the second is an F ratio of 3
    return any(prior_rows(levels, each, np.ones(len(levels))) < most for each in means.to_numpy(np.float64).T)
