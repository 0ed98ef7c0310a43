"""Finds the seeds whose folds have the most even shares of each class."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from outfold.processes import start_pool
from outfold.splitters.kfold import KFold
from outfold.tasks.dataset import Dataset

_WAVES = 25
# Below this many seeds × rows, starting processes takes longer than the screen.
_WORK_FOR_PROCESSES = 2e9
_DECIMALS = 9  # folds with the same counts in another order must tie, whatever the rounding of their sums


def is_plain_shuffle(splitter: KFold, dataset: Dataset) -> bool:
    return dataset.constraints.group is None and splitter.stratify == "none"


def evenest_seeds(
    splitter: KFold,
    dataset: Dataset,
    count: int,
    keep: int,
    cores: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> np.ndarray:
    """The `keep` evenest of the seeds below `count`, evenest first. Of two that tie, the lower wins."""
    plain = is_plain_shuffle(splitter, dataset)
    strata = np.unique(dataset.strata[dataset.rows], return_inverse=True)[1]
    if plain:
        measure = partial(_by_shuffle, strata.astype(np.min_scalar_type(strata.max())), splitter.folds)
    else:
        measure = partial(_by_splitter, strata, splitter, dataset)
    workers = cores if plain and count * len(strata) > _WORK_FOR_PROCESSES else 1
    best, values, done = np.zeros(0, np.int64), np.zeros(0), 0
    progress(0, count)
    with ExitStack() as stack:
        spread = map if workers == 1 else stack.enter_context(start_pool(workers, threads=1)).map
        for wave in np.array_split(np.arange(count), min(_WAVES, count)):
            # A seed that is less even than all that are kept so far need not be measured to the end.
            bound = values[-1] if len(best) == keep else np.inf
            measured = spread(partial(measure, bound), np.array_split(wave, workers))
            values = np.concatenate([values, *measured]).round(_DECIMALS)
            order = np.argsort(values, kind="stable")[:keep]
            best, values = np.concatenate([best, wave])[order], values[order]
            progress(done := done + len(wave), count)
    return best


def _by_shuffle(strata: np.ndarray, folds: int, bound: float, seeds: np.ndarray) -> np.ndarray:
    from outfold.studies.seed_search.shuffle import unevenness_of_seeds

    return unevenness_of_seeds(seeds, strata, folds, bound)


def _by_splitter(
    strata: np.ndarray, splitter: KFold, dataset: Dataset, bound: float, seeds: np.ndarray
) -> np.ndarray:
    """The same chi-square for folds that are no plain shuffle, such as those of groups."""
    share, values = np.bincount(strata) / len(strata), []
    for seed in seeds.tolist():
        cuts = replace(splitter, seed=seed).split(dataset)
        places = [np.searchsorted(dataset.rows, valid) for _, valid in cuts]
        counts = np.array([np.bincount(strata[each], minlength=len(share)) for each in places])
        expected = counts.sum(axis=1, keepdims=True) * share
        values.append(np.sum((counts - expected) ** 2 / expected))
    return np.array(values)
