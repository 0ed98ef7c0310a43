"""From a run's config and its dataset to the objects that train. This is where `auto` is resolved."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from outfold.blending.blender import Blender
from outfold.blending.decisions import Decision, Threshold
from outfold.blending.intervals import intervals_for
from outfold.blending.metric_rules import rule_for
from outfold.blending.post_processing import PostProcessing
from outfold.config.adapters import build_model, build_splitter, build_step
from outfold.config.composing import compose
from outfold.config.objects import build, call, entries_of
from outfold.data.roles import Roles
from outfold.engine.cache import Cache
from outfold.engine.experiment import Experiment
from outfold.engine.notes import experiment_notes
from outfold.engine.runner import Progress, Runner
from outfold.errors import UserError
from outfold.features.history.window import Window
from outfold.features.pipeline import Pipeline
from outfold.features.sklearn import SklearnStep
from outfold.metrics.catalogue import find_metric
from outfold.metrics.custom import metric_notes
from outfold.models.model import Model
from outfold.splitters.auto import AutoSplitter
from outfold.splitters.combinatorial import Combinatorial
from outfold.splitters.folds import Splitter
from outfold.splitters.given import FoldColumn
from outfold.tasks.dataset import Dataset
from outfold.tasks.task import Task

_FEWEST_TO_RANK = 3  # series at a time, on average
_WIDEST_RETURNS = 0.25  # the standard deviation of a target that passes for returns, given as fractions


def build_experiment(config: Mapping[str, Any], dataset: Dataset) -> Experiment:
    """Raises whatever can be known to be wrong before training."""
    table, task, dependence = dataset.table, dataset.task, dataset.dependence
    splitter = _splitter(config["splitter"], table.roles)
    # A splitter that the user names is obeyed, so only the default one is held to what was found.
    constraints = dependence.careful if isinstance(splitter, AutoSplitter) else dependence.stated
    pipeline, weighting = _pipeline(config["features"], dataset), build(config["weights"], "weights")
    dated = constraints.time is not None
    if isinstance(splitter, Combinatorial):
        constraints = splitter.constraints(constraints)
    experiment = Experiment(
        replace(dataset, constraints=constraints, pipeline=pipeline, weighting=weighting),
        splitter.choose(constraints) if isinstance(splitter, AutoSplitter) else splitter,
        {name: model for name, model in build_models(config, task).items() if model.applies_to(table)},
        _seeds(config["seeds"]),
        build_post_processing(config, task, dated),
        find_metric(_default_metric(dataset) if config["metric"] == "auto" else config["metric"], task.name),
        _refit(config["refit"], dated),
    )
    experiment = replace(experiment, may_drop=_may_drop(config["may_drop"], experiment))
    experiment.check()
    looks_ahead = dated and constraints.time is None
    if looks_ahead or not (isinstance(splitter, AutoSplitter) or dependence.respected_by(experiment.cuts)):
        experiment = replace(experiment, careful=_with_default_folds(experiment, config))
    notes = [*_selector_notes(pipeline), *metric_notes(experiment.metric, dataset.targets.truth)]
    return replace(experiment, notes=(*experiment_notes(experiment), *notes))


def build_models(config: Mapping[str, Any], task: Task) -> dict[str, Model]:
    entries = entries_of(config["model"], "model").items()
    return {name: task.adapt(build_model(node, f"model.{name}")) for name, node in entries}


def build_post_processing(config: Mapping[str, Any], task: Task, dated: bool) -> PostProcessing:
    node = config["decision"]
    decision: Decision = build(node, "decision") if "_target_" in node else _auto_decision(config, task)
    if not isinstance(decision, Decision):
        raise UserError(
            f"decision._target_={node['_target_']} must subclass outfold.blending.decisions.Decision."
        )
    if task.name not in decision.tasks:
        suits = " and ".join(decision.tasks)
        raise UserError(f"This decision rule suits {suits}, not a {task.name} task. Use decision=auto.")
    blender = dict(config["blender"])
    if blender.get("shrinkage") == "auto":  # under drift, which model did best is a poor guide
        blender["shrinkage"] = 0.6 if dated else 0.1
    if not isinstance(built := build(blender, "blender"), Blender):
        raise UserError(
            f"blender._target_={blender['_target_']} must subclass outfold.blending.blender.Blender."
        )
    coverage = config["interval"]
    calibrator = task.calibrator() if coverage is None else intervals_for(coverage, task.name)
    return PostProcessing(built, calibrator, decision)


def build_runner(config: Mapping[str, Any], progress: Progress | None = None) -> Runner:
    return Runner(build(config["engine"], "engine"), build_cache(config["cache"]), progress)


def build_cache(node: Mapping[str, Any]) -> Cache:
    return call(Cache, {**node, "dir": str(Path(node["dir"]).resolve())}, "cache")


def _default_metric(dataset: Dataset) -> str:
    """The task's own, but rank IC for a stock panel: there MSE mostly measures the market's moves."""
    table, truth = dataset.table, dataset.targets.truth
    if dataset.task.name != "regression" or truth.time is None or truth.series is None:
        return dataset.task.default_metric
    target = truth.target[dataset.rows]
    is_return = len(target) > 0 and 4 * abs(target.mean()) < target.std() < _WIDEST_RETURNS
    is_panel = len(table) >= _FEWEST_TO_RANK * (truth.time.max() + 1)
    return "rank_ic" if is_panel and (table.roles.label or is_return) else dataset.task.default_metric


def _auto_decision(config: Mapping[str, Any], task: Task) -> Decision:
    threshold = call(Threshold, config["decision"], "decision")
    if task.name in threshold.tasks:
        return threshold
    return rule_for(str(config["metric"]).casefold(), task.name) or task.default_decision()


def _splitter(node: Mapping[str, Any], roles: Roles) -> Splitter | AutoSplitter:
    splitter = build_splitter(node)
    return FoldColumn() if isinstance(splitter, AutoSplitter) and roles.fold is not None else splitter


def _pipeline(group: Mapping[str, Any] | None, dataset: Dataset) -> Pipeline:
    steps = [build_step(node, f"features.{name}") for name, node in entries_of(group, "features").items()]
    # A window comes last, so that no step drops a part of it. A forecast's own step lays out another.
    windows = [step for step in steps if isinstance(step, Window) and dataset.task.name != "forecast"]
    steps = [step for step in steps if not isinstance(step, Window)] + windows
    return Pipeline(tuple(step for step in steps if step.applies_to(dataset.table)))


def _selector_notes(pipeline: Pipeline) -> list[str]:
    return [
        f"{type(step.transformer).__name__} drops no column, and only adds copies. Give it replace: true."
        for step in pipeline.steps
        if isinstance(step, SklearnStep) and step.is_selector and not step.replace
    ]


def _with_default_folds(experiment: Experiment, config: Mapping[str, Any]) -> Experiment:
    dataset = experiment.dataset
    careful, default = dataset.dependence.careful, build(compose("train", []).config["splitter"], "splitter")
    return replace(
        experiment,
        dataset=replace(dataset, constraints=careful),
        splitter=default.choose(careful),
        post_processing=build_post_processing(config, dataset.task, dated=careful.time is not None),
    )


def _may_drop(names: Any, experiment: Experiment) -> tuple[str, ...]:
    """None of them, unless the blend's weights are regressed, as they are in the screening."""
    if not isinstance(names, list):
        raise UserError(f"may_drop is '{names}'. Give a list of models, as in may_drop=[mlp] or may_drop=[].")
    if experiment.post_processing.blender.weights != "regress":
        return ()
    return tuple(name for name in experiment.models if name in names)


def _seeds(seeds: Any) -> tuple[int, ...]:
    listed = seeds if isinstance(seeds, list) else [seeds]
    if not all(isinstance(seed, int) and 0 <= seed < 2**31 for seed in listed):
        raise UserError(f"seeds={seeds} must be whole numbers from 0 to 2**31, as in seeds=[0,1,2].")
    return tuple(listed)


def _refit(refit: Any, dated: bool) -> bool:
    if refit not in ("auto", True, False):
        raise UserError(f"refit is '{refit}', and must be auto, true or false.")
    return dated if refit == "auto" else refit
