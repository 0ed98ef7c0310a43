"""MLflow refuses most punctuation in keys, and long ones."""

import hashlib
import re
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

_LONGEST = 250
_WORDS = {"@": "at", "+": "plus", "%": "percent", "=": "is", "/": "per", "*": "times", "&": "and"}


def safe_key(key: str) -> str:
    """Spells each symbol, by a word or its code in hex, so that keys that differ in one stay apart."""
    spelt = re.sub(r"[^\w.\- ]", lambda sign: f"_{_WORDS.get(sign[0], f'{ord(sign[0]):x}')}_", key)
    return spelt if len(spelt) <= _LONGEST else _with_hash(spelt, key)


def with_safe_keys(values: Mapping[str, T]) -> dict[str, T]:
    """Where a@b would take the key of a_at_b, it gets a hash."""
    safe = {key: value for key, value in values.items() if safe_key(key) == key}
    for key, value in values.items():
        if (spelt := safe_key(key)) != key:
            safe[_with_hash(spelt, key) if spelt in safe else spelt] = value
    return safe


def _with_hash(spelt: str, key: str) -> str:
    return f"{spelt[: _LONGEST - 9]}_{hashlib.sha256(key.encode()).hexdigest()[:8]}"
