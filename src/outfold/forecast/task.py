"""The task whose sample is a series at an origin, and whose targets are its next values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from outfold.blending.calibration import Calibrator
from outfold.blending.decisions import Decision
from outfold.blending.predictions import Objective, Predictions
from outfold.data.constraints import SplitConstraints
from outfold.data.schema import LARGEST
from outfold.data.table import Table, Targets
from outfold.data.times import clock_times
from outfold.errors import UserError
from outfold.forecast.calendar import Calendar
from outfold.forecast.fusion import PointForecast
from outfold.forecast.futures.columns import FuturesColumns
from outfold.forecast.intervals import Intervals
from outfold.forecast.models.long_format import LongFormat
from outfold.forecast.panel import Panel, check_named_features, check_series
from outfold.metrics import forecast
from outfold.metrics.forecast import ForecastTruth
from outfold.metrics.metric import Truth
from outfold.models.model import Model
from outfold.tasks.task import Task, truth_of

DEFAULT_HORIZON = 5


@dataclass(frozen=True)
class ForecastSettings:
    """The keys of `task.forecast`, where they are explained."""

    size_power: float
    half_life: float
    max_rows: int

    def __post_init__(self) -> None:
        if not 0 <= self.size_power <= 1 or self.half_life < 0.01 or self.max_rows < 100:
            raise UserError(
                "In task.forecast, size_power must be from 0 to 1, half_life at least 0.01 and max_rows at "
                f"least 100. They are {self.size_power}, {self.half_life} and {self.max_rows}."
            )


@dataclass(frozen=True)
class Forecast(Task):
    """Models learn the log change from a recent level, under an absolute loss. Its best value is the
    median, which the log leaves in place, and the median is also best for accuracy.

    Targets and scores are (rows, targets × steps): all steps of the first target, then those of the next.
    """

    name = "forecast"
    default_metric = "accuracy"
    also_reported = ("accuracy", "mae", "mase")
    unlabelled = "no later value"

    names: tuple[str, ...]  # of the targets
    horizon: int
    settings: ForecastSettings
    calendar: Calendar  # only dates the output; features fit their own, on training rows
    series_names: tuple[str, ...]  # the truth holds positions in these
    product_names: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, settings: ForecastSettings) -> Self:
        """The task for a table, or a UserError if that is not a set of series."""
        check_series(table)
        check_named_features(table)
        if not isinstance(horizon := table.roles.horizon, int) or horizon < 1:
            raise UserError(
                f"dataset.horizon is {horizon}. A forecast needs a whole number of 1 or more steps."
            )
        calendar = Calendar.fit(clock_times(table.frame[table.roles.time]))
        names = _names(table, "series"), _names(table, "product")
        return cls(table.roles.target, horizon, settings, calendar, *names)

    def targets(self, table: Table) -> Targets:
        panel = Panel(table)
        actual = panel.unsorted(
            np.hstack([panel.lead(panel.observed(name), self.horizon) for name in self.names])
        )
        levels, age = self._levels(panel), 1 - panel.unsorted(panel.time)[:, None] / (panel.time.max() + 1)
        # Accuracy adds up lots, so large contracts count most; at a power of 1 too few rows would count.
        weight = np.exp(self.settings.size_power * levels) * 0.5 ** (age / self.settings.half_life)
        y = (np.log1p(actual) - levels).astype(np.float32)
        return Targets(self.name, "absolute", y, weight.astype(np.float32), self._truth(panel, actual))

    def strata(self, targets: Targets) -> np.ndarray:
        return np.zeros(len(targets.y), np.int64)

    def constraints(self, table: Table) -> SplitConstraints:
        """A series that skips days has labels that reach further than the horizon's count of times."""
        constraints = SplitConstraints.of(table)
        assert constraints.time is not None
        return replace(
            constraints, label_end=constraints.time[self.labelled_at(table, np.arange(len(table)))]
        )

    def labelled_at(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """The row of each origin's last step."""
        panel = Panel(table)
        return panel.unsorted(panel.order[panel.rows + np.minimum(panel.rows_left, self.horizon)])[rows]

    def table_notes(self, table: Table) -> list[str]:
        huge = {name: int((table.frame[name].astype(float).abs() >= LARGEST).sum()) for name in self.names}
        return [
            f"{count:,} infinite or huge values in '{name}' count as blank."
            for name, count in huge.items()
            if count
        ]

    def check_training_rows(self, targets: Targets, where: str) -> None:
        known = ~np.isnan(targets.y).reshape(len(targets.y), len(self.names), -1).all(axis=(0, 2))
        for name in np.array(self.names)[~known]:
            raise UserError(f"dataset.target='{name}' is blank in all of {where}. Give rows with values.")

    def visible(self, table: Table) -> Table:
        return table  # the targets' history is the main feature

    def restore(self, output: np.ndarray, table: Table, rows: np.ndarray | slice) -> np.ndarray:
        """From log changes to amounts."""
        return np.expm1((output + self._levels(Panel(table))[rows]).clip(0, np.log(LARGEST)))

    def adapt(self, model: Model) -> Model:
        """A regression model forecasts in long format."""
        stackable = self.name not in model.tasks and "regression" in model.tasks and model.is_blended
        return LongFormat(model, self.settings.max_rows) if stackable else model

    def calibrator(self) -> Calibrator:
        return Intervals()

    def default_decision(self) -> Decision:
        return PointForecast()

    def score_columns(self, prefix: str, score: np.ndarray) -> dict[str, np.ndarray]:
        names = [f"{prefix}_{name}_{step}" for name in self.names for step in range(1, self.horizon + 1)]
        return dict(zip(names, score.T, strict=True))

    def label_columns(self, name: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return self.score_columns("prediction" if name == "prediction" else "actual", values)

    def output(self, score: np.ndarray, prediction: np.ndarray) -> dict[str, np.ndarray]:
        """One entry for each row, target and step."""
        target, step = np.divmod(np.tile(np.arange(len(self.names) * self.horizon), len(score)), self.horizon)
        return {"step": step + 1, "target": np.array(self.names)[target], "forecast": score.ravel()}

    def metrics(self, score: np.ndarray, prediction: np.ndarray, truth: Truth) -> dict[str, float]:
        assert isinstance(truth, ForecastTruth)
        last = truth.last_value
        metrics = {"accuracy_last": forecast.accuracy(truth, last)}
        ours, lasts = (forecast.by_target("accuracy", truth, each) for each in (prediction, last))
        for name, own, baseline in zip(self.names, ours.tolist(), lasts.tolist(), strict=True):
            metrics |= {f"{name}_accuracy": own, f"{name}_accuracy_last": baseline}
        return metrics

    def tuned_metrics(
        self, score: np.ndarray, predictions: Predictions, objective: Objective
    ) -> dict[str, float]:
        return {
            "accuracy_even": forecast.accuracy(
                objective.truth, np.mean(list(predictions.scores.values()), axis=0)
            )
        }

    def _levels(self, panel: Panel) -> np.ndarray:
        """(rows, outputs), in the table's order."""
        levels = np.column_stack([panel.level(panel.amount(name)) for name in self.names])
        return np.repeat(panel.unsorted(levels), self.horizon, axis=1)

    def _truth(self, panel: Panel, actual: np.ndarray) -> ForecastTruth:
        expiry, dated = panel.role("expiry"), self.calendar.unit != "number"
        last = np.column_stack([panel.amount(name) for name in self.names])
        moved = pd.DataFrame(np.abs(panel.change(last, 1))).groupby(panel.series).cumsum().to_numpy()
        left = np.full(len(last), np.nan)
        if expiry is not None:
            left = (expiry - panel.times) / (np.timedelta64(1, "D") if dated else 1)
        about_origin = {
            "last": last,
            "scale": moved / np.maximum(panel.age, 1)[:, None],
            "moment": panel.times.astype("M8[s]").astype(np.int64) if dated else panel.times,
            "series": _positions(panel.role("series"), self.series_names, len(last)),
            "product": _positions(panel.role("product"), self.product_names, len(last)),
            "days_to_expiry": left,
            "is_main": panel.largest(panel.amount(FuturesColumns.of(panel.table).size)) == panel.rows,
        }
        unsorted: dict = {name: panel.unsorted(each) for name, each in about_origin.items()}
        return ForecastTruth(**vars(truth_of(panel.table, actual)) | unsorted)


def _names(table: Table, role: str) -> tuple[str, ...]:
    column = table.column(role)
    return () if column is None else tuple(sorted(set(map(str, column.unique()))))


def _positions(values: np.ndarray | None, names: tuple[str, ...], rows: int) -> np.ndarray:
    return (
        np.zeros(rows, np.int64)
        if values is None
        else pd.Index(names).get_indexer(pd.Series(values).map(str))
    )
