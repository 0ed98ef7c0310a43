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
_WRITTEN = (
    "config.yaml",
    "run.json",
    "oof.parquet",
    "seeds.json",
    "explain",
    "report.html",
    "model",
    "fold_models",
    "validation",
    FAILED,
)


@contextmanager
def claimed(folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """Gives a staging folder, whose content moves into `folder` if all goes well.

    So a run that fails, or is killed, never harms the run that it was meant to overwrite.
    """
    staging = folder / ".staging"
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
            if not overwrite:
                _refuse_to_overwrite(folder, staging)
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
            except BaseException:
                shutil.rmtree(staging, ignore_errors=True)
                raise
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


def _move_in(staging: Path, folder: Path) -> None:
    for name in (FINISHED, *_WRITTEN):
        if (old := folder / name).is_dir():
            shutil.rmtree(old)
        old.unlink(missing_ok=True)
    for new in sorted(staging.iterdir(), key=lambda path: path.name == FINISHED):
        new.replace(folder / new.name)
    staging.rmdir()
