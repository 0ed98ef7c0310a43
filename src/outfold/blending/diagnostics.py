"""Checks on a blend that its score alone does not show."""

from itertools import combinations

import numpy as np
import pandas as pd

from outfold.blending.predictions import Predictions

TOO_ALIKE = 0.96
_MOST_PAIRS_NAMED = 6
_BINS = 10
_SAMPLE_ROWS = 100_000


def model_correlations(predictions: Predictions) -> pd.DataFrame:
    """Rank correlations of the models' out-of-fold scores."""
    flat = pd.DataFrame({name: each.ravel() for name, each in predictions.scores.items()})
    return flat.iloc[:: -(-len(flat) // _SAMPLE_ROWS)].rank().corr()


def alike_models(predictions: Predictions) -> list[str]:
    correlations = model_correlations(predictions)
    pairs = [
        f"{first} and {second} ({r:.3f})"
        for first, second in combinations(correlations, 2)
        if (r := correlations.loc[first, second]) > TOO_ALIKE
    ]
    if (more := len(pairs) - _MOST_PAIRS_NAMED) > 1:
        pairs[_MOST_PAIRS_NAMED:] = [f"and {more} more pairs"]
    note = f"These correlate above {TOO_ALIKE}, so one adds little to the other: {'; '.join(pairs)}."
    return [note] if pairs else []


def hit_rates(probability: np.ndarray, label: np.ndarray) -> pd.DataFrame:
    """The mean score, the hit rate and the count of rows, for each tenth of the scores."""
    tenth = np.searchsorted(np.quantile(probability, np.arange(1, _BINS) / _BINS), probability)
    by_tenth = pd.DataFrame({"score": probability, "hit_rate": label}).groupby(tenth)
    return by_tenth.mean().assign(rows=by_tenth.size())


def distribution_faults(probability: np.ndarray, label: np.ndarray) -> list[str]:
    low, high = np.quantile(probability, [0.05, 0.95])
    rate, faults = label.mean(), []
    if high - low < 0.1 * min(rate, 1 - rate):
        faults.append(
            f"The scores bunch up: nine in ten lie from {low:.4f} to {high:.4f}, so they say little."
        )
    bins = hit_rates(probability, label)
    noise = bins["hit_rate"] * (1 - bins["hit_rate"]) / bins["rows"]
    # Nine pairs of neighbours are compared, so a fall must be three standard errors to count.
    falls = bins["hit_rate"].diff() < -3 * np.sqrt(noise + noise.shift())
    if falls.any():
        faults.append(f"The hit rate falls as the score rises to {bins['score'][falls].iloc[0]:.3f}.")
    return faults
