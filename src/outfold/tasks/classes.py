"""Tasks whose target is one of several labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outfold.blending.calibration import Calibrator, Platt
from outfold.blending.decisions import Decision, MostLikely, Threshold
from outfold.blending.diagnostics import distribution_faults
from outfold.blending.predictions import Objective, Predictions
from outfold.data.checks import refuse_rows
from outfold.data.schema import fold_case
from outfold.data.table import Table, Targets
from outfold.errors import UserError
from outfold.metrics.classification import KAPPA, MCC
from outfold.metrics.metric import Metric, Truth
from outfold.tasks.task import Task, target_column, truth_of


@dataclass(frozen=True)
class _Classes(Task):
    default_metric = "mcc"

    labels: tuple[Any, ...]  # as the user spells them, in the order of their codes

    def strata(self, targets: Targets) -> np.ndarray:
        return targets.truth.target

    def table_notes(self, table: Table) -> list[str]:
        spellings: dict[str, list[str]] = {}
        for value in target_column(table).dropna().unique():
            spellings.setdefault(fold_case(value), []).append(f"'{value}'")
        return [
            f"The labels {' and '.join(alike)} differ only in case or spacing, so they are one class, "
            f"'{label}'. If they are different classes, rename one."
            for label in self.labels
            if len(alike := spellings.get(fold_case(label), [])) > 1
        ]

    def check_training_rows(self, targets: Targets, where: str) -> None:
        missing = self._missing(targets.truth.target)
        if len(self.labels) - len(missing) < 2:
            raise UserError(
                f"The class '{self.labels[missing[0]]}' is missing from {where}, which leaves nothing to "
                "tell apart: its rows are too few, or all in one group or period. Give more of it."
            )

    def fold_notes(self, targets: Targets, training_rows: Sequence[np.ndarray]) -> list[str]:
        folds = Counter(code for rows in training_rows for code in self._missing(targets.truth.target[rows]))
        return [
            f"The class '{self.labels[code]}' cannot be validated: it is missing from the training rows of "
            f"{count} of {len(training_rows)} folds, where its rows count as errors. "
            "Give more of it, or merge it with another class."
            for code, count in sorted(folds.items())
        ]

    def _missing(self, codes: np.ndarray) -> list[int]:
        return np.flatnonzero(np.bincount(codes, minlength=len(self.labels)) == 0).tolist()

    def calibrator(self) -> Calibrator:
        return Platt()

    def inverse_transform(self, values: np.ndarray) -> np.ndarray:
        return np.array(self.labels)[values]

    def _codes(self, column: pd.Series) -> np.ndarray:
        """-1 for a blank."""
        places, values = pd.factorize(column)
        known = {fold_case(label): code for code, label in enumerate(self.labels)}
        codes = np.array([*(known.get(fold_case(value), -2) for value in values), -1])[places]
        fix = f"The model knows {', '.join(map(str, self.labels))}."
        refuse_rows(column, codes == -2, "dataset.target", "an unknown label", fix)
        return codes


@dataclass(frozen=True)
class Binary(_Classes):
    name = "binary"
    also_reported = ("mcc", "auc", "log_loss")

    above: float | None = None  # if set, the target is a number, and the label is whether it exceeds this

    def targets(self, table: Table) -> Targets:
        column, gain = target_column(table), None
        if self.above is None:
            codes = self._codes(column)
        else:
            gain = column.to_numpy(np.float64, na_value=np.nan)
            codes = np.where(np.isnan(gain), -1, gain > self.above)
        y = np.where(codes < 0, np.nan, codes).astype(np.float32)[:, None]
        return Targets(self.name, "log", y, np.ones_like(y), truth_of(table, codes, gain))

    def table_notes(self, table: Table) -> list[str]:
        return super().table_notes(table) if self.above is None else []

    def default_decision(self) -> Decision:
        return Threshold()

    def tuned_metrics(
        self, score: np.ndarray, predictions: Predictions, objective: Objective
    ) -> dict[str, float]:
        return {"mcc_tuned": MCC.signed_value(self.name, objective.truth, score)}

    def notes(self, score: np.ndarray, prediction: np.ndarray, truth: Truth) -> list[str]:
        notes = [
            f"The positive class is '{self.labels[1]}', {truth.target.mean():.1%} of the validated rows."
        ]
        if not np.ptp(prediction):
            notes.append("Every row gets the same label, so MCC is 0.")
        return (
            notes + distribution_faults(score[:, 0], truth.target) + super().notes(score, prediction, truth)
        )


@dataclass(frozen=True)
class Multiclass(_Classes):
    name = "multiclass"
    also_reported = ("mcc", "log_loss", "accuracy")

    def targets(self, table: Table) -> Targets:
        codes = self._codes(target_column(table))
        y = np.eye(len(self.labels), dtype=np.float32)[codes]
        y[codes < 0] = np.nan
        return Targets(self.name, "softmax", y, np.ones((len(y), 1), np.float32), truth_of(table, codes))

    def default_decision(self) -> Decision:
        return MostLikely()

    def metric_notes(self, metric: Metric) -> list[str]:
        if metric.name != KAPPA.name or not isinstance(self.labels[0], str):
            return []
        order = " < ".join(map(str, self.labels))
        return [f"{KAPPA.name} takes the classes in the order {order}. If that is wrong, number them."]

    def score_columns(self, prefix: str, score: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}_{label}": each for label, each in zip(self.labels, score.T, strict=True)}
