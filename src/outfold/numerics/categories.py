"""How far the rows of a category can be trusted, and the limits on LightGBM's splits that follow."""

from typing import Any

import numpy as np

from outfold.data.table import Features

_MOST_SMOOTHING, _LARGEST_GROUP = 30.0, 100  # in rows; they suit categories of a hundred rows or more
_FEW_CATEGORIES = 32  # sorting fewer than this by chance overfits little


def category_positions(features: Features) -> list[int]:
    return [at for at, column in enumerate(features.columns) if column.categories]


def prior_rows(codes: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
    """How many rows the overall mean is worth, beside a category's own: the variance of `y` within
    categories over that between them, by one-way analysis of variance. Infinite if they do not differ."""
    mass, y = np.bincount(codes, weight), y - np.average(y, weights=weight.astype(np.float64))
    present, total = mass > 0, np.bincount(codes, weight * y)
    if (count := np.count_nonzero(present)) < 2:
        return np.inf
    explained = np.sum(total[present] ** 2 / mass[present])
    within = (weight @ y**2 - explained) / max(len(y) - count, 1)
    between = (explained - (count - 1) * within) / (mass.sum() - mass @ mass / mass.sum())
    return float(within / between) if between > 0 else np.inf


def category_limits(features: Features, y: np.ndarray) -> dict[str, Any]:
    """LightGBM's guards against overfitting categories, lowered where they would bar every split.

    It skips a category with fewer than `cat_smooth` rows in a leaf, and wants `min_data_per_group` rows on
    each side of a split. A column of many categories lowers the first only as far as they differ in one of
    the (rows, outputs) of `y`.
    """
    smoothing = _MOST_SMOOTHING
    for at in category_positions(features):
        codes, categories = features.values[:, at], features.columns[at].categories
        known = ~np.isnan(codes)
        needed = max(known.sum() / categories / 3, 1)  # a third of a usual category's rows
        if needed < smoothing and categories >= _FEW_CATEGORIES and known.any():
            codes = codes[known].astype(np.int64)
            needed = max(needed, min(prior_rows(codes, each, np.ones(len(codes))) for each in y[known].T))
        smoothing = min(smoothing, float(needed))
    # A split can fall only between whole groups, so one at a random place needs groups of one category.
    group = min(round(_LARGEST_GROUP * smoothing / _MOST_SMOOTHING), len(features) // 20 + 1)
    return {"cat_smooth": smoothing, "min_data_per_group": group}
