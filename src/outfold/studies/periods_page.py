"""The page of `outfold evaluate by=month`, for a reader who has nothing else."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Finding, Item, Listing, Section, Stat, cell, write_page
from outfold.report.scales import number
from outfold.runs.run import Run
from outfold.studies.periods import Periods, change_between

_MOST_LINES = 5
_THIN_PERIOD = 0.25  # of the usual number of rows
_CLEAR_SHIFT, _CLEAR_RISE = 0.5, 0.1  # in standard deviations, and as a share of the rows


def write_periods(
    path: Path, run: Run, table: str, metrics: Mapping[str, float], periods: Periods, notes: Sequence[str]
) -> None:
    """`table` names the rows that were scored, `metrics` are those of them all, and `notes` what was said."""
    name, predictor, figures = run.info.metric_name, run.predictor, periods.figures
    target = ", ".join(f"'{each}'" for each in predictor.schema.roles.target)
    trained_on = Path(run.config["dataset"]["path"] or "").name or "a table"
    until = (
        "" if predictor.last_time is None else f" up to {str(predictor.last_time).removesuffix(' 00:00:00')}"
    )
    subtitle = (
        f"The model in the folder '{run.folder}' was trained on {trained_on}{until}. "
        f"Here it scores {metrics['rows']:,} rows, "
        f"from {cell(figures['first'].min())} to {cell(figures['last'].max())}. "
        f"{'Higher' if run.info.maximise else 'Lower'} {name} is better."
    )
    headline: list[Item] = [
        *_stats(run, metrics, periods),
        _against_claim(run, metrics),
        *_trend_findings(name, periods),
        *_drift_findings(periods),
        *map(Finding, notes),
    ]
    shown = figures.rename(
        columns={f"{name}_low": "95% from", f"{name}_high": "95% to", "period": periods.by}
    )
    sections = [
        Section("", headline),
        Section("Decay and drift", [_decay(run, periods), *_drift(periods)]),
        Section("", [Listing(f"Each {periods.by}", shown, most_rows=len(shown))]),
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_page(path, f"Predicting {target} in {table}, by {periods.by}", sections, subtitle)


def _trend_findings(name: str, periods: Periods) -> Iterator[Finding]:
    """Whether the metric has decayed, if there are two periods to tell by."""
    if not periods.halves:
        return
    earlier, later = (f"{number(half[name], 3)} {_span(half)}" for half in periods.halves)
    change = f"{name} was {earlier}, and {later}"
    if periods.trend == "worse":
        yield Finding(f"The model has decayed: {change}.", "warning")
    elif periods.trend == "better":
        yield Finding(f"The model has improved: {change}.", "good")
    elif all(f"{name}_low" in half for half in periods.halves):
        yield Finding(f"There is no clear decay: {change}, which chance could explain.")
    else:
        yield Finding(f"There are too few dates to judge decay by: {change}.")


def _span(half: Mapping[str, Any]) -> str:
    return f"from {cell(half['first'])} to {cell(half['last'])}"


def _interval(figures: Mapping[str, Any], name: str) -> str:
    if f"{name}_low" not in figures:
        return "too few dates for an interval"
    return f"95% interval {number(figures[f'{name}_low'], 3)} to {number(figures[f'{name}_high'], 3)}"


def _stats(run: Run, metrics: Mapping[str, float], periods: Periods) -> list[Stat]:
    name = run.info.metric_name
    shown = [(f"{name} on these rows", metrics), ("claimed in training, out of fold", run.metrics)]
    shown += [(_span(half), half) for half in periods.halves]
    return [Stat(label, number(figures[name], 3), _interval(figures, name)) for label, figures in shown]


def _against_claim(run: Run, metrics: Mapping[str, float]) -> Finding:
    name = run.info.metric_name
    text = (
        f"On these rows {name} is {number(metrics[name], 3)}, where training claimed {number(run.value, 3)}"
    )
    return {
        "worse": Finding(f"{text}: worse, by more than chance.", "warning"),
        "better": Finding(f"{text}: better, by more than chance.", "good"),
        "cannot tell": Finding(f"{text}: no clear difference."),
    }[change_between(run.metrics, metrics, run.metric)]


def _drift_findings(periods: Periods) -> Iterator[Finding]:
    """By the later half of the periods, so that one odd period is not called drift."""
    later = periods.figures["rows"].to_numpy()[len(periods.figures) // 2 :]
    shifts, blanks = (
        each.tail(len(later)).mul(later, axis=0).sum()
        / each.tail(len(later)).notna().mul(later, axis=0).sum()
        for each in (periods.shifts, periods.blanks)
    )
    noise, since = 3 / np.sqrt(later.sum()), f"Since {cell(periods.figures['first'].iloc[-len(later)])}"
    moved = shifts[shifts.abs() > _CLEAR_SHIFT + noise].sort_values(key=abs, ascending=False)
    emptied = blanks[blanks > _CLEAR_RISE + noise / 2].sort_values(ascending=False)
    if len(moved):
        named = ", ".join(f"'{name}' by {shift:+.1f}" for name, shift in moved.head(_MOST_LINES).items())
        yield Finding(
            f"{since}, the mean has moved from {_reference(periods)} in {len(moved):,} of "
            f"{shifts.count():,} columns: {named} standard deviations.",
            "warning",
        )
    if len(emptied):
        named = ", ".join(f"'{name}' by {rise:.0%}" for name, rise in emptied.head(_MOST_LINES).items())
        yield Finding(f"{since}, blanks have risen: {named} of the rows.", "warning")
    if moved.empty and emptied.empty:
        yield Finding(f"{since}, no column's mean or share of blanks is far from {_reference(periods)}.")


def _reference(periods: Periods) -> str:
    return "training's" if periods.against_training else f"the first {periods.by}'s"


def _drawn(periods: Periods) -> np.ndarray:
    """A period that the rows barely reach into would be the noisiest point, and set the scale."""
    rows = periods.figures["rows"].to_numpy()
    return rows >= _THIN_PERIOD * np.median(rows)


def _decay(run: Run, periods: Periods) -> Figure:
    name, figures = run.info.metric_name, periods.figures[_drawn(periods)]
    low, high = figures.get(f"{name}_low"), figures.get(f"{name}_high")
    line = Line("", figures["first"], figures[name], low, high, dots=len(figures) <= 60)
    chart = charts.lines([line], f"first date of each {periods.by}", name, [Marker("claimed", y=run.value)])
    band = f"The band is a 95% interval, where a {periods.by} has enough dates for one."
    if low is None:
        band = f"No {periods.by} has enough dates for an interval, so expect each to vary by chance."
    thin = f" Any {periods.by} with few rows is only in the table." * (len(figures) < len(periods.figures))
    return Figure(f"{name} by {periods.by}", chart, f"The dashed line is what training claimed. {band}{thin}")


def _drift(periods: Periods) -> Iterator[Item]:
    def chart(frame: pd.DataFrame, y_label: str) -> Markup:
        frame, dates = frame[_drawn(periods)], periods.figures["first"][_drawn(periods)]
        largest = frame.abs().mean().dropna().nlargest(_MOST_LINES).index
        lines = [Line(str(name), dates, frame[name]) for name in largest]
        return charts.lines(lines, f"first date of each {periods.by}", y_label, [Marker(y=0)])

    if periods.shifts.notna().any(axis=None):
        caption = f"Each {periods.by}'s mean less {_reference(periods)}, for the columns that moved most."
        yield Figure("Drift in the columns", chart(periods.shifts, "standard deviations"), caption)
    if not (changed := periods.blanks.loc[:, periods.blanks.abs().max() > 0.01]).empty:
        caption = f"Each {periods.by}'s share less {_reference(periods)}. A new category counts as blank."
        yield Figure("Change in blanks", chart(100 * changed, "% of rows"), caption)
