"""Builds the object that a config node describes, and refuses keys and values that it would not take."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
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


def build(node: Mapping[str, Any], key: str) -> Any:
    """`key` is where the node lies in the config, for messages."""
    try:
        target = resolve_target(node)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"{key}._target_={node['_target_']} cannot be imported ({error}).") from error
    return call(target, {name: value for name, value in node.items() if name != "_target_"}, key)


def call(target: Callable[..., T], settings: Mapping[str, Any], key: str) -> T:
    """A target with a parameter called `extra` gets the settings that it does not name there."""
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
            raise UserError(f"{key} has no key '{name}'. {nearest(name, parameters)}")
    try:
        inspect.signature(target).bind(**arguments)
    except TypeError as error:
        raise UserError(f"{key} is {error}. Set it.") from error
    return target(**arguments)


def build_each(group: Mapping[str, Any] | None, key: str) -> dict[str, Any]:
    """An experiment's settings outlive a change of group, so an entry counts only if it has a target."""
    entries = (group or {}).items()
    return {
        name: build(node, f"{key}.{name}")
        for name, node in entries
        if isinstance(node, dict) and "_target_" in node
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
