"""Many notes of one kind as one."""

import re
from collections.abc import Iterable

_FEWEST_TO_MERGE, _MOST_NAMED = 3, 20
# What a note is about: a quoted name, or the file's path that opens it.
_NAME = re.compile(r"(?<!\w)'.*?'(?!\w)|^\S+?(?=: | was read as )")
_DETAIL = re.compile(r"\[.*?\]|\d[\d,.]*")


def merge_alike(notes: Iterable[str]) -> list[str]:
    """Of notes that differ only in names and figures, the first stays, and names the others' subjects."""
    kinds: dict[str, list[str]] = {}
    for note in dict.fromkeys(notes):
        kinds.setdefault(_DETAIL.sub("#", _NAME.sub("''", note)), []).append(note)
    return [merged for alike in kinds.values() for merged in _merged(alike)]


def _merged(alike: list[str]) -> list[str]:
    places = zip(*map(_NAME.findall, alike), strict=False)
    subjects = next((names for names in places if len(set(names)) == len(alike)), None)
    if len(alike) < _FEWEST_TO_MERGE or subjects is None:
        return alike
    others = subjects[1:]
    named = ", ".join(others[:_MOST_NAMED]) + (", ..." if len(others) > _MOST_NAMED else "")
    return [f"{alike[0]} Likewise for {len(others):,} more: {named}."]
