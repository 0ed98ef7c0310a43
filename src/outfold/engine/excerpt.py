"""The part of a dataset that one fold is fitted on, which is also what keys its fits in the cache.

With `dataset.time`, a fold is given only the rows up to its last time, coded as if the file ended there.
Nothing later can reach its fits, so they are still right when the file has grown.
"""

import copy
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from outfold.data.constraints import SplitConstraints
from outfold.dependence.find import Dependence
from outfold.features.pipeline import Pipeline
from outfold.features.recode import Recode
from outfold.hashing.fingerprint import fingerprint, fit_code_version
from outfold.metrics.metric import Truth
from outfold.metrics.prices import Prices
from outfold.models.model import Model
from outfold.models.probe import PROBE_ATTRIBUTE, probe_of
from outfold.splitters.folds import Fold
from outfold.tasks.dataset import Dataset, Fitted, Once

Coded = TypeVar("Coded", Truth, Prices, SplitConstraints)


@dataclass(frozen=True)
class Excerpt:
    rows: np.ndarray | None  # positions in the table, in order; None for the dataset as it is
    recode: Recode | None  # from the table's category codes to the excerpt's, where they differ

    @classmethod
    def for_fold(cls, dataset: Dataset, fold: Fold) -> Self:
        table, time = dataset.table, dataset.constraints.time
        # A forecast's features and weights read rows after its origins, and a refit is the saved model.
        if (
            table.roles.time is None
            or time is None
            or dataset.targets.task == "forecast"
            or not len(fold.valid)
        ):
            return cls(None, None)
        # Rows with no label, and those in a gap, stay: steps may read them as context.
        included = time <= max(time[fold.train].max(), time[fold.evaluated].max())
        if (slices := table.codes("slice")) is not None:
            included |= np.isin(slices, slices[included], kind="table")
        rows = np.flatnonzero(included)
        return cls(rows, Recode.for_rows(table.features, rows))

    def dataset(self, whole: Dataset) -> Dataset:
        if (rows := self.rows) is None:
            return whole
        table = whole.table.take(_as_slice(rows))
        if self.recode is not None:
            table = replace(table, features=self.recode.transform(table))
        targets, constraints = whole.targets.take(rows), _renumbered(whole.constraints.take(rows), "group")
        truth = _renumbered(targets.truth, "query", "series")
        if truth.prices is not None:  # a Truth keeps the whole table's, whichever rows are taken
            truth = replace(truth, prices=_renumbered(truth.prices.take(rows), "series"))
        return replace(
            whole,
            table=table,
            targets=replace(targets, truth=truth),
            constraints=constraints,
            dependence=Dependence(constraints, constraints),
        )

    def shared_features(self, whole: Dataset, own: Dataset, once: Once) -> Fitted:
        """`Dataset.shared_features`, for the excerpt's rows. `own` is its `dataset`."""
        # Steps that only look back give these rows the same whatever follows, so one pass serves all folds.
        looks_only_back = whole.pipeline.split_shared()[0].lookback is not None
        if self.rows is not None and self.recode is None and looks_only_back:
            shared, features = whole.shared_features(once)
            return shared, features.take(_as_slice(self.rows))
        return own.shared_features(once)

    def fold(self, fold: Fold) -> Fold:
        """The same fold, by positions in the excerpt."""
        if self.rows is None:
            return fold
        train, valid, stopping = (
            self.rows.searchsorted(each) for each in (fold.train, fold.valid, fold.stopping)
        )
        return replace(fold, train=train, valid=valid, stopping=stopping)

    def key(self, whole: Dataset, fold: Fold) -> str:
        """Of all that the fold's features and fits are given, but for the model."""
        if self.rows is None:
            return fingerprint(whole.cache_key, fold)
        given = self.dataset(whole)
        # Every field of the table counts. Its index does not: a file that is sorted by series grows within.
        table = replace(given.table, frame=given.table.frame.reset_index(drop=True))
        parts = given.targets, given.constraints, given.task, given.pipeline, given.weighting
        return fingerprint(
            table, str(table.frame.dtypes.tolist()), parts, self.fold(fold), fit_code_version()
        )

    def pipeline_for_table(self, fitted: Pipeline) -> Pipeline:
        """A pipeline that was fitted on the excerpt, made to take the table's codes."""
        return fitted if self.recode is None else replace(fitted, steps=(self.recode, *fitted.steps))

    def model_for_table(self, fitted: Model) -> Model:
        """A model that was fitted on the excerpt, with its probe's rows as positions in the table."""
        if self.rows is None:
            return fitted
        model, probe = copy.copy(fitted), probe_of(fitted)
        vars(model)[PROBE_ATTRIBUTE] = replace(probe, rows=self.rows[probe.rows])
        return model


def _as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """The first rows of a table can be taken without a copy."""
    return slice(len(rows)) if rows[-1] == len(rows) - 1 else rows


def _renumbered(coded: Coded, *fields: str) -> Coded:
    """Closes the holes that the later rows' values leave among the codes. A blank stays -1."""
    changed = {}
    for name in fields:
        if (codes := getattr(coded, name)) is not None:
            present = np.bincount(codes[codes >= 0], minlength=1) > 0
            changed[name] = np.where(codes < 0, codes, present.cumsum()[codes] - 1)
    return replace(coded, **changed)
