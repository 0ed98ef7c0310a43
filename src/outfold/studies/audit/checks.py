"""Runs every check on one experiment."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from outfold.data.table import Table
from outfold.engine.experiment import Experiment
from outfold.studies.audit import splits
from outfold.studies.audit.dominance import confirmed, dominant
from outfold.studies.audit.drift import Drift, measure_drift
from outfold.studies.audit.findings import Finding, one_for_each_column
from outfold.studies.audit.giveaway import by_blanks, by_later_values, by_values, skill_alone
from outfold.studies.audit.identifiers import role_copies
from outfold.studies.audit.probe import CELLS, ROWS, Probe, cuts_within
from outfold.studies.audit.sample import Sample, balanced, rows_for, whole_groups
from outfold.studies.audit.steps import check_steps

_STRONGEST_SHOWN = 15


@dataclass(frozen=True)
class Audit:
    rows: int
    sampled: int  # the rows that the small models saw
    measure: str  # of every score below but the drift's
    score: float | None  # a small model's, on the run's own folds
    findings: list[Finding]  # leaks first
    strongest: dict[str, float]  # single columns' scores
    flattery: list[splits.Flattery]
    drift: Drift | None

    @property
    def leaks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "leak"]

    def as_dict(self) -> dict[str, Any]:
        return {"passed": not self.leaks, **asdict(self)}


def run_checks(experiment: Experiment, new: Table | None = None, accept: Collection[str] = ()) -> Audit:
    """`new` holds rows to check for drift. A column in `accept` fails nothing."""
    dataset, dependence, ignored = (
        experiment.dataset,
        experiment.dataset.dependence,
        experiment.careful is not None,
    )
    drift = None if new is None else measure_drift(dataset.table, new)
    folds = experiment.cuts
    most = rows_for(len(dataset.table.features.columns), CELLS, ROWS)
    probe = Probe(Sample.of(dataset, whole_groups(dataset.rows, dataset.constraints.group, most)))
    sample, cuts = probe.sample, cuts_within(folds, probe.sample.rows)
    full = probe.score(cuts)

    even, group = Sample.of(dataset, balanced(dataset.targets, dataset.rows, most)), dataset.constraints.group
    skill = skill_alone(even, None if group is None else group[even.rows])
    alone = dict(zip(even.features.names, skill.tolist(), strict=True))
    named = role_copies(dataset.table, sample)
    found = splits.dependence_findings(dependence, dataset, ignored)
    explained = {name for each in (*named, *found) for name in each.columns}
    suspicions = list(filter(None, [splits.undeclared_group(dataset, folds, sample, explained)]))
    findings = one_for_each_column(
        [
            *(finding for finding, _ in suspicions if finding.level == "leak"),
            *by_blanks(even),
            *by_later_values(even, dataset.targets.truth),
            *confirmed(by_values(even, skill), alone, probe, cuts, dataset),
            *named,
            *(finding for finding, _ in suspicions),
            *dominant(probe, cuts, full),
        ]
    )
    flattery = [
        *splits.flattery_avoided(dataset, probe, cuts, full.skill, bool(dependence.unstated) and not ignored),
        *(each for _, each in suspicions),
    ]
    findings += [
        *found,
        *check_steps(dataset),
        *(drift.findings if drift else []),
    ]
    findings = [replace(each, level="warning") if _accepted(each, accept) else each for each in findings]
    strongest = sorted(alone, key=alone.__getitem__, reverse=True)[:_STRONGEST_SHOWN]
    return Audit(
        len(dataset.rows),
        len(sample.rows),
        sample.measure,
        None if np.isnan(full.skill) else sample.shown(full.skill),
        sorted(findings, key=lambda finding: finding.level != "leak"),
        {name: sample.shown(alone[name]) for name in strongest},
        [each for each in flattery if np.isfinite(each.honest + each.flattered)],
        drift,
    )


def _accepted(finding: Finding, accept: Collection[str]) -> bool:
    return set(finding.columns or [finding.check]) <= set(accept)
