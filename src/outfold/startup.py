"""Makes our own processes start and end sooner. A program that imports outfold is left as it is."""

import atexit
import gc


def collect_less_often() -> None:
    """Importing torch or MLflow makes a million objects, which the collector would scan again and again."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
