"""Carries the config of `blend` through to a finished, tracked run folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from outfold.blending.post_processing import PostProcessing
from outfold.config.composing import Recipe
from outfold.config.experiment import build_post_processing
from outfold.config.keys import key_of
from outfold.runs import storage
from outfold.runs.reload_check import check_copies, reload_predictor
from outfold.runs.run import Run
from outfold.runs.writing import write_run
from outfold.studies.blend.joining import Blend
from outfold.studies.finding import find_runs, metric_for
from outfold.studies.recording import record_try, run_info, shareable, tracked_folder
from outfold.studies.train import Stopwatch


def blend(recipe: Recipe, warn: Callable[[str], None]) -> Run:
    runs, stopwatch = find_runs(recipe.config), Stopwatch()
    joined, metric, first = Blend.of(runs), metric_for(runs, recipe.config), runs[0]
    own, inherited = _with_autos_resolved(recipe.config, first), _inherited(recipe, first)
    post_processing = _post_processing(own, first, inherited)
    recipe = replace(recipe, config=_config(own, joined, inherited))
    with tracked_folder(recipe, warn) as (staging, start_tracking, report):
        with stopwatch.stage("blend and score"):
            validation = joined.validation(post_processing, metric)
        start_tracking(recipe)
        hashes = (first.info.data_hash, first.info.rows_hash)
        notes = [*_notes_on_tables(runs), *_origins(joined), *validation.notes]
        predictor = joined.predictor(validation.post_processing)
        run = write_run(
            staging,
            run_info(recipe, validation.task, metric, hashes, notes, stopwatch.seconds),
            shareable(recipe.config),
            validation.metrics | {"fits_trained": 0, "fits_reused": len(validation.fits)},
            validation,
            predictor,
            joined.fold_models(),
            _keys(first),
            first.oof.index,
        )
        check_copies(
            reload_predictor(staging, predictor, validation.oof.predictions).ensembles, predictor.ensembles
        )
        report(run)
    record_try(recipe.config, first.info.rows_hash)
    return Run.open(recipe.folder, storage.TRUST_ALL)


def _with_autos_resolved(config: Mapping[str, Any], first: Run) -> dict[str, Any]:
    return {**config, **{key: first.config[key] for key in ("metric", "interval") if config[key] == "auto"}}


def _inherited(recipe: Recipe, first: Run) -> list[str]:
    """The first run's blender and decision rule, unless an override names one, the weights are fixed, or
    the rule was picked for another metric."""
    named = {key_of(word).partition(".")[0] for word in recipe.overrides}
    if not isinstance(first.config["blender"].get("weights", ""), str):
        named.add("blender")
    if "metric" in named and "_target_" not in first.config["decision"] and first.info.task != "binary":
        named.add("decision")
    return [part for part in ("blender", "decision") if part not in named]


def _post_processing(config: Mapping[str, Any], first: Run, inherited: list[str]) -> PostProcessing:
    """Inherited parts are taken as they were loaded: building them from the run's config would trust it."""
    validation = first.validation
    post_processing = build_post_processing(
        config, validation.task, dated=validation.oof.constraints.time is not None
    )
    return replace(post_processing, **{part: getattr(validation.post_processing, part) for part in inherited})


def _config(own: Mapping[str, Any], joined: Blend, inherited: list[str]) -> dict[str, Any]:
    """The first run's, so that `evaluate` finds its table and its holdout, with all the models."""
    runs = [part.run for part in joined.parts]
    return {
        **runs[0].config,
        **{key: value for key, value in own.items() if key not in ("trust", *inherited)},
        "runs": [str(run.folder) for run in runs],
        "model": {
            name: node
            for part in joined.parts
            for name, node in part.renamed(part.run.config["model"]).items()
        },
        "name": own["name"] or f"blend of {' + '.join(run.info.name for run in runs)}"[:200],
    }


def _notes_on_tables(runs: list[Run]) -> list[str]:
    """A leak in one run is a leak in the blend."""
    notes = (note for run in runs for note in run.info.notes if note not in run.validation.notes)
    return list(dict.fromkeys(notes))


def _origins(joined: Blend) -> list[str]:
    return [f"From {part.run.folder}: {', '.join(part.names.values())}." for part in joined.parts]


def _keys(run: Run) -> pd.DataFrame:
    by_row, keys = run.oof.drop_duplicates("row").set_index("row"), run.predictor.schema.roles.keys
    written = {name: f"{name} (input)" if f"{name} (input)" in by_row else name for name in keys}
    return pd.DataFrame({name: by_row[column] for name, column in written.items() if column in by_row})
