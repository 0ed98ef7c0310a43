"""Tells free text from ids and categories."""

import re
import zlib

import numpy as np
import pandas as pd

_SAMPLE, _FEWEST_TEXTS, _FEWEST_WORDS = 500, 100, 2
# Chinese, Japanese and Thai are written without spaces, so there every three characters count as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{3}|(?<!\S)\W*[^\W\d_]{2}")


def is_free_text(column: pd.Series) -> bool:
    """Whether it has many different values, most of which are several words. An id has no spaces between
    words, and a category has few values."""
    distinct = np.asarray(column.dropna().unique())
    if len(distinct) < _FEWEST_TEXTS:
        return False
    sample = distinct[:: -(-len(distinct) // _SAMPLE)]
    return bool(np.median([len(_WORD.findall(str(text)[:200])) for text in sample]) >= _FEWEST_WORDS)


def marked_lengths(column: pd.Series) -> np.ndarray:
    """Each text's length, and NaN for a blank. A fraction from its checksum tells texts of one length apart,
    so that the search for repeated rows can see a repeated text."""
    places, texts = pd.factorize(column.to_numpy())
    folded = (str(text).strip().casefold().encode(errors="replace") for text in texts)
    return np.array([*(len(text) + zlib.crc32(text) / 2**32 for text in folded), np.nan])[places]
