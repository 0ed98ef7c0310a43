"""A simulated market of anonymous signals, to try the product without a file."""

import numpy as np
import pandas as pd

_SLICES_A_DAY = 8


def simulate_market(
    rows: int, features: int = 130, blocks: int = 12, slice_rows: int = 80, signal: float = 1.0, seed: int = 0
) -> pd.DataFrame:
    """Features in correlated blocks, slices that share a market state, and about 10% positives.

    `signal` scales how much the label depends on the features; at 0 it is pure noise.
    """
    rng = np.random.default_rng(seed)
    slices = max(rows // slice_rows, 1)
    ts_id = np.sort(rng.integers(slices, size=rows))
    state = rng.normal(0, 0.6, (slices, blocks))[ts_id]
    own = rng.standard_normal((rows, blocks))

    values = rng.standard_normal((rows, features), dtype=np.float32)
    quirk = values[:, 0].copy()  # the part of one feature that its block does not share
    for at, loading in enumerate(rng.uniform(0.9, 1.6, features)):
        values[:, at] += loading * (state[:, at % blocks] + own[:, at % blocks])
    values[:, 1::4] = np.exp(values[:, 1::4] / 3)
    values[:, 2::10][rng.random(values[:, 2::10].shape) < 0.08] = np.nan

    first, second, third, fourth = (own[:, at % blocks] for at in range(4))
    edge = 0.3 * first + 0.25 * state[:, -1] + 0.2 * second * third - 0.2 * np.tanh(2 * fourth) + 0.15 * quirk
    mood = rng.normal(0, 0.25, slices)[ts_id]  # moves a slice's labels together, and no feature shows it
    resp = (signal * edge + mood + rng.logistic(size=rows) - 2.3) / 100
    head = pd.DataFrame(
        {
            "date": ts_id // _SLICES_A_DAY,
            "ts_id": ts_id,
            "weight": rng.lognormal(0, 1.3, rows),
            "resp": resp,
            "action": (resp > 0).astype(np.int8),
        }
    )
    return head.join(pd.DataFrame(values).add_prefix("feature_"))
