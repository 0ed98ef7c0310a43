"""`outfold.train` as scikit-learn estimators, which keep their model in memory and leave no files."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from outfold.config.arguments import as_words, words_and_frame
from outfold.config.composing import compose
from outfold.config.keys import key_of
from outfold.config.overrides import as_override
from outfold.data.frames import TableLike, as_frame
from outfold.errors import UserError
from outfold.studies.train import train

_TARGET = "target (y)"  # no column of X is likely to be called so


class InputError(UserError, ValueError):
    """A UserError of the type that scikit-learn's tools expect."""


class _Estimator(BaseEstimator):
    def __init__(self, overrides: Sequence[str] = ()) -> None:
        self.overrides = overrides

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, frame: pd.DataFrame, target: np.ndarray, task: str) -> Self:
        check_consistent_length(frame, target)
        with TemporaryDirectory(prefix="outfold-", ignore_cleanup_errors=True) as folder, _as_input_error():
            own = as_words(self.overrides)
            named = set(map(key_of, own))
            places = {key: Path(folder, key) for key in ("hydra.run.dir", "cache.dir", "ledger")}
            ours = [*(as_override(*each) for each in places.items()), "tracking=none"]
            overrides = [*(word for word in ours if key_of(word) not in named), *own]
            y = pd.Series(target, name=_TARGET)
            words, table = words_and_frame("train", frame, y, overrides, {"task": task})
            run = train(
                compose("train", words), warnings.warn, frame=table, reported="hydra.run.dir" in named
            )
            self.predictor_, self.notes_ = run.predictor, run.info.notes
        return self

    def _predict(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self, "predictor_")
        frame = self._frame(X, reset=False)
        with _as_input_error():
            return self.predictor_.predict(frame, in_sample=True, notify=warnings.warn)

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """As scikit-learn has it, columns go by position, and the index is no feature."""
        if hasattr(X, "columns") or _holds_text(X):
            frame = as_frame(X).reset_index(drop=True)
            validate_data(self, frame, reset=reset, skip_check_array=True)
        else:
            least = 2 if reset else 1
            checked = validate_data(self, X, reset=reset, ensure_all_finite=False, ensure_min_samples=least)
            frame = pd.DataFrame(checked)
        return frame.set_axis(getattr(self, "feature_names_in_", range(frame.shape[1])), axis=1)

    def _target(self, y: ArrayLike | None, dtype: type | None) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)


class Classifier(ClassifierMixin, _Estimator):
    """Cross-validates and blends the models, as `outfold.train` does, for two classes or more.

    Parameters
    ----------
    overrides : as on the command line, such as ["model=lightgbm", "dataset.group=customer"]. A column of X
        that is given a role is no feature

    Attributes
    ----------
    classes_ : (classes,) the labels, sorted; of two, the second is the positive one
    predictor_ : the fitted model
    notes_ : what the run had to say
    n_features_in_, feature_names_in_ : of X; the names only if it had any
    """

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """X is (rows, columns), and may hold blanks, text and dates. y is (rows,) labels."""
        frame, labels = self._frame(X, reset=True), self._target(y, dtype=None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise InputError(f"y has only one class, '{self.classes_[0]}'. Training needs at least two.")
        return self._fit(frame, codes, "binary" if len(self.classes_) == 2 else "multiclass")

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """(rows, classes) calibrated probabilities, in the order of `classes_`."""
        output = self._predict(X)
        if len(self.classes_) == 2:
            positive = output["score"].to_numpy(np.float64)
            return np.column_stack([1 - positive, positive])
        scores = output[[f"score_{code}" for code in range(len(self.classes_))]].to_numpy(np.float64)
        return scores / scores.sum(axis=1, keepdims=True)  # the sum was 1 only in float32

    def predict(self, X: TableLike) -> np.ndarray:
        """(rows,) labels: the likeliest, unless `overrides` name a metric or a decision rule to follow."""
        named = {key_of(word).partition(".")[0] for word in as_words(self.overrides)}
        if named.isdisjoint(("metric", "decision", "experiment")):
            codes = self.predict_proba(X).argmax(axis=1)
        else:
            codes = self._predict(X)["prediction"].to_numpy(np.int64)
        return self.classes_[codes]


class Regressor(RegressorMixin, _Estimator):
    """Cross-validates and blends the models, as `outfold.train` does, for a number.

    Parameters
    ----------
    overrides : as on the command line, such as ["model=lightgbm", "metric=mae"]. A column of X that is given
        a role is no feature

    Attributes
    ----------
    predictor_ : the fitted model
    notes_ : what the run had to say
    n_features_in_, feature_names_in_ : of X; the names only if it had any
    """

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """X is (rows, columns), and may hold blanks, text and dates. y is (rows,) numbers."""
        return self._fit(self._frame(X, reset=True), self._target(y, np.float64), "regression")

    def predict(self, X: TableLike) -> np.ndarray:
        """(rows,) in the units of y."""
        return self._predict(X)["prediction"].to_numpy(np.float64)


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise InputError(str(error)) from error


def _holds_text(X: Any) -> bool:
    """Whether it is an array with words among its cells, as a ColumnTransformer may pass on."""
    return (
        isinstance(X, np.ndarray) and X.dtype.kind in "OU" and any(isinstance(each, str) for each in X.flat)
    )
