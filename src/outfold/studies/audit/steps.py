"""Tests each feature step, the user's own included, by changing what it should not be able to see."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from outfold.data.table import Features, Table
from outfold.dependence.evidence import some
from outfold.errors import UserError
from outfold.features.cross_fitting import TARGET_MEAN
from outfold.features.pipeline import Pipeline, Step
from outfold.studies.audit.findings import Finding, Level
from outfold.studies.audit.giveaway import by_blanks, by_values, skill_alone
from outfold.studies.audit.sample import Sample, rows_for
from outfold.tasks.dataset import Dataset

_CELLS, _ROWS, _FEWEST_TIMES = 600_000, 4_000, 20
_TRAINING_SHARE, _LATER_FROM = 0.5, (0.63, 0.87)


def check_steps(dataset: Dataset) -> list[Finding]:
    """Steps are fitted on the first half of some rows, and see the rest as they see validation rows."""
    return [finding for _, findings in _check(dataset, lambda step: True) for finding in findings]


def check_users_steps(dataset: Dataset) -> list[Finding]:
    """As `check_steps`, for the steps that are not outfold's own. Raises a UserError if one looks ahead."""
    try:
        checked = list(_check(dataset, _is_users))
    except Exception as error:  # a step that needs the whole table may fail on a part of it in any way
        message = (
            f"The feature steps could not be tested for looking ahead: on a sample, one raised {error!r}."
        )
        return [Finding("step", "warning", message, "Make sure that they use no later row.")]
    for looks_ahead, findings in checked:
        if looks_ahead:
            raise UserError(f"{findings[0].message} Its score would not hold on new rows. {findings[0].fix}")
    return [finding for _, findings in checked for finding in findings]


def _check(dataset: Dataset, wanted: Callable[[Step], bool]) -> Iterator[tuple[bool, list[Finding]]]:
    """For each wanted step: whether it surely looks ahead, and its findings, with that one first."""
    steps = list(dataset.pipeline.steps)
    while steps and not wanted(steps[-1]):
        steps.pop()
    if not steps:
        return
    rows = _stretch(dataset)
    table = dataset.table.take(rows)
    moment = _moments(table)
    usable, early = np.isin(rows, dataset.rows), moment <= np.quantile(moment, _TRAINING_SHARE)
    train, valid = np.flatnonzero(usable & early), np.flatnonzero(usable & ~early)
    if not len(train) or not len(valid):
        return
    targets = dataset.weighted_targets(rows[train])
    for step in steps:
        fitted, output = Pipeline((step,)).fit_transform(
            dataset.task.visible(_copy(table)), targets, train, dataset.constraints.take(rows)
        )
        if wanted(step):
            name = type(getattr(step, "transformer", step)).__name__
            findings = _looks_ahead(name, fitted, dataset, table, moment)
            # Without a time, a step may say that it uses the rows that are scored together, as a rank does.
            surely = any(each.level == "leak" for each in findings) and (
                table.roles.time is not None or step.row_wise or _reads_next_rows(fitted, dataset, table)
            )
            known = set(table.features.names)
            if added := [at for at, column in enumerate(output.names) if column not in known]:
                seen, unseen = (
                    replace(Sample.of(dataset, rows[part]), features=output.select(added).take(part))
                    for part in (train, valid)
                )
                findings += _knows_labels(name, seen, unseen, Sample.of(dataset, rows[valid]), table, valid)
            yield surely, findings
        table = replace(table, features=output)


def _is_users(step: Step) -> bool:
    return not type(getattr(step, "transformer", step)).__module__.startswith("outfold.")


def _stretch(dataset: Dataset) -> np.ndarray:
    """With a time, the latest rows, so that neighbours stay neighbours."""
    rows, time = np.arange(len(dataset.table)), dataset.constraints.time
    most = rows_for(len(dataset.table.features.columns), _CELLS, _ROWS)
    if time is not None:
        last = time[dataset.rows].max()
        rows = rows[time <= last]
        rows = rows[
            time[rows] >= min(np.quantile(time[rows], max(1 - most / len(rows), 0)), last - _FEWEST_TIMES)
        ]
    return some(rows, most)


def _moments(table: Table) -> np.ndarray:
    """Rows of one moment may see each other: a time, or else a slice, a group or a row alone."""
    codes = (table.codes(role) for role in ("time", "slice", "group"))
    return next((each for each in codes if each is not None), np.arange(len(table)))


def _looks_ahead(
    name: str, step: Pipeline, dataset: Dataset, table: Table, moment: np.ndarray
) -> list[Finding]:
    def output(of: Table) -> Features:
        return step.transform(dataset.task.visible(_copy(of)))

    for share in _LATER_FROM:
        later = moment > np.quantile(moment, share, method="lower")
        base = _blanked(table, moment == moment[~later].max())
        before = output(base)
        if changed := _changed(before, output(_scrambled(base, later)), ~later):
            break
    else:
        return []
    if _changed(before, output(base), ~later):
        message = f"The step {name} gives another '{changed[0]}' each time it runs, so it cannot be tested."
        return [Finding("step", "warning", message, "Seed it.", changed)]
    which = "later rows" if table.roles.time is not None else "other validation rows"
    message = f"The step {name} changes a row's '{changed[0]}' when only {which}, or their labels, change."
    fix = "Learn statistics in fit, and let transform use only the row, its own slice and earlier rows."
    return [Finding("step", "leak", message, fix, changed)]


def _reads_next_rows(step: Pipeline, dataset: Dataset, table: Table) -> bool:
    """Whether a row's output depends on the order of the rows below it in the file."""
    rows = np.arange(len(table))
    earlier = rows < _LATER_FROM[0] * len(table)
    table = _blanked(table, earlier)
    before, after = (
        step.transform(dataset.task.visible(table.take(order)))
        for order in (rows, np.concatenate([rows[earlier], rows[~earlier][::-1]]))
    )
    return bool(_changed(before, after, earlier))


def _knows_labels(
    name: str, seen: Sample, unseen: Sample, raw: Sample, table: Table, valid: np.ndarray
) -> list[Finding]:
    """A step is never handed validation labels, but it can fetch them, or remember the training ones."""
    inputs = replace(raw, features=table.features.take(valid))
    on_seen, on_unseen, given = skill_alone(seen), skill_alone(unseen), skill_alone(inputs)
    # What a step only passes on is reported for its input.
    own = np.where([column.kind == TARGET_MEAN for column in unseen.features.columns], 0, on_unseen)
    found = by_values(unseen, own) if own.max() > given.max() + 0.02 else []
    if found := found or ([] if by_blanks(inputs) else by_blanks(unseen)):
        # A projection of honest columns can be near perfect too, but hardly where each of them is weak.
        level: Level = found[0].level if given.max() < 0.7 or on_unseen.max() > 0.99 else "warning"
        fix = "Make sure that it gets no label but those that fit is given."
        return [
            Finding(
                "step", level, f"The step {name} adds a giveaway: {found[0].message}", fix, found[0].columns
            )
        ]
    at = int(np.argmax(on_seen - on_unseen))
    if on_seen[at] - on_unseen[at] < 0.2 + 4 * min(seen.independent, unseen.independent) ** -0.5:
        return []
    column = seen.features.names[at]
    message = (
        f"The step {name} adds '{column}', with {seen.measure} {seen.shown(on_seen[at]):.3f} on rows that "
        f"it was fitted on and {seen.shown(on_unseen[at]):.3f} on others. Models will trust it too much."
    )
    fix = "If it encodes the target by a date or an id, drop it, or leave each row's own label out."
    return [Finding("step", "warning", message, fix, (column,))]


def _copy(table: Table) -> Table:
    """A step may write into what it is given."""
    return table.take(np.arange(len(table)))


def _blanked(table: Table, last: np.ndarray) -> Table:
    """Blanks just before the cut, in columns that have any, show a step that fills them from later rows."""
    table = _copy(table)
    values = table.features.values
    values[np.ix_(np.flatnonzero(last)[-1:], np.isnan(values).any(axis=0))] = np.nan
    return table


def _scrambled(table: Table, later: np.ndarray) -> Table:
    """The `later` rows get other rows' values, and numbers that also lie elsewhere on average."""
    rng, values, frame = np.random.default_rng(0), table.features.values.copy(), table.frame.copy()
    source = np.where(later, rng.permutation(len(table)), np.arange(len(table)))
    values, numeric = values[source], np.ix_(later, table.features.numeric)
    values[numeric] = values[numeric] * 1.5 + np.sign(values[numeric])
    for name in filter(None, (*table.roles.target, table.roles.weight)):
        frame[name] = frame[name].array[source]
    return replace(table, features=replace(table.features, values=values), frame=frame)


def _changed(before: Features, after: Features, rows: np.ndarray) -> tuple[str, ...]:
    if before.names != after.names:
        return tuple(sorted({*before.names} ^ {*after.names})) or tuple(before.names)
    same = np.isclose(before.values[rows], after.values[rows], rtol=1e-4, atol=1e-6, equal_nan=True)
    return tuple(before.names[at] for at in np.flatnonzero(~same.all(axis=0)))
