"""From a run's config and its dataset to the objects that train. This is where `auto` is settled."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from outfold.blending.decisions import Decision, Threshold
from outfold.blending.post_processing import PostProcessing
from outfold.data.roles import Roles
from outfold.engine.cache import Cache
from outfold.engine.experiment import Experiment
from outfold.tasks.dataset import Dataset
from outfold.engine.runner import Progress, Runner
from outfold.errors import UserError
from outfold.features.pipeline import Pipeline, Step
from outfold.features.sklearn import SklearnStep
from outfold.metrics.catalogue import find_metric
from outfold.models.model import Model
from outfold.models.sklearn import SklearnModel
from outfold.config.composing import compose
from outfold.config.dataset import Dataset
from outfold.config.objects import build, build_each, call
from outfold.splitters.auto import ByRoles
from outfold.dependence.find import Dependence
from outfold.splitters.folds import Splitter
from outfold.splitters.given import FoldColumn, SklearnSplitter
from outfold.tasks.task import Task


def build_experiment(config: Mapping[str, Any], dataset: Dataset) -> Experiment:
    """Raises whatever can be known to be wrong before training."""
    table, task, dependence = dataset.table, dataset.task, dataset.dependence
    steps = [
        each if isinstance(each, Step) else SklearnStep(each)
        for each in build_each(config["features"], "features").values()
    ]
    pipeline = Pipeline(tuple(step for step in steps if step.applies_to(table)))
    splitter = _splitter(config["splitter"], table.roles)
    constraints = dependence.careful if isinstance(splitter, ByRoles) else dependence.stated
    dataset = Dataset.of(table, task, pipeline, build(config["weights"], "weights"), constraints)
    dated = constraints.time is not None
    experiment = Experiment(
        dataset,
        dataset.schema,
        dependence,
        dataset.holdout,
        splitter.choose(constraints) if isinstance(splitter, ByRoles) else splitter,
        {name: model for name, model in build_models(config, task).items() if model.applies_to(table)},
        _seeds(config["seeds"]),
        build_post_processing(config, task, dated),
        find_metric(metric_spec(config, task), task.name),
        _refit(config["refit"], dated),
        (*dataset.notes, *_notes(dataset, dependence)),
    )
    experiment.check()
    unstated = [] if isinstance(splitter, ByRoles) else dependence.unstated
    notes = [f"{each.found} {each.done} {each.role}" for each in dependence.findings if each not in unstated]
    experiment = replace(experiment, notes=(*experiment.notes, *notes, *_unvalidated_groups(experiment)))
    if unstated and not all(dependence.respected_by(fold.train, fold.valid) for fold in experiment.folds):
        return _with_careful_twin(experiment, config)
    return experiment


def build_models(config: Mapping[str, Any], task: Task) -> dict[str, Model]:
    built = build_each(config["model"], "model")
    return {
        name: task.adapt(each if isinstance(each, Model) else SklearnModel(each))
        for name, each in built.items()
    }


def build_post_processing(config: Mapping[str, Any], task: Task, dated: bool) -> PostProcessing:
    node = config["decision"]
    decision: Decision = build(node, "decision") if "_target_" in node else _auto_decision(node, task)
    if task.name not in decision.tasks:
        suits = " and ".join(decision.tasks)
        raise UserError(f"This decision rule suits {suits}, not a {task.name} task. Use decision=auto.")
    blender = dict(config["blender"])
    if blender.get("shrinkage") == "auto":  # under drift, which model did best is a poor guide
        blender["shrinkage"] = 0.6 if dated else 0.1
    return PostProcessing(build(blender, "blender"), task.calibrator(), decision)


def build_runner(config: Mapping[str, Any], progress: Progress | None = None) -> Runner:
    return Runner(build(config["engine"], "engine"), build_cache(config["cache"]), progress)


def build_cache(node: Mapping[str, Any]) -> Cache:
    return call(Cache, {**node, "dir": str(Path(node["dir"]).resolve())}, "cache")


def metric_spec(config: Mapping[str, Any], task: Task) -> Any:
    return task.default_metric if config["metric"] == "auto" else config["metric"]


def _auto_decision(node: Mapping[str, Any], task: Task) -> Decision:
    threshold = call(Threshold, node, "decision")
    return threshold if task.name in threshold.tasks else task.default_decision()


def _splitter(node: Mapping[str, Any], roles: Roles) -> Splitter | ByRoles:
    splitter = build(node, "splitter")
    if isinstance(splitter, ByRoles) and roles.fold is not None:
        return FoldColumn()
    return SklearnSplitter(splitter) if hasattr(splitter, "get_n_splits") else splitter


def _unvalidated_groups(experiment: Experiment) -> list[str]:
    """A group that lasts across a cut in time is used on one side only."""
    dataset, name = experiment.dataset, experiment.dataset.table.roles.group
    if (
        name is None
        or (time := dataset.constraints.time) is None
        or (group := dataset.table.codes("group")) is None
    ):
        return []
    validated = np.concatenate([fold.valid for fold in experiment.folds])
    present = np.unique(group[dataset.rows[time[dataset.rows] >= time[validated].min()]])
    if (never := len(np.setdiff1d(present, group[validated]))) < 0.1 * len(present):
        return []
    return [
        f"{never:,} of {len(present):,} values of dataset.group='{name}' are never validated, and the others "
        f"never trained on, because a group lies on one side of each cut in time. If new rows have the same "
        f"values, as with stocks, set dataset.series={name} in its place."
    ]


def _with_careful_twin(experiment: Experiment, config: Mapping[str, Any]) -> Experiment:
    """For a splitter that the user named, and that ignores a dependence."""
    constraints, task, name = experiment.dependence.careful, experiment.dataset.task, experiment.metric.name
    careful = replace(
        experiment,
        dataset=replace(experiment.dataset, constraints=constraints),
        splitter=build(compose("train", []).config["splitter"], "splitter").choose(constraints),
        post_processing=build_post_processing(config, task, dated=constraints.time is not None),
        refit=False,
    )
    notes = [
        f"{each.found} The folds that you chose ignore that, so their {name} is not an honest score. "
        f"The run's {name}_careful comes from folds that respect it. {each.role}"
        for each in experiment.dependence.unstated
    ]
    return replace(experiment, careful=careful, notes=(*experiment.notes, *notes))


def _seeds(seeds: Any) -> tuple[int, ...]:
    listed = seeds if isinstance(seeds, list) else [seeds]
    if not all(isinstance(seed, int) and 0 <= seed < 2**31 for seed in listed):
        raise UserError(f"seeds={seeds} must be whole numbers from 0 to 2**31, as in seeds=[0,1,2].")
    return tuple(listed)


def _refit(refit: Any, dated: bool) -> bool:
    if refit not in ("auto", True, False):
        raise UserError(f"refit is '{refit}', and must be auto, true or false.")
    return dated if refit == "auto" else refit


def _notes(dataset: Dataset, dependence: Dependence) -> list[str]:
    blank = int(np.isnan(dataset.targets.y).all(axis=1).sum())
    weightless, roles = len(dataset.table) - len(dataset.rows) - blank, dataset.table.roles
    notes = [f"{blank:,} rows with {dataset.task.unlabelled} were left out."] if blank else []
    if weightless:
        notes.append(f"{weightless:,} rows of weight 0 were left out.")
    if roles.time is not None and roles.horizon is None and dependence.overlap < dataset.constraints.gap:
        notes.append(
            f"dataset.horizon is not set, so every split leaves a gap of {dataset.constraints.gap:,} times, "
            "2% of all. Set it to how many times a label looks ahead."
        )
    return notes
