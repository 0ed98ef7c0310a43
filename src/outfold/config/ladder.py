"""From conf/ladder.yaml to the further models that `seconds=` may try."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

from outfold.blending.blender import Blender
from outfold.blending.stack import Stack
from outfold.config.composing import compose
from outfold.config.experiment import build_models
from outfold.engine.experiment import Experiment
from outfold.errors import UserError
from outfold.models.model import Model


@dataclass(frozen=True)
class Variant:
    parent: str  # the model whose usefulness says how early to try it
    model: Model


@dataclass(frozen=True)
class Ladder:
    seconds: float
    variants: dict[str, Variant]


def build_ladder(config: Mapping[str, Any], experiment: Experiment) -> Ladder | None:
    """None if the config has no budget."""
    if (seconds := config["seconds"]) is None:
        return None
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < 1e9:
        raise UserError(f"seconds is '{seconds}'. Give a number above 0, as in seconds=120.")
    if not experiment.post_processing.blender.learns_weights:
        raise UserError(
            "seconds= chooses the models, so their weights cannot be fixed. Unset blender.weights."
        )
    if experiment.careful is not None:
        raise UserError(
            "seconds= chooses models by the first fold, and these folds ignore a dependence between the "
            "rows. Use splitter=auto."
        )
    return Ladder(seconds, _variants(config, experiment))


def _variants(config: Mapping[str, Any], experiment: Experiment) -> dict[str, Variant]:
    """Those of the run's models, with the run's own settings wherever the ladder changes none."""
    dataset, variants = experiment.dataset, {}
    for name, rung in compose("ladder", []).config.items():
        parent = rung["parent"]
        if parent not in experiment.models or name in experiment.models or dataset.task.name == "forecast":
            continue
        node = config["model"][parent]
        if library := rung.get("library"):
            if parent not in experiment.may_drop or find_spec(library) is None:
                continue
            node = compose("train", [f"model={library}"]).config["model"][library]
        (model,) = build_models({"model": {name: node | rung["settings"]}}, dataset.task).values()
        if model.applies_to(dataset.table):
            model.check(dataset.targets.take(dataset.rows))
            variants[name] = Variant(parent, model)
    return variants


def with_stacking(experiment: Experiment) -> Experiment:
    """The default blender becomes a stack, but not with a time: what a stack learns does not last."""
    post_processing, dataset = experiment.post_processing, experiment.dataset
    blender = post_processing.blender
    is_default = type(blender) is Blender and (blender.scale, blender.weights) == ("margin", "regress")
    if not is_default or dataset.constraints.time is not None:
        return experiment
    stack = Stack(blender.scale, blender.weights, blender.shrinkage)
    return replace(experiment, post_processing=replace(post_processing, blender=stack))
