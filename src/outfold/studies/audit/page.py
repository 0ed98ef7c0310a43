"""The page of `outfold audit`, drawn from the same data as its JSON file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outfold.report import charts
from outfold.report.page import Figure, Finding, Item, Listing, Section, Stat, write_page


def write_audit(path: Path, audit: Mapping[str, Any], table: str) -> None:
    sections = [
        Section("", [*_headline(audit), *_findings(audit)]),
        Section("Columns and splits", [_strongest(audit), *_flattery(audit), *_twins(audit)]),
        Section("New data", _drift(audit["drift"], audit["findings"]) if audit["drift"] else []),
    ]
    subtitle = f"{audit['rows']:,} rows, of which the small models saw {audit['sampled']:,}."
    write_page(path, f"Audit of {table or 'the table'}", sections, subtitle)


def _headline(audit: Mapping[str, Any]) -> list[Item]:
    levels = [finding["level"] for finding in audit["findings"]]
    counts = f"likely leaks: {levels.count('leak')}, warnings: {levels.count('warning')}"
    stats: list[Item] = [Stat("Verdict", "Passed" if audit["passed"] else "Failed", counts)]
    if audit["score"] is not None:
        stats.append(Stat(audit["measure"], f"{audit['score']:.3f}", "a small model, on the run's own folds"))
    if audit["drift"]:
        stats.append(
            Stat("Adversarial AUC", f"{audit['drift']['auc']:.3f}", "0.5 is no drift, 0.9 is severe")
        )
    return stats


def _findings(audit: Mapping[str, Any]) -> list[Finding]:
    return [
        Finding(f"{each['message']} {each['fix']}", "alert" if each["level"] == "leak" else "warning")
        for each in audit["findings"]
    ] or [Finding("No check found a leak. Only you can know when each column becomes known.", "good")]


def _strongest(audit: Mapping[str, Any]) -> Figure:
    alone = audit["strongest"]
    chart = charts.bars(list(alone), list(alone.values()), audit["measure"])
    return Figure("Each column alone", chart, "The strongest. One far above the rest deserves a look.")


def _flattery(audit: Mapping[str, Any]) -> list[Figure]:
    if not (splits := audit["flattery"]):
        return []
    scores = {
        "respected": [each["honest"] for each in splits],
        "ignored": [each["flattered"] for each in splits],
    }
    chart = charts.bars([each["split"] for each in splits], scores, audit["measure"])
    return [
        Figure("What a random split adds", chart, "One small model, with the split respected and ignored.")
    ]


def _twins(audit: Mapping[str, Any]) -> list[Listing]:
    columns = ["validation row", "training row"]
    return [
        Listing(
            each["check"].capitalize(), pd.DataFrame(each["rows"], columns=columns), "Data rows, from 1.", 10
        )
        for each in audit["findings"]
        if each["rows"]
    ]


def _drift(drift: Mapping[str, Any], findings: Sequence[Mapping[str, Any]]) -> list[Item]:
    advised = any(each["check"] == "drift" for each in findings)
    items: list[Item] = [] if advised else [Finding(drift["advice"])]
    if drivers := drift["drivers"]:
        names = [each["column"] for each in drivers]
        items += [
            Figure(
                "What drives it", charts.bars(names, [each["share"] for each in drivers], "share of gain")
            ),
            Figure("Each driver alone", charts.bars(names, [each["auc_alone"] for each in drivers], "AUC")),
        ]
    if drift["new_buckets"]:
        shares = {side: np.round(100 * np.array(drift[f"{side}_buckets"])) for side in ("training", "new")}
        chart = charts.bars(range(1, len(drift["new_buckets"]) + 1), shares, "% of rows")
        items.append(Figure("Weight buckets", chart, "Tenths of the training weights, lightest first."))
    return items
