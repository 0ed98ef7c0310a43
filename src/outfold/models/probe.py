"""A few rows of a fit, with what training gave for them, against which its saved form is checked."""

from dataclasses import dataclass

import numpy as np

from outfold.data.table import Features

_PROBE_ROWS = 16
# The attribute under which a fitted model carries its probe. It is never saved.
PROBE_ATTRIBUTE = "_outfold_probe"


@dataclass(frozen=True)
class Probe:
    fit_key: str  # in the cache, as is `features_key`
    features_key: str
    rows: np.ndarray  # of the table
    features: Features  # as the model was given them in training
    output: np.ndarray  # (rows, outputs), at the round that the saved model keeps


def probe_rows(count: int) -> np.ndarray:
    """A few positions, spread evenly over `count` rows."""
    return np.linspace(0, count - 1, min(count, _PROBE_ROWS)).astype(np.int64)


def probe_of(model: object) -> Probe:
    return vars(model)[PROBE_ATTRIBUTE]
