"""Dotted keys, as overrides spell them."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from outfold.errors import UserError


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def key_of(word: str) -> str:
    return word.lstrip("+~").partition("=")[0]


def with_settings(config: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the config, with the value of each dotted key in `settings` replaced."""
    changed = copy.deepcopy(dict(config))
    for key, value in settings.items():
        *path, last = key.split(".")
        node: Any = changed
        for step in path:
            if not isinstance(node := node.get(step), dict):
                raise UserError(f"space.{key}: the config has no group of settings '{step}'. Check the key.")
        node[last] = value
    return changed
