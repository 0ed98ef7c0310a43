"""outfold: a research framework for noisy tables and market series."""

import os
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

# By default an idle OpenMP thread spins for milliseconds, which stalls everything on a busy machine.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

__all__ = [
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
        return getattr(import_module("outfold.api"), name)
    raise AttributeError(f"module 'outfold' has no attribute '{name}'")
