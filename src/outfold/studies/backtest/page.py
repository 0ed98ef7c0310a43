"""backtest.html: the result in a sentence, and the pictures that say where it comes from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from outfold.data.schema import Source
from outfold.metrics.performance import drawdown, equity
from outfold.metrics.portfolio import BASIS_POINT
from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Finding, Listing, Section, Stat, write_page
from outfold.report.scales import GREY, PALETTE
from outfold.runs.run import Run
from outfold.studies.backtest import wording
from outfold.studies.backtest.result import Backtest

_YEAR_HEADINGS = {"total_return": "Return, %", "net_sharpe": "Sharpe", "max_drawdown": "Drawdown, %"}


def write_backtest(path: Path, result: Backtest, run: Run, new: Source | None, notes: Sequence[str]) -> None:
    unit = wording.time_unit(result.times)
    top: list[Finding | Stat] = [
        Finding(wording.result_sentence(result), "good" if wording.is_convincing(result) else "warning"),
        *_stats(result, unit),
        Finding(wording.scores_sentence(result, run, new)),
        Finding(wording.strategy_sentence(result)),
        *(Finding(note, "warning") for note in notes),
    ]
    sections = [
        Section("", top),
        Section("What it earned", [*_capital(result, unit), *_years(result)]),
        Section("How well the scores rank returns", list(_ranking(result, unit))),
    ]
    subtitle = f"{wording.period(result.times)} · {result.series:,} series · run {run.folder}"
    write_page(path, f"Backtest on {wording.table_name(run, new)}", sections, subtitle)


def _stats(result: Backtest, unit: str) -> list[Stat]:
    metrics = result.metrics

    def sharpe(label: str, name: str) -> Stat:
        low, high = metrics.get(f"{name}_low"), metrics.get(f"{name}_high")
        detail = (
            f"too few {unit}s for an interval" if low is None else f"95% interval {low:.2f} to {high:.2f}"
        )
        return Stat(label, f"{metrics[name]:.2f}", detail)

    even = (
        "at this cost, nothing is left" if metrics["break_even_bps"] > 0 else "it gains nothing at any cost"
    )
    luck = f"the best of {metrics['tries']:,} tries on noise" if metrics["tries"] > 1 else "0"
    return [
        sharpe("Sharpe ratio after costs", "net_sharpe"),
        sharpe("Sharpe ratio before costs", "gross_sharpe"),
        Stat(
            "Deflated Sharpe ratio",
            f"{metrics['deflated_sharpe']:.2f}",
            f"the chance that it truly beats {luck}",
        ),
        Stat("Worst drawdown", f"{metrics['max_drawdown']:.1%}", "from a peak, after costs"),
        Stat("Turnover", f"{metrics['turnover']:.1%}", f"of the capital is bought or sold each {unit}"),
        Stat("Break-even cost", f"{metrics['break_even_bps']:.1f} bp", even),
    ]


def _capital(result: Backtest, unit: str) -> list[Figure]:
    times, (net, gross) = result.times, (result.returns[name].to_numpy() for name in ("net", "gross"))
    growth = [
        Line("before costs", times, equity(gross), colour=GREY),
        Line("after costs", times, equity(net), colour=PALETTE[0]),
    ]
    if result.follows_market:
        growth.insert(
            0,
            Line(wording.holding(result), times, equity(result.breakdown.market), colour=PALETTE[1], width=1),
        )
    lost = -100 * drawdown(net)
    return [
        Figure(
            "Equity curve",
            charts.lines(growth, "", "capital", [Marker(y=1)]),
            f"What a capital of 1 grows to, with the gains of each {unit} reinvested.",
        ),
        Figure(
            "Drawdown",
            charts.lines(
                [Line("", times, lost, lost, 0 * lost, colour=PALETTE[3], width=1)], "", "% from peak"
            ),
            "How far the capital lies below its highest value so far, after costs.",
        ),
    ]


def _years(result: Backtest) -> list[Figure | Listing]:
    if (years := result.breakdown.years).empty:
        return []
    table = (years[list(_YEAR_HEADINGS)] * [100, 1, 100]).round(2).rename(columns=_YEAR_HEADINGS)
    table.insert(0, "Year", years.index.astype(str))
    return [
        Figure(
            "Return by year",
            charts.bars(list(table["Year"]), (100 * years["total_return"]).round(1), "% after costs"),
            "The first and the last year may be partial.",
        ),
        Listing("Each year, after costs", table, most_rows=len(table)),
    ]


def _ranking(result: Backtest, unit: str) -> Iterator[Figure]:
    parts, strategy, alone = result.breakdown, result.strategy, result.series == 1
    if parts.ic.empty:
        return
    outcome = f"the return over {wording.counted(strategy.hold, unit)} from the trade"
    quantiles = parts.quantiles[::-1]
    ends = {quantiles.index[-1]: ", lowest", quantiles.index[0]: ", highest"}
    names = [f"{each}{ends.get(each, '')}" for each in quantiles.index]
    yield Figure(
        "Return by quantile of score",
        charts.bars(names, quantiles / BASIS_POINT, "basis points above the average"),
        f"The mean of {outcome}, before costs. With useful scores, it falls from top to bottom.",
    )
    over = (
        f"over the stretch of {unit}s that ends at each point" if alone else f"across the series, each {unit}"
    )
    yield Figure(
        "Rank correlation (IC) by date",
        charts.lines(_ic_lines(parts.ic, alone, unit), "", "rank IC", [Marker(y=0)]),
        f"Spearman's correlation of the score with {outcome}, {over}. Its mean is {parts.ic.mean():.3f}.",
    )
    decay = Line("", parts.decay.index, parts.decay, dots=True)
    markers = [Marker(y=0), Marker(x=strategy.lag)]
    yield Figure(
        "Decay of the IC with the lag",
        charts.lines([decay], f"{unit}s from the score to the trade", "rank IC", markers),
        f"The correlation {'over the whole period' if alone else 'on average'}, had the trade come sooner or "
        "later than at the upright line. A steep fall means that delay is costly.",
    )


def _ic_lines(ic: pd.Series, alone: bool, unit: str) -> list[Line]:
    if alone or (window := len(ic) // 12) < 2:
        return [Line("", ic.index, ic, dots=True)]
    mean = Line(f"mean of the last {window:,} {unit}s", ic.index, ic.rolling(window).mean())
    return [Line(f"each {unit}", ic.index, ic, colour="#c9d2dc", width=0.8), mean]
