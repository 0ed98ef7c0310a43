"""The commands' jobs, for Python. `outfold.train` and the others are these functions."""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.data.schema import Source
from outfold.recipe import evaluating, training
from outfold.recipe.composing import compose
from outfold.recipe.overrides import as_override
from outfold.runs.forecasting import Outlook
from outfold.runs.predictor import Predictor
from outfold.runs.run import Run


def train(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> Run:
    """Train on a DataFrame or a file. Keywords are keys of `dataset`; overrides are as on the command line.

    >>> run = outfold.train(frame, target="y", group="customer", overrides=["model=lightgbm"])
    """
    frame = table if isinstance(table, pd.DataFrame) else None
    words = (
        [] if table is None or any(word.startswith("dataset=") for word in overrides) else ["dataset=file"]
    )
    if frame is None and table is not None:
        dataset["path"] = table
    words += [as_override(f"dataset.{key}", value) for key, value in dataset.items()]
    return training.train(compose("train", [*words, *overrides]), _warn, frame=frame)


def load(folder: str | Path, trust: Collection[str] = ()) -> Run:
    """A finished run. `trust` names the classes of your own that it may import."""
    return Run.open(folder, trust)


def predict(
    run: Run | str | Path,
    table: Source,
    in_sample: bool = False,
    since: str | float | None = None,
    every: int = 1,
    future: Source | None = None,
) -> pd.DataFrame:
    """For a run, or any folder with a saved model. Each repair to the input gives a warning."""
    predictor = run.predictor if isinstance(run, Run) else Predictor.load(run)
    return predictor.predict(table, in_sample, _warn, Outlook(since, every, future))


def evaluate(run: Run | str | Path, table: Source, in_sample: bool = False) -> dict[str, float]:
    """The run's metrics on a labelled table, with their intervals."""
    return evaluating.evaluate(_opened(run), table, in_sample, _warn)


def evaluate_holdout(run: Run | str | Path, frame: pd.DataFrame | None = None) -> dict[str, float]:
    """The same on the rows that `dataset.holdout` set aside. A run from a DataFrame needs it again."""
    return evaluating.evaluate_holdout(
        _opened(run), Path(compose("evaluate", []).config["ledger"]), _warn, frame
    )


def _opened(run: Run | str | Path) -> Run:
    return run if isinstance(run, Run) else Run.open(run)


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=2)
