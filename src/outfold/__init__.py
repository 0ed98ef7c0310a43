"""outfold: a research framework for noisy tables and market series."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from outfold.errors import UserError

if TYPE_CHECKING:
    from outfold.api import (
        analyze,
        audit,
        backtest,
        blend,
        compare,
        evaluate,
        evaluate_holdout,
        explain,
        load,
        predict,
        seed_search,
        train,
        tune,
    )
    from outfold.estimators import Classifier, Regressor

# By default an idle OpenMP thread spins for milliseconds, which stalls everything on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
if sys.platform == "darwin":  # for scoring, where no fit sets the threads: see processes.usable_threads
    os.environ.setdefault("OMP_NUM_THREADS", "1")

__all__ = [
    "Classifier",
    "Regressor",
    "UserError",
    "analyze",
    "audit",
    "backtest",
    "blend",
    "compare",
    "evaluate",
    "evaluate_holdout",
    "explain",
    "load",
    "predict",
    "seed_search",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `outfold --help` and worker processes start at once.
    if name in __all__:
        return getattr(import_module("outfold.estimators" if name.istitle() else "outfold.api"), name)
    raise AttributeError(f"module 'outfold' has no attribute '{name}'")


def __dir__() -> list[str]:
    """So that a notebook completes the names."""
    return __all__
