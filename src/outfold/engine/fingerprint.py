"""Hashes objects by their content and by the code that gives them their behaviour."""

import hashlib
import inspect
import pickle
import sys
import sysconfig
import uuid
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

_LIBRARIES = ("lightgbm", "xgboost", "torch", "scikit-learn", "scipy", "numpy", "pandas", "statsforecast")
_PACKAGE = Path(__file__).parents[1]


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    hasher = _Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    hasher.fast = True  # without the memo, equal objects give equal bytes
    hasher.dump(parts)
    return digest.hexdigest()[:32]


@cache
def code_version() -> str:
    """Changes with any source file of outfold, and with the libraries that train."""
    sources = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))]
    return fingerprint(sources, [metadata.version(name) for name in _LIBRARIES], sys.version_info[:2])


class _Hasher(pickle.Pickler):
    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, np.ndarray) and obj.dtype.kind in "biuf":
            return f"{obj.dtype} {obj.shape} {hashlib.sha256(np.ascontiguousarray(obj).data).hexdigest()}"
        if isinstance(obj, pd.DataFrame):
            return repr(list(obj)), pd.util.hash_pandas_object(obj).to_numpy()
        if isinstance(obj, type | FunctionType):
            return f"{obj.__module__}.{obj.__qualname__} {_version_of(obj.__module__)}"
        return None


def _version_of(name: str) -> str:
    """A library's version; for the user's module, its source and that of their modules which it uses."""
    module = sys.modules[name]
    if not _is_users(module):
        return str(getattr(sys.modules[name.partition(".")[0]], "__version__", ""))
    seen, waiting = {}, [module]
    while waiting:
        module = waiting.pop()
        seen[module.__name__] = _source_when_first_seen(module)
        used = {inspect.getmodule(each) for each in vars(module).values()}
        waiting += [each for each in used if each and each.__name__ not in seen and _is_users(each)]
    return hashlib.sha256(repr(sorted(seen.items())).encode()).hexdigest()


def _is_users(module: ModuleType) -> bool:
    top = sys.modules[module.__name__.partition(".")[0]]
    if top.__name__ == "outfold" or top.__name__ in sys.stdlib_module_names:
        return False
    installed = str(getattr(module, "__file__", None)).startswith(sysconfig.get_path("purelib"))
    return not (installed and hasattr(top, "__version__"))


def _source_when_first_seen(module: ModuleType) -> bytes:
    # A notebook's code cannot be read, so what it trains is never reused.
    path = Path(getattr(module, "__file__", None) or "")
    return _read_once(path, id(module.__spec__)) if path.is_file() else uuid.uuid4().bytes


@cache
def _read_once(path: Path, load: int) -> bytes:
    """An edit counts from the module's next import or reload, as it does for the code that runs."""
    return path.read_bytes()
