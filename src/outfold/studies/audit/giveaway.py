"""Finds single columns that give the target away, by their values or by being blank."""

from dataclasses import replace

import numpy as np

from outfold.metrics.forecast import ForecastTruth
from outfold.metrics.metric import Truth
from outfold.studies.audit.findings import Finding, Level, ignore_it
from outfold.studies.audit.returns import by_part_of_return
from outfold.studies.audit.sample import Sample

# The skill at which one column is a leak. It is 2 AUC - 1, or a correlation.
CERTAIN = 0.995
_LIKELY = 0.97
_LIKELY_FOR_A_COPY = 0.86  # a column with no more values than there are classes
# The share of an outcome that blanks must single out: for a warning, and for a leak.
_TELLING_SHARE, _LEAKING_SHARE = 0.1, 0.3
# For a number, more: a blank often marks the low end honestly, as no garage does a cheap house.
_TELLING_SHARE_OF_NUMBERS = 0.2

_MOST_BINS = 64
_FEWEST_ROWS = 10


def skill_alone(sample: Sample, group: np.ndarray | None = None) -> np.ndarray:
    """Each column's skill when one half of the rows, or groups, looks its bins up in the other half."""
    unit = np.arange(len(sample.y)) if group is None else np.unique(group, return_inverse=True)[1]
    half = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 2
    bins, width = _bins(sample)
    columns = len(bins)
    cell = ((half[sample.order] * columns + np.arange(columns)[:, None]) * width + bins).ravel()

    def totals(of: np.ndarray | None) -> np.ndarray:  # (halves, columns, bins)
        weights = None if of is None else of[sample.order].ravel()
        return np.bincount(cell, weights, 2 * columns * width).reshape(2, columns, width)

    count, skills = totals(None), []
    for y in _without_rare_classes(sample).y.T:
        total = totals(y)
        guess = ((total + 0.1 * y.mean()) / (count + 0.1))[::-1]
        if sample.classes:
            # The bins' own order needs no fitting, and so is not blurred where a class has few rows.
            rising = np.broadcast_to(np.arange(width), (columns, width))
            direct = np.abs(_gini(rising, total.sum(axis=0), count.sum(axis=0)))
            skills.append(np.maximum(_gini(guess, total, count).mean(axis=0), direct))
        else:
            spread = np.array([np.var(y[half == side]) if (half == side).any() else 0 for side in (0, 1)])
            skills.append(_correlation(guess, total, count, spread).mean(axis=0))
    if sample.classes:
        return np.mean(skills, axis=0)
    # Ranks miss a noisy copy of a long-tailed target. The lesser half counts, so no one outlier decides.
    return np.maximum(skills[0], np.minimum(_straight(sample, half == 0), _straight(sample, half == 1)))


def by_values(sample: Sample, skill: np.ndarray) -> list[Finding]:
    if (independent := _without_rare_classes(sample).independent) < _FEWEST_ROWS:
        return []
    copy_like = sample.classes & (sample.distinct <= max(sample.y.shape[1], 2))
    # A small table reaches a high score more easily, so it has to reach a higher one.
    enough = np.where(copy_like, _LIKELY_FOR_A_COPY, _LIKELY) + 1 / independent
    found = np.flatnonzero(skill >= np.minimum(enough, CERTAIN))
    return [
        Finding(
            "values",
            "leak",
            f"'{column.name}' alone predicts the target with {sample.measure} {sample.shown(skill[at]):.3f}.",
            ignore_it(column.block),
            (column.name,),
        )
        for at in found[np.argsort(-skill[found])]
        for column in [sample.features.columns[at]]
    ]


def by_blanks(sample: Sample) -> list[Finding]:
    """Columns that are blank, or filled in, for many rows of one outcome and next to no others."""
    blank = np.isnan(sample.features.values)
    partly = np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0))
    y = sample.y
    outcomes = np.hstack([y == 1, y == 0] if sample.classes else [y > 0.5, y <= 0.5, y > 0.9, y < 0.1])
    if sample.classes and y.shape[1] > 1:
        outcomes = y == 1
    inside, outside = outcomes.sum(axis=0)[:, None], (~outcomes).sum(axis=0)[:, None]
    which = "one class" if sample.classes else "the high or the low targets"
    least, findings = _TELLING_SHARE if sample.classes else _TELLING_SHARE_OF_NUMBERS, {}
    for state, mask in (("filled in", ~blank[:, partly]), ("blank", blank[:, partly])):
        hits = outcomes.T.astype(np.float32) @ mask.astype(np.float32)  # (outcomes, columns)
        own, others = hits / np.maximum(inside, 1), (mask.sum(axis=0) - hits) / np.maximum(outside, 1)
        telling = (own >= least) & (others <= 0.04 * own) & (own * np.minimum(inside, outside) >= 20)
        for place in np.flatnonzero(telling.any(axis=0)):
            best, column = (
                np.argmax(own[:, place] * telling[:, place]),
                sample.features.columns[partly[place]],
            )
            message = (
                f"'{column.block}' is {state} for {own[best, place]:.0%} of {which} "
                f"and {others[best, place]:.1%} of the other rows."
            )
            level: Level = "leak" if own[best, place] >= _LEAKING_SHARE else "warning"
            if column.block not in findings or level == "leak":
                findings[column.block] = Finding(
                    "blanks", level, message, ignore_it(column.block), (column.block,)
                )
    return list(findings.values())


def by_later_values(sample: Sample, truth: Truth) -> list[Finding]:
    """Columns that hold something from after a row's time: a part of a return, or a forecast's later level.

    A forecast learns changes, which such a level need not correlate with.
    """
    if not isinstance(truth, ForecastTruth):
        return by_part_of_return(sample, truth)
    truth, share = truth.take(sample.rows), np.zeros(len(sample.features.columns))
    for actual, last in zip(truth.target.T, truth.last_value.T, strict=True):
        moved = np.flatnonzero(~np.isnan(actual) & (actual != last) & (actual != 0))[:500]
        equal = sample.features.values[moved] == actual[moved, None].astype(np.float32)
        share = np.maximum(share, equal.sum(axis=0) / max(len(moved), 2 * _FEWEST_ROWS))
    return [
        Finding(
            "values",
            "leak",
            f"'{name}' equals a later value of the target in {share[at]:.0%} of rows.",
            ignore_it(name),
            (name,),
        )
        for at, name in enumerate(sample.features.names)
        if share[at] > 0.6
    ]


def _without_rare_classes(sample: Sample) -> Sample:
    """A class of a few rows says nothing of a column, and must not hide a leak of the others."""
    common = sample.y.sum(axis=0) >= _FEWEST_ROWS
    return replace(sample, y=sample.y[:, common]) if common.sum() > 1 else sample


def _bins(sample: Sample) -> tuple[np.ndarray, int]:
    """The bin of each entry of `sample.ordered`, and how many there are. The last one is for blanks."""
    rows = len(sample.y)
    most = int(np.clip(rows**0.5, 4, _MOST_BINS))
    position = np.arange(rows, dtype=np.int32)
    first = np.maximum.accumulate(np.where(sample.starts, position, 0), axis=1)
    # A value that fills a bin by itself never shares it with the rarer ones below.
    fills = (
        np.take_along_axis(sample.ordered, np.minimum(first + rows // most, rows - 1), 1) == sample.ordered
    )
    bins = (first + fills * (rows // most)).clip(max=rows - 1) * most // rows
    few = sample.distinct <= most
    bins[few] = np.cumsum(sample.starts[few], axis=1) - 1
    bins[np.isnan(sample.ordered)] = most
    return bins, most + 1


def _gini(guess: np.ndarray, positives: np.ndarray, count: np.ndarray) -> np.ndarray:
    rising = np.argsort(guess, axis=-1)
    positives, negatives = (np.take_along_axis(each, rising, -1) for each in (positives, count - positives))
    beaten = (positives * (negatives.cumsum(axis=-1) - negatives / 2)).sum(axis=-1)
    pairs = positives.sum(axis=-1) * negatives.sum(axis=-1)
    return (2 * beaten - pairs) / np.maximum(pairs, 1)


def _correlation(guess: np.ndarray, total: np.ndarray, count: np.ndarray, spread: np.ndarray) -> np.ndarray:
    rows = np.maximum(count.sum(axis=-1), 1)
    centred = guess - ((guess * count).sum(axis=-1) / rows)[..., None]
    scale = np.sqrt((centred**2 * count).sum(axis=-1) * rows * spread[:, None])
    return (centred * total).sum(axis=-1) / np.maximum(scale, 1e-9)


def _straight(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Each column's absolute Pearson correlation with the target. A blank counts as the mean."""
    values = np.column_stack([sample.features.values[rows], sample.number[rows]]).astype(np.float64)
    values = np.nan_to_num(
        values - np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    )
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-30)
    return np.abs(values[:, -1] @ values[:, :-1])
