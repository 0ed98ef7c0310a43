"""Finds validation rows that have a duplicate or a near twin among their fold's training rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outfold.data.table import row_chunks
from outfold.engine.problem import Problem
from outfold.features.scaler import Scaler
from outfold.splitters.folds import Cut
from outfold.studies.audit.findings import Finding, Level
from outfold.studies.audit.probe import Probe, predict, spread
from outfold.studies.audit.sample import Sample, outcome, some

# Shares of the validation rows. Real tables often have a few twins, and more near ones than exact ones.
_TELLING_SHARE, _LEAKING_SHARE = 0.005, {"duplicates": 0.025, "twins": 0.05}
_NAMES = {"duplicates": "an exact duplicate", "twins": "a near twin"}
_QUERIES, _COLUMNS, _PARTS = 1_500, 32, 32
_RADII = (0.01, 0.02, 0.04, 0.06, 0.09, 0.13)  # times the distance to an ordinary neighbour
_PAIRS_LISTED = 1_000


def find_twins(problem: Problem, cuts: Sequence[Cut], probe: Probe) -> list[Finding]:
    sample, values = probe.sample, problem.table.features.values
    # A row number would tell any two copies apart.
    columns = np.flatnonzero((sample.distinct > 0) & ~(sample.whole & (sample.distinct == len(sample.y))))
    if not len(columns):
        return []
    keys = _keys(values, columns, apart=False)
    pairs, validated = _same_key(keys, cuts), sum(len(valid) for _, valid in cuts)
    by_chance = len(_same_key(_keys(values, columns, apart=True), cuts))
    some_cuts = spread(cuts, 5)
    found = {
        "duplicates": (pairs, (len(pairs) - by_chance) / validated),
        "twins": _near_pairs(values, some(columns, _COLUMNS), some_cuts, pairs[:, 0], sample),
    }
    return [
        _finding(check, pairs, share, problem)
        for check, (pairs, share) in found.items()
        if share >= _TELLING_SHARE and len(pairs) >= 8 and _share_luck(pairs, some_cuts, problem, probe)
    ]


def _keys(values: np.ndarray, columns: np.ndarray, apart: bool) -> np.ndarray:
    """A hash of each row. With `apart`, of rows whose cells are taken from unrelated rows."""
    rng, keys = np.random.default_rng(0), np.zeros(len(values), np.uint64)
    for at in columns:
        cells = pd.util.hash_array(np.nan_to_num(values[:, at] + np.float32(0), nan=np.inf))  # -0 becomes 0
        keys = keys * np.uint64(1_000_003) + np.roll(cells, rng.integers(len(values)) if apart else 0)
    return keys


def _same_key(keys: np.ndarray, cuts: Sequence[Cut]) -> np.ndarray:
    """(pairs, 2): a validation row, and a training row with the same key."""
    codes, distinct = pd.factorize(keys)
    pairs = []
    for train, valid in cuts:
        holder = np.full(len(distinct), -1)
        holder[codes[train]] = train
        pairs.append(np.column_stack([valid, holder[codes[valid]]])[holder[codes[valid]] >= 0])
    return np.concatenate(pairs)


def _near_pairs(
    values: np.ndarray, columns: np.ndarray, cuts: Sequence[Cut], exact: np.ndarray, sample: Sample
) -> tuple[np.ndarray, float]:
    """Compares a sample of validation rows with every training row. Gives pairs, and their share."""
    scaler = Scaler.fit(sample.features.values[:, columns])
    scaled = np.empty((len(values), len(columns)), np.float32)
    for rows in row_chunks(len(values), len(columns)):
        scaled[rows] = np.nan_to_num(scaler(values[rows][:, columns]))
    pairs, ratios, asked = [np.zeros((0, 2), np.int64)], [np.zeros(0)], 0
    for train, valid in cuts:
        queries = some(valid, _QUERIES // len(cuts))
        asked, queries = asked + len(queries), np.setdiff1d(queries, exact)
        if len(train) < 2 * _PARTS or not len(queries):
            continue
        nearest = _nearest_in_parts(scaled, queries, np.random.default_rng(0).permutation(train))
        distance = np.linalg.norm(scaled[nearest] - scaled[queries, None], axis=2)
        ordinary = np.median(distance, axis=1)
        ratios.append(np.where(ordinary > 0, distance.min(axis=1) / np.maximum(ordinary, 1e-30), 1))
        pairs.append(np.column_stack([queries, nearest[np.arange(len(queries)), distance.argmin(axis=1)]]))
    ratio = np.concatenate(ratios)
    # Chance puts at least as many rows between one and two radii as within one. Twins lie within.
    excess = {radius: 2 * np.sum(ratio < radius) - np.sum(ratio < 2 * radius) for radius in _RADII}
    radius = max(excess, key=excess.__getitem__)
    return np.concatenate(pairs)[ratio < radius], excess[radius] / asked


def _nearest_in_parts(scaled: np.ndarray, queries: np.ndarray, train: np.ndarray) -> np.ndarray:
    """(queries, parts): the nearest row in each part of `train`. Most are ordinary neighbours."""
    parts = np.array_split(train, max(_PARTS, len(train) // 20_000))
    asking = np.column_stack([-2 * scaled[queries], np.ones(len(queries), np.float32)])
    nearest = []
    for part in parts:
        rows = scaled[part]
        nearest.append(part[(asking @ np.column_stack([rows, (rows**2).sum(axis=1)]).T).argmin(axis=1)])
    return np.column_stack(nearest)


def _share_luck(pairs: np.ndarray, cuts: Sequence[Cut], problem: Problem, probe: Probe) -> bool:
    """Twins by coincidence share what the features explain. Copies share the rest of the target too."""
    y, residuals = outcome(problem.targets, problem.rows)[:, 0], [np.zeros((0, 2))]
    for train, valid in cuts:
        judged = some(pairs[np.isin(pairs[:, 0], valid)], 1_000)
        others = np.flatnonzero(np.isin(probe.sample.rows, np.setdiff1d(train, judged)))
        if len(judged):
            values = problem.table.features.values[judged[:, 0]]
            explained = predict(probe.fit(others)[0], values)[:, None] if len(others) > 1 else y.mean()
            residuals.append(y[np.searchsorted(problem.rows, judged)] - explained)
    left = np.concatenate(residuals)
    # Where the features explain everything, a twin has nothing to give away.
    return bool(np.sum(left[:, 0] * left[:, 1]) > max(np.sum(left**2) / 4, 0.03 * y.var() * len(left)))


def _finding(check: str, pairs: np.ndarray, share: float, problem: Problem) -> Finding:
    level: Level = "leak" if share >= _LEAKING_SHARE[check] else "warning"
    rows = problem.table.frame.index.to_numpy()[pairs[np.argsort(pairs[:, 0])[:_PAIRS_LISTED]]] + 1
    examples = ", ".join(f"{one} and {other}" for one, other in rows[:3])
    message = (
        f"Beyond chance, about {share:.1%} of validation rows have {_NAMES[check]} among their training "
        f"rows, mostly with the same target: data rows {examples}."
    )
    fix = "Remove the copies, or give twins one value of a column and set it as dataset.group."
    return Finding(check, level, message, fix, rows=tuple(map(tuple, rows.tolist())))
