"""Builds a model, a feature step or a splitter, and wraps what is not written for outfold.

A wrapper's keys stand in the same node as the wrapped object's own: `replace` beside PCA's `n_components`.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from hydra.types import RunMode
from omegaconf import OmegaConf

from outfold.config.composing import load
from outfold.config.objects import call, checked_arguments, import_target, settings_of
from outfold.errors import UserError
from outfold.features.pipeline import Step
from outfold.features.sklearn import SklearnStep
from outfold.models.model import Model
from outfold.models.networks import Network, TorchModel
from outfold.models.sklearn import SklearnModel
from outfold.splitters.auto import AutoSplitter
from outfold.splitters.folds import Splitter
from outfold.splitters.given import FunctionSplitter, SklearnSplitter

Part = TypeVar("Part", Model, Step)


def build_model(node: Mapping[str, Any], key: str) -> Model:
    """From a `Model`, a torch module or a scikit-learn estimator."""
    target, settings = import_target(node, key), settings_of(node)
    if _makes_plain_module(target):
        return _torch_model(target, settings, key)
    if inspect.isclass(target) and issubclass(target, Network):
        settings = _with_training_defaults(target, settings)
    model = _own_or_wrapped(target, settings, key, Model, SklearnModel)
    if isinstance(model, SklearnModel) and not hasattr(model.estimator, "get_params"):
        raise UserError(
            f"{key}._target_={node['_target_']} is no model. Name a subclass of outfold.models.model.Model, "
            "of torch.nn.Module or of scikit-learn's BaseEstimator."
        )
    return model


def build_step(node: Mapping[str, Any], key: str) -> Step:
    """From a `Step` or a scikit-learn transformer."""
    step = _own_or_wrapped(import_target(node, key), settings_of(node), key, Step, SklearnStep)
    if isinstance(step, SklearnStep) and not hasattr(step.transformer, "transform"):
        raise UserError(
            f"{key}._target_={node['_target_']} has no transform. Name a subclass of "
            "outfold.features.pipeline.Step, or a scikit-learn transformer."
        )
    return step


def build_splitter(node: Mapping[str, Any]) -> Splitter | AutoSplitter:
    """From a `Splitter`, a function of the dataset, or a scikit-learn splitter."""
    target, settings = import_target(node, "splitter"), settings_of(node)
    if inspect.isgeneratorfunction(target) or (inspect.isfunction(target) and "dataset" in _keys(target)):
        if not _keys(target):
            raise UserError(f"The splitter {node['_target_']} must take the dataset as its first parameter.")
        arguments = checked_arguments(partial(target, None), settings, "splitter")
        return FunctionSplitter(partial(target, **arguments))
    if isinstance(splitter := call(target, settings, "splitter"), AutoSplitter):
        return splitter
    if not hasattr(splitter, "split"):
        raise UserError(
            f"splitter._target_={node['_target_']} is no splitter. Name a class with split(dataset), or a "
            "function that yields (training rows, validation rows)."
        )
    follows_sklearn = hasattr(splitter, "get_n_splits") or "X" in _keys(splitter.split)
    return SklearnSplitter(splitter) if follows_sklearn else splitter


def _own_or_wrapped(
    target: Any, settings: dict[str, Any], key: str, base: type[Part], wrapper: Callable[..., Part]
) -> Part:
    """Where the target and the wrapper have a key of one name, it is the target's."""
    is_foreign = inspect.isclass(target) and not issubclass(target, base)
    for_wrapper = [name for name in _keys(wrapper)[1:] if is_foreign and name not in _keys(target)]
    outer, inner = _divided(settings, for_wrapper)
    built = target(**checked_arguments(target, inner, key, for_wrapper))
    return built if isinstance(built, base) else call(partial(wrapper, built), outer, key)


def _makes_plain_module(target: Any) -> bool:
    if inspect.isfunction(target):
        return _keys(target)[:2] == ["inputs", "outputs"]
    torch: Any = sys.modules.get("torch")  # importing the target has imported it, if it is needed at all
    is_module = torch is not None and inspect.isclass(target) and issubclass(target, torch.nn.Module)
    return is_module and not issubclass(target, Model) and not hasattr(target, "get_params")


def _torch_model(module: Callable[..., Any], settings: dict[str, Any], key: str) -> TorchModel:
    training, own = _divided(settings, _keys(Network))
    sizes = _keys(module)[:2]
    try:
        inspect.signature(module).bind_partial("inputs", "outputs")
    except TypeError:
        sizes = []
    if not sizes or own.keys() & set(sizes):
        raise UserError(
            f"{key}: outfold gives {module.__name__} its numbers of inputs and outputs. Write "
            "__init__(self, inputs, outputs, ...), and leave those two out of the YAML."
        )
    arguments = checked_arguments(partial(module, 1, 1), own, key, _keys(Network))
    training = checked_arguments(Network, _with_training_defaults(Network, training), key)
    return TorchModel(module=module, arguments=arguments, **training)


def _with_training_defaults(network: type[Network], settings: dict[str, Any]) -> dict[str, Any]:
    """Takes from conf/parts/network.yaml what neither the node nor the class gives."""
    required = [
        name for name, each in inspect.signature(network).parameters.items() if each.default is each.empty
    ]
    if not (missing := [name for name in required if name in _keys(Network) and name not in settings]):
        return settings
    defaults: Any = OmegaConf.to_container(load("parts/network", [], RunMode.RUN).parts)
    return {name: defaults[name] for name in missing} | settings


def _divided(settings: dict[str, Any], names: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of these names, and the others."""
    named = {name: value for name, value in settings.items() if name in names}
    return named, {name: value for name, value in settings.items() if name not in names}


def _keys(target: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(target).parameters)
