"""Reports dependence between rows, and measures what ignoring it adds to a score."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from outfold.dependence.find import Dependence
from outfold.splitters.folds import Cut
from outfold.studies.audit import likeness
from outfold.studies.audit.findings import Finding, Level
from outfold.studies.audit.identifiers import FEWEST_VALUES
from outfold.studies.audit.probe import Probe, cuts_of, cuts_within, folds_by, shuffled
from outfold.studies.audit.sample import Sample, whole_groups
from outfold.tasks.dataset import Dataset

_MOST_CANDIDATES, _PAIRS_LISTED = 300, 1_000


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


def dependence_findings(dependence: Dependence, dataset: Dataset, ignored: bool) -> list[Finding]:
    """What every run finds by itself. It is a leak only where the user's own folds have `ignored` it."""
    findings = []
    for each in dependence.findings:
        rows = () if each.sets is None else _pairs(each.sets, dataset.table.frame.index.to_numpy() + 1)
        examples = (
            f" Among them are data rows {', '.join(f'{a} and {b}' for a, b in rows[:3])}." if rows else ""
        )
        leaks = ignored and each in dependence.unstated
        message = f"{each.found}{examples} {'The folds that you chose ignore that.' if leaks else each.done}"
        columns = () if each.column is None else (each.column,)
        findings.append(
            Finding(each.check, "leak" if leaks else "warning", message, each.role, columns, rows)
        )
    return findings


def undeclared_group(
    dataset: Dataset, folds: Sequence[Cut], sample: Sample, skip: Collection[str]
) -> Suspicion | None:
    """The column that is most like a group, and what keeping it whole costs the run's own `folds`. New rows
    may well share its values, so only the user can say whether it is one."""
    repeats = (~np.isnan(sample.ordered)).sum(axis=1) - sample.distinct
    candidates = _candidates(sample, repeats >= np.clip(0.1 * len(sample.y), 20, 200), skip)
    measured = {at: likeness.of_same_value(sample, at) for at in candidates}
    measured = {at: each for at, each in measured.items() if each.target > 0.05 or each.features > 0.05}
    if not measured:
        return None
    at = max(measured, key=lambda at: measured[at].target + measured[at].features)
    name, alike = sample.features.columns[at].block, measured[at]
    values = dataset.table.features.values[:, at]
    unit = np.where(np.isnan(values), np.arange(len(values)) + 0.5, values)  # a blank is a group of one
    sample = Sample.of(dataset, whole_groups(dataset.rows, unit, len(sample.y)))
    probe = Probe(sample)
    honest = probe.score(cuts_of(folds_by(unit[sample.rows])), [at]).skill
    flattery = Flattery.of(f"by '{name}'", honest, probe.score(cuts_within(folds, sample.rows)).skill, sample)
    # A strong category, such as a town, explains some of the target. A group fixes it, or is a kind of row.
    telling = alike.target > 0.8 or (alike.target > 0.2 and alike.features > 0.15)
    declared = dataset.constraints.group is not None or dataset.constraints.time is not None
    if not flattery.material and (declared or not (telling or alike.features > 0.05)):
        return None
    level: Level = "leak" if telling and flattery.material and dataset.constraints.time is None else "warning"
    message = (
        f"'{name}' behaves like a group: rows that share it are alike, and lie on both sides of the splits. "
        f"The {sample.measure} is {flattery.flattered:.3f} as things are, and {flattery.honest:.3f} "
        "with its values kept apart."
    )
    fix = f"If new data brings new values of it, set dataset.group={name}."
    return Finding("group", level, message, fix, (name,)), flattery


def flattery_avoided(
    dataset: Dataset, probe: Probe, cuts: Sequence[Cut], as_set: float, found: bool
) -> list[Flattery]:
    """By the roles, and by respecting a dependence that was `found`."""
    roles, sample = dataset.table.roles, probe.sample
    if found:
        split = "as the run cuts it"
    elif roles.time is not None:
        split = f"forward in '{roles.time}'"
    elif name := roles.group or roles.slice or roles.fold:
        split = f"by '{name}'"
    else:
        return []
    return [Flattery.of(split, as_set, probe.score(shuffled(cuts, len(sample.y))).skill, sample)]


def _pairs(sets: np.ndarray, row_numbers: np.ndarray) -> tuple[tuple[int, int], ...]:
    """Each later copy, with the first row of its set."""
    _, first, place = np.unique(sets, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[place] != np.arange(len(sets)))[:_PAIRS_LISTED]
    return tuple(zip(row_numbers[first[place[later]]].tolist(), row_numbers[later].tolist(), strict=True))


def _candidates(sample: Sample, mask: np.ndarray, skip: Collection[str]) -> list[int]:
    found = np.flatnonzero(mask & sample.whole & (sample.distinct >= FEWEST_VALUES))
    found = found[np.argsort(-sample.distinct[found], kind="stable")]
    columns = sample.features.columns
    # A value that most rows have is a default, not a group.
    found = found[[likeness.commonest_share(sample, int(at)) < 0.4 for at in found]]
    # A date's weekday, month and hour are not columns of the file.
    return [int(at) for at in found if columns[at].name == columns[at].block not in skip][:_MOST_CANDIDATES]
