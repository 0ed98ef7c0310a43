"""Composes a command's config from our conf/, the user's ./conf and overrides."""

import re
import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from outfold.config.keys import flatten, key_of
from outfold.config.overrides import escaped, for_hydra
from outfold.errors import UserError, nearest
from outfold.paths import CONF, users_conf

OmegaConf.register_new_resolver("token", lambda: secrets.token_hex(3), use_cache=True, replace=True)


@dataclass(frozen=True)
class Recipe:
    config: dict[str, Any]  # resolved, without Hydra's own part
    folder: Path
    overrides: tuple[str, ...]
    sweep: str | None = None  # the name of the sweep that this is a job of
    swept: tuple[str, ...] = ()  # the keys that vary in it
    repeats: dict[str, Any] | None = (
        None  # the `folder` of the run whose cuts to keep, and the `trust` for it
    )
    ends_process: bool = False  # whether nothing follows this job, so that tracking may finish without it

    @classmethod
    def of(cls, config: DictConfig, folder: str, overrides: Sequence[str]) -> Self:
        job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        try:
            resolved = OmegaConf.to_container(job, resolve=True)
        except OmegaConfBaseException as error:
            raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
        plain = cast(dict[str, Any], resolved)
        return cls(plain, Path(folder), tuple(overrides), repeats=plain.pop("from", None))


def compose(command: str, words: Sequence[str]) -> Recipe:
    overrides = with_default_experiment(command, for_hydra(words))
    config = load(command, overrides, RunMode.RUN)
    with _as_hydras_job(config):
        recipe = Recipe.of(config, str(config.hydra.run.dir), words)
    _refuse_idle_overrides(recipe)
    return recipe


@contextmanager
def _as_hydras_job(config: DictConfig) -> Iterator[None]:
    """Lets ${hydra:...} resolve as under Hydra's own entry point. A user's own job is put back afterwards."""
    current = HydraConfig.instance()
    before, config.hydra.mode = current.cfg, RunMode.RUN
    current.cfg = cast(Any, config)
    try:
        config.hydra.runtime.output_dir = escaped(str(Path(config.hydra.run.dir).absolute()))
        yield
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    finally:
        current.cfg = before


def with_default_experiment(command: str, overrides: list[str]) -> list[str]:
    """A command that trains starts from the run that `from` names. With no run, table or experiment
    named, and no train.yaml of the user's, it shows the market recipe."""
    overrides = [word for word in overrides if word != "from=null"]
    if any(key_of(word) == "from" for word in overrides):
        if command != "train":
            raise UserError(f"from is a key of train, not of {command}.")
        return _repeating(overrides)
    named = any(key_of(word) in ("dataset", "experiment") for word in overrides)
    return (
        overrides
        if named or _users_file("train") or not _trains(command)
        else ["experiment=market", *overrides]
    )


def _repeating(overrides: list[str]) -> list[str]:
    from outfold.config.repeating import repeating  # it reads runs, which other commands need not import

    keys, names = set(map(key_of, overrides)), loader().list_groups("")
    experiment = [word for word in overrides if key_of(word) == "experiment"]
    try:
        found = loader().compute_defaults_list("train", experiment, RunMode.MULTIRUN).overrides
    except HydraException as error:
        raise explained(error, "train", experiment) from error
    defaults = cast(dict[str, Any], load("train", [], RunMode.RUN))
    groups = {name: name in keys or name in found.override_choices for name in names if name in defaults}
    return repeating(overrides, defaults, groups)


def load(command: str, overrides: list[str], mode: RunMode) -> DictConfig:
    """Without Hydra's global state, so that it also works inside a user's own Hydra program."""
    setup_globals()
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the user's own classes
    try:
        _check_users_file(command)
        config = loader().load_configuration(command, overrides, mode)
    except (HydraException, OmegaConfBaseException) as error:
        raise explained(error, command, overrides) from error
    if any(word.startswith("+") and not word.startswith(("++model.", "++tracking.")) for word in overrides):
        _refuse_unknown_keys(config, command)
    return config


def loader() -> ConfigLoaderImpl:
    search_path = create_config_search_path(str(CONF))
    if folder := users_conf():
        search_path.prepend("user", f"file://{folder}", anchor=SearchPathQuery(provider="main"))
        offer_our_commands()
    return ConfigLoaderImpl(search_path)


def offer_our_commands() -> None:
    """A user's train.yaml hides ours, so that is also offered as outfold_train, for theirs to build on."""
    for file in CONF.glob("*.yaml"):
        if _users_file(file.stem):
            ConfigStore.instance().store(f"outfold_{file.stem}", OmegaConf.load(file))


def _users_file(command: str) -> Path | None:
    folder = users_conf()
    return file if folder and (file := folder / f"{command}.yaml").is_file() else None


def _check_users_file(command: str) -> None:
    """One that replaces a command's file must have all of its keys."""
    for name in filter(
        _users_file, {command, "train"} if "/" not in command and _trains(command) else {command}
    ):
        ours = ConfigLoaderImpl(create_config_search_path(str(CONF))).load_configuration(
            name, [], RunMode.RUN
        )
        theirs = loader().load_configuration(name, [], RunMode.MULTIRUN)
        if missing := [str(key) for key in ours if key not in theirs.keys()]:  # noqa: SIM118  (??? counts)
            raise UserError(
                f"conf/{name}.yaml replaces outfold's own, and lacks {', '.join(missing[:5])}. "
                f"To build on outfold's, start it with `defaults: [outfold_{name}, _self_]`."
            )


def explained(error: Exception, command: str, overrides: list[str]) -> UserError:
    """Hydra's error as one message, with the name that was probably meant."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        return UserError(f"There is no {group} '{choice}'. {nearest(choice, error.options)}")
    if isinstance(error, MissingConfigException) and "/" in str(error.missing_cfg_file):
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        return UserError(
            f"There is no {group} '{choice}'. {nearest(choice, loader().get_group_options(group))}"
        )
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        groups = loader().list_groups("")
        choices = [
            word
            for word in overrides
            if word.partition("=")[0] in groups and "," not in word.partition("[")[0]
        ]
        config = loader().load_configuration(
            command, choices if unknown[1] not in groups else [], RunMode.RUN
        )
        keys = [
            key
            for key, _ in flatten(cast(dict, OmegaConf.to_container(config)))
            if not key.startswith("hydra.")
        ]
        known = [*keys, "hydra.run.dir", *(groups if _trains(command) else [])]
        return UserError(
            f"'{unknown[1]}' is not a key of this command's config. {nearest(unknown[1], known)}"
        )
    return UserError(str(error.__cause__ or error).strip().splitlines()[0])


def _trains(command: str) -> bool:
    return command == "train" or "- train\n" in (CONF / f"{command}.yaml").read_text("utf-8")


def _refuse_unknown_keys(config: DictConfig, command: str) -> None:
    """Hydra takes `+typo=1` in silence. Keys inside a group are checked as its object is built."""
    known = [str(key) for key in loader().load_configuration(command, [], RunMode.RUN)]
    for key in map(str, config):
        if key not in known:
            raise UserError(f"'{key}' is not a key of this command's config. {nearest(key, known)}")


def _refuse_idle_overrides(recipe: Recipe) -> None:
    """A setting for a model that is not in the run. Sweeps allow it, since their models vary."""
    for word in recipe.overrides:
        group, name, *rest = [*key_of(word).split("."), ""]
        entries = recipe.config.get(group)
        if (
            group in ("model", "features")
            and rest
            and entries
            and "_target_" not in _as_node(entries.get(name))
        ):
            chosen = [key for key, node in entries.items() if "_target_" in _as_node(node)]
            raise UserError(
                f"{word} is for '{name}', which {group} does not include. {nearest(name, chosen)}"
            )


def _as_node(entry: Any) -> dict[str, Any]:
    return entry if isinstance(entry, dict) else {}
