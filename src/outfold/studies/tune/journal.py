"""The trials of a search, kept in its folder so that it can resume."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from outfold.errors import UserError
from outfold.studies.tune.search import Trial


@dataclass(frozen=True)
class Journal:
    # Optuna's storage is about as quick, but has no trials.json for users to read. It also keeps an
    # interrupted trial as running, so that a resumed search draws other trials than an uncut one.

    file: Path
    search: str  # a hash of all that makes trials comparable
    trials: list[Trial]

    def add(self, trial: Trial) -> None:
        """In one step, so that a kill leaves either the old trials or the new."""
        self.trials.append(trial)
        content = {"search": self.search, "trials": [asdict(each) for each in self.trials]}
        draft = self.file.with_suffix(".draft")
        draft.write_text(json.dumps(content, indent=2) + "\n", "utf-8")
        draft.replace(self.file)


@contextmanager
def open_journal(folder: Path, search: str, overwrite: bool) -> Iterator[Journal]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".outfold.lock", timeout=0).acquire()
    except Timeout as error:
        raise UserError(f"Another search is writing to {folder}. Choose another hydra.run.dir.") from error
    with lock:
        file = folder / "trials.json"
        yield Journal(file, search, _read(file, search) if file.exists() and not overwrite else [])


def _read(file: Path, search: str) -> list[Trial]:
    try:
        content = json.loads(file.read_bytes())
        same, trials = content["search"] == search, [Trial(**each) for each in content["trials"]]
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{file} is damaged ({error}). Start again with overwrite=true.") from error
    if not same:
        raise UserError(
            f"{file.parent} holds a search with another table, config or space. Resume it with the same "
            "overrides, choose another hydra.run.dir, or start again with overwrite=true."
        )
    return trials
