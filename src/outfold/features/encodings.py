"""Numbers for columns with more categories than trees can sort, or one-hot columns can hold."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Column, Features, Table, Targets
from outfold.features.cross_fitting import TARGET_MEAN, tamed
from outfold.features.pipeline import Step
from outfold.numerics.categories import prior_rows

# A saved model knows no word that its table had only once, so a fold must not know one either.
_LEAST_COUNT = 2
_LEAST_SMOOTHING, _MOST_SMOOTHING = 0.5, 200.0  # in rows
_SWEEPS = 2


@dataclass
class Encodings(Step):
    """Adds each category's frequency and its target mean, for columns of at least `min_categories`.

    The mean is taken for each output, less the overall mean and what the other such columns explain, and
    shrunk towards 0 as far as the spread between categories calls for. A blank, rare or new category gets 0
    for all of them.
    """

    cross_fitted = True
    before_raw = True

    min_categories: int
    sources_: list[int] = field(init=False, repr=False)
    # For each source, (categories + 1, 1 + outputs). The last row is for blanks.
    lookups_: list[np.ndarray] = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        return bool(self._sources(table.features))

    def fit(self, table: Table, targets: Targets) -> None:
        columns, values = table.features.columns, table.features.values
        self.sources_ = self._sources(table.features)
        sizes = {at: columns[at].categories for at in self.sources_}
        codes = [np.nan_to_num(values[:, at], nan=size).astype(np.int64) for at, size in sizes.items()]
        counts = [
            np.bincount(own, minlength=size + 1) for own, size in zip(codes, sizes.values(), strict=True)
        ]
        usable = [np.append(each[:-1] >= _LEAST_COUNT, False) for each in counts]
        outputs = zip(tamed(targets).T, np.broadcast_to(targets.weight, targets.y.shape).T, strict=True)
        effects = [_joint_effects(codes, usable, y, weight) for y, weight in outputs]
        self.lookups_ = [
            (np.column_stack([count / len(table), *means]) * kept[:, None]).astype(np.float32)
            for count, kept, *means in zip(counts, usable, *effects, strict=True)
        ]
        self.added_ = tuple(each for at in self.sources_ for each in _named(columns[at], targets.y.shape[1]))

    def transform(self, table: Table) -> Features:
        features, room = table.features.widened(self.added_)
        for number, (at, lookup) in enumerate(zip(self.sources_, self.lookups_, strict=True)):
            codes, width = np.fmax(table.features.values[:, at], -1).astype(np.int64), lookup.shape[1]
            room[:, number * width : (number + 1) * width] = lookup[codes]
        return features

    def _sources(self, features: Features) -> list[int]:
        least = max(self.min_categories, 1)
        return [at for at, column in enumerate(features.columns) if column.categories >= least]


def _named(source: Column, outputs: int) -> list[Column]:
    means = [TARGET_MEAN] if outputs == 1 else [f"{TARGET_MEAN} {at + 1}" for at in range(outputs)]
    return [
        Column(f"{source.name} (frequency)", source.block, "frequency"),
        *(Column(f"{source.name} ({mean})", source.block, TARGET_MEAN) for mean in means),
    ]


def _joint_effects(
    codes: list[np.ndarray], usable: list[np.ndarray], y: np.ndarray, weight: np.ndarray
) -> list[np.ndarray]:
    """For each column, what its categories add to `y` beyond those of the others, by backfitting."""
    effects, left = [np.zeros(len(each)) for each in usable], y.astype(np.float64)
    for _ in range(_SWEEPS if len(codes) > 1 else 1):
        for at, own in enumerate(codes):
            left += effects[at][own]
            effects[at] = _shrunk_means(own, usable[at], left, weight)
            left -= effects[at][own]
    return effects


def _shrunk_means(codes: np.ndarray, usable: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Empirical Bayes: each category's distance from the overall mean, as if it also had some rows at 0."""
    kept = usable[codes] & ~np.isnan(y) & (weight > 0)
    if not kept.any():
        return np.zeros(len(usable))
    codes, y, weight = codes[kept], y[kept].astype(np.float64), weight[kept].astype(np.float64)
    weight *= weight.sum() / (weight @ weight)  # so that they add up to the effective number of rows
    smoothing = np.clip(prior_rows(codes, y, weight), _LEAST_SMOOTHING, _MOST_SMOOTHING)
    total = np.bincount(codes, weight * (y - np.average(y, weights=weight)), len(usable))
    return total / (np.bincount(codes, weight, len(usable)) + smoothing)
