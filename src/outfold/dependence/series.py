"""Follows each series of a table through time, to see how far its labels overlap."""

from collections.abc import Iterator

import numpy as np

from outfold.dependence.evidence import Evidence, ranks, some
from outfold.dependence.roughness import means_by

_FEWEST_ROWS = 20  # of a typical series
_MOST_KEYS, _MOST_ROWS = 2, 60_000
_PERIODS = 40
_MOST_TIMES, _MOST_SERIES, _MOST_ASKING = 150, 1_000, 100
# Set with scripts/dependence_study.py --seed 0.
_LEAST_CORRELATION = 0.12  # of two labels, for them to count as overlapping
_SILL = 0.97  # the share of the variogram's height at which labels count as unrelated
_MARGIN = 1.25  # on the measured length, which a few long swings make uncertain


def sequences(
    evidence: Evidence, time: np.ndarray, series: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows sorted by series and time, with each one's series, for each way in which the table may hold
    series. `series` is that role, if the table has it. Of a large table, only some series are given."""
    for codes in _series_codes(evidence, time) if series is None else [series]:
        count = codes.max() + 1
        if count < 2 or len(codes) < _FEWEST_ROWS * count:
            continue
        rows = np.flatnonzero(
            np.isin(codes, some(np.arange(count), max(count * _MOST_ROWS // len(codes), 2)))
        )
        rows = rows[np.argsort(codes[rows] * (time.max() + 1) + time[rows], kind="stable")]
        if np.mean(np.diff(time[rows]) == 0) < 0.1:
            yield rows, np.unique(codes[rows], return_inverse=True)[1]


def detrended(values: np.ndarray, time: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Less each period's mean and each series' own. One series after another, a trend would look rough."""
    period = np.unique((ranks(time) * _PERIODS).astype(np.int64), return_inverse=True)[1]
    values = values - means_by(period, values)[period]
    return values - means_by(series, values)[series]


def follows_lookalikes(evidence: Evidence, time: np.ndarray, lag: int = 1) -> bool:
    """For series that no column names: whether a row shares its label with the most similar row `lag` times
    later, more than with that of a far time. `time` skips no code."""
    times = time.max() + 1
    far = max(times // 25, 3 * lag + 5)
    if times < far + _FEWEST_ROWS or len(time) < 5 * times or not evidence.scaled_features(slice(1)).size:
        return False
    order, starts, gains = np.argsort(time, kind="stable"), np.append(0, np.cumsum(np.bincount(time))), []
    for now in some(np.arange(times - far), _MOST_TIMES):
        asking, *others = (
            order[starts[at] : starts[at + 1]][:_MOST_SERIES] for at in now + np.array([0, lag, far])
        )
        asking = asking[:_MOST_ASKING]
        near, distant = (_distance_to_lookalike(evidence, asking, rows) for rows in others)
        gains.append(distant - near)
    gain = np.mean(gains) / (2 * evidence.outcome.var(axis=0).sum())
    return bool(gain > _LEAST_CORRELATION / 2 and np.mean(gains) > 4 * np.std(gains) / np.sqrt(len(gains)))


def label_overlap(evidence: Evidence, time: np.ndarray, series: np.ndarray | None, gap: int) -> int:
    """Over how many times the labels overlap, if that is more than `gap`; else 0. `time` holds codes."""
    order = np.argsort(time, kind="stable")
    times, moment = np.unique(time, return_inverse=True)
    found = [
        (_overlap(evidence.outcome[rows], time[rows], own, gap), rows)
        for rows, own in sequences(evidence, time, series)
    ]
    if len(times) > len(time) / 2:
        rows = order[-_MOST_ROWS:]
        found.append((_overlap(evidence.outcome[rows], time[rows], np.zeros(len(rows)), gap), rows))
    elif not found:  # what the rows of a time have in common
        means = means_by(moment, evidence.outcome)
        if means.var() >= _LEAST_CORRELATION * evidence.outcome.var():
            first = order[np.searchsorted(time[order], times)]
            found.append((_overlap(means, times, np.zeros(len(times)), gap), first))
    if series is None and not any(length for length, _ in found):
        lag = gap + 1
        while follows_lookalikes(evidence, moment, lag):
            lag *= 2
        found.append((int(_MARGIN * lag) if lag > gap + 1 else 0, order[-_MOST_ROWS:]))
    return max((length for length, rows in found if length and _unexplained(evidence, rows)), default=0)


def _distance_to_lookalike(evidence: Evidence, asking: np.ndarray, others: np.ndarray) -> float:
    """The mean squared difference between the label of each asking row and that of the most similar other."""
    own, theirs = np.split(evidence.scaled_features(np.append(asking, others)), [len(asking)])
    nearest = others[((theirs**2).sum(axis=1) - 2 * own @ theirs.T).argmin(axis=1)]
    return float(np.sum((evidence.outcome[asking] - evidence.outcome[nearest]) ** 2) / len(asking))


def _series_codes(evidence: Evidence, time: np.ndarray) -> Iterator[np.ndarray]:
    keys = [key for key in evidence.keys if key.kind in ("text", "whole") and key.distinct > 1]
    keys = [key for key in keys if _FEWEST_ROWS * key.distinct <= len(time)]
    for key in sorted(keys, key=lambda key: (key.kind != "text", -key.distinct))[:_MOST_KEYS]:
        yield key.codes
    step = np.diff(time, prepend=time[0])
    if (step < 0).any():  # one series after another
        yield np.cumsum(step < 0)
    else:  # one time after another, each with its series in the same order
        yield np.arange(len(time)) - np.searchsorted(time, time)


def _overlap(outcome: np.ndarray, time: np.ndarray, series: np.ndarray, gap: int) -> int:
    """The range of the variogram, which is half the mean squared difference of labels some rows apart."""
    longest = int(len(time) / len(np.unique(series)) / 4)
    lags = np.unique(np.geomspace(1, max(longest, 1), 40).round().astype(np.int64))
    if longest < 3:
        return 0
    variogram, elapsed = np.empty((2, len(lags)))
    for at, lag in enumerate(lags):
        same = series[lag:] == series[:-lag]
        variogram[at] = ((outcome[lag:] - outcome[:-lag]) ** 2).sum(axis=1) @ same / same.sum() / 2
        elapsed[at] = (time[lag:] - time[:-lag]) @ same / same.sum()
    # Labels that are sums over h rows have an h of sill / variogram[0] as numbers, and of under its square as
    # classes. A rise that goes on for longer is a trend or a season.
    rise = min(outcome.var(axis=0).sum(), variogram.max()) / max(variogram[0], 1e-12)
    within = lags <= 3 * (rise**2 if len(np.unique(outcome[:1000, 0])) <= 2 else rise)
    beyond_gap = np.flatnonzero(within & (elapsed > gap + 0.5))
    if not len(beyond_gap):
        return 0
    sill = min(variogram[within].max(), outcome.var(axis=0).sum() * 1.1)
    noise = 3 * np.sqrt(lags[beyond_gap[0]] / len(time))
    if 1 - variogram[beyond_gap[0]] / max(sill, 1e-12) < max(_LEAST_CORRELATION, noise):
        return 0
    return int(np.ceil(_MARGIN * elapsed[np.argmax(variogram >= _SILL * sill)]))


def _unexplained(evidence: Evidence, rows: np.ndarray) -> bool:
    """Whether neighbours still share their label once the features have had their say. Tomorrow's price
    follows today's, but that is no overlap where today's is a feature."""
    features = evidence.scaled_features(rows).astype(np.float64)
    outcome = evidence.outcome[rows] - evidence.outcome[rows].mean(axis=0)
    features -= features.mean(axis=0)
    gram = features.T @ features + np.eye(features.shape[1])
    residual = outcome - features @ np.linalg.solve(gram, features.T @ outcome)
    return bool(np.sum(residual**2) > 0.15 * np.sum(outcome**2))
