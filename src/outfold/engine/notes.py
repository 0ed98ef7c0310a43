"""What a run tells the user about its rows and folds, before any fit."""

import numpy as np

from outfold.engine.experiment import Experiment


def experiment_notes(experiment: Experiment) -> list[str]:
    dataset = experiment.dataset
    return [
        *dataset.notes,
        *_left_out(experiment),
        *_dependence(experiment),
        *_unvalidated_groups(experiment),
    ]


def _left_out(experiment: Experiment) -> list[str]:
    dataset = experiment.dataset
    blank = int(np.isnan(dataset.targets.y).all(axis=1).sum())
    notes = [f"{blank:,} rows with {dataset.task.unlabelled} were left out."] if blank else []
    if weightless := len(dataset.table) - len(dataset.rows) - blank:
        notes.append(f"{weightless:,} rows of weight 0 were left out.")
    return notes


def _dependence(experiment: Experiment) -> list[str]:
    dataset, name, notes = experiment.dataset, experiment.metric.name, []
    roles, dependence, gap = dataset.table.roles, dataset.dependence, dataset.constraints.gap
    if roles.time is not None and roles.horizon is None and dependence.overlap < gap:
        notes.append(
            f"dataset.horizon is not set, so every split leaves a gap of {gap:,} times, 2% of all. "
            "Set it to how many times a label looks ahead."
        )
    if roles.time is not None and dataset.constraints.time is None:
        notes.append(f"These folds also train on later times, so their {name} is not an honest score.")
    for each in dependence.findings:
        if dataset.constraints is dependence.careful or each not in dependence.unstated:
            notes.append(f"{each.found} {each.done} {each.role}")
        elif experiment.careful is not None:
            notes.append(
                f"{each.found} The folds that you chose ignore that, so their {name} is not an honest score. "
                f"{each.role}"
            )
    return notes


def _unvalidated_groups(experiment: Experiment) -> list[str]:
    """A group that lasts across a cut in time is used on one side only."""
    dataset, name = experiment.dataset, experiment.dataset.table.roles.group
    time, group = dataset.constraints.time, dataset.table.codes("group")
    if time is None or group is None:
        return []
    validated = np.concatenate([fold.valid for fold in experiment.folds])
    present = np.unique(group[dataset.rows[time[dataset.rows] >= time[validated].min()]])
    if (never := len(np.setdiff1d(present, group[validated]))) < 0.1 * len(present):
        return []
    return [
        f"{never:,} of {len(present):,} values of dataset.group='{name}' are never validated, and the others "
        f"never trained on, because a group lies on one side of each cut in time. If new rows have the same "
        f"values, as with stocks, set dataset.series={name} in its place."
    ]
