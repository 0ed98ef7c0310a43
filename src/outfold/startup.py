"""Makes our own processes start and end sooner. A program that imports outfold is left as it is."""

import atexit
import gc
import sys


def collect_less_often() -> None:
    """Importing torch or MLflow makes a million objects, which the collector would scan again and again."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)


def import_lightgbm_alone() -> None:
    """LightGBM spends half a second importing scikit-learn, for wrappers that our models never use."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]  # makes its import fail at once
        try:
            import lightgbm  # noqa: F401
        finally:
            del sys.modules["sklearn"]
