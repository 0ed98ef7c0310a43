"""Mends the absolute paths in a SQLite store whose project has been moved or copied.

MLflow has no call that changes where artifacts are, so this is the one place that writes to its tables.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from outfold.tracking.record import FOLDER_TAG

_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_move(database: Path, artifacts: Path) -> None:
    """`artifacts` is where the store's artifacts should now be."""
    with closing(sqlite3.connect(database, timeout=60)) as link, link:
        for (old,) in link.execute(
            "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location GLOB ?",
            [f"file:*/{artifacts.name}"],
        ).fetchall():
            before = Path(url2pathname(urlsplit(old).path))
            only_database_moved = before.exists() and not artifacts.exists()
            if before != artifacts and not only_database_moved:
                _move_artifacts(link, old, artifacts.as_uri())
                _move_run_folders(link, before, artifacts)


def _move_artifacts(link: sqlite3.Connection, old: str, new: str) -> None:
    for table, column in _LOCATIONS:
        link.execute(
            f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
            f"WHERE instr({column} || '/', :old || '/') = 1",
            {"old": old, "new": new},
        )


def _move_run_folders(link: sqlite3.Connection, old: Path, new: Path) -> None:
    """Of those that have moved along."""
    for run_id, folder in link.execute(
        "SELECT run_uuid, value FROM tags WHERE key = ?", [FOLDER_TAG]
    ).fetchall():
        if Path(folder).anchor == old.anchor:
            moved = Path(os.path.normpath(new / os.path.relpath(folder, old)))
            if moved.is_dir():
                link.execute(
                    "UPDATE tags SET value = ? WHERE key = ? AND run_uuid = ?",
                    [str(moved), FOLDER_TAG, run_id],
                )
