"""Finds undeclared groups and times, and measures what ignoring them adds to a score."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from outfold.engine.problem import Problem
from outfold.splitters.folds import Cut
from outfold.studies.audit import likeness
from outfold.studies.audit.findings import Finding, Level
from outfold.studies.audit.identifiers import FEWEST_VALUES
from outfold.studies.audit.probe import Probe, cuts_forward, cuts_of, cuts_within, folds_by, shuffled
from outfold.studies.audit.sample import Sample, whole_groups

_MOST_CANDIDATES = 300


@dataclass(frozen=True)
class Flattery:
    """The probe's score on a split that respects some column, and on one that does not."""

    split: str
    honest: float
    flattered: float
    material: bool  # more than noise

    @classmethod
    def of(cls, split: str, honest: float, flattered: float, sample: Sample) -> "Flattery":
        material = flattered - honest > max(0.03, 1.5 * sample.independent**-0.5)
        return cls(split, sample.shown(honest), sample.shown(flattered), bool(material))


Suspicion = tuple[Finding, Flattery]


def undeclared_group(
    problem: Problem, folds: Sequence[Cut], sample: Sample, skip: Collection[str]
) -> Suspicion | None:
    """The column that is most like a group, and what keeping it whole costs the run's own `folds`."""
    repeats = (~np.isnan(sample.ordered)).sum(axis=1) - sample.distinct
    candidates = _candidates(sample, repeats >= np.clip(0.1 * len(sample.y), 20, 200), skip)
    measured = {at: likeness.of_same_value(sample, at) for at in candidates}
    measured = {at: each for at, each in measured.items() if each.target > 0.05 or each.features > 0.05}
    if not measured:
        return None
    at = max(measured, key=lambda at: measured[at].target + measured[at].features)
    name, alike = sample.features.columns[at].block, measured[at]
    values = problem.table.features.values[:, at]
    unit = np.where(np.isnan(values), np.arange(len(values)) + 0.5, values)  # a blank is a group of one
    sample = Sample.of(problem, whole_groups(problem.rows, unit, len(sample.y)))
    probe = Probe(sample)
    honest = probe.score(cuts_of(folds_by(unit[sample.rows])), [at]).skill
    flattery = Flattery.of(f"by '{name}'", honest, probe.score(cuts_within(folds, sample.rows)).skill, sample)
    # A strong category, such as a town, explains some of the target. A group fixes it, or is a kind of row.
    telling = alike.target > 0.8 or (alike.target > 0.2 and alike.features > 0.15)
    declared = problem.structure.group is not None or problem.structure.time is not None
    if not flattery.material and (declared or not (telling or alike.features > 0.05)):
        return None
    level: Level = "leak" if telling and flattery.material and problem.structure.time is None else "warning"
    message = (
        f"'{name}' behaves like a group: rows that share it are alike, and lie on both sides of the splits. "
        f"The {sample.measure} is {flattery.flattered:.3f} as things are, and {flattery.honest:.3f} "
        "with its values kept apart."
    )
    fix = f"If new data brings new values of it, set dataset.group={name}."
    return Finding("group", level, message, fix, (name,)), flattery


def undeclared_time(
    problem: Problem, probe: Probe, dates: Collection[str], skip: Collection[str], grouped: bool
) -> Suspicion | None:
    """The column that is most like a time: a date, a counter, or one along which rows change slowly.

    Where rows are `grouped`, they cluster along any column, and a random split flatters for that reason.
    """
    sample, values = probe.sample, probe.sample.features.values
    change = np.diff(values, axis=0)
    in_order = np.asarray((change >= 0).all(axis=0) | (change <= 0).all(axis=0))
    dated = np.isin(sample.features.names, list(dates))
    numbers = np.isin(np.arange(values.shape[1]), sample.features.numeric)
    measured = {}
    for at in _candidates(sample, numbers, skip, also=in_order | dated):
        alike = likeness.of_next_value(sample, at)
        if dated[at] or in_order[at] or (not grouped and (alike.target > 0.1 or alike.features > 0.15)):
            measured[at] = alike
    if not measured:
        return None
    at = max(measured, key=lambda at: measured[at].target + measured[at].features + 0.1 * dated[at])
    name, alike, cuts = sample.features.columns[at].block, measured[at], cuts_forward(values[:, at])
    # The column is left out of both, since no tree can carry its own effect beyond the values that it saw.
    honest, flattered = (probe.score(each, [at]).skill for each in (cuts, shuffled(cuts, len(values))))
    flattery = Flattery.of(f"forward in '{name}'", honest, flattered, sample)
    serial = alike.target > 0.1 or (
        in_order[at] and (alike.features > 0.15 or likeness.of_next_row(problem) > 0.1)
    )
    if not (dated[at] or in_order[at] or flattery.material or serial):
        return None
    sign = (
        "holds dates" if dated[at] else "follows the order of the rows" if in_order[at] else "orders the rows"
    )
    message = (
        f"'{name}' {sign}, like a time, and the splits ignore it. Without that column, the {sample.measure} "
        f"is {flattery.flattered:.3f} on a random split and {flattery.honest:.3f} on a forward one."
    )
    fix = f"If new rows come later in it, set dataset.time={name}. If it only numbers rows, set dataset.id."
    level: Level = "leak" if serial and flattery.material and not grouped else "warning"
    return Finding("time", level, message, fix, (name,)), flattery


def declared_flattery(problem: Problem, probe: Probe, cuts: Sequence[Cut], as_set: float) -> list[Flattery]:
    roles, sample = problem.table.roles, probe.sample
    if roles.time is not None:
        split = f"forward in '{roles.time}'"
    elif name := roles.group or roles.slice or roles.fold:
        split = f"by '{name}'"
    else:
        return []
    return [Flattery.of(split, as_set, probe.score(shuffled(cuts, len(sample.y))).skill, sample)]


def ordered_rows(problem: Problem) -> list[Finding]:
    """For a table that has no column to say why its neighbouring rows are alike."""
    if (serial := likeness.of_next_row(problem)) <= 0.1:
        return []
    message = f"Neighbouring rows' targets correlate at about {serial:.2f}, and the splits shuffle them."
    fix = (
        "If the file is in the order of a time or a group, add that column as dataset.time or dataset.group."
    )
    return [Finding("time", "warning", message, fix)]


def _candidates(
    sample: Sample, mask: np.ndarray, skip: Collection[str], also: np.ndarray | bool = False
) -> list[int]:
    found = np.flatnonzero(mask & (sample.whole | also) & (sample.distinct >= FEWEST_VALUES))
    found = found[np.argsort(-sample.distinct[found], kind="stable")]
    columns = sample.features.columns
    # A value that most rows have is a default, not a group or a moment.
    found = found[[likeness.commonest_share(sample, int(at)) < 0.4 for at in found]]
    # A date's weekday, month and hour are not columns of the file.
    return [int(at) for at in found if columns[at].name == columns[at].block not in skip][:_MOST_CANDIDATES]
