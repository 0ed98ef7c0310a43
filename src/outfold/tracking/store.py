"""Where MLflow keeps its runs: a SQLite file of ours, or the user's server."""

import logging
import os
import socket
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"
OWNER_TAG = "outfold.process"
FOLDER_TAG = "outfold.folder"


@dataclass(frozen=True)
class Store:
    uri: str
    experiment: str

    @property
    def database(self) -> Path | None:
        return Path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    def anchored(self) -> "Store":
        """With an absolute path, since the process that tracks may have another working folder."""
        return (
            self if self.database is None else Store(f"{_SQLITE}{self.database.resolve()}", self.experiment)
        )

    def connect(self) -> tuple["MlflowClient", str]:
        """A client and the experiment's id. The database and the experiment are made if need be."""
        if self.database is None:
            return _connect(self.uri, self.experiment, None)
        self.database.parent.mkdir(parents=True, exist_ok=True)
        # Two processes that create the database at once crash, and a kill midway corrupts it.
        with FileLock(f"{self.database}.lock"):
            if not self.database.exists():
                draft = self.database.with_suffix(".draft")
                draft.unlink(missing_ok=True)
                _create(draft)
                draft.replace(self.database)
            return _connect(
                self.uri, self.experiment, self.database.with_name("mlartifacts").resolve().as_uri()
            )


def process_name(pid: int) -> str:
    return f"{socket.gethostname()} {pid}"


def mark_abandoned(client: "MlflowClient", experiment: str) -> None:
    """A run that is killed outright cannot say so, and would stay RUNNING for ever."""
    for run in client.search_runs([experiment], "attributes.status = 'RUNNING'"):
        host, _, pid = run.data.tags.get(OWNER_TAG, "").rpartition(" ")
        if host == socket.gethostname() and not psutil.pid_exists(int(pid)):
            client.set_terminated(run.info.run_id, "KILLED")


def _create(database: Path) -> None:
    import sqlalchemy

    _configure()
    from mlflow.store.db.utils import _initialize_tables

    engine = sqlalchemy.create_engine(f"{_SQLITE}{database}")
    # The draft is thrown away after a crash, so its hundreds of migrations need not wait for the disk.
    sqlalchemy.event.listen(engine, "connect", lambda link, _: link.execute("PRAGMA synchronous = OFF"))
    _initialize_tables(engine)
    engine.dispose()


def _connect(uri: str, name: str, artifacts: str | None) -> tuple["MlflowClient", str]:
    _configure()
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    if (experiment := client.get_experiment_by_name(name)) is None:
        kind = {"mlflow.experimentKind": "custom_model_development"}  # opens the UI on runs, not on traces
        return client, client.create_experiment(name, artifacts, kind)
    return client, experiment.experiment_id


@cache
def _configure() -> None:
    os.environ.setdefault(
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1"
    )  # the default waits minutes for a dead server
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    import mlflow  # noqa: F401  (its import sets the levels that are lowered here)

    for library in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(library).setLevel(logging.ERROR)
