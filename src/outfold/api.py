"""The commands' jobs, for Python. `outfold.train` and the others are these functions.

What a command would print as a note comes as a warning, and a mistake raises `outfold.UserError`.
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
from outfold.studies.submission import check_layout, run_of_model, submission

if TYPE_CHECKING:  # the studies are imported by the functions that use them, to keep `train` quick to start
    from outfold.studies.audit.checks import Audit
    from outfold.studies.backtest.result import Backtest
    from outfold.studies.compare import Compared
    from outfold.studies.explain.explanation import Explanation
    from outfold.studies.futures.analysis import Analysis
    from outfold.studies.seed_search.seed_search import Searched
    from outfold.studies.tune.tune import Tuned

RunOrFolder = Run | str | Path


def train(
    table: Source | None = None,
    overrides: Sequence[str] = (),
    from_run: RunOrFolder | None = None,
    **dataset: Any,
) -> Run:
    """Cross-validates the models, blends them, and writes a run folder.

    Parameters
    ----------
    table : a DataFrame or a file's path; None leaves it to the config
    overrides : as on the command line, such as ["model=lightgbm", "seeds=[0,1]"]
    from_run : a `Run` or its folder, whose config and cuts in time replace the defaults, as with from=DIR
    **dataset : keys of `dataset`, such as target="y" and group="customer"

    Returns
    -------
    The finished `Run`.
    """
    if isinstance(from_run, Run):
        from outfold.config.repeating import trusted_names

        overrides = [as_override("trust", trusted_names(from_run)), *overrides]
        from_run = from_run.folder
    if from_run is not None:
        overrides = [as_override("from", from_run), *overrides]
    return training.train(compose("train", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def load(folder: str | Path, trust: Collection[str] = ()) -> Run:
    """Opens a finished run.

    Parameters
    ----------
    folder : the one that `train` wrote
    trust : the dotted names of the classes and functions, other than outfold's own, that it may import

    Returns
    -------
    A `Run`, whose parts are read when they are first used.
    """
    return Run.open(folder, trust)


def predict(
    run: RunOrFolder,
    table: Source,
    in_sample: bool = False,
    since: str | float | None = None,
    every: int = 1,
    future: Source | None = None,
    members: bool = False,
    like: Source | None = None,
    cells: str = "auto",
) -> pd.DataFrame:
    """Scores new rows.

    Parameters
    ----------
    run : a `Run`, or any folder with a saved model; one with classes of your own must come from `load`
    table : a DataFrame or a file's path; columns are matched by name
    in_sample : allow rows that are no later than the training rows
    since : for a forecast, the first origin; by default the table's last date
    every : for a forecast, the dates from one origin to the next
    future : for a forecast, a table of the coming dates, with the columns of `dataset.known`
    members : add each model's own score
    like : a contest's sample submission, whose columns and rows the result takes
    cells : for `like`: "labels", "probabilities", or "auto" to follow the sample and the run's metric

    Returns
    -------
    The scores and the prediction for each row, in order and with a DataFrame's index. A forecast has rows
    only for its origins.
    """
    predictor = run.predictor if isinstance(run, Run) else Predictor.load(run)
    request = ForecastRequest(since, every, future)
    check_layout(like is not None, cells, members)
    if like is None:
        return predictor.predict(table, in_sample, _warn, request, members)
    whole = run if isinstance(run, Run) else run_of_model(run)
    return submission(predictor, whole, table, like, cells, in_sample, _warn, request)


def evaluate(
    run: RunOrFolder,
    table: Source,
    in_sample: bool = False,
    by: str | None = None,
    page: str | Path | None = None,
) -> dict[str, Any]:
    """Measures a run on a labelled table.

    Parameters
    ----------
    run, table, in_sample : as for `predict`; the table must have the target
    by : "week", "month", "quarter" or "year", to measure each one too, and draw decay and drift on a page
    page : that page's path; by default evaluate.html in the run's folder

    Returns
    -------
    Each metric by name, with the ends of an interval as NAME_low and NAME_high. With `by`, also `periods`, a
    dict for each, and `trend`: whether their later half is "worse" or "better", or "cannot tell".
    """
    return evaluating.evaluate(_opened(run), table, in_sample, _warn, evaluating.Breakdown.of(by, page))


def evaluate_holdout(
    run: RunOrFolder, frame: pd.DataFrame | None = None, by: str | None = None, page: str | Path | None = None
) -> dict[str, Any]:
    """As `evaluate`, on the rows that `dataset.holdout` set aside.

    Parameters
    ----------
    run : a `Run` or its folder
    frame : the DataFrame that it was trained on, if it was not trained on a file
    by, page : as for `evaluate`
    """
    ledger = Path(compose("evaluate", []).config["ledger"])
    return evaluating.evaluate_holdout(_opened(run), ledger, _warn, frame, evaluating.Breakdown.of(by, page))


def backtest(
    run: RunOrFolder,
    table: Source | None = None,
    overrides: Sequence[str] = (),
    frame: pd.DataFrame | None = None,
    **keys: Any,
) -> "Backtest":
    """Trades a run's scores, and measures what is left after costs.

    Parameters
    ----------
    run : a `Run` or its folder, trained with a time and a price
    table : later rows for the saved model, as a DataFrame or a file's path; by default, out-of-fold scores
    overrides : of `outfold backtest`
    frame : the DataFrame that the run was trained on, to neutralise its out-of-fold scores
    **keys : the same keys as keywords, such as since="2024-01-01" and cost_bps=10

    Returns
    -------
    The `metrics`, the `returns` at each time, and the `folder` with those and the page.
    """
    from outfold.studies.backtest.backtest import backtest

    config = compose("backtest", [*overrides, *(as_override(*each) for each in keys.items())]).config
    return backtest(_opened(run), config, _warn, config["input"] if table is None else table, frame)


def compare(runs: Sequence[RunOrFolder], overrides: Sequence[str] = ()) -> "Compared":
    """Tests the differences between runs on the rows or dates that they share, with a paired bootstrap.

    Parameters
    ----------
    runs : each a `Run` or its folder
    overrides : of `outfold compare`

    Returns
    -------
    `comparison.standings` has an entry for each run, and `settings` the config keys in which they differ.
    """
    from outfold.studies.compare import compare

    return compare(_on_runs("compare", runs, overrides).config)


def blend(runs: Sequence[RunOrFolder], overrides: Sequence[str] = ()) -> Run:
    """Blends the models of finished runs, without training them again.

    Parameters
    ----------
    runs : each a `Run` or its folder, all with the same rows and folds
    overrides : of `outfold blend`

    Returns
    -------
    A new `Run`.
    """
    from outfold.studies.blend.blend import blend

    return blend(_on_runs("blend", runs, overrides), _warn)


def tune(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Tuned":
    """Searches the settings, and checks the winner on rows that the search never saw.

    Parameters
    ----------
    table, overrides, **dataset : as for `train`, with the keys of `outfold tune`, such as "trials=60"

    Returns
    -------
    The winner's `settings` and `experiment` file, the `trials`, and the `check` against the defaults.
    """
    from outfold.studies.tune.tune import tune

    return tune(compose("tune", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def audit(
    table: Source | None = None, overrides: Sequence[str] = (), new: Source | None = None, **dataset: Any
) -> "Audit":
    """Looks for leaks, for folds that would flatter the score, and for drift.

    Parameters
    ----------
    table, overrides, **dataset : as for `train`
    new : later rows, to check for drift

    Returns
    -------
    The `findings`, of which `leaks` are the grave ones. `as_dict()` gives it all as plain data.
    """
    from outfold.studies.audit.audit import audit

    return audit(compose("audit", _words(table, overrides, dataset)), _warn, _frame(table), new)


def seed_search(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Searched":
    """Searches the seed of the folds, and checks the winner on rows that the search never saw.

    Parameters
    ----------
    table, overrides, **dataset : as for `train`, with the keys of `outfold seed-search`

    Returns
    -------
    The winner's `run`, and its `check`.
    """
    from outfold.studies.seed_search.seed_search import seed_search

    return seed_search(compose("seed-search", _words(table, overrides, dataset)), _warn, frame=_frame(table))


def analyze(table: Source | None = None, overrides: Sequence[str] = (), **dataset: Any) -> "Analysis":
    """Analyses a table of futures contracts.

    Parameters
    ----------
    table, overrides, **dataset : as for `train`, with the keys of `outfold analyze`

    Returns
    -------
    `tables` has each analysis's DataFrames by name, and `lacking` says why any did not run.
    """
    from outfold.studies.futures.analyze import analyze, compose_analyze

    return analyze(compose_analyze(_words(table, overrides, dataset)), _warn, _frame(table))


def explain(
    run: RunOrFolder,
    overrides: Sequence[str] = (),
    new: Source | None = None,
    frame: pd.DataFrame | None = None,
) -> "Explanation":
    """Shares each row's score out among the columns, as Shapley values.

    Parameters
    ----------
    run : a `Run` or its folder
    overrides : of `outfold explain`
    new : the rows to explain; by default out-of-fold ones
    frame : the DataFrame that the run was trained on, if it was not trained on a file

    Returns
    -------
    `values` has a row for each explained row, and `errors` their standard errors.
    """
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
