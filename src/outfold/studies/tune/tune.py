"""Carries the config of `tune` through to an experiment file, and the check of its winner."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from outfold.config.composing import Recipe
from outfold.config.dataset import load_dataset
from outfold.config.experiment import build_experiment, build_runner
from outfold.config.keys import key_of, with_settings
from outfold.engine.experiment import Experiment
from outfold.errors import UserError
from outfold.hashing.fingerprint import fingerprint
from outfold.paths import CONF, users_conf
from outfold.splitters.holdout import set_aside
from outfold.studies.audit.quick import quick_findings
from outfold.studies.recording import ledger_of, record_try, without_plumbing
from outfold.studies.searching import HeldOut, budget_of, for_train, whole_number
from outfold.studies.tune.check import Check, check_winner
from outfold.studies.tune.experiment_file import experiment_text
from outfold.studies.tune.journal import open_journal
from outfold.studies.tune.search import Search, Trial, best_of
from outfold.studies.tune.space import space_of

_OWN_KEYS = ("space", "trials", "seconds", "holdout", "prune", "search_seed")
_USUAL_TRIALS = 40
_COPY = "experiment.yaml"


@dataclass(frozen=True)
class Tuned:
    folder: Path
    experiment: Path  # `outfold train experiment=` takes its stem
    metric: str
    trials: tuple[Trial, ...]
    settings: dict[str, Any]  # the winner's
    check: Check
    looks: int  # how many winners have been scored on these held rows


def tune(
    recipe: Recipe,
    warn: Callable[[str], None],
    on_trial: Callable[[int, Trial], None] = lambda number, trial: None,
    frame: pd.DataFrame | None = None,
) -> Tuned:
    own, config, file = recipe.config, for_train(recipe.config, _OWN_KEYS), _experiment_file(recipe)
    budget, seed = budget_of(own, _USUAL_TRIALS), whole_number(own, "search_seed", least=0)
    whole, runner = load_dataset(config, frame), build_runner(config)
    kept, aside = set_aside(whole.table, whole.constraints, own["holdout"] or 0)
    held, dataset = HeldOut.of(whole, aside), whole.take(kept)

    def experiment_with(settings: dict[str, Any]) -> Experiment:
        # The held rows respect any dependence, so they are the careful estimate.
        return replace(build_experiment(with_settings(config, settings), dataset), careful=None)

    defaults = experiment_with({})
    metric = defaults.metric
    space = space_of(own, defaults.models, fixed={key_of(word) for word in recipe.overrides})
    for note in (*defaults.notes, *quick_findings(defaults.dataset)):
        warn(note)
    search = Search(space, experiment_with, metric, runner, seed, own["prune"])
    # Trials count against the whole table, because that is where the winner will be trained and compared.
    all_rows = whole.rows_hash
    identity = fingerprint(
        dataset.data_hash, json.dumps(without_plumbing(config), sort_keys=True), repr(space), seed
    )
    with open_journal(recipe.folder, identity, own["overwrite"]) as journal:
        for trial in search.trials(journal.trials, budget):
            journal.add(trial)
            record_try(with_settings(config, trial.settings), all_rows)
            on_trial(len(journal.trials), trial)
        if (best := best_of(journal.trials, metric)) is None:
            raise UserError(f"No trial gave a finite {metric.name}. Check the metric and the space.")
        check = check_winner(defaults, experiment_with(best.settings), held, runner)
        ledger = ledger_of(config)
        ledger.record("looks", dataset.rows_hash, fingerprint(identity, best.settings))
        looks = max(ledger.count("looks", dataset.rows_hash), 1)
        tuned = Tuned(recipe.folder, file, metric.name, tuple(journal.trials), best.settings, check, looks)
        _write(tuned, with_settings(config, best.settings), recipe)
    return tuned


def _experiment_file(recipe: Recipe) -> Path:
    """Checked before the search, so that hours of it cannot end in a refusal."""
    name = str(recipe.config["name"] or "tuned_" + re.sub(r"[^\w-]", "_", recipe.folder.name, flags=re.ASCII))
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise UserError(f"name='{name}' must name a file. Use a letter, and then letters, digits, _ and -.")
    file, copy = Path("conf", "experiment", f"{name}.yaml"), recipe.folder / _COPY
    if (CONF / "experiment" / file.name).exists() and (users_conf() or not file.exists()):
        raise UserError(f"name={name} is one of outfold's own experiments. Choose another name.")
    if f"experiment={name}" in recipe.overrides:
        raise UserError(f"name={name} would replace the experiment that it builds on. Choose another name.")
    ours = file.exists() and copy.exists() and copy.read_bytes() == file.read_bytes()
    if file.exists() and not ours and not recipe.config["overwrite"]:
        raise UserError(f"{file} exists, and is not this search's. Choose another name, or remove it.")
    return file


def _write(tuned: Tuned, config: dict[str, Any], recipe: Recipe) -> None:
    check, name = tuned.check, tuned.metric
    winner, defaults = check.winner.held_out[name], check.defaults.held_out[name]
    comment = (
        f"The best of {len(tuned.trials)} trials, so its score on the rows of the search is flattered.\n"
        f"On {check.rows:,} other rows its {name} is {winner:.4g}, and that of the defaults is "
        f"{defaults:.4g}: {check.difference.verdict}."
    )
    text = experiment_text(config, recipe.overrides, comment)
    summary = {"metric": name, "settings": tuned.settings, **asdict(check), "looks": tuned.looks}
    (tuned.folder / "check.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")
    (tuned.folder / _COPY).write_text(text, "utf-8")
    tuned.experiment.parent.mkdir(parents=True, exist_ok=True)
    tuned.experiment.write_text(text, "utf-8")
