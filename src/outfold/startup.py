"""Makes our own processes start and end sooner. A program that imports outfold is left as it is."""

import atexit
import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_is_own_process = False
_importing = threading.Lock()


def take_over_process() -> None:
    """For the `outfold` program, which ends with its command, and for workers."""
    global _is_own_process
    _is_own_process = True
    collect_less_often()


def is_own_process() -> bool:
    return _is_own_process


def collect_less_often() -> None:
    """Importing torch or MLflow makes a million objects, which the collector would scan again and again."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports: in the `outfold` program, the collector never scans what is made inside."""
    if not _is_own_process:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@cache
def lightgbm_core() -> Any:
    """LightGBM as it is where scikit-learn is not installed, whose import takes longer than a small run.

    Only in our own processes. The module is ours alone: a later `import lightgbm` gets a whole one.
    """
    with _importing:
        if not _is_own_process or "lightgbm" in sys.modules or "sklearn" in sys.modules:
            return importlib.import_module("lightgbm")
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            return importlib.import_module("lightgbm")
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] in ("lightgbm", "sklearn")]:
                del sys.modules[name]
