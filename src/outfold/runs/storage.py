"""Saves objects as JSON, safetensors and native files. Loading them executes nothing from the folder.

`state.json` holds the tree of objects. Each is a class's name and its attributes, which are set
without calling the class. Only outfold's own data classes load unless the caller names others.
"""

import dataclasses
import json
import pkgutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from outfold.errors import UserError

FORMAT = 1
_OWN_PACKAGES = tuple(
    f"outfold.{name}."
    for name in ("blending", "data", "engine", "features", "metrics", "models", "runs", "splitters", "tasks")
)


class _Everything(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


# For a folder that this very process has just written.
TRUST_ALL: Collection[str] = _Everything()


def save(value: object, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    writer = _Writer(folder)
    state = {
        "format": FORMAT,
        "value": writer.encode(value),
        "sizes": writer.sizes,
        "foreign": sorted(writer.foreign),
    }
    (folder / "arrays.safetensors").write_bytes(safetensors.numpy.save(writer.arrays))
    (folder / "state.json").write_text(json.dumps(state), "utf-8")


def load(folder: Path, trust: Collection[str] = ()) -> Any:
    try:
        state = json.loads((folder / "state.json").read_bytes())
        check_format(state["format"], folder)
        require_trust(state["foreign"], trust)  # names them all at once; each is checked again as it loads
        arrays = safetensors.numpy.load_file(folder / "arrays.safetensors")
        return _Reader(folder, arrays, state["sizes"], trust).decode(state["value"])
    except (OSError, ValueError, LookupError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{folder} is damaged or incomplete ({error}). Copy it again, or train again."
        ) from error


def check_format(version: int, folder: Path) -> None:
    if version > FORMAT:
        raise UserError(
            f"{folder} has format {version}, and this outfold reads up to {FORMAT}. Upgrade outfold."
        )


def require_trust(names: Collection[str], trust: Collection[str]) -> None:
    if missing := [name for name in names if name not in trust]:
        raise UserError(
            f"This run uses code that is not outfold's own: {', '.join(missing)}. Loading it would run that "
            f"code. If you trust it, add those names to trust, as in trust=[{','.join(missing)}]."
        )


@dataclasses.dataclass
class _Writer:
    folder: Path
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    sizes: list[int] = dataclasses.field(default_factory=list)  # of the files 0.bin, 1.bin, ...
    foreign: set[str] = dataclasses.field(default_factory=set)

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [self.encode(each) for each in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, dict):
            return {"dict": [self.encode([key, each]) for key, each in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            self.arrays[name := str(len(self.arrays))] = np.asarray(value, order="C")
            return {"array": name}
        if isinstance(value, bytes):
            return {"file": self._write(value)}
        if hasattr(value, "get_params") or not hasattr(value, "__dict__") or hasattr(value, "__qualname__"):
            import skops.io

            self.foreign.update(skops.io.get_untrusted_types(data=(content := skops.io.dumps(value))))
            return {"skops": self._write(content)}
        if not (name := f"{type(value).__module__}.{type(value).__qualname__}").startswith(_OWN_PACKAGES):
            self.foreign.add(name)
        state = {key: self.encode(each) for key, each in vars(value).items() if not key.startswith("_")}
        return {"class": name, "state": state}

    def _write(self, content: bytes) -> int:
        self.sizes.append((self.folder / f"{len(self.sizes)}.bin").write_bytes(content))
        return len(self.sizes) - 1


@dataclasses.dataclass
class _Reader:
    folder: Path
    arrays: dict[str, np.ndarray]
    sizes: list[int]
    trust: Collection[str]
    classes: dict[str, type] = dataclasses.field(default_factory=dict)

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(each) for each in value]
            case {"class": name, "state": state}:
                instance: object = object.__new__(self._class(name))
                vars(instance).update({key: self.decode(each) for key, each in state.items()})
                return instance
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"array": name}:
                return self.arrays[name]
            case {"file": int(number)}:
                return self._read(number)
            case {"skops": int(number)}:
                import skops.io

                unknown = skops.io.get_untrusted_types(data=(content := self._read(number)))
                require_trust(unknown, self.trust)
                return skops.io.loads(content, trusted=unknown)
        return value

    def _read(self, number: int) -> bytes:
        content = (self.folder / f"{number}.bin").read_bytes()
        if len(content) != self.sizes[number]:  # a booster would load a cut file as a smaller model, or crash
            raise ValueError(f"{number}.bin is cut short")
        return content

    def _class(self, name: str) -> type:
        if name not in self.classes:
            own = name.startswith(_OWN_PACKAGES)
            require_trust([] if own else [name], self.trust)
            try:
                found: Any = pkgutil.resolve_name(name)
            except (ImportError, AttributeError) as error:
                raise UserError(
                    f"The run needs {name}, which cannot be imported here. Run from its project."
                ) from error
            # By its own name, not through a module of ours that happens to import it.
            if own and not (
                f"{found.__module__}.{found.__name__}" == name and dataclasses.is_dataclass(found)
            ):
                raise ValueError(f"{name} is not a data class of outfold")
            self.classes[name] = found
        return self.classes[name]
