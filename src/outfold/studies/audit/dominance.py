"""Weighs a suspect column against what a model can do without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from outfold.dependence.evidence import number_of, ranks
from outfold.splitters.folds import Cut
from outfold.studies.audit.findings import Finding, ignore_it
from outfold.studies.audit.giveaway import CERTAIN
from outfold.studies.audit.probe import Probe, Score, skill_of
from outfold.tasks.dataset import Dataset

_ERROR_RATIO = 2.0  # where the error is 1 - skill


def confirmed(
    suspects: Sequence[Finding], alone: dict[str, float], probe: Probe, cuts: Sequence[Cut], dataset: Dataset
) -> list[Finding]:
    """A near-perfect column is only a warning where the target is about as easy without it."""
    if not suspects:
        return []
    sample, names = probe.sample, {finding.columns[0] for finding in suspects}
    rest = probe.score(cuts, [at for at, name in enumerate(sample.features.names) if name in names]).skill
    last = _skill_of_last_value(dataset)
    rival, skill = ("The previous target", last) if last > rest else ("A model without it", rest)
    findings = []
    for finding in suspects:
        own = alone[finding.columns[0]]
        error = max(1 - own, 1e-4)
        easy = 1 - last < _ERROR_RATIO * error or (own < CERTAIN and 1 - rest < _ERROR_RATIO * error)
        more = "" if np.isnan(skill) else f" {rival} reaches {sample.shown(skill):.3f}."
        findings.append(replace(finding, level="warning" if easy else "leak", message=finding.message + more))
    return findings


def dominant(probe: Probe, cuts: Sequence[Cut], full: Score) -> list[Finding]:
    """The most used column, if the model errs far more without it. An honest cause can do that too."""
    sample, top = probe.sample, int(full.gain.argmax())
    if len(full.gain) < 3 or not full.skill > 0.5 or full.gain[top] < 0.25:
        return []
    column, without = sample.features.columns[top], probe.score(cuts, [top]).skill
    if not 1 - without > _ERROR_RATIO * (1 - full.skill) + sample.independent**-0.5:
        return []
    message = (
        f"'{column.name}' carries the model: its {sample.measure} falls from {sample.shown(full.skill):.3f} "
        f"to {sample.shown(without):.3f} without it."
    )
    return [Finding("dominance", "warning", message, ignore_it(column.block), (column.name,))]


def _skill_of_last_value(dataset: Dataset) -> float:
    """A level that moves slowly, such as a price, is all but given by its own past."""
    rows, time, series = dataset.rows, dataset.constraints.time, dataset.table.codes("series")
    if time is None or dataset.targets.has_classes:
        return -1.0
    rows = rows[np.argsort(time[rows], kind="stable")]
    y = pd.Series(number_of(dataset.targets, rows))
    before = y.shift() if series is None else y.groupby(series[rows]).shift()
    now, before = y[before.notna()].to_numpy(), before.dropna().to_numpy()
    if not len(now) or not np.ptp(now) or not np.ptp(before):
        return -1.0
    return max(skill_of(ranks(now), before, classes=False), float(np.corrcoef(now, before)[0, 1]))
