"""explain.html"""

from pathlib import Path

import numpy as np
import pandas as pd

from outfold.models.losses import LOG_LINKED
from outfold.report import charts
from outfold.report.charts import Line, Marker
from outfold.report.page import Figure, Finding, Item, Listing, Section, cell, write_page
from outfold.report.scales import as_numbers
from outfold.report.shap_charts import beeswarm, waterfall
from outfold.studies.explain.explanation import Explanation

_RANKED, _DEPENDENCE_PLOTS, _TREND_POINTS, _CATEGORIES = 15, 6, 12, 10
_MARGINS = {"binary": "log odds", "multiclass": "logit"}


def write_explanation(explanation: Explanation, path: Path, row: int | None) -> None:
    subject, output = explanation.subject, explanation.shapley.rows["output"]
    used = explanation.summary.index[explanation.summary["importance"] > 0]
    plottable = used[explanation.inputs[used].notna().any()]
    sections = [
        Section("", _findings(explanation)),
        Section(
            "What the model leans on",
            [
                _ranking(explanation),
                _swarm(explanation),
                _one_row(explanation, output.idxmax() if row is None else row),
            ],
        ),
        Section(
            "How each column acts",
            [_dependence(explanation, name) for name in plottable[:_DEPENDENCE_PLOTS]],
        ),
        Section(
            "Blocks, exposure and overfitting",
            [_blocks(explanation), _exposure(explanation), *_use(explanation)],
        ),
        Section("Columns", [_table(explanation)]),
    ]
    which = "out-of-fold" if "fold" in explanation.shapley.rows else "new"
    subtitle = (
        f"{len(output):,} of {explanation.candidates:,} {which} rows · "
        f"{'exact TreeSHAP' if explanation.exact else 'Monte Carlo Shapley values'} · in {units(explanation)}"
    )
    write_page(path, f"Explanation of {subject.name}", sections, subtitle)


def units(explanation: Explanation) -> str:
    subject = explanation.subject
    task, of = subject.task.name, f" of {subject.output_name}" * bool(subject.output_name)
    if task in _MARGINS:
        return (_MARGINS[task] if explanation.exact else "probability") + of
    if explanation.exact and getattr(subject.task, "loss", None) in LOG_LINKED:
        return "log of the target"
    if not explanation.exact or getattr(subject.task, "transform", None) == "none":
        return f"units{of or ' of the target'}"
    return f"log change{of}" if task == "forecast" else "units of the transformed target"


def _findings(explanation: Explanation) -> list[Finding]:
    share, shapley = explanation.summary["share"], explanation.shapley
    findings = [Finding(flag, "warning") for flag in explanation.flags]
    if not share.any():
        return [Finding("The output is the same for all of these rows and their background.", "warning")]
    needed = int(np.searchsorted(share.cumsum(), 0.95)) + 1
    findings.append(
        Finding(
            f"'{share.index[0]}' matters most, with {share.iloc[0]:.0%} of the contributions. "
            f"{needed} of the {len(share)} columns carry 95%."
        )
    )
    if not explanation.exact:
        noise = shapley.errors.to_numpy().mean() / shapley.values.abs().to_numpy().mean()
        text = f"Standard errors are {noise:.0%} of the contributions. Raise background.rows to cut them."
        findings.append(Finding(text))
    return findings


def _ranking(explanation: Explanation) -> Figure:
    top = explanation.summary.head(_RANKED)
    chart = charts.bars(list(top.index), top["importance"], "mean |contribution|", top["importance_error"])
    return Figure("Importance", chart, "Whiskers are one standard error, from sampling the rows.")


def _swarm(explanation: Explanation) -> Figure:
    names = list(explanation.summary.index[:_RANKED])
    ranks = np.column_stack([charts.rank_shares(_numbers(explanation.inputs[name])) for name in names])
    chart = beeswarm(names, explanation.shapley.values[names].to_numpy(), ranks, "contribution")
    return Figure("Every row", chart, "Grey is blank, or not one number.")


def _one_row(explanation: Explanation, row: int) -> Figure:
    shapley = explanation.shapley
    values = shapley.values.loc[row].sort_values(key=np.abs, ascending=False)
    top, rest = values.iloc[: _RANKED - 3], values.iloc[_RANKED - 3 :]
    held = explanation.inputs
    names = [
        name if pd.isna(held.at[row, name]) else f"{name} = {cell(held.at[row, name])}" for name in top.index
    ]
    steps, errors = list(top), list(shapley.errors.loc[row, top.index])
    if len(rest):
        names, steps, errors = [*names, f"{len(rest)} others"], [*steps, rest.sum()], [*errors, 0]
    chart = waterfall(
        names, np.array(steps), np.array(errors), shapley.rows.at[row, "base"], units(explanation)
    )
    return Figure(f"Row {row}", chart, "Choose another with row=N. By default it has the highest output.")


def _dependence(explanation: Explanation, name: str) -> Figure:
    held, values = explanation.inputs[name], explanation.shapley.values[name]
    if held.dtype.kind not in "biufM":
        by_category = values.groupby(held.astype(object).fillna("(blank)")).agg(["mean", "sem", "size"])
        common = by_category.nlargest(_CATEGORIES, "size").sort_values("mean", ascending=False)
        return Figure(
            name, charts.bars(list(common.index), common["mean"], "mean contribution", common["sem"])
        )
    blank = held.isna().to_numpy()
    x = held[~blank] if held.dtype.kind == "M" else pd.Series(_numbers(held), held.index)[~blank]
    stretch = np.ceil(x.rank(pct=True) * min(_TREND_POINTS, len(x) // 10 + 2))
    trend = Line("", x.groupby(stretch).mean(), values[~blank].groupby(stretch).mean(), width=2.4)
    chart = charts.scatter(x, values[~blank], name, "contribution", overlay=[trend], markers=[Marker(y=0)])
    caption = (
        f"The {blank.sum():,} blanks get {cell(values[blank].mean())} on average." if blank.any() else ""
    )
    return Figure(name, chart, caption)


def _blocks(explanation: Explanation) -> Figure:
    size = explanation.by_block.abs()
    top = size.mean().nlargest(_RANKED)
    chart = charts.bars(list(top.index), top, "mean |sum of contributions|", size.sem()[top.index])
    return Figure("By block", chart, "Correlated columns split their credit, so it is added up.")


def _exposure(explanation: Explanation) -> Figure:
    net, rows = explanation.summary["exposure"], explanation.shapley.rows
    top = net[net.abs().nlargest(_RANKED).index].sort_values(ascending=False)
    weighted = "evenly" if explanation.weight is None else f"by '{explanation.weight.name}'"
    base, output = explanation.portfolio @ rows[["base", "output"]].to_numpy()
    caption = (
        f"The rows as one portfolio, weighted {weighted}: from a base of {cell(base)} to {cell(output)}."
    )
    if len(rows) < explanation.candidates:
        caption += " This is a sample; rows=all takes every row."
    return Figure("Exposure", charts.bars(list(top.index), top, "weighted contribution"), caption)


def _use(explanation: Explanation) -> list[Item]:
    if explanation.training is None:
        return []
    top = explanation.summary.nlargest(_RANKED * 2 // 3, "use_training")
    both = {f"{name} rows": top[f"use_{name}"] for name in ("training", "validation")}
    chart = charts.bars(list(top.index), both, "R² lost without the column")
    return [
        Figure("Training against validation", chart, "A column that helps only in training is overfitted.")
    ]


def _table(explanation: Explanation) -> Listing:
    shown = ["block", "importance", "share", "exposure", "gross_exposure", "use_training", "use_validation"]
    frame = explanation.summary.filter(shown).rename(columns=lambda name: name.replace("_", " "))
    return Listing("By importance", frame.reset_index(), "summary.parquet has them all.", most_rows=30)


def _numbers(column: pd.Series) -> np.ndarray:
    """All blank for text."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    return as_numbers(column) if column.dtype.kind == "M" else np.full(len(column), np.nan)
