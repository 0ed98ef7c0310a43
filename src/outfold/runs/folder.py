"""Guards a run folder while it is written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from outfold.errors import UserError

# Written last, in one step. A folder without it is not a finished run.
FINISHED = "metrics.json"
FAILED = "error.txt"
_LOCK = ".outfold.lock"
_STAGING = ".staging"
# A whole run that is taking another's place. It is kept until its copy in the folder is complete.
_INCOMING = ".incoming"
_WRITTEN = (
    "config.yaml",
    "run.json",
    "oof.parquet",
    "seeds.json",
    "explain",
    "backtest",
    "report.html",
    "evaluate.html",
    "model",
    "fold_models",
    "validation",
    FAILED,
)


def whole_run(folder: Path) -> Path:
    """Where the run of `folder` is read from: the folder itself, unless a kill cut an overwrite short."""
    incoming = folder / _INCOMING
    return incoming if not (folder / FINISHED).exists() and incoming.is_dir() else folder


@contextmanager
def claimed(folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """Gives a staging folder, whose content moves into `folder` if all goes well.

    So a run that fails never harms the run that it was meant to overwrite, and a kill at any moment leaves
    one of the two whole, at `whole_run(folder)`.
    """
    staging = folder / _STAGING
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout as error:
        raise UserError(f"Another run is writing to {folder}. Choose another hydra.run.dir.") from error
    except OSError as error:
        raise UserError(
            f"Cannot write to {folder} ({error.strerror}). Choose another hydra.run.dir."
        ) from error
    try:
        with lock:
            _finish_overwrite(folder)
            if not overwrite:
                _refuse_to_overwrite(folder, staging)
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
            except BaseException:
                shutil.rmtree(staging, ignore_errors=True)
                raise
            if (folder / FINISHED).exists():
                staging.rename(folder / _INCOMING)
                (folder / FINISHED).unlink()
                _finish_overwrite(folder)
            else:
                _move_in(staging, folder)
    finally:
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()  # only if bad input has left it empty


def _refuse_to_overwrite(folder: Path, staging: Path) -> None:
    if (folder / FINISHED).exists():
        raise UserError(
            f"{folder} holds a finished run. Choose another hydra.run.dir, or add overwrite=true."
        )
    # With a staging folder, they are the remains of a run that was killed as it moved in.
    if not staging.exists() and (
        found := [name for name in _WRITTEN if name != FAILED and (folder / name).exists()]
    ):
        raise UserError(
            f"{folder} already has {found[0]}. Choose another hydra.run.dir, or add overwrite=true."
        )


def _finish_overwrite(folder: Path) -> None:
    """Takes the steps that are left once a run is incoming. After a kill, they can all be taken again."""
    incoming, staging = folder / _INCOMING, folder / _STAGING
    if not incoming.exists():
        return
    shutil.rmtree(staging, ignore_errors=True)
    if not (folder / FINISHED).exists():
        shutil.copytree(incoming, staging)
        _move_in(staging, folder)
    incoming.rename(staging)  # in one step, so that a part of it is never taken for a run
    shutil.rmtree(staging)


def _move_in(staging: Path, folder: Path) -> None:
    for name in (FINISHED, *_WRITTEN):
        if (old := folder / name).is_dir():
            shutil.rmtree(old)
        old.unlink(missing_ok=True)
    for new in sorted(staging.iterdir(), key=lambda path: path.name == FINISHED):
        new.replace(folder / new.name)
    staging.rmdir()
