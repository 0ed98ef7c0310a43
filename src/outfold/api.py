"""The commands' jobs, for Python. `outfold.train` and the others are these functions.

A table is a file's path, a DataFrame of pandas or Polars, an Arrow table, or an array of (rows, columns).
What a command would print as a note comes as a warning, and a mistake raises `outfold.UserError`.
"""

import sys
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from outfold import notebook
from outfold.config.arguments import as_words, words_and_frame
from outfold.config.composing import Recipe, compose
from outfold.config.overrides import as_override
from outfold.data.frames import TableLike, as_column, as_frame, as_source
from outfold.data.schema import Source
from outfold.errors import UserError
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
Target = str | ArrayLike | None


def train(
    table: TableLike | None = None,
    y: Target = None,
    overrides: Sequence[str] = (),
    from_run: RunOrFolder | None = None,
    **keys: Any,
) -> Run:
    """Cross-validates the models, blends them, and writes a run folder.

    Parameters
    ----------
    table : a table or a file's path; None leaves it to the config
    y : the target's column by name, or its value for each row. The overrides may come here in its place
    overrides : as on the command line, such as ["model=lightgbm", "seeds=[0,1]"]
    from_run : a `Run` or its folder, whose config and cuts in time replace the defaults, as with from=DIR
    **keys : those of `dataset`, such as group="customer", and the command's others, such as model="linear".
        A role takes a column's name, or its value for each row

    Returns
    -------
    The finished `Run`.
    """
    words, frame = words_and_frame("train", table, y, overrides, keys)
    if isinstance(from_run, Run):
        from outfold.config.repeating import trusted_names

        words = [as_override("trust", trusted_names(from_run)), *words]
        from_run = from_run.folder
    if from_run is not None:
        words = [as_override("from", from_run), *words]
    with notebook.progress("fits") as progress:
        return training.train(compose("train", words), _warn, progress, frame)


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
    table: TableLike,
    in_sample: bool = False,
    since: str | float | None = None,
    every: int = 1,
    future: TableLike | None = None,
    members: bool = False,
    like: TableLike | None = None,
    cells: str = "auto",
) -> pd.DataFrame:
    """Scores new rows.

    Parameters
    ----------
    run : a `Run`, or any folder with a saved model; one with classes of your own must come from `load`
    table : a table or a file's path; columns are matched by name, and an array's by position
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
    source, request = (
        as_source(table, predictor.schema.inputs),
        ForecastRequest(since, every, _source(future)),
    )
    check_layout(like is not None, cells, members)
    if like is None:
        return predictor.predict(source, in_sample, _warn, request, members)
    whole = run if isinstance(run, Run) else run_of_model(run)
    return submission(predictor, whole, source, as_source(like), cells, in_sample, _warn, request)


def evaluate(
    run: RunOrFolder,
    table: TableLike,
    in_sample: bool = False,
    by: str | None = None,
    page: str | Path | None = None,
    y: ArrayLike | None = None,
) -> dict[str, Any]:
    """Measures a run on a labelled table.

    Parameters
    ----------
    run, table, in_sample : as for `predict`; the table must have the target, unless `y` is given
    by : "week", "month", "quarter" or "year", to measure each one too, and draw decay and drift on a page
    page : that page's path; by default evaluate.html in the run's folder
    y : the target's value for each row

    Returns
    -------
    Each metric by name, with the ends of an interval as NAME_low and NAME_high. With `by`, also `periods`, a
    dict for each, and `trend`: whether their later half is "worse" or "better", or "cannot tell".
    """
    if hasattr(in_sample, "__len__"):
        raise UserError("The third argument is in_sample. Give the target as evaluate(run, X, y=y).")
    run, breakdown = _opened(run), evaluating.Breakdown.of(by, page)
    source = as_source(table, run.predictor.schema.inputs) if y is None else _with_target(run, table, y)
    return evaluating.evaluate(run, source, in_sample, _warn, breakdown)


def evaluate_holdout(
    run: RunOrFolder,
    frame: TableLike | None = None,
    by: str | None = None,
    page: str | Path | None = None,
    y: ArrayLike | None = None,
) -> dict[str, Any]:
    """As `evaluate`, on the rows that `dataset.holdout` set aside.

    Parameters
    ----------
    run : a `Run` or its folder
    frame : the table that it was trained on, if it was not trained on a file
    by, page, y : as for `evaluate`
    """
    ledger = Path(compose("evaluate", []).config["ledger"])
    run, breakdown = _opened(run), evaluating.Breakdown.of(by, page)
    return evaluating.evaluate_holdout(run, ledger, _warn, _with_target(run, frame, y), breakdown)


def backtest(
    run: RunOrFolder,
    table: TableLike | None = None,
    overrides: Sequence[str] = (),
    frame: TableLike | None = None,
    **keys: Any,
) -> "Backtest":
    """Trades a run's scores, and measures what is left after costs.

    Parameters
    ----------
    run : a `Run` or its folder, trained with a time and a price
    table : later rows for the saved model, as a table or a file's path; by default, out-of-fold scores
    overrides : of `outfold backtest`
    frame : the table that the run was trained on, to neutralise its out-of-fold scores
    **keys : the same keys as keywords, such as since="2024-01-01" and cost_bps=10

    Returns
    -------
    The `metrics`, the `returns` at each time, and the `folder` with those and the page.
    """
    from outfold.studies.backtest.backtest import backtest

    config = compose("backtest", as_words(overrides, keys)).config
    source = config["input"] if table is None else as_source(table)
    return backtest(_opened(run), config, _warn, source, _frame(frame))


def compare(runs: Sequence[RunOrFolder], overrides: Sequence[str] = (), **keys: Any) -> "Compared":
    """Tests the differences between runs on the rows or dates that they share, with a paired bootstrap.

    Parameters
    ----------
    runs : each a `Run` or its folder
    overrides, **keys : of `outfold compare`, such as metric="auc"

    Returns
    -------
    `comparison.standings` has an entry for each run, and `settings` the config keys in which they differ.
    """
    from outfold.studies.compare import compare

    return compare(_on_runs("compare", runs, overrides, keys).config)


def blend(runs: Sequence[RunOrFolder], overrides: Sequence[str] = (), **keys: Any) -> Run:
    """Blends the models of finished runs, without training them again.

    Parameters
    ----------
    runs : each a `Run` or its folder, all with the same rows and folds
    overrides, **keys : of `outfold blend`, such as blender="mean"

    Returns
    -------
    A new `Run`.
    """
    from outfold.studies.blend.blend import blend

    return blend(_on_runs("blend", runs, overrides, keys), _warn)


def tune(
    table: TableLike | None = None, y: Target = None, overrides: Sequence[str] = (), **keys: Any
) -> "Tuned":
    """Searches the settings, and checks the winner on rows that the search never saw.

    Parameters
    ----------
    table, y, overrides, **keys : as for `train`, with the keys of `outfold tune`, such as "trials=60"

    Returns
    -------
    The winner's `settings` and `experiment` file, the `trials`, and the `check` against the defaults.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # for Optuna's own bar, which we never show
        from outfold.studies.tune.tune import tune

    words, frame = words_and_frame("tune", table, y, overrides, keys)
    recipe = compose("tune", words)
    with notebook.progress("trials") as progress:
        progress.count(0, recipe.config["trials"])
        return tune(recipe, _warn, lambda count, _: progress.count(count, recipe.config["trials"]), frame)


def audit(
    table: TableLike | None = None,
    y: Target = None,
    overrides: Sequence[str] = (),
    new: TableLike | None = None,
    **keys: Any,
) -> "Audit":
    """Looks for leaks, for folds that would flatter the score, and for drift.

    Parameters
    ----------
    table, y, overrides, **keys : as for `train`
    new : later rows, to check for drift

    Returns
    -------
    The `findings`, of which `leaks` are the grave ones. `as_dict()` gives it all as plain data.
    """
    from outfold.studies.audit.audit import audit

    if new is None and not isinstance(overrides, list | tuple):  # audit(table, overrides, new)
        overrides, new = (), overrides
    words, frame = words_and_frame("audit", table, y, overrides, keys)
    with notebook.progress("checks") as progress:
        progress.say("auditing")
        return audit(compose("audit", words), _warn, frame, _source(new))


def seed_search(
    table: TableLike | None = None, y: Target = None, overrides: Sequence[str] = (), **keys: Any
) -> "Searched":
    """Searches the seed of the folds, and checks the winner on rows that the search never saw.

    Parameters
    ----------
    table, y, overrides, **keys : as for `train`, with the keys of `outfold seed-search`

    Returns
    -------
    The winner's `run`, and its `check`.
    """
    from outfold.studies.seed_search.seed_search import seed_search

    words, frame = words_and_frame("seed-search", table, y, overrides, keys)
    recipe = compose("seed-search", words)
    with notebook.progress("seeds screened") as screening, notebook.progress("trials") as progress:
        return seed_search(
            recipe, _warn, screening, lambda count, _: progress.count(count, recipe.config["trials"]), frame
        )


def analyze(
    table: TableLike | None = None, y: Target = None, overrides: Sequence[str] = (), **keys: Any
) -> "Analysis":
    """Analyses a table of futures contracts.

    Parameters
    ----------
    table, y, overrides, **keys : as for `train`, with the keys of `outfold analyze`

    Returns
    -------
    `tables` has each analysis's DataFrames by name, and `lacking` says why any did not run.
    """
    from outfold.studies.futures.analyze import analyze, compose_analyze

    words, frame = words_and_frame("analyze", table, y, overrides, keys)
    return analyze(compose_analyze(words), _warn, frame)


def explain(
    run: RunOrFolder,
    overrides: Sequence[str] = (),
    new: TableLike | None = None,
    frame: TableLike | None = None,
    y: ArrayLike | None = None,
    **keys: Any,
) -> "Explanation":
    """Shares each row's score out among the columns, as Shapley values.

    Parameters
    ----------
    run : a `Run` or its folder
    overrides, **keys : of `outfold explain`, such as rows=200
    new : the rows to explain; by default out-of-fold ones
    frame : the table that the run was trained on, if it was not trained on a file
    y : its target, if that was given apart

    Returns
    -------
    `values` has a row for each explained row, and `errors` their standard errors.
    """
    from outfold.studies.explain.explain import explain

    run, config = _opened(run), compose("explain", as_words(overrides, keys)).config
    source = None if new is None else as_source(new, run.predictor.schema.inputs)
    with notebook.progress("folds") as progress:
        return explain(run, config, _warn, source, _with_target(run, frame, y), progress)[0]


def _on_runs(
    command: str, runs: Sequence[RunOrFolder] | str | Path, overrides: Sequence[str], keys: dict[str, Any]
) -> Recipe:
    given = [runs] if isinstance(runs, str | Path) else runs
    folders = [run.folder if isinstance(run, Run) else run for run in given]
    return compose(command, [as_override("runs", folders), *as_words(overrides, keys)])


def _source(table: TableLike | None) -> Source | None:
    return None if table is None else as_source(table)


def _frame(table: TableLike | None) -> pd.DataFrame | None:
    return None if table is None else as_frame(table)


def _with_target(run: Run, table: TableLike | None, y: ArrayLike | None) -> pd.DataFrame | None:
    """With `y`, the table gets those values under the name of the run's target."""
    if table is None or y is None:
        return _frame(table)
    schema = run.predictor.schema
    frame = as_frame(table, schema.inputs)
    return frame.assign(**{schema.roles.target[0]: as_column(y, frame.index, "y").array})


def _opened(run: RunOrFolder) -> Run:
    return run if isinstance(run, Run) else Run.open(run)


def _warn(note: str) -> None:
    """Names the user's own line, not one of ours."""
    frame, level, package = sys._getframe(), 1, str(Path(__file__).parent)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(note, stacklevel=level)
