"""The saved model: from a file or a DataFrame to predictions."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outfold.blending.post_processing import PostProcessing
from outfold.blending.predictions import Predictions
from outfold.data.files import ColumnFormat, Loaded, read_batches, read_table
from outfold.data.ranges import ColumnRanges, RangeCheck
from outfold.data.roles import Roles
from outfold.data.schema import Repairs, Schema, Source
from outfold.data.table import Table
from outfold.data.times import time_like
from outfold.engine.ensemble import Ensemble
from outfold.errors import UserError
from outfold.features.history.tail import Tail
from outfold.runs import storage
from outfold.runs.folder import whole_run
from outfold.tasks.task import Task

if TYPE_CHECKING:
    from outfold.forecast.request import ForecastRequest

Notify = Callable[[str], None]

_BATCH_CELLS = 4_000_000


@dataclass(frozen=True)
class Scored:
    table: Table
    rows: np.ndarray  # those of the table that were scored
    score: np.ndarray
    prediction: np.ndarray
    marks: dict[str, np.ndarray]
    by_model: dict[str, np.ndarray]  # each one's own score, before the blend


@dataclass(frozen=True)
class Predictor:
    ensembles: tuple[Ensemble, ...]  # several, for a blend of runs
    post_processing: PostProcessing
    last_time: str | float | None  # of the latest training row
    ranges: ColumnRanges | None = None  # of the inputs in training

    @staticmethod
    def load(folder: str | Path, trust: Collection[str] = ()) -> "Predictor":
        """From a run folder, or from its `model` folder alone."""
        for candidate in (whole_run(Path(folder)) / "model", Path(folder)):
            if (candidate / "state.json").is_file():
                return storage.load(candidate, trust)
        raise UserError(f"There is no saved model in {folder}. Give the run folder that train printed.")

    @property
    def schema(self) -> Schema:
        return self.ensembles[0].schema

    @property
    def task(self) -> Task:
        return self.ensembles[0].task

    def predict(
        self,
        source: Source,
        in_sample: bool = False,
        notify: Notify | None = None,
        request: "ForecastRequest | None" = None,
        members: bool = False,
    ) -> pd.DataFrame:
        """One row for each of the input's, in its order, but none for those before `request.since`.

        `notify` is told what had to be repaired.
        """
        parts = list(self.predict_batches(source, in_sample, notify, request, members))
        output = parts[0] if len(parts) == 1 else pd.concat(parts)
        if isinstance(source, pd.DataFrame):
            output.index = source.index[output.index]
        return output

    def predict_batches(
        self,
        source: Source,
        in_sample: bool,
        notify: Notify | None,
        request: "ForecastRequest | None" = None,
        members: bool = False,
    ) -> Iterator[pd.DataFrame]:
        """Reads a file in pieces, unless a row's prediction depends on other rows."""
        schema, repairs, notes, is_empty = self.schema, Repairs.none(), dict[str, None](), True
        row_wise = self.post_processing.decision.row_wise and all(each.row_wise for each in self.ensembles)
        check = RangeCheck(self.ranges)
        options = replace(schema.options, keep_empty_rows=True)
        if row_wise and not isinstance(source, pd.DataFrame):
            rows = max(_BATCH_CELLS // len(self._unlabelled), 1)
            batches = read_batches(source, options, self._unlabelled, self._verbatim, rows)
        else:
            batches = iter([read_table(source, options, self._unlabelled, self._verbatim)])
        for loaded in batches:
            notes |= dict.fromkeys(loaded.notes)
            if options.header is False and not isinstance(source, pd.DataFrame):
                _check_positions(loaded.frame, schema.roles)
            # An empty row is in no slice and must not sway the others, so there its output is blank.
            frame = loaded.frame if row_wise else _without_empty_rows(loaded.frame)
            shown, wanted = loaded.frame, None
            if request is not None and len(frame):
                shown = shown.iloc[request.wanted(shown, schema.roles.time)]
                if not len(wanted := request.wanted(frame, schema.roles.time)):
                    continue
            scored, is_empty = self.score(frame, in_sample, repairs, wanted), False
            notes |= dict.fromkeys(note for tail in self._tails for note in tail.notes(scored.table))
            ours: dict[str, Any] = self.task.output(scored.score, scored.prediction) | scored.marks
            for name, bound in self.post_processing.calibrator.bounds(scored.score).items():
                ours |= self.task.score_columns(name, bound)
            check.add(scored.table.take(scored.rows))
            for name, score in scored.by_model.items() if members else ():
                ours |= self.task.score_columns(f"{name} (model)" if name in ours else name, score)
            if len(index := scored.table.frame.index[scored.rows]) < len(shown):
                ours = {name: pd.Series(pd.array(each), index) for name, each in ours.items()}
            keys = {name: shown[name] for name in schema.roles.keys if name in shown}
            yield pd.DataFrame(beside(keys, ours) | ours, shown.index)
        if is_empty and request is not None:
            raise UserError(
                f"No row of the input has '{schema.roles.time}' from {request.since} on. Lower since."
            )
        if notify is not None:
            for note in [*notes, *repairs.notes, *check.notes(repairs.unseen)]:
                notify(note)

    def read(self, source: Source, labelled: bool = False) -> Loaded:
        """Each column as training read it."""
        like = self._unlabelled | self.schema.formats if labelled else self._unlabelled
        return read_table(source, self.schema.options, like, self._verbatim)

    def score(
        self, frame: pd.DataFrame, in_sample: bool, repairs: Repairs, rows: np.ndarray | None = None
    ) -> Scored:
        """Scores the frame's `rows`, by default all. Where features look back, the others are history."""
        if rows is not None and not self._tails:
            frame, rows = frame if len(rows) == len(frame) else frame.iloc[rows], None
        table, wanted = self._encode(frame, repairs), slice(None) if rows is None else rows
        if not in_sample:
            self._refuse_earlier_rows(table.take(wanted))
        return self._score(frame, table, wanted)

    @property
    def _tails(self) -> list[Tail]:
        return [each.tail for each in self.ensembles if each.tail is not None]

    def _score(self, frame: pd.DataFrame, table: Table, rows: np.ndarray | slice) -> Scored:
        predictions = self.ensembles[0].predictions(table, rows)
        for other in self.ensembles[1:]:
            more = other.predictions(other.schema.encode(frame, Repairs.none()), rows)
            predictions = Predictions(
                predictions.scores | more.scores, predictions.auxiliary | more.auxiliary, predictions.query
            )
        score, prediction = self.post_processing.apply(predictions)
        return Scored(
            table,
            np.arange(len(table))[rows],
            score,
            prediction,
            self.post_processing.decision.marks(score, predictions),
            predictions.scores,
        )

    def _encode(self, frame: pd.DataFrame, repairs: Repairs) -> Table:
        if not len(frame):
            raise UserError("The input has a header and no rows. Give rows to score.")
        return self.schema.encode(frame, repairs)

    @cached_property
    def _unlabelled(self) -> dict[str, ColumnFormat]:
        roles = self.schema.roles
        pairs = [pair for each in self.ensembles for pair in each.schema.formats.items()]
        # Where the runs of a blend differ, the reading that serves them all comes last, and wins.
        formats = dict(sorted(pairs, key=lambda pair: (pair[1].zone is not None, not pair[1].as_written)))
        return {
            name: each
            for name, each in formats.items()
            if name not in (*roles.target, roles.weight, roles.fold)
        }

    @property
    def _verbatim(self) -> list[str]:
        return [name for name in self.schema.roles.ids if name not in self.schema.formats]

    def _refuse_earlier_rows(self, table: Table) -> None:
        if self.last_time is None:
            return
        time, name = table.column("time"), self.schema.roles.time
        if time is None or not _is_empty(table.take(time.isna().to_numpy())):
            raise UserError(
                f"The input needs '{name}' in every row, to show that it is later than training. "
                "Add it, or skip that check with in_sample=true."
            )
        if earlier := int((time <= self._last_time_like(time)).sum()):
            raise UserError(
                f"{earlier:,} rows have '{name}' at or before {self.last_time}, the last in training, "
                "so their scores would be in-sample. Give later rows, name the first time to score with "
                "since=, or add in_sample=true."
            )

    def _last_time_like(self, time: pd.Series) -> pd.Timestamp | float | None:
        return time_like(self.last_time, time) if isinstance(self.last_time, str) else self.last_time


def _check_positions(frame: pd.DataFrame, roles: Roles) -> None:
    """Without a header, a column that is left out would rename all those after it."""
    for name in {*roles.columns, *roles.ignore}.difference(frame, roles.target):
        raise UserError(
            f"The input lacks '{name}'. With dataset.header=false, give every column in its place in "
            "training. The target may be blank, or left out if it was the last."
        )


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    suspects = frame[frame.iloc[:, :1].isna().all(axis=1)]
    empty = suspects.index[suspects.isna().all(axis=1)]
    return frame.drop(empty) if len(empty) else frame


def _is_empty(table: Table) -> bool:
    return bool(np.isnan(table.features.values).all() and table.frame.isna().all(axis=None))


def beside(users: Mapping[str, Any], ours: Collection[str]) -> dict[str, Any]:
    """A column of the user's that is called like one of ours gets a suffix, so that neither is lost."""
    return {f"{name} (input)" if name in ours else name: each for name, each in users.items()}


def last_time_of(table: Table, rows: np.ndarray) -> str | float | None:
    if (time := table.column("time")) is None:
        return None
    latest = time.iloc[rows].max()
    return str(latest) if isinstance(latest, pd.Timestamp) else latest.item()
