"""Compares finished runs with a baseline, row for row."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Literal

import numpy as np

from outfold.blending.votes import Goal
from outfold.errors import UserError
from outfold.metrics.bootstrap import why_no_interval
from outfold.metrics.metric import Metric
from outfold.runs.run import Run
from outfold.studies.paired import Difference, Entry, differences

Against = Literal["first", "best"]


@dataclass(frozen=True)
class Standing:
    run: Run
    value: float
    difference: Difference | None  # from the baseline; None for the baseline itself


@dataclass(frozen=True)
class Comparison:
    metric: Metric
    standings: tuple[Standing, ...]  # in the order of the runs
    pairs: int  # how many comparisons the intervals allow for
    rows: int
    units: int  # rows, groups or blocks of time that the bootstrap drew
    seed_spread: float | None  # of the metric between single seeds, if some run has several
    why_no_interval: str | None


def compare_runs(runs: Sequence[Run], metric: Metric, against: Against = "first") -> Comparison:
    require_same_rows(runs)
    oofs = [run.validation.oof for run in runs]
    truth = oofs[0].truth.take(oofs[0].validated)
    metric.check(truth)
    # If any run knows that rows belong together, they do.
    units = min((oof.units for oof in oofs), key=lambda each: len(np.unique(each)))
    variances = [_variance_between_seeds(run, metric) for run in runs]
    pooled = float(np.mean(known)) if (known := [each for each in variances if each]) else 0.0
    entries = [
        Entry(
            run.validation.assessment.score,
            run.validation.assessment.prediction,
            oof.fold[oof.validated],
            pooled if variance is None else variance / len(oof.seeds),
            len(oof.seeds),
        )
        for run, oof, variance in zip(runs, oofs, variances, strict=True)
    ]
    values = [entry.measure(metric, truth) for entry in entries]
    # A baseline that is picked for its score could have been any of the runs, so every pair counts.
    base = 0 if against == "first" else int(np.argmax(metric.sign * np.array(values)))
    pairs = len(runs) - 1 if against == "first" else comb(len(runs), 2)
    found = differences(entries[base], entries[:base] + entries[base + 1 :], metric, truth, units, pairs)
    standings = tuple(map(Standing, runs, values, [*found[:base], None, *found[base:]]))
    return Comparison(
        metric,
        standings,
        pairs,
        len(units),
        len(np.unique(units)),
        pooled**0.5 or None,
        why_no_interval(units),
    )


def require_same_rows(runs: Sequence[Run]) -> None:
    first, *others = runs
    if not others:
        raise UserError(f"{first.folder} is the only run. Give two or more, as in runs=[DIR,DIR].")
    for other in others:
        if other.info.rows_hash != first.info.rows_hash or other.info.task != first.info.task:
            raise UserError(
                f"{first.folder} and {other.folder} were trained on different rows or targets, so they "
                "cannot be paired. Train both on one table, with the same dataset.target and dataset.holdout."
            )
        ours, theirs = _validated_rows(first), _validated_rows(other)
        if not np.array_equal(ours, theirs):
            raise UserError(
                f"{first.folder} and {other.folder} validated different rows ({len(ours):,} and "
                f"{len(theirs):,}), so they cannot be paired. Train both with the same splitter and roles."
            )


def _validated_rows(run: Run) -> np.ndarray:
    return run.validation.oof.row[run.validation.oof.validated]


def _variance_between_seeds(run: Run, metric: Metric) -> float | None:
    oof, assessment = run.validation.oof, run.validation.assessment
    if len(oof.seeds) == 1:
        return None
    by_seed: Sequence[float] = assessment.by_seed
    if metric.name != run.info.metric_name:
        goal, truth = Goal(run.info.task, run.metric, oof.truth), oof.truth.take(oof.validated)
        metric.check(truth)
        by_seed = [
            metric.measure(truth, *oof.apply(oof.cross_fit(assessment.head, votes, goal), votes))
            for votes in oof.seed_votes
        ]
    return float(np.var(by_seed, ddof=1))
