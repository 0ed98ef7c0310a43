"""Summaries of blocks of correlated features."""

from dataclasses import dataclass, field, replace

import numpy as np

from outfold.data.table import Column, Features, Table, Targets, row_chunks
from outfold.errors import UserError
from outfold.features.clustering import Method, cluster
from outfold.features.pipeline import Step
from outfold.numerics.scaler import Scaler

_SUMMARIES = ("mean", "deviation", "component")


@dataclass
class Blocks(Step):
    """Adds each block's mean, mean absolute deviation and first principal component, and each
    feature's residual from that component. A block of one feature adds nothing."""

    sample_rows = 20_000

    method: Method
    count: int
    distance: float | None
    residuals: bool
    members_: np.ndarray = field(
        init=False, repr=False
    )  # positions of the features that have company in their block
    block_: np.ndarray = field(init=False, repr=False)  # (members,)
    loadings_: np.ndarray = field(
        init=False, repr=False
    )  # (members, blocks), 0 outside a feature's own block
    correlation_: np.ndarray = field(init=False, repr=False)  # (members, members)
    scaler_: Scaler = field(init=False, repr=False)
    inputs_: tuple[Column, ...] = field(init=False, repr=False)
    added_: tuple[Column, ...] = field(init=False, repr=False)

    def applies_to(self, table: Table) -> bool:
        if self.distance is not None and self.method != "hierarchical":
            raise UserError(
                f"features.blocks.distance cuts a hierarchy; {self.method} needs features.blocks.count."
            )
        if self.count < 1:
            raise UserError(f"features.blocks.count is {self.count}. Give 1 or more.")
        return len(table.features.numeric) > 1

    def fit(self, table: Table, targets: Targets) -> None:
        numeric = table.features.numeric
        values = table.features.values.take(numeric, axis=1)
        scaler = Scaler.fit(values)
        scaled = _without_blanks(scaler(values))
        covariance = scaled.T @ scaled / len(scaled)
        spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-12))
        correlation = covariance / np.outer(spread, spread)
        block = cluster(correlation, self.method, self.count, self.distance)

        kept = np.flatnonzero(np.bincount(block)[block] > 1)
        numbers, self.block_ = np.unique(block[kept], return_inverse=True)
        self.members_, self.scaler_ = numeric[kept], scaler.select(kept)
        self.correlation_ = correlation[np.ix_(kept, kept)].astype(np.float16)
        self.loadings_ = np.zeros((len(kept), len(numbers)))
        for at in range(len(numbers)):
            inside = kept[self.block_ == at]
            component = np.linalg.eigh(covariance[np.ix_(inside, inside)])[1][:, -1]
            self.loadings_[self.block_ == at, at] = component if component.sum() > 0 else -component
        self._name_columns(table.features.columns)

    def transform(self, table: Table) -> Features:
        features, room = Features(table.features.values, self.inputs_).widened(self.added_)
        blocks = self.loadings_.shape[1]
        inside = self.block_[:, None] == np.arange(blocks)
        averaging = inside / inside.sum(axis=0)
        # Signed by the component, so that features which move in opposite ways do not cancel.
        direction = np.where(self.loadings_.sum(axis=1) < 0, -1.0, 1.0)
        for rows in row_chunks(len(features), len(self.members_), cells=1 << 16):
            scaled = _without_blanks(self.scaler_(table.features.values[rows].take(self.members_, axis=1)))
            aligned = scaled * direction
            mean, component = aligned @ averaging, scaled @ self.loadings_
            deviation = np.abs(aligned - mean @ inside.T) @ averaging
            room[rows, : 3 * blocks] = np.hstack([mean, deviation, component])
            if self.residuals:
                room[rows, 3 * blocks :] = scaled - component @ self.loadings_.T
        return features

    def _name_columns(self, columns: tuple[Column, ...]) -> None:
        names = [f"block {number + 1}" for number in range(self.loadings_.shape[1])]
        inputs = list(columns)
        for at, block in zip(self.members_, self.block_, strict=True):
            inputs[at] = replace(inputs[at], block=names[block])
        added = [Column(f"{name} {kind}", name, kind) for kind in _SUMMARIES for name in names]
        if self.residuals:
            added += [
                Column(f"{inputs[at].name} residual", inputs[at].block, "residual") for at in self.members_
            ]
        self.inputs_, self.added_ = tuple(inputs), tuple(added)


def _without_blanks(scaled: np.ndarray) -> np.ndarray:
    scaled[np.isnan(scaled)] = 0
    return scaled
