"""What a user asks of a saved model: from which time on, and for a forecast, what is known of the future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from outfold.data.checks import refuse_rows
from outfold.data.files import ColumnFormat, read_table
from outfold.data.schema import Schema, Source, require_columns
from outfold.data.times import time_like
from outfold.errors import UserError


@dataclass(frozen=True)
class ForecastRequest:
    """Each field is a key of `outfold predict`, where it is explained."""

    since: str | float | None = None
    every: int = 1
    future: Source | None = None

    def wanted(self, frame: pd.DataFrame, time: str | None) -> np.ndarray:
        """For any model but a forecast: the positions of the rows that are not before `since`."""
        if self.every != 1 or self.future is not None:
            raise UserError("every and future are for forecasts, and this model is none. Unset them.")
        if self.since is None:
            return np.arange(len(frame))
        if time is None:
            raise UserError("since needs a model that was trained with a dataset.time. Unset it.")
        require_columns(frame, [time])
        return np.flatnonzero(~(frame[time] < self._first(frame[time])))

    def origins(self, time: pd.Series) -> np.ndarray:
        """The rows to forecast from."""
        if not isinstance(self.every, int) or self.every < 1 or (self.every > 1 and self.since is None):
            raise UserError(f"every={self.every} must be a whole number above 0, and needs since=DATE.")
        times = time.drop_duplicates().sort_values()
        chosen = (
            times.iloc[-1:] if self.since is None else times[times >= self._first(time)].iloc[:: self.every]
        )
        if chosen.empty:
            raise UserError(
                f"since={self.since} is after the input's last '{time.name}', {time.max()}. Lower it."
            )
        return np.flatnonzero(time.isin(chosen))

    def extended(self, frame: pd.DataFrame, origins: np.ndarray, schema: Schema) -> pd.DataFrame:
        """The frame, then a row for each series and future time that holds only what is known in advance."""
        roles = schema.roles
        assert roles.time and roles.horizon
        if self.future is not None:
            future = self._future_rows(frame, origins, schema)
            if isinstance(zoned := frame[roles.time].dtype, pd.DatetimeTZDtype):
                future[roles.time] = future[roles.time].dt.tz_convert(zoned.tz)
            frame = pd.concat([frame, future], ignore_index=True)
        time = frame[roles.time]
        last_origin = time.iloc[origins].max()
        if roles.known and (later := time[time > last_origin].nunique()) < roles.horizon:
            raise UserError(
                f"The model was told {', '.join(roles.known)} in advance, so it needs {roles.horizon} times "
                f"after {last_origin}, and has {later}. Give them in future=FILE."
            )
        return frame

    def _future_rows(self, frame: pd.DataFrame, origins: np.ndarray, schema: Schema) -> pd.DataFrame:
        roles = schema.roles
        assert self.future is not None and roles.time
        # Series that are text in the history are text here, even if these few look like numbers.
        like = dict(schema.formats)
        for name, format in schema.formats.items():
            if format.as_written and name in frame and frame[name].dtype.kind == "O":
                like[name] = ColumnFormat("text", declared=True)
        future = read_table(self.future, schema.options, like).frame
        given = list(dict.fromkeys([roles.time, *roles.known]))
        for name in set(given) - set(future):
            raise UserError(f"future lacks the column '{name}'. It needs: {', '.join(given)}.")
        time = future[roles.time]
        refuse_rows(time, time.isna(), "In future, dataset.time", "blank", "Fill it in.")
        keys = list(dict.fromkeys(name for name in (roles.series, roles.product, roles.expiry) if name))
        by = [name for name in (roles.series, roles.product) if name and name in future][:1]
        fix = (
            f"Give one row for each time, or add '{roles.series}' to tell them apart."
            if not by
            else "Keep one."
        )
        refuse_rows(time, future.duplicated([*by, roles.time]), "In future, dataset.time", "repeated", fix)
        future = future.loc[time > frame[roles.time].max(), [*by, *given]]
        alive = frame.iloc[origins].sort_values(roles.time)[keys]
        alive = alive.drop_duplicates(roles.series, keep="last") if roles.series else alive.iloc[-1:]
        rows = alive.merge(future[[roles.time]].drop_duplicates(), how="cross")
        return rows.merge(future, how="left", on=[*by, roles.time])

    def _first(self, time: pd.Series) -> pd.Timestamp | float:
        try:
            return time_like(self.since, time)
        except ValueError as error:
            raise UserError(
                f"since={self.since} is not a time like those of '{time.name}'. "
                f"Write it like {time.iloc[-1]}."
            ) from error
