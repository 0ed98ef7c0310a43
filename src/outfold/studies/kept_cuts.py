"""Keeps an earlier run's cuts in time on a longer table, so that the cache has all but the last fold."""

from dataclasses import replace

import numpy as np

from outfold.config.composing import Recipe
from outfold.config.keys import with_settings
from outfold.data.times import plain_time, time_like
from outfold.runs.run import Run
from outfold.tasks.dataset import Dataset


def with_kept_cuts(recipe: Recipe, dataset: Dataset) -> tuple[Recipe, Dataset]:
    """The recipe with the `splitter.cuts` of the run that it repeats, and the dataset with that run's gap."""
    if recipe.repeats is None or "cuts" not in recipe.config["splitter"]:
        return recipe, dataset
    earlier, roles = Run.open(**recipe.repeats), dataset.table.roles
    same_rows = earlier.info.rows_hash == dataset.rows_hash
    if roles.time is None or earlier.config["dataset"]["time"] is None or roles.fold is not None:
        note = "The folds were cut anew. Only with dataset.time does a longer table keep a run's cuts."
        return recipe, dataset if same_rows else _noted(dataset, note)
    if same_rows:
        cuts = earlier.config["splitter"].get("cuts")
    elif cuts := _cuts(earlier, dataset):
        dataset = _noted(
            dataset, f"The folds start where those of {earlier.folder} did: the last at {cuts[-1]}."
        )
    else:
        return recipe, _noted(
            dataset, f"The cuts of {earlier.folder} lie outside this table, so it has its own."
        )
    if roles.horizon is None and earlier.config["dataset"]["horizon"] is None:
        dataset = _with_gap(dataset, earlier.validation.oof.constraints.gap)
    return replace(recipe, config=with_settings(recipe.config, {"splitter.cuts": cuts})), dataset


def _cuts(earlier: Run, dataset: Dataset) -> list[str | float]:
    """The first time of each of the run's folds; none if this table does not span them."""
    record, oof = earlier.validation.record, earlier.validation.oof
    time = dataset.table.frame[dataset.table.roles.time]
    try:
        if not (cuts := list(record.cuts) if record else []):
            # Older runs know only how many times came before each fold.
            assert oof.constraints.time is not None
            counts = [
                oof.constraints.time[oof.fold == fold].min() for fold in np.unique(oof.fold[oof.validated])
            ]
            cuts = [plain_time(each) for each in time.drop_duplicates().sort_values().iloc[counts]]
        first, last = time_like(cuts[0], time), time_like(cuts[-1], time)
    except (IndexError, ValueError):  # too few times, or of another kind
        return []
    labelled = time.iloc[dataset.rows]
    return cuts if labelled.min() < first and last <= labelled.max() else []


def _with_gap(dataset: Dataset, gap: int) -> Dataset:
    """The default gap is a share of the times, so it would grow with the table, though no label does."""
    dependence = dataset.dependence
    gap = min(max(gap, dependence.overlap), dependence.stated.gap)
    stated, careful = (
        replace(each, gap=gap, label_end=np.asarray(each.time) + gap)
        for each in (dependence.stated, dependence.careful)
    )
    return replace(
        dataset, dependence=replace(dependence, stated=stated, careful=careful), constraints=careful
    )


def _noted(dataset: Dataset, note: str) -> Dataset:
    return replace(dataset, notes=(*dataset.notes, note))
