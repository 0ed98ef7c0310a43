"""Finds features that name a row's slice, group or time, and so let a model learn it by heart."""

import numpy as np
import pandas as pd

from outfold.data.table import Table
from outfold.studies.audit.findings import Finding
from outfold.studies.audit.sample import Sample

FEWEST_VALUES = 15  # a column with fewer is a category that new rows will share


def role_copies(table: Table, sample: Sample) -> list[Finding]:
    """Whole numbers or categories that map one to one to a declared slice, group or time."""
    findings = {}
    candidates = np.flatnonzero(sample.whole & (sample.distinct >= FEWEST_VALUES))
    for role in ("time", "group", "slice"):
        if (column := table.column(role)) is None:
            continue
        codes, values = pd.factorize(column.iloc[sample.rows], sort=True)
        order = np.argsort(codes)
        same = np.diff(codes[order]) == 0
        as_many = candidates[np.abs(sample.distinct[candidates] - len(values)) <= 0.05 * len(values)]
        change = np.diff(sample.features.values[np.ix_(order, as_many)], axis=0)
        # Where the role hardly repeats, only the order can show that a column follows it.
        follows = ~(change[same] != 0).any(axis=0) & ((same.sum() >= 20) | (change >= 0).all(axis=0))
        for at in as_many[follows]:
            name = sample.features.columns[at].block
            findings[name] = Finding(
                "identifier",
                "warning",
                f"'{name}' is a feature, and is dataset.{role}='{column.name}' by another name. A model can "
                f"learn each {role}'s labels from it by heart, which is no use on a new {role}.",
                f"Add '{name}' to dataset.ignore.",
                (name,),
            )
    return list(findings.values())


def label_keys(sample: Sample) -> list[Finding]:
    """Columns of many ids, each with one label throughout, that is unlike the next id's."""
    candidates = np.flatnonzero(sample.whole & (sample.distinct >= FEWEST_VALUES))
    change = np.diff(sample.y[:, 0][sample.order[candidates]], axis=1) ** 2 / 2
    steps = sample.starts[candidates, 1:]
    repeats = ~steps & ~np.isnan(sample.ordered[candidates, 1:])
    within, between = ((change * pairs).sum(1) / np.maximum(pairs.sum(1), 1) for pairs in (repeats, steps))
    spread = sample.y[:, 0].var()
    keys = (repeats.sum(axis=1) >= len(sample.y) / 4) & (within < 0.05 * spread) & (between > 0.3 * spread)
    return [
        Finding(
            "group",
            "leak",
            f"Rows with the same '{name}' share their target, and lie on both sides of each split.",
            f"If new data brings new values of it, set dataset.group={name}.",
            (name,),
        )
        for name in (sample.features.columns[at].block for at in candidates[keys])
    ]
