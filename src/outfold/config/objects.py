"""Builds the object that a config node describes, and refuses keys and values that it would not take."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from outfold.errors import UserError, nearest
from outfold.runs.parts import MOVED

T = TypeVar("T")

_PLAIN: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    str: (str, "text"),
    NoneType: (NoneType, "null"),
}


def resolve_target(node: Mapping[str, Any]) -> Any:
    """The class or function that a node names. A user's file may give an earlier release's path."""
    return pkgutil.resolve_name(MOVED.get(node["_target_"], node["_target_"]))


def import_target(node: Mapping[str, Any], key: str) -> Any:
    """As `resolve_target`, for a node that may be at fault. `key` is where it lies in the config."""
    if "_target_" not in node:
        raise UserError(f"{key} has no _target_. Put one at the top level of its file, under no name.")
    try:
        return resolve_target(node)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{key}._target_={node['_target_']} cannot be imported ({error}).") from error


def settings_of(node: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if name != "_target_"}


def build(node: Mapping[str, Any], key: str) -> Any:
    return call(import_target(node, key), settings_of(node), key)


def call(target: Callable[..., T], settings: Mapping[str, Any], key: str) -> T:
    return target(**checked_arguments(target, settings, key))


def checked_arguments(
    target: Callable[..., Any], settings: Mapping[str, Any], key: str, other_keys: Collection[str] = ()
) -> dict[str, Any]:
    """The settings as the target's keywords. A parameter called `extra` gets those that it does not name.

    `other_keys` are further keys that the node may have, to suggest for a misspelt one.
    """
    parameters = inspect.signature(target).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    arguments: dict[str, Any] = {}
    for name, value in settings.items():
        value = _built(value, f"{key}.{name}")
        if name in parameters:
            _check_value(value, parameters[name].annotation, f"{key}.{name}".lstrip("."))
        if name in parameters or open_ended:
            arguments[name] = value
        elif "extra" in parameters:
            arguments.setdefault("extra", {})[name] = value
        else:
            raise UserError(f"{key} has no key '{name}'. {nearest(name, [*parameters, *other_keys])}")
    try:
        inspect.signature(target).bind(**arguments)
    except TypeError as error:
        raise UserError(f"{key} is {error}. Set it.") from error
    return arguments


def entries_of(group: Mapping[str, Any] | None, key: str) -> dict[str, dict[str, Any]]:
    """An experiment's settings outlive a change of group, so an entry counts only if it has a target."""
    if group and "_target_" in group:
        raise UserError(
            f"A file in conf/{key} has _target_ at its top level. Put it under a name, as in "
            f"mine: {{_target_: {group['_target_']}}}."
        )
    return {
        name: node for name, node in (group or {}).items() if isinstance(node, dict) and "_target_" in node
    }


def _built(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_built(each, key) for each in value]
    return build(value, key) if isinstance(value, dict) and "_target_" in value else value


def _check_value(value: Any, annotation: Any, key: str) -> None:
    """Checks plain types and choices. Anything else is left to the object."""
    allowed = []
    for option in get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]:
        if get_origin(option) is Literal:
            fits, words = value in get_args(option), list(get_args(option))
        elif option in _PLAIN:
            fits, words = isinstance(value, _PLAIN[option][0]), [_PLAIN[option][1]]
        else:
            return
        if fits:
            return
        allowed += words
    raise UserError(f"{key} is '{value}', and must be {' or '.join(allowed)}.")
