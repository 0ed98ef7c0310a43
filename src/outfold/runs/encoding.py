"""Turns objects into plain data: a tree for JSON, with arrays and files beside it."""

import copy
import dataclasses
import enum
import sys
from typing import Any, Self

import numpy as np

from outfold.errors import UserError
from outfold.hashing.fingerprint import fingerprint
from outfold.models.probe import PROBE_ATTRIBUTE
from outfold.runs.containers import taken_apart
from outfold.runs.parts import OWN_PACKAGES, inherited_tags, path_of, tag_of

_SCALARS = (type(None), bool, int, float, str)


@dataclasses.dataclass
class Encoded:
    """The tree refers to arrays and files by their number."""

    tree: Any = None
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    files: list[Any] = dataclasses.field(default_factory=list)  # bytes, or an object for skops to write
    foreign: set[str] = dataclasses.field(default_factory=set)  # the classes that loading must trust

    @classmethod
    def of(cls, value: object) -> Self:
        encoded = cls()
        try:
            encoded.tree = encoded._encode(value)
        except RecursionError as error:
            raise unsavable("an object that refers back to itself") from error
        return encoded

    @property
    def is_built_in(self) -> bool:
        """Whether it holds nothing but outfold's own classes and plain values."""
        return not self.foreign and all(isinstance(each, bytes) for each in self.files)

    @property
    def digest(self) -> str:
        """Equal for equal state. An object for skops counts by its class: no two of its files are alike."""
        files = [each if isinstance(each, bytes) else path_of(type(each)) for each in self.files]
        return fingerprint(self.tree, self.arrays, files)

    def _encode(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if type(value) in _SCALARS:
            return value
        kind: type = type(value)
        if tag := tag_of(kind):
            return {"part": tag, "state": self._each(_public_attributes(value))}
        if isinstance(value, enum.Enum):
            return {"class": self._name(type(value)), "member": value.name}
        if isinstance(value, _SCALARS):
            return value
        if isinstance(value, list):
            return [self._encode(each) for each in value]
        if isinstance(value, tuple):
            named = {"class": self._name(type(value))} if _is_foreign_named_tuple(value) else {}
            return named | {"tuple": self._encode(list(value))}
        if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biuf" and value.itemsize <= 8:
            self.arrays[name := str(len(self.arrays))] = np.asarray(value, order="C")
            return {"array": name}
        if isinstance(value, bytes):
            return {"file": self._file(value)}
        try:
            container = taken_apart(value)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise unsavable(f"a {type(value).__name__}", error) from error
        if container is not None:
            return {"container": container[0], "of": self._encode(container[1])}
        if isinstance(value, dict):
            return {"dict": [self._encode([key, each]) for key, each in value.items()]}
        return self._object(value)

    def _object(self, value: Any) -> dict[str, Any]:
        if PROBE_ATTRIBUTE in getattr(value, "__dict__", ()):
            del vars(value := copy.copy(value))[PROBE_ATTRIBUTE]
        if hasattr(value, "get_params") or not hasattr(value, "__dict__") or hasattr(value, "__qualname__"):
            return {"skops": self._file(value)}
        if not hasattr(value, "__setstate__"):
            attributes = vars(value) if _is_of_a_library(type(value)) else _public_attributes(value)
            return {"class": self._name(type(value)), "state": self._each(attributes)}
        # It knows its own state, as a torch module does, and keeps that under names that start with `_`.
        plain = type(value).__reduce__ is object.__reduce__ and not hasattr(value, "__getnewargs__")
        if not plain or not isinstance(state := value.__getstate__(), dict):
            return {"skops": self._file(value)}
        return {"class": self._name(type(value)), "state": self._each(state), "setstate": True}

    def _each(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {name: self._encode(each) for name, each in attributes.items()}

    def _name(self, kind: type) -> str:
        if "<locals>" in (path := path_of(kind)):
            raise unsavable(f"a {kind.__name__}", "its class is defined inside a function")
        if not path.startswith(OWN_PACKAGES) or not dataclasses.is_dataclass(kind):
            self.foreign.add(path)
        return path

    def _file(self, content: Any) -> int:
        self.files.append(content)
        return len(self.files) - 1


def unsavable(what: str, reason: object = None) -> UserError:
    return UserError(
        f"It holds {what}, which cannot be saved{f' ({reason})' if reason else ''}. Keep what it has learned "
        "in arrays, tables or plain values, or start the attribute's name with `_` if predicting does not "
        "need it."
    )


def _public_attributes(value: Any) -> dict[str, Any]:
    """Fields that rest on their class's default count too, so that a new default changes no saved model."""
    fields = [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    attributes = {name: getattr(value, name) for name in fields if hasattr(value, name)} | vars(value)
    return {name: each for name, each in attributes.items() if not name.startswith("_")}


def _is_of_a_library(kind: type) -> bool:
    """Such a class cannot know that names which start with `_` are not saved, so its own are."""
    package = kind.__module__.partition(".")[0]
    released = package in sys.stdlib_module_names or hasattr(sys.modules.get(package), "__version__")
    return released and not inherited_tags(kind)


def _is_foreign_named_tuple(value: tuple) -> bool:
    return hasattr(value, "_fields") and not path_of(type(value)).startswith(OWN_PACKAGES)
