"""Pictures that every task has: how steady the score is, and how the model was made."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from outfold.blending.diagnostics import TOO_ALIKE, model_correlations
from outfold.features.blocks import Blocks
from outfold.metrics.catalogue import find_metric, user_function
from outfold.metrics.selection import rank_ic_by_row
from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Section
from outfold.report.predictions import MOST_ROWS, sampled_rows
from outfold.report.scales import GREY, INK, number
from outfold.runs.run import Run

_PERIODS, _LEAST_PERIOD_ROWS = 24, 100
_MOST_CURVES = 8


def stability_sections(run: Run) -> list[Section]:
    return [
        Section("Stability", [*_folds_and_seeds(run), *_seeds(run), *_over_time(run), *_rank_ic(run)]),
        Section("Blend", list(_blend(run))),
    ]


def making_sections(run: Run) -> list[Section]:
    intro = "What early stopping watched on each fold's held rows. A dot marks the round that was kept."
    return [
        Section("Learning curves", list(_learning_curves(run)), intro),
        Section("Data and time", [*_blocks(run), *_weights(run), _seconds(run)]),
    ]


def _folds_and_seeds(run: Run) -> Iterator[Figure]:
    by_fit, series = run.validation.by_fit, []
    for model, values in by_fit.items():
        folds = np.arange(len(values))
        series += [
            Line(model, folds, values.mean(axis=1), width=1.2),
            Line(model, np.repeat(folds, values.shape[1]), values.ravel(), joined=False),
        ]
    if series:
        chart = charts.lines(series, "fold", run.info.metric_name)
        yield Figure("Folds × seeds", chart, "A dot for each fit, and a line through each model's mean.")


def _seeds(run: Run) -> Iterator[Figure]:
    if len(by_seed := run.validation.by_seed) > 1:
        labels = [f"seed {seed}" for seed in run.validation.oof.seeds]
        deviation = number(float(np.std(by_seed, ddof=1)), 2)
        spread = f"Their spread is {deviation}. A smaller gain than that may be luck."
        yield Figure(
            "The blend with each seed alone", charts.bars(labels, by_seed, run.info.metric_name), spread
        )


def _over_time(run: Run) -> Iterator[Figure]:
    oof, validation, task = run.validation.oof, run.validation, run.validation.task
    if (times := _validated_times(run)) is None:
        return
    # The user's own metric may be slow, or refuse a period that has one class.
    metric = find_metric(task.default_metric, task.name) if user_function(run.info.metric) else run.metric
    sample = slice(None) if "prices" in metric.needs else sampled_rows(run)  # a book takes all of its rows
    rows, time = oof.validated[sample], times[sample]
    count = int(np.clip(len(rows) // _LEAST_PERIOD_ROWS, 2, _PERIODS))
    period = np.searchsorted(np.quantile(time, np.arange(1, count) / count), time)
    truth = oof.truth.take(rows)
    measure = metric.on_draws(truth, validation.score[sample], validation.prediction[sample])
    periods = [np.flatnonzero(period == each) for each in np.unique(period)]
    values = np.array([measure(at, truth.take(at)) for at in periods])
    line = Line("", [time[at].mean() for at in periods], values, dots=True)
    chart = charts.lines([line], _time_label(run), metric.name, [Marker("mean", y=values.mean())])
    yield Figure("The score over time", chart, f"{len(periods)} periods with about as many rows each.")


def _rank_ic(run: Run) -> Iterator[Figure]:
    oof = run.validation.oof
    if "rank_ic" not in run.metrics or (time := _validated_times(run)) is None:
        return
    every = -(-len(time) // MOST_ROWS)  # whole times are left out, since rows are ranked within theirs
    at = np.flatnonzero((time - time.min()) % every == 0)
    correlation, weight = rank_ic_by_row(oof.truth.take(oof.validated[at]), run.validation.score[at, 0])
    by_time = pd.Series(correlation[weight > 0]).groupby(time[at][weight > 0]).mean()
    trend = by_time.rolling(len(by_time) // 12 + 1, min_periods=1, center=True).mean()
    series = [
        Line("each time", by_time.index, by_time, colour=GREY, width=0.7),
        Line("moving mean", trend.index, trend),
    ]
    chart = charts.lines(series, _time_label(run), "rank correlation", [Marker(y=0)])
    yield Figure("Rank IC over time", chart, "How well the score orders the series at each time.")


def _validated_times(run: Run) -> np.ndarray | None:
    """Codes. The folds may walk along a time that no role names, or take a named one as a plain order."""
    oof = run.validation.oof
    time = oof.truth.time if oof.constraints.time is None else oof.constraints.time
    return None if time is None else time[oof.validated]


def _time_label(run: Run) -> str:
    return f"{run.predictor.schema.roles.time}, counted from the first"


def _blend(run: Run) -> Iterator[Figure]:
    validation, name, oof = run.validation, run.info.metric_name, run.validation.oof
    if len(validation.by_model) < 2:
        return
    scores = validation.by_model | {"blend": run.metrics.get(name, np.nan)}
    yield Figure("Each model alone", charts.bars(list(scores), list(scores.values()), name))
    weights = validation.post_processing.blender.weights_
    yield Figure("Blend weights", charts.bars(list(weights), [np.mean(each) for each in weights.values()]))
    if oof.truth.target.ndim > 1:  # forecasts of levels all correlate at 0.99
        return
    alike = model_correlations(oof.predictions.take(oof.validated[sampled_rows(run)[::5]]))
    yield Figure(
        "Rank correlation of the models",
        charts.heatmap(alike.round(2), list(alike), list(alike), shares=alike.clip(0) ** 6),
        f"Above {TOO_ALIKE}, one adds little to the other.",
    )


def _learning_curves(run: Run) -> Iterator[Figure]:
    fits = [fit for fit in run.validation.fits if len(fit.curve) and fit.seed == run.validation.oof.seeds[0]]
    for model in dict.fromkeys(fit.model for fit in fits):
        own = [fit for fit in fits if fit.model == model][:_MOST_CURVES]
        curves = [Line(f"fold {fit.fold}", fit.curve[:, 0], fit.curve[:, 1], width=1.4) for fit in own]
        kept = np.vstack([fit.curve[np.isin(fit.curve[:, 0], fit.rounds[:1])] for fit in own])
        dots = Line("", kept[:, 0], kept[:, 1], joined=False, colour=INK)
        yield Figure(model, charts.lines([*curves, dots], "round", own[0].measure))


def _blocks(run: Run) -> Iterator[Figure]:
    for step in run.predictor.ensembles[0].members[-1].pipeline.steps:
        if isinstance(step, Blocks) and len(step.members_):
            order = np.argsort(step.block_, kind="stable")[:: -(-len(step.block_) // charts.MOST_CELLS)]
            names = [step.inputs_[at].name for at in step.members_[order]] if len(order) <= 24 else []
            yield Figure(
                "Feature blocks",
                charts.heatmap(step.correlation_[np.ix_(order, order)], names),
                f"Correlations of {len(step.members_):,} features, in {step.block_.max() + 1} blocks.",
            )


def _weights(run: Run) -> Iterator[Figure]:
    oof = run.validation.oof
    if oof.truth.weight is not None:
        weight = np.sort(oof.truth.weight[oof.validated[sampled_rows(run)]])
        heaviest = weight[-(len(weight) // 100 or 1) :].sum() / weight.sum()
        yield Figure(
            "Row weights",
            charts.histogram(np.log10(weight), f"log₁₀ of {run.predictor.schema.roles.weight}"),
            f"The heaviest 1% of the rows hold {heaviest:.0%} of the weight, before any damping.",
        )


def _seconds(run: Run) -> Figure:
    by_model: Counter[str] = Counter()
    for fit in run.validation.fits:
        by_model.update({f"{fit.model}'s fits": 0 if fit.reused else fit.seconds})
    seconds = run.info.seconds | by_model
    reused = f" {run.metrics['fits_reused']} came from the cache." if run.metrics.get("fits_reused") else ""
    return Figure(
        "Where the time went",
        charts.bars(list(seconds), np.round(list(seconds.values()), 2), "seconds"),
        f"The stages, then each model's fits added up over all workers.{reused}" if by_model else "",
    )
