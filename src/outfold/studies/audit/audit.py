"""Audits the table and the config that `train` would be given."""

import json
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from outfold.config.composing import Recipe
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment
from outfold.data.files import read_table
from outfold.data.schema import Repairs, Schema, Source
from outfold.data.table import Table
from outfold.engine.experiment import Experiment
from outfold.errors import UserError
from outfold.studies.audit.checks import Audit, run_checks
from outfold.studies.audit.page import write_audit

PAGE, FIGURES = "audit.html", "audit.json"


def audit(
    recipe: Recipe, warn: Callable[[str], None], frame: pd.DataFrame | None = None, new: Source | None = None
) -> Audit:
    """Writes the page and the JSON file to the recipe's folder. `new` stands in for its `input`."""
    config = recipe.config
    experiment = build_experiment(config, load_dataset(config, frame))
    accept = [str(each) for each in np.ravel(config["accept"] or [])]
    result = audit_experiment(experiment, config["input"] if new is None else new, accept, warn)
    recipe.folder.mkdir(parents=True, exist_ok=True)
    figures = result.as_dict()
    (recipe.folder / FIGURES).write_text(json.dumps(figures, indent=2, ensure_ascii=False) + "\n", "utf-8")
    write_audit(recipe.folder / PAGE, figures, Path(str(config["dataset"]["path"] or "")).name)
    return result


def audit_experiment(
    experiment: Experiment, new: Source | None, accept: Collection[str], warn: Callable[[str], None]
) -> Audit:
    schema, dataset = experiment.dataset.schema, experiment.dataset
    if not dataset.table.features.columns:
        raise UserError("No column is left to audit. Give feature columns, or shorten dataset.ignore.")
    for note in experiment.notes:
        if not any(each.found in note for each in dataset.dependence.findings):  # those become findings
            warn(note)
    with threadpool_limits(1):  # the work comes in pieces too small to share out
        return run_checks(experiment, None if new is None else _read_like(schema, new, warn), accept)


def _read_like(schema: Schema, source: Source, warn: Callable[[str], None]) -> Table:
    like = {name: each for name, each in schema.formats.items() if name not in schema.roles.target}
    loaded, repairs = read_table(source, schema.options, like), Repairs.none()
    table = schema.encode(loaded.frame, repairs)
    for note in [*loaded.notes, *repairs.notes]:
        warn(f"input: {note}")
    return table
