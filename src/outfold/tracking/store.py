"""Where MLflow keeps its runs: a SQLite file of ours, or the user's server."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Self

from filelock import FileLock

from outfold.tracking.addresses import without_password
from outfold.tracking.moving import follow_move

if TYPE_CHECKING:
    from mlflow import MlflowClient

_SQLITE = "sqlite:///"
_ARTIFACTS = "mlartifacts"
_TIMEOUT, _RETRIES = "MLFLOW_HTTP_REQUEST_TIMEOUT", "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
_FIRST_REQUEST = {_TIMEOUT: "5", _RETRIES: "0"}  # MLflow's defaults wait minutes for a dead server
_LATER_REQUESTS = {_TIMEOUT: "60", _RETRIES: "1"}


@dataclass(frozen=True)
class Store:
    """In `uri`, a file's path is not escaped. Runs wait in `outbox` to be logged."""

    uri: str
    outbox: Path

    @classmethod
    def at(cls, uri: str, outboxes: Path = Path("outputs/outbox")) -> Self:
        """With absolute paths. A file's outbox lies beside it, and a server's in `outboxes`."""
        if uri.startswith(_SQLITE):
            database = Path(uri.removeprefix(_SQLITE)).resolve()
            return cls(f"{_SQLITE}{database}", database.with_name(f"{database.name}.outbox"))
        return cls(uri, outboxes.resolve() / hashlib.sha256(without_password(uri).encode()).hexdigest()[:12])

    @property
    def database(self) -> Path | None:
        return Path(self.uri.removeprefix(_SQLITE)) if self.uri.startswith(_SQLITE) else None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def mlflow_uri(self) -> str:
        return self.uri if self.database is None else _sqlite_uri(self.database)

    def connect(self) -> "MlflowClient":
        """A client of a store that answers. The database is made if need be."""
        import_mlflow()
        from mlflow import MlflowClient

        if self.database is not None:
            self.database.parent.mkdir(parents=True, exist_ok=True)
            # Two processes that create the database at once crash, and a kill midway corrupts it.
            with FileLock(f"{self.database}.lock"):
                if not self.database.exists():
                    _create(self.database)
                follow_move(self.database, self.database.with_name(_ARTIFACTS))
        client = MlflowClient(self.mlflow_uri)
        with _unless_set(_FIRST_REQUEST):
            client.search_experiments(max_results=1)
        return client

    def experiment(self, client: "MlflowClient", name: str) -> str:
        """The id, of a new experiment if need be. A deleted one keeps its name, so the next gets a number."""
        artifacts = None if self.database is None else self.database.with_name(_ARTIFACTS).as_uri()
        names = (name if number == 1 else f"{name} ({number})" for number in count(1))
        while found := client.get_experiment_by_name(free := next(names)):
            if found.lifecycle_stage == "active":
                return found.experiment_id
        kind = {"mlflow.experimentKind": "custom_model_development"}  # opens the UI on runs, not on traces
        return client.create_experiment(free, artifacts, kind)

    @contextmanager
    def connected(self) -> Iterator["MlflowClient"]:
        """As `connect`, with a limit on how long each later request may take."""
        client = self.connect()
        with _unless_set(_LATER_REQUESTS):
            yield client


@cache
def import_mlflow() -> None:
    # A kept connection would go on writing to a database that has been deleted.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    import mlflow  # noqa: F401  (its import sets the levels that are lowered here)

    for library in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(library).setLevel(logging.ERROR)


def _create(database: Path) -> None:
    from mlflow import MlflowClient
    from sqlalchemy import Engine, event

    def spare_the_disk(link: Connection, _: object) -> None:
        link.execute("PRAGMA synchronous = OFF")  # a draft is thrown away after a crash

    with tempfile.TemporaryDirectory(prefix=".draft", dir=database.parent) as scratch:
        event.listen(Engine, "connect", spare_the_disk)
        try:
            MlflowClient(_sqlite_uri(draft := Path(scratch, database.name))).search_experiments()
        finally:
            event.remove(Engine, "connect", spare_the_disk)
        if not database.exists():  # MLflow itself, which takes no lock, may have made it meanwhile
            draft.replace(database)


def _sqlite_uri(database: Path) -> str:
    """Escaped as this version of SQLAlchemy will read it."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(database)).render_as_string()


@contextmanager
def _unless_set(variables: dict[str, str]) -> Iterator[None]:
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
