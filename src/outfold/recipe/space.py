"""From the `space` config to the settings that a search changes, and back into a config."""

import copy
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from outfold.errors import UserError, nearest
from outfold.recipe.objects import call
from outfold.studies.tune.space import Choices, Range, Space

# The other keys change the rows, the folds or the yardstick, so their trials could not be compared.
_SEARCHABLE = ("model", "features", "weights", "blender", "decision")


def space_of(config: Mapping[str, Any], models: Collection[str], fixed: Collection[str]) -> Space:
    """Without the entries for models and feature steps that are not in the run, and for `fixed` keys."""
    present = {"model": models, "features": config["features"]}
    space: Space = {}
    for key, values in _entries(config.get("space") or {}, ""):
        group, name, *rest = [*key.split("."), ""]
        if group not in _SEARCHABLE:
            raise UserError(f"space.{key}: '{group}' cannot be searched. {nearest(group, _SEARCHABLE)}")
        if not (rest[:-1] if group in present else name):
            raise UserError(f"space.{key} names no setting. Write it like space.model.lightgbm.num_leaves.")
        if key not in fixed and name in present.get(group, [name]):
            space[key] = Choices(values) if isinstance(values, list) else call(Range, values, f"space.{key}")
            space[key].check(f"space.{key}")
    if not space:
        raise UserError(
            f"The space has nothing to search for {', '.join(models)}. Add a range, as in "
            f"'+space.model.{next(iter(models))}.SETTING={{low:1,high:9}}', or a file to conf/space."
        )
    return space


def with_settings(config: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    changed = copy.deepcopy(dict(config))
    for key, value in settings.items():
        *path, last = key.split(".")
        node: Any = changed
        for step in path:
            if not isinstance(node := node.get(step), dict):
                raise UserError(f"space.{key}: the config has no group of settings '{step}'. Check the key.")
        node[last] = value
    return changed


def _entries(node: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if isinstance(value, list) or (isinstance(value, dict) and {"low", "high"} & value.keys()):
            yield f"{prefix}{name}", value
        elif isinstance(value, dict):
            yield from _entries(value, f"{prefix}{name}.")
        elif value is not None:
            raise UserError(
                f"space.{prefix}{name} is '{value}'. Give a range such as {{low:1,high:9}}, a list of "
                "choices, or null."
            )
