"""Any scikit-learn transformer as a feature step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.errors import UserError, nearest
from outfold.features.pipeline import Step

_BLANK_CATEGORY = -1


@dataclass
class SklearnStep(Step):
    """Fits a scikit-learn transformer on each fold's training rows. It gets blank numbers as medians.

    Parameters
    ----------
    transformer : anything with `fit(X, y)` and `transform(X)`
    columns : the names of the features that it gets, by default all numbers. Categories come as codes.
    replace : whether its output takes the place of those columns, or is added to them. A selector then only
        drops columns, so the others keep their names and their blanks.
    """

    transformer: Any
    columns: list[str] | str | None = None
    replace: bool = False
    given_: np.ndarray = field(init=False, repr=False)  # positions among the features
    fill_: np.ndarray = field(init=False, repr=False)  # for the blanks of each
    dropped_: list[int] = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    @property
    def is_selector(self) -> bool:
        return hasattr(self.transformer, "get_support")

    def fit(self, table: Table, targets: Targets) -> None:
        features, name = table.features, type(self.transformer).__name__
        if self.replace:
            self._check_replacing(name, targets.task)
        self.given_ = features.numeric if self.columns is None else self._positions(name, features.names)
        medians = np.nanmedian(features.values[:, self.given_], axis=0)
        self.fill_ = np.where(np.isin(self.given_, features.numeric), medians, _BLANK_CATEGORY)
        inputs = self._inputs(features)
        try:
            self.transformer.fit(inputs, targets.truth.target)
        except ValueError as error:
            raise UserError(f"{name} cannot be fitted ({error}). Change its settings or columns.") from error
        if self.replace and self.is_selector:
            self.dropped_, self.added_ = self.given_[~self.transformer.get_support()].tolist(), ()
        else:
            self.dropped_ = self.given_.tolist() if self.replace else []
            width = self.transformer.transform(inputs[:2]).shape[1]
            first = 1 + sum(column.block == name for column in features.columns)  # after an earlier step's
            self.added_ = tuple(Column(f"{name} {first + at}", name, "sklearn") for at in range(width))

    def transform(self, table: Table) -> Features:
        kept = table.features
        if self.dropped_:
            kept = kept.select(np.setdiff1d(np.arange(len(kept.columns)), self.dropped_))
        features, room = kept.widened(self.added_)
        if self.added_:
            output = self.transformer.transform(self._inputs(table.features))
            room[:] = output.toarray() if hasattr(output, "toarray") else output
        return features

    def _check_replacing(self, name: str, task: str) -> None:
        if task == "forecast":
            raise UserError(f"{name} would replace columns that a forecast needs. Set replace: false.")
        score = getattr(getattr(self.transformer, "score_func", None), "__name__", "")
        if task == "regression" and score.endswith("_classif"):
            raise UserError(
                f"{name} ranks columns by {score}, which is for classes. Set score_func: "
                "{_target_: hydra.utils.get_method, path: sklearn.feature_selection.f_regression}."
            )

    def _positions(self, name: str, known: list[str]) -> np.ndarray:
        wanted = [str(each) for each in (self.columns if isinstance(self.columns, list) else [self.columns])]
        if missing := [column for column in wanted if column not in known]:
            raise UserError(
                f"{name}'s columns include '{missing[0]}', which is no feature at that step, or is constant "
                f"in a fold's training rows. {nearest(missing[0], known)}"
            )
        return np.array([known.index(column) for column in wanted], np.int64)

    def _inputs(self, features: Features) -> np.ndarray:
        values = features.values[:, self.given_].astype(np.float64)
        return np.where(np.isnan(values), self.fill_, values)
