"""NumPy's legacy shuffle, compiled, so that a seed can be given up before its shuffle is complete.

`RandomState(seed).shuffle` settles the positions from the last to the first, and scikit-learn's folds are
runs of positions. So the last fold is known after a fifth of the work, and it rules most seeds out. With
RandomState itself, `seed-search model=lightgbm` on 3,000 rows takes half as long again.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit

_WORDS, _OFFSET = 624, 397  # of the Mersenne Twister, MT19937


def _compiled(function: Callable[..., Any]) -> Any:
    """Compiles on first use, and keeps the machine code if Numba has a folder that it can write to."""
    dispatcher: Any = njit(function)
    with suppress(RuntimeError):  # a read-only install and home
        dispatcher.enable_caching()
    return dispatcher


@_compiled
def unevenness_of_seeds(seeds: np.ndarray, strata: np.ndarray, folds: int, bound: float) -> np.ndarray:
    """Pearson's chi-square of fold against stratum, or infinity once it is sure to exceed `bound`."""
    rows, totals = len(strata), np.bincount(strata)
    state, words = np.empty(_WORDS, np.uint32), np.empty(_WORDS, np.uint32)
    shuffled, in_fold, left = strata.copy(), totals.copy(), totals.copy()
    share, values = totals / rows, np.empty(len(seeds))
    for number, seed in enumerate(seeds):
        _seed(state, seed)
        _copy(strata, shuffled)
        _copy(totals, left)
        used, place, settled = _WORDS, rows - 1, 0.0
        for fold in range(folds - 1, 0, -1):
            start, end = fold * (rows // folds) + min(fold, rows % folds), place + 1
            used = _settle(shuffled, place, start, state, words, used)
            in_fold[:], place = 0, start - 1
            for at in range(start, end):
                in_fold[shuffled[at]] += 1
            for stratum in range(len(totals)):
                left[stratum] -= in_fold[stratum]
            settled += _chi_square(in_fold, end - start, share)
            # Splitting the rows that are left can only add to this. At the end they are the first fold.
            values[number] = settled + _chi_square(left, start, share)
            if values[number] > bound:
                values[number] = np.inf
                break
    return values


@_compiled
def _settle(
    shuffled: np.ndarray, place: int, start: int, state: np.ndarray, words: np.ndarray, used: int
) -> int:
    """Fisher and Yates's swaps from `place` down to `start`. Returns how many of the words are used up."""
    mask = 1
    while mask < place:
        mask = 2 * mask + 1
    while place >= start:
        if used == _WORDS:
            _next_words(state, words)
            used = 0
        # NumPy draws again if a draw is too large. A swap in place does that without a branch to mispredict.
        draw = words[np.uint64(used)] & mask
        here, there = np.uint64(place), np.uint64(min(draw, place))
        shuffled[here], shuffled[there] = shuffled[there], shuffled[here]
        place -= draw <= place
        used += 1
        if place <= mask >> 1:
            mask >>= 1
    return used


@_compiled
def _seed(state: np.ndarray, seed: int) -> None:
    for at in range(_WORDS):
        state[at] = seed
        seed = (1812433253 * (seed ^ (seed >> 30)) + at + 1) & 0xFFFFFFFF


@_compiled
def _next_words(state: np.ndarray, words: np.ndarray) -> None:
    # In three parts, so that no index wraps round and the loops vectorise.
    for at in range(_WORDS - _OFFSET):
        state[at] = _twist(state[at], state[at + 1], state[at + _OFFSET])
    for at in range(_OFFSET - 1):
        ahead = at + _WORDS - _OFFSET
        state[ahead] = _twist(state[ahead], state[ahead + 1], state[at])
    state[-1] = _twist(state[-1], state[0], state[_OFFSET - 1])
    for at in range(_WORDS):
        word = state[at] ^ (state[at] >> 11)
        word ^= (word << 7) & 0x9D2C5680
        word ^= (word << 15) & 0xEFC60000
        words[at] = word ^ (word >> 18)


@_compiled
def _twist(word: int, following: int, far: int) -> int:
    joined = (word & 0x80000000) | (following & 0x7FFFFFFF)
    return far ^ (joined >> 1) ^ ((joined & 1) * 0x9908B0DF)


@_compiled
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for at in range(len(source)):  # Numba's slice assignment is slower, to compile and to run
        target[at] = source[at]


@_compiled
def _chi_square(counts: np.ndarray, rows: int, share: np.ndarray) -> float:
    total = 0.0
    for stratum in range(len(counts)):
        total += (counts[stratum] - rows * share[stratum]) ** 2 / (rows * share[stratum])
    return total
