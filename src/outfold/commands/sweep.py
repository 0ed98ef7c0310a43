"""outfold train -m, and Hydra's other flags: these go through Hydra's own entry point."""

import math
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from outfold.commands.console import ProgressBar, note
from outfold.commands.main import describe
from outfold.commands.summary import print_leaderboard, print_run
from outfold.config.composing import (
    Recipe,
    compose,
    explained,
    load,
    offer_our_commands,
    with_default_experiment,
)
from outfold.config.keys import key_of
from outfold.config.overrides import as_override, for_hydra, parse
from outfold.errors import UserError
from outfold.paths import CONF, users_conf
from outfold.runs.folder import FAILED
from outfold.studies.recording import run_name, store_of
from outfold.studies.train import train
from outfold.tracking import process
from outfold.tracking.addresses import without_password
from outfold.tracking.record import Outbox
from outfold.tracking.views import sweep_links


@dataclass(frozen=True)
class _Sweep:
    name: str
    keys: tuple[str, ...]
    cores_a_job: int | None


def through_hydra(words: list[str]) -> int:
    asked = get_args_parser().parse_intermixed_args(words)
    flags = [word for word in words if word not in asked.overrides]
    sweeping = asked.multirun or "hydra.mode=MULTIRUN" in words
    overrides = with_default_experiment("train", for_hydra(asked.overrides, sweeping))
    if not sweeping or asked.cfg or asked.info:
        _launch([*flags, *overrides], None)
        return 0
    config = load("train", overrides, RunMode.MULTIRUN)
    settings = config.hydra
    folder = Path(settings.sweep.dir)
    varying = {key_of(word): parse(word) for word in overrides}
    varying |= {key: parse(f"{key}={value}") for key, value in (settings.sweeper.get("params") or {}).items()}
    sizes = {
        key: len(list(each.sweep_iterator()))
        for key, each in varying.items()
        if each and each.is_sweep_override()
    }
    sweep = _Sweep(folder.name, tuple(sizes), _cores_a_job(settings.launcher, math.prod(sizes.values())))
    overrides = [word for word in overrides if not word.startswith("hydra.sweep.dir=")]
    try:
        _launch([*flags, *overrides, as_override("hydra.sweep.dir", folder)], sweep)
    finally:
        with suppress(OSError):  # Hydra dumps the config, where an experiment may have put a password
            dump = folder / "multirun.yaml"
            dump.write_text(without_password(dump.read_text("utf-8")), "utf-8")
    failures = print_leaderboard(folder)
    _print_links(config, sweep)
    return 1 if failures else 0


def _print_links(config: DictConfig, sweep: _Sweep) -> None:
    # The jobs have told of a store that fails, and a sweep over stores has no single one.
    with suppress(UserError, OmegaConfBaseException):
        if (store := store_of({"tracking": OmegaConf.to_container(config.tracking, resolve=True)})) is None:
            return
        if not store.outbox.exists() or Outbox(store.outbox).errors():
            return
        for link in process.call(sweep_links, store, sweep.name, compose("ui", []).config["port"]):
            print(f"In MLflow{'' if store.is_server else ', while `outfold ui` runs'}: {link}")


def _cores_a_job(launcher: DictConfig, jobs: int) -> int | None:
    """Where jobs run side by side on this machine, each gets its share."""
    if launcher._target_.endswith("JoblibLauncher"):
        return max(cpu_count() // min(effective_n_jobs(launcher.n_jobs), jobs), 1)
    return max(cpu_count() // jobs, 1) if launcher._target_.endswith("LocalLauncher") else None


def _launch(arguments: list[str], sweep: _Sweep | None) -> None:
    # Hydra looks in its config path first, and in --config-dir after that.
    users = get_args_parser().parse_intermixed_args(arguments).config_dir or users_conf()
    offer_our_commands()

    @hydra.main(config_path=str(Path(users or CONF).resolve()), config_name="train", version_base="1.3")
    def job(config: DictConfig) -> None:
        with chdir(HydraConfig.get().runtime.cwd):  # hydra.job.chdir must not move the table or outputs/
            _run_job(config, sweep)

    try:
        with _as_command_line([*arguments, "--config-dir", str(CONF)] if users else arguments):
            job()
    except HydraException as error:
        raise explained(error, "train", arguments) from error


@contextmanager
def _as_command_line(arguments: list[str]) -> Iterator[None]:
    before, sys.argv = sys.argv, ["outfold train", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach us, and are told in one way
    try:
        yield
    finally:
        sys.argv = before
        GlobalHydra.instance().clear()


def _run_job(config: DictConfig, sweep: _Sweep | None) -> None:
    hydra_config = HydraConfig.get()
    recipe = Recipe.of(config, os.path.relpath(hydra_config.runtime.output_dir), hydra_config.overrides.task)
    if sweep is None:
        print_run(train(recipe, note, ProgressBar()))
        return
    recipe = replace(recipe, sweep=sweep.name, swept=sweep.keys)
    if sweep.cores_a_job and recipe.config["engine"].get("cores") == "auto":
        recipe.config["engine"]["cores"] = sweep.cores_a_job
    print(f"job {hydra_config.job.num}: {run_name(recipe)}", file=sys.stderr, flush=True)
    try:
        train(recipe, note, ProgressBar())
    except Exception as error:  # one failed job must not lose the others
        details = "" if isinstance(error, UserError) else traceback.format_exc()
        recipe.folder.mkdir(parents=True, exist_ok=True)
        (recipe.folder / FAILED).write_text(f"{run_name(recipe)}: {describe(error)}\n{details}", "utf-8")
