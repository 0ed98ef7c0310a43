"""`from=RUN`: a finished run's config in place of the defaults, so that other overrides apply to it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from outfold.config.keys import key_of
from outfold.config.overrides import escaped, parse
from outfold.errors import UserError
from outfold.metrics.catalogue import user_function
from outfold.paths import CONF
from outfold.runs import storage
from outfold.runs.run import Run

# These say which run it was, not how to make it.
_NOT_REPEATED = ("name", "overwrite")
# With one of these, the user asks for other folds.
_RECUTTING = {"splitter", "dataset.time", *(f"splitter.{key}" for key in ("folds", "start", "step", "cuts"))}


def repeating(overrides: list[str], defaults: Mapping[str, Any], groups: Mapping[str, bool]) -> list[str]:
    """The overrides, rewritten for Hydra to start from the run that `from` names.

    `defaults` is the config of a plain `train`. `groups` says of each of its config groups whether the
    overrides, or their experiment, choose from it.
    """
    folder, trust = _value_of("from", overrides), _value_of("trust", overrides) or []
    run = Run.open(folder, trust if isinstance(trust, list) else [trust])
    if "runs" in run.config:
        raise UserError(f"{folder} is a blend. Repeat each of its runs with from=, and blend them again.")
    overrides = [word for word in overrides if key_of(word) not in ("from", "trust")]
    kept = [key for key in defaults if key in run.config and key not in _NOT_REPEATED and not groups.get(key)]
    config = {key: run.config[key] for key in kept if key != "dataset"}
    if (chosen := [word for word in overrides if key_of(word) == "dataset"]) == ["dataset=file"]:
        roles = OmegaConf.load(CONF / "dataset/file.yaml")  # another table, with the same roles
        config["dataset"] = {key: each for key, each in run.config["dataset"].items() if key in roles}
        config["dataset"]["path"] = None
    elif not chosen:
        config["dataset"], overrides = run.config["dataset"], ["dataset=file", *overrides]
    storage.require_trust(sorted(set(_imported(config)) - _built_in_targets()), run.trust)

    if "cuts" in config.get("splitter", {}):  # they are put back if they suit the table
        config["splitter"] = config["splitter"] | {"cuts": None}
    if _RECUTTING.isdisjoint(map(key_of, overrides)):
        config["from"] = {"folder": str(folder), "trust": list(run.trust)}
    ConfigStore.instance().store("run", _as_literals(config), group="from", package="_global_")
    dropped = [f"~{group}" for group in groups if group in config and group != "dataset"]
    if "raw" not in config.get("features", ["raw"]):
        dropped.append("~features.raw")
    return ["from=run", *dropped, *overrides]


def trusted_names(run: Run) -> list[str]:
    """What an open run is trusted with. One that this process trained is trusted with all that it uses."""
    return sorted(
        {*run.trust, *(name for name in _imported(run.config) if name in run.trust)} - _built_in_targets()
    )


def _value_of(key: str, overrides: list[str]) -> Any:
    given = [parse(word) for word in overrides if key_of(word) == key]
    if given and given[-1] and given[-1].is_sweep_override():
        raise UserError(f"{key} cannot be swept. Give one value.")
    return given[-1].value() if given and given[-1] else None


def _imported(node: Any) -> Iterator[str]:
    """The dotted name of each class or function that building this config would import."""
    if isinstance(node, dict):
        for key, value in node.items():
            if key == "_target_":
                yield str(value)
            elif key in ("metric", "stop_on") and value and (function := user_function(value)):
                yield function
            elif key == "path" and str(node.get("_target_")).startswith("hydra.utils."):
                yield str(value)
    for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _imported(each)


def _built_in_targets() -> set[str]:
    texts = (path.read_text("utf-8") for path in CONF.rglob("*.yaml"))
    return {name for text in texts for name in re.findall(r"_target_: (outfold[\w.]+)", text)}


def _as_literals(node: Any) -> Any:
    """The config is resolved already, so its text must not be read as references again."""
    if isinstance(node, dict):
        return {key: _as_literals(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_as_literals(each) for each in node]
    return escaped(node) if isinstance(node, str) else node
