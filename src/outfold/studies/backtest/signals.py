"""The scores that a backtest trades: out of fold, or the saved model's of later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from outfold.config.dataset import source_of
from outfold.data.files import find_column, read_table
from outfold.data.schema import Repairs, Source, require_columns
from outfold.data.table import Features, Table
from outfold.data.table_prices import prices_of
from outfold.data.times import time_like
from outfold.errors import UserError, nearest
from outfold.metrics.portfolio import signal_of
from outfold.metrics.prices import Prices
from outfold.runs.predictor import Notify
from outfold.runs.run import Run
from outfold.studies.training_table import training_table
from outfold.tasks.classes import Multiclass


@dataclass(frozen=True)
class Signals:
    """Arrays have an entry for each scored row."""

    prices: Prices  # of all rows, scored or not
    row: np.ndarray  # positions in the file
    time: np.ndarray
    series: np.ndarray
    signal: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if name != "prices"})


def run_prices(run: Run) -> Prices:
    """Those of the table that the run was trained on, which it keeps."""
    if run.info.task == "forecast":
        raise UserError(f"{run.folder} is a forecast. Train with experiment=stocks to get scores to trade.")
    if isinstance(task := run.validation.task, Multiclass) and isinstance(task.labels[0], str):
        raise UserError(
            f"Classes such as '{task.labels[0]}' do not say which is a rise. Number them, from fall to rise."
        )
    if (prices := run.validation.oof.truth.prices) is None:
        raise UserError(
            f"{run.folder} has no prices to trade at. Train it with dataset.time and dataset.price, which "
            "must hold numbers and not be ignored."
        )
    return prices


def out_of_fold_signals(run: Run, since: object) -> Signals:
    oof, prices = run.validation.oof, run_prices(run)
    truth = oof.truth.take(oof.validated)
    assert truth.time is not None
    series = np.zeros_like(truth.time) if truth.series is None else truth.series
    signal = signal_of(run.validation.score, run.info.task)
    signals = Signals(prices, oof.row[oof.validated], truth.time, series, signal)
    return signals.take(_rows_from(_first_time(prices, since), signals.time, since))


def later_signals(run: Run, source: Source, since: object, notify: Notify) -> Signals:
    """Of the rows from `since` on that training knew nothing of."""
    predictor, repairs = run.predictor, Repairs.none()
    roles, loaded = predictor.schema.roles, predictor.read(source, labelled=True)
    frame, names = loaded.frame, list(filter(None, (roles.time, roles.series, roles.price)))
    require_columns(frame, names)
    prices = prices_of(Table(Features(np.empty((len(frame), 0), np.float32), ()), frame[names], roles))
    if prices is None or not len(frame):
        raise UserError(f"The input has no prices in '{roles.price}'. Give rows to trade.")
    prices.check()
    if prices.is_one_series and roles.label and roles.label.relative:
        raise UserError(
            f"This model ranks series against each other, and the input has one '{roles.series}'. Give more."
        )
    asked, fair = _first_time(prices, since), prices.times.searchsorted(_labels_end(run, prices), "right")
    if fair == len(prices.times):
        raise UserError(
            f"The input ends at {prices.times[-1]}, and the labels in training reach that far. Give later "
            "rows, or unset input to trade the out-of-fold scores."
        )
    rows = _rows_from(max(asked, fair), prices.time, since)
    if since is not None and asked < fair:
        notify(
            f"Trading starts at {prices.times[fair]}, since the labels in training reach the times before."
        )
    scored = predictor.score(frame, False, repairs, rows)
    for note in [*loaded.notes, *repairs.notes]:
        notify(note)
    signal = signal_of(scored.score, run.info.task)
    return Signals(prices, frame.index.to_numpy()[rows], prices.time[rows], prices.series[rows], signal)


def exposures(run: Run, names: Sequence[str], new: Source | None, frame: pd.DataFrame | None) -> pd.DataFrame:
    """These columns of the `new` rows, or else of the table that the run was trained on."""
    if new is None:
        if frame is None and not (run.config["dataset"]["path"] or "_target_" in run.config["dataset"]):
            raise UserError("This run was trained on a DataFrame, which neutralize needs. Pass it as frame.")
        training_table(run, frame)  # refuses a table that has changed
        new = source_of(run.config["dataset"]) if frame is None else frame
    whole, found = read_table(new, run.predictor.schema.options).frame, []
    for name in names:
        if (column := find_column(name, list(whole))) is None:
            raise UserError(f"neutralize: the table has no column '{name}'. {nearest(name, whole)}")
        if column in run.predictor.schema.roles.target:
            raise UserError(
                f"neutralize: '{column}' is the target, which is not known in time. Leave it out."
            )
        found.append(column)
    return whole[list(dict.fromkeys(found))]


def _first_time(prices: Prices, since: object) -> int:
    try:
        return 0 if since is None else prices.times.searchsorted(time_like(since, prices.times.to_series()))
    except ValueError:
        raise UserError(f"since={since} is not a time like {prices.times[0]}. Write it so.") from None


def _rows_from(first: int, time: np.ndarray, since: object) -> np.ndarray:
    if not len(rows := np.flatnonzero(time >= first)):
        raise UserError(
            f"since={since} is after the last row that can be scored. Lower it, or give later input."
        )
    return rows


def _labels_end(run: Run, new: Prices) -> pd.Timestamp | float:
    """The latest time that a label in training looked at."""
    trained_on, label = run_prices(run), run.predictor.schema.roles.label
    times = trained_on.times.union(new.times)
    last = times.searchsorted(time_like(run.predictor.last_time, times.to_series()))
    return times[min(last + (label.reach if label else trained_on.horizon), len(times) - 1)]
