"""The probability that the best of several runs is overfitted (Bailey and others, 2017)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from outfold.metrics.bootstrap import FEWEST_UNITS
from outfold.metrics.metric import Metric
from outfold.runs.run import Run

_MOST_BLOCKS = 16  # 12,870 ways to halve them


def overfit_probability(runs: Sequence[Run], metric: Metric) -> float | None:
    """`winner_falls_behind` on blocks of the validated times.

    None unless two or more runs validated the same dated rows, and those make enough blocks.
    """
    if len(runs) < 2 or any(run.config["dataset"]["time"] is None for run in runs):
        return None
    oofs = [run.validation.oof for run in runs]
    truth, rows = oofs[0].truth.take(oofs[0].validated), [oof.row[oof.validated] for oof in oofs]
    if len({run.info.rows_hash for run in runs}) > 1 or not all(
        np.array_equal(each, rows[0]) for each in rows
    ):
        return None
    units, unit = np.unique(oofs[0].units, return_inverse=True)
    if (count := min(len(units) // 2 * 2, _MOST_BLOCKS)) < FEWEST_UNITS:
        return None
    blocks = [np.flatnonzero(unit * count // len(units) == number) for number in range(count)]
    measures = (metric.on_draws(truth, run.validation.score, run.validation.prediction) for run in runs)
    values = np.array([[measure(own, truth.take(own)) for own in blocks] for measure in measures])
    return winner_falls_behind(metric.sign * values) if np.isfinite(values).all() else None


def winner_falls_behind(values: np.ndarray) -> float:
    """Of all ways to halve the blocks, the share in which one half's best run is below the other's median.

    `values` is (runs, blocks), and higher is better. A winner that lands on the median counts half.
    """
    count = values.shape[1]
    chosen = np.array([np.bincount(half, minlength=count) for half in combinations(range(count), count // 2)])
    # Not a matrix product, whose rounding could part two equal runs.
    first, second = (np.einsum("hb,rb->hr", half, values) for half in (chosen, 1 - chosen))
    winner = second[np.arange(len(second)), first.argmax(axis=1)]
    ahead_less_behind = np.sign(second - winner[:, None]).sum(axis=1)
    return float(np.mean(np.sign(ahead_less_behind) + 1) / 2)
