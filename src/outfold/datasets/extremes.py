"""A simulated target with a rare high band, to try the tails recipe without a file."""

import numpy as np
import pandas as pd

_BAND_SHARE = 0.02
_FEATURES = 12


def simulate_extremes(rows: int, revealed: float = 1.0, seed: int = 0) -> pd.DataFrame:
    """2% of the rows lie far above the rest. `revealed`, from 0 to 1, is how well features tell which."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, _FEATURES))
    usual = 5.5 + 0.4 * x[:, 0] + 0.3 * x[:, 1] + rng.normal(0, 0.5, rows)
    risk = 0.95 * revealed * (x[:, 2] + x[:, 3]) / np.sqrt(2)
    risk += rng.normal(0, np.sqrt(1 - (0.95 * revealed) ** 2), rows)
    in_band = risk > np.quantile(risk, 1 - _BAND_SHARE)
    level = np.where(in_band, 12 + rng.exponential(2, rows), usual)
    return pd.DataFrame(x).add_prefix("x").assign(level=level)
