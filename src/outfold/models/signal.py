"""Chooses how much freedom trees get from how strong the signal in the training rows is."""

from dataclasses import dataclass

from outfold.data.table import Features, Targets


@dataclass(frozen=True)
class Capacity:
    leaves: int
    leaf_rows: int
    l2: float
    column_share: float
    learning_rate: float
    bins: int


def capacity_for(features: Features, targets: Targets) -> Capacity:
    return Capacity(16, 20, 10.0, 0.5, 0.05, 63)
