"""The analyses as one page."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from outfold.report import charts
from outfold.report.charts import Line
from outfold.report.page import Figure, Finding, Item, Listing, Section, write_page
from outfold.report.scales import INK, PALETTE
from outfold.studies.futures import life_cycle
from outfold.studies.futures.analysis import Analysis
from outfold.studies.futures.rules import WINDOW

_MOST_PRODUCTS, _MOST_LIVES, _MOST_ROWS = 12, 12, 200
_RULES = ("margin", "fee")


def write_analysis(path: Path, analysis: Analysis, subtitle: str) -> None:
    tables = analysis.tables
    rules = [rule for rule in _RULES if f"{rule}_levels" in tables]
    sections = [
        Section(
            "", [*map(Finding, findings(analysis)), *(Finding(text, "warning") for text in analysis.lacking)]
        ),
        Section(
            "Life cycle",
            list(_life_cycle(analysis)) if "peaks" in tables else [],
            f"The main contract is its product's largest by {analysis.contracts.size} that day. "
            f"A peak of the {life_cycle.SMOOTHING}-day mean counts if it rises {life_cycle.PROMINENCE:.0%} "
            "of the highest above the valley beside it.",
        ),
        Section(
            "Price moves",
            list(_price_moves(tables["price_correlations"])) if "price_correlations" in tables else [],
            "Pearson's r between the absolute relative price change over N days and the signed "
            "relative change of each target, on main contracts.",
        ),
        Section(
            "Variation under each level",
            [item for rule in rules for item in _levels(rule, tables)],
            "The coefficient of variation of a product's daily total, by its main contract's margin or fee.",
        ),
        Section(
            "Before and after each change",
            [item for rule in rules for item in _changes(rule, tables)],
            f"Means of the {WINDOW} days before a change, and of the {WINDOW} from its first day on.",
        ),
    ]
    write_page(path, "Futures analysis", sections, subtitle)


def findings(analysis: Analysis) -> Iterator[str]:
    tables = analysis.tables
    if "peaks" in tables:
        for target, own in tables["peaks"].groupby("target"):
            twice = int((own["peaks"] >= 2).sum())
            yield f"{twice} of {len(own)} main contracts ({twice / len(own):.0%}) peak twice in {target}."
        if tables["peaks"].empty:
            yield "No contract becomes main and hands over within the table, so no peaks were counted."
    if "price_correlations" in tables and len(known := tables["price_correlations"].dropna()):
        top = known.loc[known["r"].abs().idxmax()]
        yield (
            f"Price moves go most with {top['target']} of {top['product']}: "
            f"r = {top['r']:.2f} for {top['days']}-day changes."
        )
    for rule in (rule for rule in _RULES if f"{rule}_responses" in tables):
        if len(known := tables[f"{rule}_responses"].dropna(subset="elasticity")):
            top = known.loc[known["elasticity"].abs().idxmax()]
            yield (
                f"{top['column']} responds most to a change of {rule}: "
                f"an elasticity of {top['elasticity']:.2f} over {top['changes']} changes."
            )
        else:
            yield f"The {rule} never changes with {WINDOW} rows on both sides, so no response was measured."


def _life_cycle(analysis: Analysis) -> Iterator[Item]:
    contracts, counts = analysis.contracts, analysis.tables["peaks"]
    keys, lives = contracts.keys, life_cycle.main_lives(contracts)
    yield Listing("Main contracts that peak twice", analysis.tables["double_peaks"], most_rows=_MOST_ROWS)
    for product, own in list(keys[contracts.is_main].groupby("product"))[:_MOST_PRODUCTS]:
        for target in contracts.targets:
            lines = [
                Line("", each["time"], contracts.values.loc[each.index, target], colour=colour, width=1)
                for at, (_, each) in enumerate(own.sort_values("time").groupby("series", sort=False))
                for colour in [PALETTE[at % 2]]
            ]
            yield Figure(
                f"{product}: {target}", charts.lines(lines), "The colour changes with the main contract."
            )
    twice = counts[counts["peaks"] >= 2].sort_values("main since", ascending=False)
    for series, target in twice[["series", "target"]].head(_MOST_LIVES).itertuples(index=False):
        time, values = keys.loc[lives[series], "time"].to_numpy(), contracts.values.loc[lives[series], target]
        curve = life_cycle.smoothed(values)
        tops = life_cycle.peaks(curve)
        lines = [
            Line("daily", time, values, width=0.8),
            Line("smoothed", time, curve),
            Line("", time[tops], curve[tops], joined=False, colour=INK),
        ]
        yield Figure(f"{series}: {len(tops)} peaks in {target}", charts.lines(lines))
    yield Listing("Every contract that peaks twice or more", twice, most_rows=_MOST_ROWS)


def _price_moves(correlations: pd.DataFrame) -> Iterator[Item]:
    for target, own in correlations.groupby("target"):
        grid = own.pivot(index="product", columns="days", values="r")
        yield Figure(
            str(target), charts.heatmap(grid.round(2), list(grid.index), list(grid), "days", shares=grid)
        )
    wide = correlations.pivot(index=["product", "target"], columns="days", values="r")
    yield Listing("r by N", wide.add_prefix("N = ").reset_index(), most_rows=_MOST_ROWS)


def _levels(rule: str, tables: dict[str, pd.DataFrame]) -> Iterator[Item]:
    by_level = tables[f"{rule}_levels"]
    for target, own in by_level.groupby("target"):
        lines = [
            Line(str(product), each["level"], each["variation"], dots=True)
            for product, each in list(own.groupby("product"))[:_MOST_PRODUCTS]
        ]
        yield Figure(f"{target} by {rule}", charts.lines(lines, rule, "coefficient of variation"))
    yield Listing(f"By {rule} level", by_level, most_rows=_MOST_ROWS)
    caption = "r needs three levels or more."
    yield Listing(f"Correlation with the {rule}", tables[f"{rule}_correlations"], caption, _MOST_ROWS)


def _changes(rule: str, tables: dict[str, pd.DataFrame]) -> Iterator[Item]:
    changes, responses = tables[f"{rule}_changes"], tables[f"{rule}_responses"]
    if changes.empty:
        return
    shares = {side: 100 * responses[side] for side in ("after a rise", "after a cut")}
    yield Figure(f"Median response to the {rule}", charts.bars(list(responses["column"]), shares, "% change"))
    for column, own in changes.groupby("column"):
        span = [0, np.max(own["before"])]
        sides = {f"{rule} rose": own[own["new"] > own["old"]], f"{rule} fell": own[own["new"] < own["old"]]}
        dots = [Line(name, each["before"], each["after"], joined=False) for name, each in sides.items()]
        unmoved = Line("", span, span, dashed=True, colour=INK, width=0.8)
        yield Figure(str(column), charts.lines([*dots, unmoved], "before", "after"), "A dot for each change.")
    caption = "Medians. The elasticity is log(after / before) / log(new / old)."
    yield Listing(f"Responses to the {rule}", responses, caption)
    yield Listing(
        f"The latest changes of {rule}", changes.sort_values("time", ascending=False, kind="stable")
    )
