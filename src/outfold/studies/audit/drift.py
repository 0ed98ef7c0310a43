"""Adversarial validation: how well a classifier tells training rows from new rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outfold.data.table import Table
from outfold.data.weights import bucket_shares
from outfold.dependence.evidence import some
from outfold.errors import UserError
from outfold.splitters.folds import Cut
from outfold.studies.audit.findings import Finding
from outfold.studies.audit.giveaway import skill_alone
from outfold.studies.audit.probe import CELLS, CUTS, ROWS, Probe, cuts_of, folds_by
from outfold.studies.audit.sample import Sample, rows_for

_MILD, _CLEAR, _SEVERE = 0.6, 0.7, 0.9
_FEWEST_ROWS, _MOST_DRIVERS, _TIME_BLOCKS = 30, 10, 12
_MOVED_WEIGHT = 0.1  # the share of rows that would have to change bucket


@dataclass(frozen=True)
class Driver:
    column: str
    share: float  # of what the classifier gained
    auc_alone: float


@dataclass(frozen=True)
class Drift:
    rows: int
    auc: float
    drivers: list[Driver]
    auc_without: float | None  # without the first three drivers
    advice: str
    training_buckets: list[float]  # empty where either side has no weights
    new_buckets: list[float]

    @property
    def findings(self) -> list[Finding]:
        findings, names = [], tuple(driver.column for driver in self.drivers[:3])
        if self.auc >= _CLEAR:
            message = (
                f"A classifier tells new rows from training rows with AUC {self.auc:.3f}, "
                f"mostly by {', '.join(map(repr, names))}."
            )
            findings.append(Finding("drift", "warning", message, self.advice, names))
        moved = np.abs(np.subtract(self.training_buckets, self.new_buckets)).sum() / 2
        if moved > _MOVED_WEIGHT + 1.5 * self.rows**-0.5:
            message = f"{moved:.0%} of the new rows would have to change weight bucket to match training."
            fix = "Train with weights=resample weights.like=FILE."
            findings.append(Finding("weights", "warning", message, fix))
        return findings


def measure_drift(training: Table, new: Table) -> Drift:
    if min(len(training), len(new)) < _FEWEST_ROWS:
        raise UserError(
            f"Drift needs {_FEWEST_ROWS} rows on each side, and has {len(training):,} from training and "
            f"{len(new):,} from input. Give more rows, or leave input out."
        )
    most = rows_for(len(training.features.columns), CELLS, ROWS) // 2
    sides = [table.take(some(np.arange(len(table)), most)) for table in (training, new)]
    is_new = np.repeat([0.0, 1.0], [len(side) for side in sides])
    features = replace(training.features, values=np.vstack([side.features.values for side in sides]))
    sample = Sample(np.arange(len(is_new)), features, is_new[:, None], is_new, classes=True)
    cuts = _cuts(*sides)
    probe, alone = Probe(sample), skill_alone(sample)
    score = probe.score(cuts)
    top = [int(at) for at in np.argsort(-score.gain)[:_MOST_DRIVERS] if score.gain[at]]
    auc = sample.shown(score.skill)
    without = sample.shown(probe.score(cuts, top[:3]).skill) if auc >= _MILD else None
    drivers = [Driver(features.names[at], float(score.gain[at]), sample.shown(alone[at])) for at in top]
    return Drift(len(new), auc, drivers, without, _advice(auc, without), *_buckets(training, new))


def _cuts(training: Table, new: Table) -> list[Cut]:
    """Rows of one group or period are alike, so they stay in one fold, whichever side they are on."""
    (known, known_fold), (other, other_fold) = _folds(training), _folds(new)
    if known is not None and other is not None:
        shared = other.map(dict(zip(known, known_fold, strict=True))).to_numpy(np.float64, na_value=np.nan)
        other_fold = np.where(np.isnan(shared), other_fold, shared)
    return cuts_of(np.r_[known_fold, other_fold])


def _folds(table: Table) -> tuple[pd.Series | None, np.ndarray]:
    """The column that ties rows together, if there is one, and each row's fold."""
    for role in ("time", "group", "slice"):
        if (codes := table.codes(role)) is not None and codes.max() >= CUTS:
            units = codes * _TIME_BLOCKS // (codes.max() + 1) if role == "time" else codes
            return table.column(role), folds_by(units)
    return None, folds_by(np.arange(len(table)))


def _advice(auc: float, without: float | None) -> str:
    if without is None:
        return "New rows look like training rows, so the cross-validated score should carry over."
    if auc < _CLEAR:
        return (
            "The drift is mild. Keep the features, and expect a little less than the cross-validated score."
        )
    size = "severe" if auc >= _SEVERE else "clear"
    if without < _CLEAR:
        return (
            f"The drift is {size}, but without the first three drivers the AUC is {without:.3f}. Check their "
            "units and meaning, then make them relative (a change, a rank) or add them to dataset.ignore."
        )
    return (
        f"The drift is {size} and broad: without the first three drivers the AUC is still {without:.3f}. "
        "Do not count on the cross-validated score. Train on rows more like the new ones, such as the "
        "latest (splitter.window), and validate forward in time."
    )


def _buckets(training: Table, new: Table) -> tuple[list[float], list[float]]:
    columns = [table.column("weight") for table in (training, new)]
    weights = [
        pd.to_numeric(each, errors="coerce").to_numpy(np.float64) for each in columns if each is not None
    ]
    weights = [each[each > 0] for each in weights]
    if len(weights) < 2 or not all(map(len, weights)):
        return [], []
    have, want = bucket_shares(*weights)
    return have.tolist(), want.tolist()
