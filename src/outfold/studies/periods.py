"""`outfold evaluate by=month`: a run's metric, and its columns' drift, in each period of later rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outfold.data.constraints import SplitConstraints
from outfold.data.ranges import ColumnRanges
from outfold.data.schema import Schema
from outfold.data.table import Table
from outfold.data.times import clock_times
from outfold.errors import UserError, nearest
from outfold.metrics.bootstrap import with_interval
from outfold.metrics.metric import Metric, Truth
from outfold.studies.paired import Verdict, verdict_of

_FREQUENCIES = {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}


@dataclass(frozen=True)
class Evaluated:
    """The rows that an evaluation scored. All have an entry for each."""

    table: Table
    truth: Truth
    score: np.ndarray
    prediction: np.ndarray
    constraints: SplitConstraints

    def measure(self, metric: Metric, rows: np.ndarray) -> dict[str, float]:
        """The metric on some of them, with an interval where they are enough for one."""
        constraints = self.constraints.take(rows)
        units = np.maximum(constraints.units(len(rows)), 0)
        given = self.truth.take(rows), self.score[rows], self.prediction[rows]
        return with_interval(metric, *given, units, constraints.block_widening)


@dataclass(frozen=True)
class Periods:
    by: str
    figures: pd.DataFrame  # for each period: `period`, `first`, `last`, `rows`, the metric and its interval
    halves: tuple[dict[str, Any], ...]  # the same for the earlier and the later periods, if there are two
    trend: Verdict  # from the one half to the other
    shifts: pd.DataFrame  # (periods, columns): each mean less training's, in its standard deviations
    blanks: pd.DataFrame  # (periods, columns): each share of blanks less training's
    against_training: bool  # False for a model that saved no ranges: then the first period stands in

    def as_records(self) -> list[dict[str, Any]]:
        """Plain data. What could not be measured is left out, as it is from metrics.json."""
        dates = {name: self.figures[name].astype(str) for name in ("first", "last")}
        records = self.figures.assign(**dates).to_dict("records")
        return [{str(name): value for name, value in each.items() if pd.notna(value)} for each in records]


def date_column(schema: Schema, by: str) -> str:
    """The column that periods are cut from: the time, or else the only input that holds dates."""
    if by not in _FREQUENCIES:
        raise UserError(f"by is '{by}'. {nearest(str(by), _FREQUENCIES)}")
    names = [schema.roles.time] if schema.roles.time else schema.dates
    if len(names) != 1 or schema.formats[names[0]].kind != "date":
        raise UserError(f"by={by} needs a run whose dataset.time is a column of dates. Train with one.")
    return names[0]


def by_period(
    evaluated: Evaluated,
    dates: pd.Series,
    by: str,
    metric: Metric,
    schema: Schema,
    ranges: ColumnRanges | None,
) -> Periods:
    """`dates` has one for each evaluated row. Periods are of the local calendar. Weeks start on Monday."""
    days = pd.DatetimeIndex(clock_times(dates))
    if days.hasnans:
        raise UserError(f"by={by} needs '{dates.name}' in every labelled row. Fill it in.")
    codes, periods = pd.factorize(days.to_period(_FREQUENCIES[by]), sort=True)
    names = [str(each.start_time.date()) if by == "week" else str(each) for each in periods]
    groups = list(pd.Series(codes).groupby(codes).indices.values())

    def figures(rows: np.ndarray) -> dict[str, Any]:
        span = {
            "first": days[rows].min().normalize(),
            "last": days[rows].max().normalize(),
            "rows": len(rows),
        }
        return span | evaluated.measure(metric, rows)

    later = codes >= len(periods) // 2
    halves = tuple(figures(np.flatnonzero(half)) for half in (~later, later)) if len(periods) > 1 else ()
    values = evaluated.table.features.values
    reference = ranges or ColumnRanges.of(evaluated.table.take(groups[0]), schema.dates)
    return Periods(
        by,
        pd.DataFrame([{"period": name} | figures(rows) for name, rows in zip(names, groups, strict=True)]),
        halves,
        change_between(halves[0], halves[1], metric) if halves else "cannot tell",
        pd.DataFrame([reference.shifts(values[rows]) for rows in groups], names, list(reference.names)),
        pd.DataFrame(
            [np.isnan(values[rows]).mean(axis=0) - reference.blank for rows in groups],
            names,
            list(reference.names),
        ),
        ranges is not None,
    )


def change_between(before: Mapping[str, Any], after: Mapping[str, Any], metric: Metric) -> Verdict:
    """For a metric on two sets of other rows, so that the margins of their 95% intervals add in squares."""
    name = metric.name
    if any(f"{name}_low" not in each for each in (before, after)):
        return "cannot tell"
    margin = np.hypot(*((each[f"{name}_high"] - each[f"{name}_low"]) / 2 for each in (before, after)))
    return verdict_of(metric.sign * (after[name] - before[name]), margin)
