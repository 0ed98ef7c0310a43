"""Shows models where in the week and the day each row's dataset.time lies."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.pipeline import Step
from outfold.numerics.categories import prior_rows
from outfold.numerics.term_selection import responses

_FEWEST_CYCLES = {"weekday": 28, "hour": 7, "month": 730}  # in days
_CLEAR = 0.05  # the share of the variance between times that a part must explain


@dataclass
class Calendar(Step):
    """Adds the time's weekday, hour and month, each where the training rows' target clearly follows it.

    Rows of one time share their luck, so it is each time's mean target that must follow it.
    """

    parts_: list[str] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return (time := table.column("time")) is not None and time.dtype.kind == "M"

    def fit(self, table: Table, targets: Targets) -> None:
        time = table.frame[table.roles.time]
        _, first, code = np.unique(time.array.asi8, return_index=True, return_inverse=True)
        means = [np.bincount(code, y) / np.bincount(code) for y in responses(targets).T]
        days, self.parts_ = (time.max() - time.min()).days, []
        for part, fewest in _FEWEST_CYCLES.items():
            levels, ones = getattr(time.iloc[first].dt, part).to_numpy(np.int64), np.ones(len(first))
            # Chance alone makes the levels differ by about one time's worth each.
            most = min(1 / _CLEAR, len(first) / len(np.unique(levels)) / 2)
            if days >= fewest and min(prior_rows(levels, each, ones) for each in means) < most:
                self.parts_.append(part)

    def transform(self, table: Table) -> Features:
        if not self.parts_:
            return table.features
        name = str(table.roles.time)
        features, room = table.features.widened(tuple(Column(f"{name} {part}", name) for part in self.parts_))
        for at, part in enumerate(self.parts_):
            room[:, at] = getattr(table.frame[name].dt, part)
        return features
