"""Finds a column that names clusters of rows, such as a patient's visits, with no role to say so."""

import numpy as np
import pandas as pd

from outfold.dependence.evidence import Evidence, Key, some
from outfold.dependence.roughness import means_by, share_by_value

# Set with scripts/dependence_study.py --seed 0.
_FEWEST_CLUSTERS = 30
_LABEL_SHARE = 0.12  # of the variance, that the rows of a cluster have in common
_JOINT_SHARE = 0.05  # that, times the same of a feature
_FEWEST_VALUES = 20  # of a feature that is a measurement
_MOST_KEYS, _MOST_ROWS, _SCREENED_ROWS = 8, 20_000, 3_000


def cluster_key(evidence: Evidence) -> Key | None:
    """A column whose rows share their label's luck, and are alike in most of what is measured on each row.

    A strong category, such as a shop, also shares its labels. But its rows differ as any rows do, apart from
    the shop's own attributes, and new rows will come from the same shops.
    """
    keys = [key for key in evidence.keys if key.kind in ("whole", "text") and _could_name_clusters(key)]
    if len(keys) > _MOST_KEYS:
        keys.sort(key=lambda key: -_label_share_in_first_rows(key, evidence))
    return next((key for key in keys[:_MOST_KEYS] if _names_clusters(key, evidence)), None)


def _could_name_clusters(key: Key) -> bool:
    if not _FEWEST_CLUSTERS <= key.distinct < len(key.sample):
        return False
    return np.unique(key.sample, return_counts=True)[1].max() <= 0.25 * len(key.sample)


def _label_share_in_first_rows(key: Key, evidence: Evidence) -> float:
    codes = pd.factorize(key.values[:_SCREENED_ROWS], use_na_sentinel=False)[0]
    return float(_share_between(evidence.outcome[:_SCREENED_ROWS], codes).max())


def _names_clusters(key: Key, evidence: Evidence) -> bool:
    codes, known = key.codes, ~np.isnan(key.values)
    drawn = some(np.arange(codes.max() + 1), max((codes.max() + 1) * _MOST_ROWS // len(codes), 100))
    rows = np.flatnonzero(known & np.isin(codes, drawn) & (np.bincount(codes)[codes] > 1))
    if len(rows) < 0.3 * min(len(codes), _MOST_ROWS):
        return False
    rows = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), codes[rows]))]
    cluster = np.unique(codes[rows], return_inverse=True)[1]
    if (label_share := _share_between(outcome := evidence.outcome[rows], cluster).max()) < _LABEL_SHARE:
        return False
    features = evidence.scaled_features(rows, [key.position], _FEWEST_VALUES)
    measured = features[:, _share_between(features, cluster) < 0.995]
    # Columns that merely follow the label differ between any values that the label differs between.
    rates = means_by(cluster, outcome)[cluster]
    measured = measured - rates @ np.linalg.lstsq(rates, measured)[0]
    alike = label_share * share_by_value(measured, cluster) >= _JOINT_SHARE
    return bool(alike.sum() >= max(len(alike) / 2, 2))


def _share_between(values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Each column's intraclass correlation, less three standard errors of an independent column's."""
    spare = max(len(values) - cluster.max() - 1, 1)
    within = ((values - means_by(cluster, values)[cluster]) ** 2).sum(axis=0) / spare
    unshared = within / np.maximum(values.var(axis=0), 1e-12)
    return 1 - unshared * (1 + 3 * np.sqrt(2 * (cluster.max() + 1) / spare / len(values)))
