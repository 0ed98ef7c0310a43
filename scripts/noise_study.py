"""Is the printed score honest? Trains on labels that are pure noise, where the true MCC is 0.

    python scripts/noise_study.py [--tables 20] [OVERRIDE ...]

Exits non-zero unless, for each kind of table, `mcc` averages within 0.012 of 0 and 85% of the
intervals cover 0.
"""

import argparse
import contextlib
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import outfold

FEATURES = 12
HORIZON = 5


def grouped(rng: np.random.Generator, groups: int = 400, size: int = 12) -> tuple[pd.DataFrame, dict]:
    """Rows of a group look alike and tend to share a label, so any leak across a split would pay."""
    group = np.repeat(np.arange(groups), size)
    values = rng.normal(size=(groups, FEATURES))[group] + rng.normal(0, 0.5, (len(group), FEATURES))
    label = rng.normal(0, 0.7, groups)[group] + rng.normal(size=len(group)) > 0.8
    return pd.DataFrame(values).assign(y=label, group=group), {"group": "group"}


def dated(rng: np.random.Generator, days: int = 400, stocks: int = 40) -> tuple[pd.DataFrame, dict]:
    """Features move slowly and labels overlap by five days, so a missing gap would pay."""
    values = lfilter([1], [1, -0.98], rng.normal(size=(days, stocks, FEATURES)), axis=0)
    returns = rng.normal(size=(days + HORIZON, stocks)) + rng.normal(0, 0.3, (days + HORIZON, 1))
    ahead = sum(returns[step : step + days] for step in range(1, HORIZON + 1))
    frame = pd.DataFrame(values.reshape(-1, FEATURES))
    frame = frame.assign(y=ahead.ravel() > 1, day=np.repeat(np.arange(days), stocks))
    return frame, {"time": "day", "horizon": HORIZON}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("overrides", nargs="*")
    args, honest = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for make in (grouped, dated):
            tables = (make(np.random.default_rng(seed)) for seed in range(args.tables))
            runs = pd.DataFrame(
                outfold.train(frame, ["tracking=none", *args.overrides], target="y", **roles).metrics
                for frame, roles in tables
            )
            covered = int(((runs["mcc_low"] <= 0) & (runs["mcc_high"] >= 0)).sum())
            print(
                f"{make.__name__}: mcc {runs['mcc'].mean():+.4f} ± {runs['mcc'].sem():.4f}, "
                f"mcc_tuned {runs['mcc_tuned'].mean():+.4f}, {covered} of {len(runs)} intervals cover 0",
                flush=True,
            )
            honest &= abs(runs["mcc"].mean()) <= 0.012 and covered >= 0.85 * len(runs)
    return 0 if honest else 1


if __name__ == "__main__":
    sys.exit(main())
