"""What MLflow is told of a run, as plain data, and the outbox in which that waits on disk."""

import json
import os
import shutil
import socket
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import psutil

FOLDER_TAG = "outfold.folder"
METRIC_TAG = "outfold.metric"  # max or min, and the metric's key
RUNNING, FINISHED, FAILED, KILLED = "RUNNING", "FINISHED", "FAILED", "KILLED"

_RECORD, _ERROR = "record.json", "error.txt"


def now() -> int:
    """In milliseconds, as MLflow counts."""
    return int(time.time() * 1000)


@dataclass(frozen=True)
class Record:
    """A run and its fits.

    Attributes
    ----------
    started, ended : in milliseconds since 1970
    placement : the fields of a `Placement`
    fits : for each, its `name`, `seconds`, `parameters`, `metrics`, and `curves` of (round, value) by name
    model : the fields of a `ModelSpec`
    register : the name to register the model under
    """

    name: str
    started: int
    placement: dict[str, Any]
    parameters: dict[str, str]
    tags: dict[str, str]
    register: str | None = None
    status: str = RUNNING
    ended: int | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    fits: list[dict[str, Any]] = field(default_factory=list)
    model: dict[str, Any] | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)


@dataclass(frozen=True)
class Outbox:
    """A folder for each record, with the files that go with it. It is removed once MLflow has all of it."""

    folder: Path

    def files_of(self, record: Record) -> Path:
        return self.folder / record.id

    def put(self, record: Record) -> None:
        """In one step, so that a reader gets a whole record. Its files must be there already."""
        (folder := self.files_of(record)).mkdir(parents=True, exist_ok=True)
        (draft := folder / f"{_RECORD}.draft").write_text(json.dumps(asdict(record)), "utf-8")
        draft.replace(folder / _RECORD)

    def records(self) -> list[Record]:
        """Oldest first. A run that was killed outright could not say so, and is marked here."""
        records = []
        for path in self.folder.glob(f"*/{_RECORD}"):
            try:
                records.append(_settled(path))
            except (ValueError, TypeError) as error:
                path.with_name(_ERROR).write_text(f"{path} is damaged ({error}).", "utf-8")
        return sorted(records, key=lambda record: record.started)

    def remove(self, record: Record) -> None:
        (self.files_of(record) / _RECORD).unlink()
        shutil.rmtree(self.files_of(record))

    def clear_error(self, record: Record) -> None:
        (self.files_of(record) / _ERROR).unlink(missing_ok=True)

    def note_error(self, record: Record, reason: str) -> None:
        (self.files_of(record) / _ERROR).write_text(reason, "utf-8")

    def errors(self) -> dict[Path, str]:
        """Why each record that has been tried is still here, by its folder."""
        errors = {}
        for path in self.folder.glob(f"*/{_ERROR}"):
            with suppress(FileNotFoundError):  # it has just been delivered
                errors[path.parent] = path.read_text("utf-8")
        return errors


def _settled(path: Path) -> Record:
    record = _read(path)
    if record.host != socket.gethostname() or psutil.pid_exists(record.pid):
        return record
    record = _read(path)  # it may have ended since it was read
    return replace(record, status=KILLED, ended=record.started) if record.status == RUNNING else record


def _read(path: Path) -> Record:
    return Record(**json.loads(path.read_bytes()))
