"""The saved model of a forecast: from the history of some series to their next values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.blending.calibration import Bounds
from outfold.data.files import Loaded
from outfold.data.schema import Repairs, Source, require_columns
from outfold.data.table import Table
from outfold.data.times import clock_times
from outfold.errors import UserError
from outfold.forecast.models.single import FEWEST_ROWS
from outfold.forecast.panel import Panel, check_series
from outfold.forecast.request import ForecastRequest
from outfold.forecast.task import Forecast
from outfold.runs.predictor import Notify, Predictor, Scored
from outfold.tasks.task import Task


@dataclass(frozen=True)
class Forecaster(Predictor):
    """Scores some rows of its input, the origins, and reads the others as their history."""

    def predict(
        self,
        source: Source,
        in_sample: bool = False,
        notify: Notify | None = None,
        request: ForecastRequest | None = None,
        members: bool = False,
    ) -> pd.DataFrame:
        """Forecasts from the input's last time, or from the origins that `request` names.

        `source` is a file or a DataFrame with each series' whole history. `in_sample` allows origins before
        the end of training, and `notify` is told what had to be repaired. The result has a row for each
        origin, target and step: the series, `origin`, `step`, `date`, `target`, `forecast`, `low` and `high`.
        `members` adds each model's own forecast.
        """
        loaded, repairs = self.read(source), Repairs.none()
        task, request = self.task, request or ForecastRequest()
        assert isinstance(task, Forecast)
        table = self._encode(loaded.frame, repairs)
        origins = self._origins(table, request.origins(table.frame[table.roles.time]), in_sample)
        if notify is not None:
            for note in [
                *loaded.notes,
                *repairs.notes,
                *task.table_notes(table),
                *_history_notes(table, origins),
            ]:
                notify(note)
        frame = request.extended(loaded.frame, origins, self.schema)
        scored = self._score(frame, self.schema.encode(frame, Repairs.none()), origins)
        bounds = self.post_processing.calibrator.bounds(scored.score)
        return _long_output(task, scored, bounds | (scored.by_model if members else {}))

    def predict_batches(
        self,
        source: Source,
        in_sample: bool,
        notify: Notify | None,
        request: ForecastRequest | None = None,
        members: bool = False,
    ) -> Iterator[pd.DataFrame]:
        yield self.predict(source, in_sample, notify, request, members)

    def read(self, source: Source, labelled: bool = False) -> Loaded:
        return super().read(source, labelled=True)  # the targets' history is the main feature

    def score(
        self, frame: pd.DataFrame, in_sample: bool, repairs: Repairs, rows: np.ndarray | None = None
    ) -> Scored:
        """The other rows are history. By default, every origin from the end of training on is scored."""
        table = self._encode(frame, repairs)
        return self._score(frame, table, self._origins(table, rows, in_sample))

    def _encode(self, frame: pd.DataFrame, repairs: Repairs) -> Table:
        roles = self.schema.roles
        require_columns(
            frame, filter(None, (*roles.target, roles.time, roles.series, roles.product, roles.expiry))
        )
        check_series(table := super()._encode(frame, repairs))
        return table

    def _origins(self, table: Table, wanted: np.ndarray | None, in_sample: bool) -> np.ndarray:
        """The last time of training is a fair origin: all that follows it is new."""
        time = table.frame[table.roles.time]
        fair = np.flatnonzero((time >= self._last_time_like(time)) | in_sample)
        if not len(fair) or (wanted is not None and not np.isin(wanted, fair).all()):
            first = time.max() if wanted is None else time.iloc[wanted].min()
            raise UserError(
                f"The origin {first} is before {self.last_time}, the last '{time.name}' in training, so its "
                "forecasts would be in-sample. Start later, or add in_sample=true."
            )
        return fair if wanted is None else wanted


def predictor_class(task: Task) -> type[Predictor]:
    return Forecaster if isinstance(task, Forecast) else Predictor


def _long_output(task: Forecast, scored: Scored, bounds: Bounds) -> pd.DataFrame:
    """A row for each origin, target and step."""
    table, values = scored.table, task.output(scored.score, scored.prediction)
    values |= {name: each.ravel() for name, each in bounds.items()}
    row = np.repeat(scored.rows, len(task.names) * task.horizon)
    dates = _dates_of_steps(task, table, row, values["step"])
    time = table.frame[table.roles.time].array[row]
    output = pd.DataFrame({"origin": time, "step": values.pop("step"), "date": dates, **values})
    if (series := table.column("series")) is not None:
        name = f"{series.name} (input)" if series.name in output else series.name
        output.insert(0, name, series.to_numpy()[row])
    return output


def _history_notes(table: Table, origins: np.ndarray) -> list[str]:
    panel, notes = Panel(table), []
    if short := int(np.sum(panel.unsorted(panel.age)[origins] < FEWEST_ROWS - 1)):
        notes.append(
            f"{short:,} of {len(origins):,} origins have under {FEWEST_ROWS} rows of history. There "
            "ARIMA keeps the last value, and the other models take the first value for all earlier ones."
        )
    expiry = table.column("expiry")
    last_origin = clock_times(table.frame[table.roles.time])[origins].max()
    if expiry is not None and clock_times(expiry).min() >= last_origin:
        notes.append("The input has no expired contract. Add them: forecasts lean on how they behaved.")
    return notes


def _dates_of_steps(task: Forecast, table: Table, row: np.ndarray, step: np.ndarray) -> pd.Index:
    """The times of the series' next rows; past its last, the table's times; past those, the calendar's."""
    panel, steps = Panel(table), np.arange(1, task.horizon + 1)
    times = panel.distinct_times.append(task.calendar.following(panel.distinct_times[-1:], task.horizon))
    own = np.minimum(steps, panel.rows_left[:, None])
    return times[panel.unsorted(panel.time[panel.rows[:, None] + own] + steps - own)[row, step - 1]]
