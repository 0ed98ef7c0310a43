"""Finds rows that are copies of each other, exactly or with a little noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outfold.data.table import TEXT, row_chunks
from outfold.dependence.evidence import Evidence, looks_like_id, some

# Set with scripts/dependence_study.py --seed 0.
_TELLING_SHARE = 0.015  # of the labels' variance, that a row's copies give away
_FEWEST_COPIES = 12
_COINCIDENCE = 0.25  # rows that chance would repeat more often than this are not copies
_QUERIES, _PARTS, _COLUMNS, _NEIGHBOURS = 1_000, 32, 16, 5
_MOST_PAIRS = 30_000_000
_RADII = (0.01, 0.02, 0.04, 0.08, 0.13, 0.2)  # times the distance to an ordinary neighbour


def exact_copies(evidence: Evidence) -> np.ndarray | None:
    """A code for each row that its copies share, or None if they are too few to matter. Ids may differ."""
    columns, values = identifying_columns(evidence), evidence.features.values
    codes = pd.factorize(row_keys(values, columns))[0]
    repeated = np.bincount(codes)[codes] > 1
    if not columns or repeated.sum() < _FEWEST_COPIES:
        return None
    chance = expected_repeats(values, columns)
    if any(column.kind == TEXT and not column.categories for column in evidence.features.columns):
        chance = np.zeros_like(chance)  # nobody writes another's text by chance
    copied = repeated & (chance < _COINCIDENCE)
    if copied.sum() < 3 * chance[chance < _COINCIDENCE].sum():
        return None
    return _if_telling(np.where(copied, codes, len(codes) + np.arange(len(codes))), evidence.outcome)


def near_copies(evidence: Evidence) -> np.ndarray | None:
    """The same, for rows that are far nearer to each other than to their ordinary neighbours."""
    scaled = np.ascontiguousarray(evidence.scaled_features(slice(None))[:, :_COLUMNS])
    if (
        scaled.shape[1] < 3
        or len(scaled) < 4 * _PARTS
        or not (radius := _twin_radius(scaled, evidence.outcome))
    ):
        return None
    from scipy.spatial import KDTree

    distance, other = KDTree(scaled).query(scaled, _NEIGHBOURS, distance_upper_bound=radius)
    near = np.isfinite(distance)
    return _if_telling(connected(np.nonzero(near)[0], other[near], len(scaled)), evidence.outcome)


def identifying_columns(evidence: Evidence) -> list[int]:
    """The features that a copy repeats, from the one with the most values down."""
    keys = [key for key in evidence.keys if key.position is not None and key.distinct]
    keys = [key for key in keys if not looks_like_id(key)] or keys
    return [key.position for key in sorted(keys, key=lambda key: -key.distinct) if key.position is not None]


def row_keys(values: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """A 64-bit hash of each row's float32 `columns`. Runs store these, so it must never change."""
    weights = np.cumprod(np.full(len(columns), 0x9E3779B97F4A7C15, np.uint64))
    keys = np.empty(len(values), np.uint64)
    for rows in row_chunks(len(values), len(columns)):
        cells = values[rows].take(columns, axis=1) + np.float32(0)  # -0 becomes 0
        cells[np.isnan(cells)] = np.nan
        bits = cells.view(np.uint32)
        keys[rows] = (bits ^ (bits >> 16)).astype(np.uint64) @ weights
    return keys


def expected_repeats(values: np.ndarray, columns: Sequence[int]) -> np.ndarray:
    """How many other rows would equal each row, if the columns were independent."""
    repeats = np.full(len(values), len(values) - 1.0)
    for at in columns:
        codes = pd.factorize(values[:, at], use_na_sentinel=False)[0]
        repeats *= np.bincount(codes)[codes] / len(values)
        if np.mean(repeats > 1e-6) < 1e-3:
            break
    return repeats


def connected(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """The connected component of each node, in a graph with an edge from each of `first` to its `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(nodes, nodes))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _if_telling(codes: np.ndarray, outcome: np.ndarray) -> np.ndarray | None:
    """Copies share their label. Rows that merely coincide do not, or are too many to be copies."""
    size = np.bincount(codes)[codes]
    copied = (size > 1) & (size <= max(0.02 * len(codes), 10))
    total = np.column_stack([np.bincount(codes, each)[codes] for each in outcome.T])[copied]
    own = outcome[copied]
    given_away = np.sum(own * (total - own) / (size[copied, None] - 1))
    enough = max(_TELLING_SHARE * np.sum(outcome**2), np.sum(own**2) / 2)
    if copied.sum() < _FEWEST_COPIES or given_away < enough:
        return None
    return pd.factorize(np.where(copied, codes, -1 - np.arange(len(codes))))[0]


def _twin_radius(scaled: np.ndarray, outcome: np.ndarray) -> float:
    """The distance within which twins lie, or 0 if a sample of the rows has none."""
    queries = some(np.arange(len(scaled)), max(min(_QUERIES, _MOST_PAIRS // len(scaled)), 200))
    nearest = _nearest_in_parts(scaled, queries)
    distance = np.linalg.norm(scaled[nearest] - scaled[queries, None], axis=2)
    closest, ordinary = distance.min(axis=1), np.median(distance, axis=1)
    ratio = np.where(closest > 0, closest / np.maximum(ordinary, 1e-30), np.inf)
    # Chance puts at least as many rows between one and two radii as within one. Twins lie within.
    twin = ratio < max(_RADII, key=lambda radius: 2 * np.sum(ratio < radius) - np.sum(ratio < 2 * radius))
    if twin.sum() < _FEWEST_COPIES:
        return 0.0
    # Where the features decide the label, ordinary neighbours share it too, and a twin gives nothing away.
    apart = ((outcome[nearest] - outcome[queries, None]) ** 2).sum(axis=2)[twin]
    from_twin, from_others = apart[np.arange(len(apart)), distance[twin].argmin(axis=1)], apart.mean(axis=1)
    gain = from_others - from_twin
    if from_twin.mean() >= 0.25 * from_others.mean() or gain.mean() < 2 * gain.std() / np.sqrt(len(gain)):
        return 0.0
    return 1.5 * float(np.quantile(closest[twin], 0.9))


def _nearest_in_parts(scaled: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(queries, parts): the nearest other row in each random part of the table. Most are ordinary."""
    others = np.random.default_rng(0).permutation(len(scaled))
    asking = np.column_stack([-2 * scaled[queries], np.ones(len(queries), np.float32)])
    nearest = []
    for part in np.array_split(others, max(_PARTS, len(others) // 10_000)):
        rows = scaled[part]
        distance = asking @ np.column_stack([rows, (rows**2).sum(axis=1)]).T
        itself = np.flatnonzero(np.isin(part, queries))
        distance[np.searchsorted(queries, part[itself]), itself] = np.inf
        nearest.append(part[distance.argmin(axis=1)])
    return np.column_stack(nearest)
