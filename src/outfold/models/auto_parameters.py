"""Chooses tree size and regularisation from the variance that a quick probe explains."""

from dataclasses import dataclass

import numpy as np

from outfold.models.dense import DenseEncoder
from outfold.models.model import FoldData
from outfold.numerics.term_selection import responses, select_terms

_PROBE_ROWS, _PROBE_CELLS = 30_000, 4_000_000
_USUAL_ROWS = 30_000
_STRONG = 0.5  # above this, the steps between 63 bins can be as large as the noise


@dataclass(frozen=True)
class Capacity:
    leaves: int
    leaf_rows: int
    l2: float
    column_share: float
    learning_rate: float
    bins: int


def dense_encoder(data: FoldData) -> DenseEncoder:
    return data.shared("dense", lambda: DenseEncoder.fit(data.features))


def strength(data: FoldData) -> float:
    """The share of the target's variance that a few simple terms explain."""

    def probe() -> float:
        encoder = dense_encoder(data)
        step = -(-len(data.features) // min(_PROBE_ROWS, _PROBE_CELLS // len(encoder.sources)))
        return select_terms(encoder(data.features.values[::step]), responses(data.targets)[::step]).explained

    return data.shared("strength", probe)


def tree_capacity(data: FoldData) -> Capacity:
    (rows, columns), explained = data.features.values.shape, max(strength(data), 1e-3)
    plenty = max(rows / _USUAL_ROWS, 1) ** (1 / 3)
    # The penalty competes with the hessian, which is 1 a row for numbers and about a fifth for classes.
    hessian = 0.2 if data.targets.has_classes else 1.0
    return Capacity(
        leaves=int(np.clip(200 * explained * plenty, 4, 31 * plenty)),
        leaf_rows=int(np.clip(2 / explained, 5, np.clip(rows // 40, 5, 300))),
        l2=hessian * min(3.5 / explained, 500),
        column_share=float(np.clip(3 / columns, 0.5, 1)),
        learning_rate=min(0.05 * plenty, 0.15),
        bins=255 if explained > _STRONG else 63,
    )
