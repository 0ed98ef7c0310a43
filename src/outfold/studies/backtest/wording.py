"""A backtest in plain sentences."""

from pathlib import Path

import pandas as pd

from outfold.data.schema import Source
from outfold.report.page import cell
from outfold.report.scales import number
from outfold.runs.run import Run
from outfold.studies.backtest.result import Backtest

CONVINCING = 0.95  # a deflated Sharpe ratio from here on is taken for more than luck
_LABELS = {"forward_return": "the return of", "barrier": "the first large gain or loss of"}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60}


def result_sentence(result: Backtest) -> str:
    metrics = result.metrics
    if not metrics["turnover"]:
        return "The scores never picked a series, so nothing was traded."
    total, sharpe = metrics["total_return"], metrics["net_sharpe"]
    tries = f", given {metrics['tries']:,} tries" if metrics["tries"] > 1 else ""
    verdict = f", which {'is unlikely to' if is_convincing(result) else 'may well'} be luck{tries}"
    if sharpe <= 0:
        verdict = f" ({metrics['gross_sharpe']:.2f} before costs)"
    market = f" Simply {holding(result)} had a Sharpe ratio of {metrics['market_sharpe']:.2f}."
    return (
        f"From {period(result.times)}, after costs of {result.strategy.cost_bps:g} basis points, the "
        f"strategy {'gained' if total > 0 else 'lost'} {number(100 * abs(total), 3)}%, at a Sharpe ratio of "
        f"{sharpe:.2f}{verdict}.{market * result.follows_market}"
    )


def holding(result: Backtest) -> str:
    return "buying and holding" if result.series == 1 else "holding all series"


def is_convincing(result: Backtest) -> bool:
    return result.metrics["deflated_sharpe"] >= CONVINCING and result.metrics.get("net_sharpe_low", 0) > 0


def table_name(run: Run, new: Source | None) -> str:
    """The file that was traded, where it has a name."""
    node = run.config["dataset"]
    if new is None and "_target_" in node:
        return f"the table of {node['_target_'].rpartition('.')[2]}"
    source = node["path"] if new is None else new
    return Path(source).name if isinstance(source, str | Path) else "a DataFrame"


def scores_sentence(result: Backtest, run: Run, new: Source | None) -> str:
    """What was predicted, by which models, and for which rows."""
    roles, unit = run.predictor.schema.roles, time_unit(result.times)
    target = f"the column '{roles.target[0]}'"
    if label := roles.label:
        target = f"{'the size of ' * label.absolute}{_LABELS.get(label.name, label.name)} '{roles.price}'"
        target += f" over {counted(label.horizon, unit)}, starting {counted(label.lag, unit)} after the score"
        target += ", against the other series" * bool(label.relative)
    if (above := run.config["dataset"]["above"]) is not None:
        target = f"whether {target}{',' * bool(label)} is above {above:g}"
    source = (
        "Each score is out of fold: its model was never trained on that time"
        if new is None
        else f"The saved model was trained on {table_name(run, None)}, and has seen none of these times"
    )
    return f"The model ({', '.join(run.validation.oof.predictions.scores)}) predicts {target}. {source}."


def strategy_sentence(result: Backtest) -> str:
    strategy, unit = result.strategy, time_unit(result.times)
    both_sides, share = strategy.portfolio == "long_short", f"{100 * strategy.share:g}%"
    if result.series == 1:
        picks = "buys when the model expects a rise" + ", and sells short when it expects a fall" * both_sides
    else:
        picks = (
            f"buys the top {share} of the series by score"
            + f", and sells the bottom {share} short" * both_sides
        )
    neutral = f" Scores are first neutralised against {', '.join(result.neutralized)}." * bool(
        result.neutralized
    )
    return (
        f"The strategy {picks}. It trades {counted(strategy.lag, unit)} after each score, and holds that "
        f"position for {counted(strategy.hold, unit)}.{neutral}"
    )


def period(times: pd.Series) -> str:
    first, last = times.iloc[0], times.iloc[-1]
    if times.dtype.kind == "M" and last - first > pd.Timedelta(days=7):
        return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"
    return f"{cell(first)} to {cell(last)}"


def time_unit(times: pd.Series) -> str:
    """What to call the usual step from one time to the next: "day", or "4-hour bar"."""
    if times.dtype.kind != "M":
        return "time step"
    seconds = times.diff().median().total_seconds()
    name, length = next((each for each in _SECONDS.items() if seconds >= each[1]), ("second", 1))
    return name if seconds == length else f"{seconds / length:.3g}-{name} bar"


def counted(count: int, unit: str) -> str:
    return f"{'one' if count == 1 else f'{count:,}'} {unit}{'s' * (count != 1)}"
