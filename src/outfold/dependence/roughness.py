"""Measures whether neighbours in a sequence share more than a smooth trend explains.

The sequence is cut into blocks, and each block's mean is compared with the mean of the two beside it. A cause
that acts smoothly, such as an age, cancels in that second difference, and so does a sort by the label. What
is left is as large as independent rows make it, unless neighbours share their luck.
"""

import numpy as np

# Set with scripts/dependence_study.py --seed 0.
_Z = 4.0  # standard errors; a table is tested at some dozens of scales and columns
_FEWEST_BLOCKS = 48  # with fewer, a curve is not smooth across three of them
_CAP = 4.0  # on one block's evidence, so that a few steps prove nothing
_SPREAD = 1.5  # of a capped χ², allowing for the overlap of neighbouring differences
_LEAST_NOISE = 0.002  # as a share of the variance


def serial_share(values: np.ndarray) -> np.ndarray:
    """For each column of (rows, columns) in sequence, the share of its variance that near rows have in
    common, at the scale where that is largest. 0 where chance could explain it."""
    running, noise = _running_sums(values), _noise(values)
    share, size = np.zeros(values.shape[1]), 2
    while len(values) >= _FEWEST_BLOCKS * size:
        share = np.maximum(share, _shared(running, np.arange(0, len(values) + 1, size), noise))
        size *= 2
    return share / _variance(values)


def share_by_value(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The same, for blocks of the rows that have one code. `codes` is sorted."""
    edges = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    if len(edges) < 4:
        return np.zeros(values.shape[1])
    return _shared(_running_sums(values), edges, _noise(values)) / _variance(values)


def means_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(codes, columns): the mean of the rows with each code. No code may be skipped."""
    sums = np.array([np.bincount(codes, column) for column in values.T]).reshape(-1, codes.max() + 1)
    return sums.T / np.bincount(codes)[:, None]


def _shared(running: np.ndarray, edges: np.ndarray, noise: np.ndarray) -> np.ndarray:
    rows = np.diff(edges)[:, None]
    curvature = np.diff(np.diff(running[edges], axis=0) / rows, 2, axis=0) ** 2
    by_chance = noise * (1 / rows[:-2] + 4 / rows[1:-1] + 1 / rows[2:])
    excess = np.minimum(curvature / by_chance, _CAP).mean(axis=0) - 1
    significant = excess * np.sqrt(len(curvature)) > _Z * _SPREAD
    return np.where(significant, (curvature - by_chance).mean(axis=0) / 6, 0)


def _running_sums(values: np.ndarray) -> np.ndarray:
    running = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, dtype=np.float64, out=running[1:])
    return running


def _noise(values: np.ndarray) -> np.ndarray:
    """The variance of one row about its neighbours."""
    return np.maximum((np.diff(values, axis=0) ** 2).mean(axis=0) / 2, _LEAST_NOISE * _variance(values))


def _variance(values: np.ndarray) -> np.ndarray:
    return np.maximum(values.var(axis=0), 1e-12)
