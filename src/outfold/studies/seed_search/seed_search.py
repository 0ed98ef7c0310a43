"""Carries the config of `seed-search` through to the winner's run folder, and the check of it."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from outfold.config.composing import Recipe, compose
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.keys import key_of, with_settings
from outfold.engine.experiment import Experiment
from outfold.engine.runner import Progress
from outfold.engine.validation import Validation
from outfold.errors import UserError
from outfold.hashing.fingerprint import fingerprint
from outfold.runs import storage
from outfold.runs.run import Run
from outfold.splitters.holdout import set_aside
from outfold.splitters.kfold import KFold
from outfold.studies.recording import bears_on_result, ledger_of, record_try, tracked_folder
from outfold.studies.searching import HeldOut, budget_of, for_train, whole_number
from outfold.studies.seed_search.screen import evenest_seeds, is_plain_shuffle
from outfold.studies.seed_search.search import Check, SeedScore, SeedSearch
from outfold.studies.train import Stopwatch, reload_check, save_run, validate, with_findings
from outfold.tasks.dataset import Dataset

_OWN_KEYS = ("screen", "keep", "trials", "seconds", "holdout", "average")
_USUAL_TRIALS = 100
_SHUFFLES_TO_SCREEN, _OTHER_SPLITS_TO_SCREEN = 1_000_000, 5_000
_FEWEST_AT_ONCE = 4


@dataclass(frozen=True)
class Searched:
    run: Run  # the winner's; `outfold train` with its overrides makes it again
    screened: int
    kept: int
    check: Check


def seed_search(
    recipe: Recipe,
    warn: Callable[[str], None],
    screening: Progress = lambda done, total: None,
    on_seed: Callable[[int, SeedScore], None] = lambda number, score: None,
    frame: pd.DataFrame | None = None,
) -> Searched:
    own, stopwatch = recipe.config, Stopwatch()
    top, keep = whole_number(own, "average", least=1), _share(own["keep"], "keep", may_be_all=True)
    budget = budget_of(own, _USUAL_TRIALS)
    dataset, held, share = _split(own, _share(own["holdout"], "holdout"), frame)
    recipe = _with_plain_folds(recipe, dataset)
    config = for_train(recipe.config, _OWN_KEYS)
    # The seeds' models are averaged, so each must keep the same ones.
    fixed: dict[str, Any] = {"may_drop": []} if config["may_drop"] else {}
    fixed |= {"dataset.holdout": share, "refit": False}
    experiment = with_findings(build_experiment(with_settings(config, fixed), dataset), warn)
    if not isinstance(splitter := experiment.splitter, KFold):
        for found in (each.found for each in dataset.dependence.findings if each.check == "time"):
            raise UserError(f"{found} Folds that respect that have no seed to search. Use outfold train.")
        raise UserError("This splitter has no seed to search. Use splitter=kfold, stratified or group.")
    dataset, cores = experiment.dataset, _cores(config)
    reloading = reload_check(config, experiment, build_runner(config))
    runner = reloading.checking_runner
    usual = _SHUFFLES_TO_SCREEN if is_plain_shuffle(splitter, dataset) else _OTHER_SPLITS_TO_SCREEN
    count = usual if own["screen"] == "auto" else whole_number(own, "screen", least=1)
    search = SeedSearch(experiment, splitter, held, runner, at_once=max(cores, _FEWEST_AT_ONCE))
    with tracked_folder(recipe, warn) as (staging, start_tracking, report):
        seeds = evenest_seeds(splitter, dataset, count, math.ceil(keep * count), cores, screening)
        scores, rows = [], dataset.rows_hash
        for score in search.scores(seeds.tolist(), budget):
            scores.append(score)
            record_try(with_settings(config, fixed | {"splitter.seed": score.seed}), rows)
            on_seed(len(scores), score)
        check = search.check(scores, top)
        winner = _train_recipe(recipe, config, fixed | {"splitter.seed": check.scores[0].seed})
        ledger_of(config).record("looks", rows, fingerprint(winner.overrides))
        start_tracking(winner)
        experiment = _winning(experiment, splitter, check)
        validation, fold_models = validate(experiment, runner, stopwatch)
        validation = _scored_on_held_rows(validation, check, experiment.metric.name)
        report(save_run(staging, winner, experiment, reloading, validation, fold_models, stopwatch))
        (staging / "seeds.json").write_text(json.dumps(asdict(check), indent=2) + "\n", "utf-8")
    return Searched(Run.open(recipe.folder, storage.TRUST_ALL), count, len(seeds), check)


def _split(
    config: Mapping[str, Any], share: float, frame: pd.DataFrame | None
) -> tuple[Dataset, HeldOut, float]:
    """The search's rows, the check's rows, and the `dataset.holdout` that leaves `train` the same rows.

    A larger holdout contains a smaller one, so the check takes what lies between the user's and that.
    """
    for role in ("time", "fold"):
        if config["dataset"][role] is not None:
            raise UserError(f"With dataset.{role}, the folds have no seed to search. Use outfold train.")
    users = config["dataset"]["holdout"]
    whole = load_dataset(with_settings(config, {"dataset.holdout": None}), frame)
    careful = whole.constraints
    allowed = np.arange(len(whole.table)) if users is None else set_aside(whole.table, careful, users)[0]
    both = round(1 - (1 - (users or 0)) * (1 - share), 9)
    kept, aside = set_aside(whole.table, careful, both)
    held = HeldOut.of(whole, np.intersect1d(aside, allowed))
    return replace(whole.take(kept), holdout=aside), held, both


def _with_plain_folds(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Unless a splitter is named: unstratified K-fold, which respects any dependence that was found."""
    if any(key_of(word) == "splitter" for word in recipe.overrides):
        return recipe
    plain = ["splitter=auto", "splitter.stratify=none"] if dataset.dependence.unstated else ["splitter=kfold"]
    named = {key_of(word) for word in recipe.overrides}
    words = [*recipe.overrides, *(word for word in plain if key_of(word) not in named)]
    return replace(compose("seed-search", words), folder=recipe.folder)


def _train_recipe(recipe: Recipe, config: Mapping[str, Any], settings: dict[str, Any]) -> Recipe:
    words = [
        word
        for word in recipe.overrides
        if bears_on_result(word) and key_of(word) not in (*_OWN_KEYS, *settings)
    ]
    words += [f"{key}={str(value).lower()}" for key, value in settings.items()]
    return Recipe(with_settings(config, settings), recipe.folder, tuple(words))


def _winning(experiment: Experiment, splitter: KFold, check: Check) -> Experiment:
    name, splitter = experiment.metric.name, replace(splitter, seed=check.scores[0].seed)
    note = (
        f"This split's seed is the best of {len(check.scores):,}, so its out-of-fold scores are partly luck. "
        f"{name} is measured on {check.rows:,} rows that the search never saw, "
        f"and {name}_best_seed out of fold."
    )
    return replace(experiment, splitter=splitter, careful=None, notes=(*experiment.notes, note))


def _scored_on_held_rows(validation: Validation, check: Check, metric: str) -> Validation:
    """The out-of-fold metrics were the ones searched, so the held rows' take their place."""
    own = validation.metrics
    learned = {name: value for name, value in own.items() if name in ("threshold", "overrides")}
    metrics = check.winner | {f"{metric}_best_seed": own[metric]} | learned
    return replace(validation, metrics=metrics)


def _cores(config: Mapping[str, Any]) -> int:
    cores = config["engine"].get("cores", "auto")
    return cpu_count() if cores == "auto" else max(cores, 1)


def _share(value: Any, key: str, may_be_all: bool = False) -> float:
    if not isinstance(value, int | float) or not (0 < value < 1 or (may_be_all and value == 1)):
        raise UserError(f"{key} is '{value}', and must be a share between 0 and 1.")
    return value
