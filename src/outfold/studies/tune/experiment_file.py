"""Writes a config as an experiment file: the choices that were made, and the values that differ from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from outfold.config.composing import compose, loader, with_default_experiment
from outfold.config.overrides import as_override, for_hydra, parse
from outfold.studies.recording import bears_on_result, without_plumbing


def experiment_text(config: Mapping[str, Any], words: Sequence[str], comment: str) -> str:
    """`config` is one of `train`, and `words` are the overrides that it began with."""
    groups = set(loader().list_groups("")) & {*config, "experiment"}
    overrides = [parse(word) for word in with_default_experiment("train", for_hydra(words))]
    choices = {
        each.key_or_group: each.value()
        for each in overrides
        if each and each.key_or_group in groups and bears_on_result(each.key_or_group)
    }
    chosen = compose("train", [as_override(*each) for each in choices.items()])
    parent = choices.pop("experiment", None)
    defaults = [
        *([parent] if parent else []),
        "_self_",
        *({f"override /{group}": choice} for group, choice in choices.items()),
    ]
    content = {"defaults": defaults} | _changes(chosen.config, without_plumbing(config))
    # OmegaConf would read ${ in a column's name as a reference.
    body = yaml.safe_dump(content, allow_unicode=True, sort_keys=False).replace("${", r"\${")
    return "".join(f"# {line}\n" for line in ["@package _global_", *comment.splitlines()]) + body


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _changes(before[key], value)
        if isinstance(value, dict) and isinstance(before.get(key), dict)
        else value
        for key, value in after.items()
        if key not in before or before[key] != value
    }
