"""The keys of `tracking`, and what `auto` takes from MLflow's own settings."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from outfold.errors import UserError
from outfold.tracking.store import Store

_DEFAULT_URI = "sqlite:///outputs/mlflow.db"


@dataclass(frozen=True)
class Placement:
    """Where a run goes in its store. An experiment's id goes before its name, and a parent's before both."""

    experiment: str
    experiment_id: str | None = None
    parent: str | None = None


@dataclass(frozen=True)
class Tracking:
    """conf/tracking/mlflow.yaml explains the keys. Earlier runs, which `from` repeats, lack some."""

    uri: str | None
    experiment: str = "auto"
    tags: dict[str, Any] = field(default_factory=dict)
    register: str | None = None
    wait: bool = False
    outbox: str = "outputs/outbox"

    def __post_init__(self) -> None:
        if not isinstance(self.tags, dict):
            raise UserError(f"tracking.tags is {self.tags}. Name each tag, as in tracking.tags.idea=lags.")
        if not self.experiment.strip():
            raise UserError("tracking.experiment is blank. Give a name, or auto.")
        if self.register is not None and (not self.register.strip() or set(self.register) & set("/:")):
            raise UserError(f"tracking.register is '{self.register}'. Give a name with no / or : in it.")

    @property
    def store(self) -> Store | None:
        if self.uri is None:
            return None
        return Store.at(_users_uri() or _DEFAULT_URI if self.uri == "auto" else self.uri, Path(self.outbox))

    def placement(self, table: str) -> Placement:
        """`table` names the experiment, unless the user has chosen one."""
        if self.experiment != "auto":
            return Placement(self.experiment)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME")
        # Ids mean nothing in another store than the one that MLflow was using.
        if (theirs := _users_uri()) is None or Store.at(theirs, Path(self.outbox)) != self.store:
            return Placement(name or table)
        parent = run.info.run_id if (run := _active_run()) else os.environ.get("MLFLOW_RUN_ID")
        return Placement(name or table, os.environ.get("MLFLOW_EXPERIMENT_ID"), parent)


def _users_uri() -> str | None:
    """`mlflow.set_tracking_uri` and `mlflow.set_experiment` set their variables too."""
    if _active_run() or ("mlflow" in sys.modules and "MLFLOW_EXPERIMENT_ID" in os.environ):
        return sys.modules["mlflow"].get_tracking_uri()
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def _active_run() -> Any:
    """A program that has not imported MLflow has none."""
    return sys.modules["mlflow"].active_run() if "mlflow" in sys.modules else None
