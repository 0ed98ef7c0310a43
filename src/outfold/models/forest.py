"""Extremely randomised trees, grown deep. On small tables they catch detail that boosting smooths."""

from dataclasses import dataclass, field

import numpy as np

from outfold.data.table import Features, Table, Targets, row_chunks
from outfold.errors import UserError
from outfold.models.auto_parameters import dense_encoder, strength
from outfold.models.dense import DenseEncoder
from outfold.models.iterative import require_positive
from outfold.models.model import FoldData, Model

_MOST_LEAVES = 1500
_LEVELS_AT_A_TIME = 6
_LABEL_SMOOTHING = 0.01  # trees that all agree are still not certain


@dataclass(kw_only=True)
class Forest(Model):
    """scikit-learn grows the trees, and they are kept as arrays.

    `column_share` of the columns are tried at each split. Tables above `skip_above_rows` leave the model out.
    """

    # Saved through skops, scikit-learn's own forest loads only with `trust=`. On 3,000 rows it also made the
    # default `outfold train` 25% slower, and `outfold predict` 33%.
    trees: int
    column_share: float
    skip_above_rows: int | None
    encoder_: DenseEncoder = field(init=False, repr=False)
    roots_: np.ndarray = field(init=False, repr=False)
    column_: np.ndarray = field(init=False, repr=False)  # for each node of all trees, as are the rest
    threshold_: np.ndarray = field(init=False, repr=False)
    # The left child is the next node. A leaf leads right, to itself.
    right_: np.ndarray = field(init=False, repr=False)
    value_: np.ndarray = field(init=False, repr=False)  # (nodes, outputs)

    def applies_to(self, table: Table) -> bool:
        return self.skip_above_rows is None or len(table) <= self.skip_above_rows

    def check(self, targets: Targets) -> None:
        require_positive(self, "trees")
        if not 0 < self.column_share <= 1:
            raise UserError(f"column_share is {self.column_share}. Give a share above 0 and up to 1.")

    def fit(self, data: FoldData, seed: int) -> None:
        from sklearn.ensemble import ExtraTreesRegressor

        self.encoder_, y = dense_encoder(data), data.targets.y
        forest = ExtraTreesRegressor(
            self.trees,
            min_samples_leaf=max(len(y) // _MOST_LEAVES, int(0.3 / max(strength(data), 0.01)), 1),
            max_features=float(self.column_share),  # a whole number would count columns
            random_state=seed,
            n_jobs=data.threads,
        )
        forest.fit(self.encoder_(data.features.values), y.squeeze(), data.targets.weight[:, 0])
        trees = [each.tree_ for each in forest.estimators_]
        self.roots_ = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        self.right_ = np.concatenate(
            [tree.children_right + root for tree, root in zip(trees, self.roots_, strict=True)],
            dtype=np.int32,
        )
        self.column_ = np.concatenate([tree.feature for tree in trees], dtype=np.int32)
        self.threshold_ = np.concatenate([tree.threshold for tree in trees], dtype=np.float32)
        leaves = np.flatnonzero(self.column_ < 0)
        self.right_[leaves], self.column_[leaves], self.threshold_[leaves] = leaves, 0, -np.inf
        self.value_ = np.concatenate([tree.value[:, :, 0] for tree in trees], dtype=np.float32)
        if data.targets.has_classes:
            self.value_ += _LABEL_SMOOTHING * (y.mean(axis=0) - self.value_)

    def predict(self, features: Features) -> np.ndarray:
        chunks = row_chunks(len(features), len(self.roots_), cells=1 << 16)
        return np.concatenate([self._descend(self.encoder_(features.values[rows])) for rows in chunks])

    def _descend(self, inputs: np.ndarray) -> np.ndarray:
        """All rows go down all trees together."""
        leaf = np.repeat(self.roots_, len(inputs))
        moving = np.arange(len(leaf))
        start = np.tile(np.arange(len(inputs)) * inputs.shape[1], len(self.roots_))
        while len(moving):
            node, row = leaf[moving], start[moving]
            for _ in range(_LEVELS_AT_A_TIME):
                right = inputs.take(row + self.column_.take(node)) > self.threshold_.take(node)
                node = np.where(right, self.right_.take(node), node + 1)
            leaf[moving] = node
            moving = moving[self.right_.take(node) != node]
        return self.value_[leaf].reshape(len(self.roots_), len(inputs), -1).mean(axis=0)
