"""From a run and the config of `backtest` to its figures and files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import astuple, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outfold.config.objects import call
from outfold.data.files import write_table
from outfold.data.schema import Source
from outfold.errors import UserError
from outfold.hashing.fingerprint import fingerprint
from outfold.metrics.performance import performance, sharpe_ratio
from outfold.metrics.portfolio import Strategy, book, neutralized, places, trade
from outfold.metrics.prices import TRADING_DAYS, Prices
from outfold.runs.predictor import Notify, beside
from outfold.runs.run import Run
from outfold.studies.backtest.breakdown import Breakdown
from outfold.studies.backtest.page import write_backtest
from outfold.studies.backtest.result import Backtest
from outfold.studies.backtest.signals import (
    Signals,
    exposures,
    later_signals,
    out_of_fold_signals,
    run_prices,
)
from outfold.studies.recording import ledger_of, tries_on
from outfold.tasks.classes import Binary

PAGE = "backtest.html"


def backtest(
    run: Run,
    config: Mapping[str, Any],
    notify: Notify,
    new: Source | None = None,
    frame: pd.DataFrame | None = None,
) -> Backtest:
    """Trades the saved model's scores of the `new` rows, or else the out-of-fold ones, and writes the files.

    `frame` is the DataFrame that the run was trained on. Only neutralising out of fold needs it.
    """
    trained_on = run_prices(run)
    strategy, folder = _strategy(config, trained_on), _folder(run, config["output"])
    names = tuple(map(str, np.atleast_1d(config["neutralize"] or [])))
    if names and trained_on.is_one_series:
        raise UserError("neutralize compares series within a time, and this run has one series. Unset it.")
    since = config["since"]
    signals = out_of_fold_signals(run, since) if new is None else later_signals(run, new, since, notify)
    _check_tradable(signals, strategy)
    if names:
        columns = exposures(run, names, new, frame).loc[signals.row]
        signals = replace(signals, signal=neutralized(signals.time, signals.signal, columns))

    prices = signals.prices
    returns = trade(prices, signals.time, signals.series, signals.signal, strategy)
    _record_try(run, strategy, names)
    columns = {"gross": returns.gross, "cost": returns.cost, "net": returns.net}
    times = beside({str(prices.times.name): prices.times[returns.time]}, columns)
    breakdown, tries = Breakdown.of(signals, returns, strategy), tries_on(run)
    metrics = performance(returns, prices.times_a_year, strategy.hold, max(tries, 1))
    result = Backtest(
        folder,
        metrics | {"market_sharpe": sharpe_ratio(breakdown.market, prices.times_a_year)},
        pd.DataFrame(times | columns),
        strategy,
        names,
        len(np.unique(signals.series)),
        breakdown,
    )
    for note in (notes := list(_notes(run, signals, strategy, tries, out_of_fold=new is None))):
        notify(note)
    write_table([result.returns], folder / "returns.parquet")
    write_backtest(folder / PAGE, result, run, new, notes)
    (folder / "metrics.json").write_text(json.dumps(result.metrics, indent=2) + "\n", "utf-8")
    return result


def _strategy(config: Mapping[str, Any], prices: Prices) -> Strategy:
    given = {field.name: config[field.name] for field in fields(Strategy)}
    of_label = {"hold": prices.horizon, "lag": prices.lag}
    return call(Strategy, given | {key: each for key, each in of_label.items() if given[key] == "auto"}, "")


def _folder(run: Run, output: object) -> Path:
    folder = run.folder / "backtest" if output is None else Path(str(output))
    if folder.is_file() or ((folder / "metrics.json").exists() and not (folder / PAGE).exists()):
        raise UserError(
            f"output={folder} is a file, or has a metrics.json that would be lost. Name a new folder."
        )
    return folder


def _check_tradable(signals: Signals, strategy: Strategy) -> None:
    prices, most = signals.prices, np.bincount(signals.time).max()
    prices.check()
    if not prices.is_one_series and not places(most, strategy.share):
        raise UserError(
            f"No time has more than {most} series with a score, so share={strategy.share} picks none. "
            "Raise share."
        )
    if (after := len(prices.times) - 1 - signals.time.min()) <= strategy.lag:
        raise UserError(
            f"The prices end {after} times after the first score, so with lag={strategy.lag} nothing earns a "
            "return. Give more rows, or an earlier since."
        )


def _record_try(run: Run, strategy: Strategy, neutralize: tuple[str, ...]) -> None:
    """Training has counted the default strategy. Each other one is a further try, whatever its cost."""
    prices, costless = run_prices(run), replace(strategy, cost_bps=0)
    if neutralize or costless != Strategy(prices.horizon, prices.lag, cost_bps=0):
        entry = fingerprint(run.validation.score, astuple(costless), sorted(neutralize))
        ledger_of(run.config).record("strategies", run.info.rows_hash, entry)


def _notes(run: Run, signals: Signals, strategy: Strategy, tries: int, out_of_fold: bool) -> Iterator[str]:
    prices, label = signals.prices, run.predictor.schema.roles.label
    if label is not None and label.absolute:
        yield "The label is the size of a move, not its direction, so this strategy trades on expected risk."
    if out_of_fold and not run.validation.oof.honest:
        yield "This run's folds train on later times, or ignore a dependence, so no trader had these scores."
    if isinstance(task := run.validation.task, Binary) and isinstance(task.labels[1], str):
        yield f"The class '{task.labels[1]}' counts as a rise. If it is none, train with dataset.positive."
    if not strategy.lag:
        yield "With lag=0, each trade is made at the very price that its score was made from. That flatters."
    if not prices.is_dated:
        yield f"'{prices.times.name}' holds no dates, so a year counts as {TRADING_DAYS} of its times."
    if not tries:
        yield (
            f"The ledger {run.config['ledger']} does not know this run, so the deflated Sharpe ratio counts "
            "one try. Run the backtest from the folder that you trained in."
        )
    if prices.is_one_series:
        return
    in_period = np.isin(prices.time, signals.time) & ~np.isnan(prices.price)
    if out_of_fold and (unscored := in_period.sum() - len(signals.time)) > 0:
        yield (
            f"{unscored:,} of {in_period.sum():,} rows have no label, as before a delisting, so they have no "
            "out-of-fold score and were not traded. A backtest on later rows trades those too."
        )
    weight = book(signals.time, signals.signal, strategy, one_series=False)
    size = np.bincount(signals.time)
    if uneven := np.sum(np.abs(np.bincount(signals.time, np.maximum(weight, 0)) - 1)[size > 0] > 0.25):
        yield (
            f"At {uneven:,} of {np.sum(size > 0):,} times, tied scores or too few series leave the long side "
            "more than a quarter off its size. Tied series are in the book or out of it together."
        )
