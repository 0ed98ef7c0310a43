"""Samples rows and gives each one's Shapley values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from outfold.data.table import Features, Table
from outfold.engine.runner import Progress
from outfold.engine.validation import OutOfFold
from outfold.errors import UserError
from outfold.forecast.request import ForecastRequest
from outfold.forecast.task import Forecast
from outfold.studies.explain.background import Background
from outfold.studies.explain.credit import Players, alone
from outfold.studies.explain.explanation import Explanation, Shapley, joined
from outfold.studies.explain.permutation import base_values, permutation_values
from outfold.studies.explain.subject import Subject
from outfold.studies.explain.uses import FEWEST_ROWS

_TREE_ROWS = 2000
# With rows=auto, Monte Carlo explains as many rows as this many calls of a fold's models allow.
_CALLS, _LEAST_AUTO_ROWS, _MOST_AUTO_ROWS = 800_000, 50, 200
_FORECAST_ROWS = 12  # a forecast makes hundreds of features, and its models are slow to call


@dataclass(frozen=True)
class Data:
    frame: pd.DataFrame  # as the user wrote it; its index is each row's position in the file
    tables: tuple[Table, ...]  # the same rows, as each ensemble reads them


@dataclass(frozen=True)
class Explainer:
    method: Literal["auto", "tree", "permutation"]
    rows: int | Literal["auto", "all"]
    row: int | None
    background: Background
    orders: int
    derived: Literal["merged", "apart"]
    overfitting: bool
    seed: int

    def __post_init__(self) -> None:
        for key, value, least in (("rows", self.rows, 1), ("orders", self.orders, 1), ("seed", self.seed, 0)):
            if isinstance(value, int) and value < least:
                raise UserError(f"{key} is {value}. Give {least} or more.")

    def is_exact(self, subject: Subject) -> bool:
        if self.method == "tree" and not subject.is_boosted:
            raise UserError(
                f"method=tree explains LightGBM, XGBoost and CatBoost, not '{subject.name}'. "
                "Name one with of=NAME, or use method=permutation."
            )
        return self.method != "permutation" and subject.is_boosted

    def out_of_fold(self, subject: Subject, data: Data, oof: OutOfFold, progress: Progress) -> Explanation:
        """Each row is explained by the models of the fold that validated it."""
        rng, table = np.random.default_rng(self.seed), data.tables[0]
        targets, constraints = subject.task.targets(table), subject.task.constraints(table)
        usable, strata = targets.usable_rows, subject.task.strata(targets)
        validated, fold_of = data.frame.index.get_indexer(oof.row[oof.validated]), subject.folds(oof)
        sample = self._sample(data.frame.index[validated], subject.of_folds(fold_of[0]), rng)
        folds = np.unique(fold_of[sample], axis=0)
        held, seen, compared = [], [], self.overfitting and len(sample) >= FEWEST_ROWS
        for done, fold in enumerate(folds):
            progress(done, len(folds))
            own, valid = subject.of_folds(fold), validated[(fold_of == fold).any(axis=1)]
            rows = validated[sample[(fold_of[sample] == fold).all(axis=1)]]
            train = constraints.apart_from(np.setdiff1d(usable, valid), valid)
            trained_on = rng.choice(train, min(len(rows), len(train)) if compared else 0, replace=False)
            chosen = np.concatenate([rows, trained_on, self.background.choose(train, strata[train], rng)])
            features, count = own.features(data.tables, chosen), len(rows) + len(trained_on)
            background = _take(features, slice(count, None))
            both = self._values(own, data, chosen[:count], _take(features, slice(count)), background, rng)
            both = replace(both, rows=both.rows.assign(fold=fold[0]))
            held.append(both.take(slice(len(rows))))
            seen.append(both.take(slice(len(rows), None)))
        progress(len(folds), len(folds))
        exact = self.is_exact(subject)
        learned = targets.y if exact or targets.has_classes else targets.truth.target
        target = pd.Series(learned.reshape(len(table), -1)[:, subject.output], data.frame.index)
        training = joined(seen) if compared else None
        return Explanation(subject, exact, data.frame, len(validated), joined(held), training, target)

    def new_rows(self, subject: Subject, data: Data, training: Data | None) -> Explanation:
        """The background comes from `training`, or without it from the new rows themselves."""
        rng, exact = np.random.default_rng(self.seed), self.is_exact(subject)
        candidates = np.arange(len(data.frame))
        if isinstance(subject.task, Forecast) and self.row is None:  # as `predict` does; the rest is history
            candidates = ForecastRequest().origins(data.frame[data.tables[0].roles.time])
        rows, background = candidates[self._sample(data.frame.index[candidates], subject, rng)], []
        if training is not None:
            targets = subject.task.targets(training.tables[0])
            usable = targets.usable_rows
            chosen = self.background.choose(usable, subject.task.strata(targets)[usable], rng)
            background = subject.features(training.tables, chosen)
        elif not exact:
            chosen = self.background.choose(np.arange(len(data.frame)), np.zeros(len(data.frame)), rng)
            background = subject.features(data.tables, chosen)
        values = self._values(subject, data, rows, subject.features(data.tables, rows), background, rng)
        return Explanation(subject, exact, data.frame, len(candidates), joined([values]))

    def _sample(self, candidates: pd.Index, subject: Subject, rng: np.random.Generator) -> np.ndarray:
        """Positions among the candidates, which are positions in the file."""
        order = rng.permutation(len(candidates))
        if self.row is not None:
            if self.row not in candidates:
                raise UserError(
                    f"row={self.row} is not among the rows to explain. Give a position in the file, "
                    f"counted from 0, such as {candidates[0]} or {candidates[-1]}."
                )
            order = order[np.argsort(candidates[order] != self.row, kind="stable")]
        return np.sort(order[: self._count(subject)])

    def _count(self, subject: Subject) -> int | None:
        if self.rows != "auto":
            return None if self.rows == "all" else self.rows
        if self.is_exact(subject):
            return _TREE_ROWS
        if isinstance(subject.task, Forecast):
            return _FORECAST_ROWS
        calls_a_row = 2 * self.orders * self.background.rows * len(subject.inputs) * len(subject.members)
        return min(max(_CALLS // calls_a_row, _LEAST_AUTO_ROWS), _MOST_AUTO_ROWS)

    def _values(
        self,
        subject: Subject,
        data: Data,
        rows: np.ndarray,
        features: Sequence[Features],
        background: Sequence[Features],
        rng: np.random.Generator,
    ) -> Shapley:
        columns = [column for each in features for column in each.columns]
        merged = self.derived == "merged"
        players = Players.of(
            subject.sources(features) if merged else [alone(column.name) for column in columns]
        )
        side_by_side = np.hstack([each.values for each in features], dtype=np.float32)
        if self.is_exact(subject):
            by_feature, base, output = subject.tree_values(features)
            values = players.shared_out(players.summed(by_feature))
            errors = np.zeros_like(values)
        else:
            cuts = np.cumsum([len(each.columns) for each in features])[:-1]

            def function(mixed: np.ndarray, row: np.ndarray) -> np.ndarray:
                parts = zip(np.split(mixed, cuts, axis=1), features, strict=True)
                own = [Features(np.ascontiguousarray(part), each.columns) for part, each in parts]
                return subject.score(own, data.tables[0], rows[row])

            starts = np.hstack([self.background.values(each) for each in background], dtype=np.float32)
            estimates = players.shared_out(
                permutation_values(function, side_by_side, starts, players.of_feature, self.orders, rng)
            )
            values, errors = estimates.mean(axis=1), estimates.std(axis=1, ddof=1) / np.sqrt(len(starts))
            base, output = (
                base_values(function, len(rows), starts),
                function(side_by_side, np.arange(len(rows))),
            )
        index, place = data.frame.index[rows], {column.name: at for at, column in enumerate(columns)}
        made = [name for name in players.names if name not in data.frame and name in place]
        names = list(dict.fromkeys([*(subject.inputs if merged else []), *players.names]))
        return Shapley(
            pd.DataFrame({"base": base, "output": output}, index, dtype=np.float64),
            pd.DataFrame(values, index, players.names).reindex(columns=names, fill_value=0.0),
            pd.DataFrame(errors, index, players.names).reindex(columns=names, fill_value=0.0),
            pd.DataFrame(side_by_side[:, [place[name] for name in made]], index, made),
            players.blocks(columns, subject.members[-1].pipeline),
        )


def _take(features: Sequence[Features], rows: slice) -> list[Features]:
    return [each.take(rows) for each in features]
