"""The commands' jobs, for Python. `outfold.train` and the others are these functions.

In each, `overrides` are as on the command line, and further keywords are keys of `dataset`. What a command
would print as a note comes as a warning.
"""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from outfold.config.composing import Recipe, compose
from outfold.config.overrides import as_override
from outfold.data.schema import Source
from outfold.forecast.request import ForecastRequest
from outfold.runs.predictor import Predictor
from outfold.runs.run import Run
from outfold.studies import evaluate as evaluating
from outfold.studies import train as training

if TYPE_CHECKING:  # the studies are imported by the functions that use them, to keep `train` quick to start
    from outfold.studies.audit.checks import Audit
    from outfold.studies.compare import Compared
    from outfold.studies.explain.explanation import Explanation
    from outfold.studies.futures.analysis import Analysis
    from outfold.studies.seed_search.seed_search import Searched
    from outfold.studies.tune.tune import Tuned

RunOrFolder = Run | str | Path


def train(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> Run:
    """On a DataFrame or a file: `train(frame, ["model=lightgbm"], target="y", group="customer")`."""
    return training.train(compose("train", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def load(folder: str | Path, trust: Collection[str] = ()) -> Run:
    """A finished run. `trust` names the classes of your own that it may import."""
    return Run.open(folder, trust)


def predict(
    run: RunOrFolder,
    table: Source,
    in_sample: bool = False,
    since: str | float | None = None,
    every: int = 1,
    future: Source | None = None,
) -> pd.DataFrame:
    """For a run, or any folder with a saved model. The last three arguments are for forecasts."""
    predictor = run.predictor if isinstance(run, Run) else Predictor.load(run)
    return predictor.predict(table, in_sample, _warn, ForecastRequest(since, every, future))


def evaluate(run: RunOrFolder, table: Source, in_sample: bool = False) -> dict[str, float]:
    """The run's metrics on a labelled table, with their intervals."""
    return evaluating.evaluate(_opened(run), table, in_sample, _warn)


def evaluate_holdout(run: RunOrFolder, frame: pd.DataFrame | None = None) -> dict[str, float]:
    """The same on the rows that `dataset.holdout` set aside. A run from a DataFrame needs it again."""
    ledger = Path(compose("evaluate", []).config["ledger"])
    return evaluating.evaluate_holdout(_opened(run), ledger, _warn, frame)


def compare(runs: Sequence[RunOrFolder], overrides: Sequence[str] = ()) -> "Compared":
    from outfold.studies.compare import compare

    return compare(_on_runs("compare", runs, overrides).config)


def blend(runs: Sequence[RunOrFolder], overrides: Sequence[str] = ()) -> Run:
    from outfold.studies.blend.blend import blend

    return blend(_on_runs("blend", runs, overrides), _warn)


def tune(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Tuned":
    from outfold.studies.tune.tune import tune

    return tune(compose("tune", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def audit(
    table: Source | None = None, overrides: Sequence[str] = (), new: Source | None = None, **dataset: Any
) -> "Audit":
    """`new` holds later rows, to check for drift."""
    from outfold.studies.audit.audit import audit

    return audit(compose("audit", _words(table, overrides, dataset)), _warn, _frame(table), new)


def seed_search(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Searched":
    from outfold.studies.seed_search.seed_search import seed_search

    return seed_search(compose("seed-search", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def analyze(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Analysis":
    from outfold.studies.futures.analyze import analyze, compose_analyze

    return analyze(compose_analyze(_words(table, overrides, dataset)), _warn, _frame(table))


def explain(
    run: RunOrFolder,
    overrides: Sequence[str] = (),
    new: Source | None = None,
    frame: pd.DataFrame | None = None,
) -> "Explanation":
    """Explains `new` rows, or else out-of-fold ones. A run from a DataFrame needs that `frame` again."""
    from outfold.studies.explain.explain import explain

    return explain(_opened(run), compose("explain", overrides).config, _warn, new, frame)[0]


def _words(table: Source | None, overrides: Sequence[str], dataset: dict[str, Any]) -> list[str]:
    chosen = table is None or any(word.startswith("dataset=") for word in overrides)
    keys = dataset | ({"path": table} if isinstance(table, str | Path) else {})
    words = [as_override(f"dataset.{key}", value) for key, value in keys.items()]
    return [*([] if chosen else ["dataset=file"]), *words, *overrides]


def _on_runs(command: str, runs: Sequence[RunOrFolder], overrides: Sequence[str]) -> Recipe:
    folders = [run.folder if isinstance(run, Run) else run for run in runs]
    return compose(command, [as_override("runs", folders), *overrides])


def _frame(table: Source | None) -> pd.DataFrame | None:
    return table if isinstance(table, pd.DataFrame) else None


def _opened(run: RunOrFolder) -> Run:
    return run if isinstance(run, Run) else Run.open(run)


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=2)
