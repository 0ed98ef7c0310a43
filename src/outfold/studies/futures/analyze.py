"""Analyses the table that `train experiment=futures` would be given."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from outfold.config.composing import Recipe, compose
from outfold.config.dataset import load_dataset
from outfold.data.files import write_table
from outfold.errors import UserError
from outfold.studies.futures.analysis import Analysis, analyze_table
from outfold.studies.futures.page import write_analysis

PAGE = "analysis.html"


def compose_analyze(words: Sequence[str]) -> Recipe:
    named = any(word.startswith("experiment=") for word in words)
    return compose("analyze", words if named else ["experiment=futures", *words])


def analyze(recipe: Recipe, warn: Callable[[str], None], frame: pd.DataFrame | None = None) -> Analysis:
    """Writes the page, and each of its tables as CSV, to the recipe's folder."""
    config = recipe.config
    if "forecast" not in config["task"]:
        raise UserError(
            "analyze studies futures, and this experiment is not a forecast. Use experiment=futures."
        )
    dataset = load_dataset(config, frame)
    for note in dataset.notes:
        warn(note)
    analysis = analyze_table(dataset.table)
    recipe.folder.mkdir(parents=True, exist_ok=True)
    for name, table in analysis.tables.items():
        write_table([table], recipe.folder / f"{name}.csv")
    write_analysis(recipe.folder / PAGE, analysis, Path(str(config["dataset"]["path"] or "")).name)
    return analysis
