"""A forecast's part of report.html: where it is accurate, how it was fused, and how it looks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from outfold.forecast.breakdown import Breakdown
from outfold.forecast.fusion import Fusion
from outfold.forecast.intervals import COVERAGE
from outfold.forecast.task import Forecast
from outfold.metrics.forecast import ForecastTruth, coverage
from outfold.report import charts
from outfold.report.charts import Line
from outfold.report.page import Figure, Finding, Listing, Section
from outfold.report.scales import INK, number
from outfold.runs.run import Run

_EXPIRY_EDGES = (-np.inf, 10, 30, 60, 120, 240, np.inf)
_MOST_PRODUCTS, _MOST_SERIES, _MOST_ORIGINS = 24, 3, 250
_ALL = {"all": np.array(True)}


@dataclass(frozen=True)
class _Validated:
    task: Forecast
    truth: ForecastTruth
    units: np.ndarray
    by_model: dict[str, np.ndarray]
    fusion: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, run: Run) -> Self:
        task, oof = run.validation.task, run.validation.oof
        truth = oof.truth.take(oof.validated)
        assert isinstance(task, Forecast) and isinstance(truth, ForecastTruth)
        by_model = oof.predictions.take(oof.validated).scores
        return cls(task, truth, oof.units, by_model, run.validation.score, **run.validation.bounds)

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.truth, self.units)


def forecast_sections(run: Run) -> list[Section]:
    validated = _Validated.of(run)
    intro = (
        "Accuracy is 1 − Σ|error| / Σ actual. MASE divides each error by the series' mean one-step change "
        "up to the origin. Brackets hold 95% intervals, from resampling blocks of time."
    )
    return [
        Section("Accuracy", [*_by_model(validated), *_by_part(validated)], intro),
        Section("Fusion", list(_weights(run, validated.task)), "The saved model's weights, by step."),
        Section("Forecasts against what happened", [_coverage(validated), *_examples(validated)]),
    ]


def _by_model(validated: _Validated) -> Iterator[Listing]:
    forecasts = {"last": validated.truth.last_value} | validated.by_model
    if len(validated.by_model) > 1:
        forecasts["even blend"] = np.mean(list(validated.by_model.values()), axis=0)
        forecasts["fusion"] = validated.fusion
    parts = {"By model": _ALL}
    if not validated.truth.is_main.all():
        parts["By model, main contracts alone"] = {"all": validated.truth.is_main[:, None]}
    for title, part in parts.items():
        scores = {
            name: validated.breakdown.scores(each, part).droplevel("part") for name, each in forecasts.items()
        }
        table = pd.concat(scores, names=["model"]).swaplevel().sort_index(level=0, sort_remaining=False)
        yield Listing(title, _shown(table, validated.task), most_rows=len(table))


def _by_part(validated: _Validated) -> Iterator[Listing]:
    truth, task = validated.truth, validated.task
    steps, left = np.arange(1, task.horizon + 1), truth.days_to_expiry[:, None]
    largest = np.argsort(-np.bincount(truth.product, truth.last[:, 0]))[: len(task.product_names)][
        :_MOST_PRODUCTS
    ]
    cuts = {
        "step": {str(step): steps == step for step in steps},
        "product": {task.product_names[at]: truth.product[:, None] == at for at in largest},
        "days to expiry": {
            _span(low, high): (low < left) & (left <= high) for low, high in pairwise(_EXPIRY_EDGES)
        },
    }
    for name, parts in cuts.items():
        if any(mask.any() for mask in parts.values()):
            table = validated.breakdown.scores(validated.fusion, parts).rename_axis(["target", name])
            baseline = validated.breakdown.scores(truth.last_value, parts)["accuracy"].to_numpy()
            shown = _shown(table, task).assign(**{"last value's accuracy": baseline})
            yield Listing(f"By {name}", shown, most_rows=len(shown))


def _span(low: float, high: float) -> str:
    return f"up to {high}" if np.isinf(low) else f"over {low}" if np.isinf(high) else f"{low + 1} to {high}"


def _shown(scores: pd.DataFrame, task: Forecast) -> pd.DataFrame:
    shown = scores.index.to_frame(index=False)
    shown["target"] = [task.names[at] for at in shown["target"]]
    for name, title in ("accuracy", "accuracy"), ("mae", "MAE"), ("mase", "MASE"):
        values = scores[[name, f"{name}_low", f"{name}_high"]].to_numpy().tolist()
        shown[title] = [None if np.isnan(each[0]) else _with_interval(*each) for each in values]
    return shown


def _with_interval(value: float, low: float, high: float) -> str:
    return number(value) + ("" if np.isnan(low) else f" [{number(low, 3)}, {number(high, 3)}]")


def _weights(run: Run, task: Forecast) -> Iterator[Figure]:
    blender = run.validation.post_processing.blender
    if isinstance(blender, Fusion) and len(blender.weights_) > 1:
        weights = pd.DataFrame([part.weights_ for part in blender.parts_]).T
        for name, own in zip(task.names, np.hsplit(weights.to_numpy(), len(task.names)), strict=True):
            steps = list(range(1, task.horizon + 1))
            yield Figure(name, charts.heatmap(own.round(2), list(weights.index), steps, "step"))


def _coverage(validated: _Validated) -> Finding:
    covered = coverage(validated.truth, validated.low, validated.high)
    text = f"The {COVERAGE:.0%} intervals, set on earlier origins, hold {covered:.1%} of what happened."
    return Finding(text, "good" if abs(covered - COVERAGE) <= 0.05 else "warning")


def _examples(validated: _Validated) -> Iterator[Figure]:
    """The largest series, at the first step and the last."""
    truth, task = validated.truth, validated.task
    assert truth.series is not None
    sizes = pd.Series(truth.last[:, 0]).groupby(truth.series).sum()
    for series in sizes.nlargest(_MOST_SERIES).index:
        rows = np.flatnonzero(truth.series == series)
        rows = rows[np.argsort(truth.moment[rows])][-_MOST_ORIGINS:]
        origin = truth.moment[rows] if task.calendar.unit == "number" else truth.moment[rows].astype("M8[s]")
        for at, target in enumerate(task.names):
            for step in sorted({1, task.horizon}):
                actual, forecast, low, high = (
                    each[rows, at * task.horizon + step - 1]
                    for each in (truth.target, validated.fusion, validated.low, validated.high)
                )
                lines = [
                    Line("forecast", origin, forecast, low, high),
                    Line("actual", origin, actual, colour=INK, width=1),
                ]
                name = f"{task.series_names[series]}: " if task.series_names else ""
                yield Figure(f"{name}{target}, step {step}", charts.lines(lines, "origin"))
