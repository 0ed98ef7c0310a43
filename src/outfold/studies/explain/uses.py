"""What follows from Shapley values: blocks, exposures, and signs of a leak or of overfitting."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from outfold.features.clustering import cluster

DOMINANT_SHARE, DOMINANT_LEAD = 0.4, 3.0
_STANDARD_ERRORS = 3.0  # many columns are tested at once
_LEAST_GAIN = 0.02  # as a share of all columns' gains; less is not worth a warning
_BLOCK_DISTANCE = 0.3
FEWEST_ROWS = 30  # for a correlation to mean anything
_MOST_NAMED = 8


def blocks_of(inputs: pd.DataFrame, known: Mapping[str, str]) -> pd.Series:
    """The run's own blocks. Without any, correlated numbers form a block, named after its first column."""
    blocks = pd.Series([known.get(name, name) for name in inputs], inputs.columns)
    numbers = inputs.select_dtypes("number").astype(np.float64).rank()
    numbers = numbers.fillna(numbers.mean()).loc[:, numbers.std() > 0]
    if blocks.is_unique and numbers.shape[1] > 1 and len(numbers) >= FEWEST_ROWS:
        found = cluster(np.corrcoef(numbers.to_numpy().T), "hierarchical", 1, _BLOCK_DISTANCE)
        for names in numbers.columns.groupby(found).values():
            if len(names) > 1:
                blocks[names] = f"{names[0]} + {len(names) - 1} alike"
    return blocks


def exposure(values: pd.DataFrame, portfolio: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"exposure": portfolio @ values, "gross_exposure": np.abs(portfolio) @ values.abs()})


def usefulness(values: pd.DataFrame, output: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each column, the R² that is lost without its contribution, and the standard error of that.

    Mean |SHAP| cannot show overfitting: a model leans on a noise column just as hard on new rows.
    What changes is whether that brings the output nearer to the target.
    """
    known = np.isfinite(target)
    if known.sum() < FEWEST_ROWS or not np.ptp(output[known]) or not np.ptp(target[known]):
        return np.full((values.shape[1], 2), np.nan)
    parts, output, target = (
        each[known] - each[known].mean(axis=0) for each in (values.to_numpy(), output, target.astype(float))
    )
    slope = max(output @ target / (output @ output), 0)  # to the target's units, whatever the output's are
    miss = (target - slope * output)[:, None]
    gain = ((miss + slope * parts) ** 2 - miss**2) / target.var()
    return np.column_stack([gain.mean(axis=0), gain.std(axis=0, ddof=1) / np.sqrt(len(gain))])


def dominance(summary: pd.DataFrame, inputs: Collection[str]) -> list[str]:
    share = summary["share"]
    if len(share) < 3 or share.index[0] not in inputs:
        return []
    if share.iloc[0] < max(DOMINANT_SHARE, DOMINANT_LEAD * share.iloc[1]):
        return []
    return [
        f"'{share.index[0]}' dominates: it carries {share.iloc[0]:.0%} of the contributions, and the next "
        f"column {share.iloc[1]:.0%}. If it is not known when the prediction is made, it is a leak: "
        "add it to dataset.ignore."
    ]


def overfitting(summary: pd.DataFrame) -> list[str]:
    seen, held = summary["use_training"], summary["use_validation"]
    noise = np.hypot(summary["use_training_error"], summary["use_validation_error"])
    lost = (seen - held > _STANDARD_ERRORS * noise) & (
        seen > _STANDARD_ERRORS * summary["use_training_error"]
    )
    lost &= seen > _LEAST_GAIN * seen.clip(lower=0).sum()
    useless = held < np.minimum(seen / 4, 2 * summary["use_validation_error"])
    if not len(names := seen[lost & useless].sort_values(ascending=False).index):
        return []
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    listed = ", ".join(f"'{name}'" for name in names[:_MOST_NAMED])
    return [
        f"Overfitting: the model gains from {listed}{more} on training rows, and not on validation rows. "
        "Try dataset.ignore, features=prune or a simpler model."
    ]
