"""Hashes objects by their content and by the code that gives them their behaviour."""

import hashlib
import pickle
import pkgutil
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from outfold.hashing.sources import prefixes, version_of
from outfold.metrics.catalogue import user_function
from outfold.models.iterative import Iterative

_LIBRARIES = ("lightgbm", "xgboost", "torch", "scikit-learn", "scipy", "numpy", "pandas", "statsforecast")
_PACKAGE = Path(__file__).parents[1]
# These run after the fits, or only make the tables and settings that a fit's key holds by content.
# A module that is not listed counts as one that can change a fit.
OUTSIDE_FITS = (
    "api",
    "blending",
    "commands",
    "config",
    "engine.cross_validation",
    "engine.ensemble",
    "engine.experiment",
    "engine.notes",
    "engine.scoring",
    "engine.screening",
    "engine.validation",
    "estimators",
    "forecast.breakdown",
    "forecast.fusion",
    "forecast.intervals",
    "forecast.predictor",
    "forecast.request",
    "metrics.bootstrap",
    "notebook",
    "report",
    "runs",
    "studies",
    "tracking",
)


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    hasher = _Hasher(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    hasher.fast = True  # without the memo, equal objects give equal bytes
    hasher.dump(parts)
    return digest.hexdigest()[:32]


@cache
def code_version() -> str:
    """Changes with any source file of outfold, and with the libraries that train."""
    return _version_of_files(_PACKAGE.rglob("*.py"))


@cache
def fit_code_version() -> str:
    """As `code_version`, but only with the source files that can change a fit."""
    return _version_of_files(
        path
        for path in _PACKAGE.rglob("*.py")
        if set(prefixes(".".join(path.relative_to(_PACKAGE).with_suffix("").parts))).isdisjoint(OUTSIDE_FITS)
    )


def _version_of_files(paths: Iterable[Path]) -> str:
    sources = [path.read_bytes() for path in sorted(paths)]
    return fingerprint(sources, _library_versions(), sys.version_info[:2])


@cache
def _library_versions() -> tuple[str, ...]:
    """Without the build, as in 2.13.0+cpu, so that a laptop can send work to machines with GPUs."""
    return tuple(metadata.version(name).partition("+")[0] for name in _LIBRARIES)


class _Hasher(pickle.Pickler):
    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, np.ndarray) and obj.dtype.kind in "biuf":
            return f"{obj.dtype} {obj.shape} {hashlib.sha256(np.ascontiguousarray(obj).data).hexdigest()}"
        if isinstance(obj, pd.DataFrame):
            return repr(list(obj)), pd.util.hash_pandas_object(obj).to_numpy()
        if isinstance(obj, type | FunctionType):
            return f"{obj.__module__}.{obj.__qualname__} {version_of(obj.__module__)}"
        if isinstance(obj, Iterative) and (path := user_function(obj.stop_on)):
            return type(obj), vars(obj), _version_of_function(path)
        return None


def _version_of_function(path: str) -> str:
    """For a function that a setting holds only by its dotted path."""
    pkgutil.resolve_name(path)
    return version_of([name for name in prefixes(path.replace(":", ".")) if name in sys.modules][-1])
