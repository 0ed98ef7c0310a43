"""Counts the word and character n-grams of many texts at once, by hashing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Saved models hold these hashes, so nothing here may ever change.
_BITS = 20
BUCKETS = 2 << _BITS  # the first half for words and pairs of words, and the second for characters
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SHORTEST, _LONGEST = 2, 5  # characters


def count_ngrams(texts: Sequence[str]) -> "csr_array":
    """(texts, BUCKETS) counts. Letter case and the kind and amount of white space make no difference."""
    from scipy.sparse import csr_array

    padded = [f" {' '.join(text.casefold().split())} " for text in texts]
    characters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<U1")
    row = np.repeat(np.arange(len(texts), dtype=np.uint64), [len(text) for text in padded])
    codes = characters.view(np.uint32).astype(np.uint64)
    words, first = _words(codes, np.strings.isalnum(characters))
    keys = np.concatenate(
        [*_keys(words, row[first], 1, 2, half=0), *_keys(codes, row, _SHORTEST, _LONGEST, half=1)]
    )
    keys, counts = np.unique(keys, return_counts=True)
    starts = keys.searchsorted(np.arange(len(texts) + 1, dtype=np.uint64) * np.uint64(BUCKETS))
    buckets = (keys & np.uint64(BUCKETS - 1)).astype(np.int32)
    return csr_array((counts.astype(np.float32), buckets, starts.astype(np.int32)), (len(texts), BUCKETS))


def _words(codes: np.ndarray, in_word: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each run of letters and digits, and where it starts. The first character is a space."""
    first = np.flatnonzero(in_word[1:] & ~in_word[:-1]) + 1
    at = np.flatnonzero(in_word)
    starts = at.searchsorted(first)
    place = at - np.repeat(first, np.diff(starts, append=len(at)))
    powers = np.cumprod(np.full(place.max(initial=0) + 1, _MULTIPLIER))
    hashes = np.add.reduceat(codes[at] * powers[place], starts)
    return hashes ^ (hashes >> np.uint64(32)), first


def _keys(items: np.ndarray, row: np.ndarray, shortest: int, longest: int, half: int) -> list[np.ndarray]:
    """The row and the bucket, as one number, of each run of `items` that lies within one row."""
    keys, hashes, start = [], items * _MULTIPLIER, row * np.uint64(BUCKETS) + np.uint64(half << _BITS)
    for length in range(1, longest + 1):
        if length >= shortest:
            within = row[: len(hashes)] == row[length - 1 :]
            keys.append((start[: len(hashes)] + (hashes >> np.uint64(64 - _BITS)))[within])
        hashes = (hashes[:-1] + items[length:]) * _MULTIPLIER
    return keys
