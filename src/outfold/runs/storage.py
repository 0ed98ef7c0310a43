"""Saves objects as JSON, safetensors and native files. Loading them executes nothing from the folder.

`state.json` holds the tree of objects. Each is a built-in part's tag, or another class's name, and its
attributes, which are set without calling the class. Only outfold's own classes load unless the caller
names others.
"""

import dataclasses
import json
import pkgutil
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import yaml

from outfold.errors import UserError
from outfold.runs import upgrades
from outfold.runs.containers import REBUILD
from outfold.runs.encoding import Encoded, unsavable
from outfold.runs.parts import MOVED, OWN_PACKAGES, PARTS, inherited_tags, path_of

FORMAT = 2
_ARRAYS = "arrays.safetensors"
# What reading cut or garbled content ends in.
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    safetensors.SafetensorError,
    yaml.YAMLError,
    zipfile.BadZipFile,
)


class _Everything(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


# For a folder that this very process has just written.
TRUST_ALL: Collection[str] = _Everything()


def save(value: object, folder: Path) -> None:
    encoded = Encoded.of(value)
    numbered = [_content(each, encoded.foreign) for each in encoded.files]
    files = {f"{number}.bin": each for number, each in enumerate(numbered)}
    files[_ARRAYS] = safetensors.numpy.save(encoded.arrays)
    state = {
        "format": FORMAT,
        "versions": upgrades.versions(),
        "foreign": sorted(encoded.foreign),
        "sizes": [len(each) for each in numbered],
        "checksums": {name: zlib.crc32(each) for name, each in files.items()},
        "value": encoded.tree,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (folder / "state.json").write_text(json.dumps(state), "utf-8")


def load(folder: Path, trust: Collection[str] = ()) -> Any:
    with reading(folder):
        state = {"versions": {}, "checksums": {}} | json.loads((folder / "state.json").read_bytes())
        check_format(state["format"], state["versions"], folder)
        require_trust(state["foreign"], trust)  # names them all at once; each is checked again as it loads
        reader = _Reader(folder, state["sizes"], state["checksums"], trust)
        upgrades.upgrade_parts(state["value"], state["versions"], reader.tags_of)
        return reader.decode(state["value"])


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any sign that the file or folder is damaged into one message."""
    try:
        yield
    except _DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise UserError(
            f"{path} is damaged or incomplete ({reason}). Copy it again, or train again."
        ) from error


def check_format(version: int, part_versions: Mapping[str, int], folder: Path) -> None:
    if version > FORMAT:
        raise UserError(
            f"{folder} has format {version}, and this outfold reads up to {FORMAT}. Upgrade outfold."
        )
    known = upgrades.versions()
    for tag, saved in dict(part_versions).items():
        if saved > known.get(tag, 1):
            raise UserError(f"{folder} has version {saved} of {tag}, from a later outfold. Upgrade outfold.")


def require_trust(names: Collection[str], trust: Collection[str]) -> None:
    if missing := [name for name in names if name not in trust]:
        raise UserError(
            f"This run uses code that is not outfold's own: {', '.join(missing)}. Loading it would run that "
            f"code. If you trust it, add those names to trust, as in trust=[{','.join(missing)}]."
        )


def _content(value: Any, foreign: set[str]) -> bytes:
    """Bytes as they are, and anything else through skops. Adds the types in it that need trust."""
    if isinstance(value, bytes):
        return value
    import skops.io

    try:
        content = skops.io.dumps(value)
        foreign.update(skops.io.get_untrusted_types(data=content))
    except Exception as error:  # it runs the object's own code, which may raise anything
        raise unsavable(f"a {type(value).__name__}", error) from error
    return content


class _Reader:
    def __init__(
        self, folder: Path, sizes: list[int], checksums: dict[str, int], trust: Collection[str]
    ) -> None:
        self._folder, self._sizes, self._checksums, self._trust = folder, sizes, checksums, trust
        self._arrays: dict[str, np.ndarray] = safetensors.numpy.load(self._read(_ARRAYS))
        self._classes: dict[str, Any] = {}

    def tags_of(self, node: dict[str, Any]) -> frozenset[str]:
        return inherited_tags(self._class_of(node))

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(each) for each in value]
        if not isinstance(value, dict):
            return value
        match value:
            case {"state": dict(state)}:
                kind, attributes = self._class_of(value), {key: self.decode(state[key]) for key in state}
                instance = object.__new__(kind)
                if value.get("setstate"):
                    instance.__setstate__(attributes)
                else:
                    vars(instance).update(attributes)
                return instance
            case {"class": _, "member": name}:
                return self._class_of(value)[name]
            case {"tuple": items}:
                return tuple.__new__(self._class_of(value) if "class" in value else tuple, self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"array": name}:
                return self._arrays[name]
            case {"container": name, "of": parts}:
                return REBUILD[name](*self.decode(parts))
            case {"file": int(number)}:
                return self._read_numbered(number)
            case {"skops": int(number)}:
                import skops.io

                unknown = skops.io.get_untrusted_types(data=(content := self._read_numbered(number)))
                require_trust(unknown, self._trust)
                return skops.io.loads(content, trusted=unknown)
        return dict(value)  # only an upgrade writes a bare one

    def _read(self, name: str) -> bytes:
        content = (self._folder / name).read_bytes()
        if name in self._checksums and zlib.crc32(content) != self._checksums[name]:
            raise ValueError(f"{name} is not as it was written")
        return content

    def _read_numbered(self, number: int) -> bytes:
        # Format 1 has only sizes. A booster would load a cut file as a smaller model, or crash.
        if len(content := self._read(f"{number}.bin")) != self._sizes[number]:
            raise ValueError(f"{number}.bin is cut short")
        return content

    def _class_of(self, node: dict[str, Any]) -> Any:
        if "part" in node and node["part"] not in PARTS:
            raise UserError(f"{self._folder} holds a {node['part']}, from a later outfold. Upgrade outfold.")
        path = PARTS[node["part"]] if "part" in node else MOVED.get(node["class"], str(node["class"]))
        if path not in self._classes:
            self._classes[path] = self._import(path)
        return self._classes[path]

    def _import(self, path: str) -> Any:
        own = path.startswith(OWN_PACKAGES) and path not in self._trust
        require_trust([] if own else [path], self._trust)
        try:
            found: Any = pkgutil.resolve_name(path)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The run needs {path}, which cannot be imported here. Run from its project."
            ) from error
        # By its own name, not through a module of ours that happens to import it.
        if own and not (
            isinstance(found, type) and dataclasses.is_dataclass(found) and path_of(found) == path
        ):
            raise ValueError(f"{path} is not a data class of outfold")
        return found
