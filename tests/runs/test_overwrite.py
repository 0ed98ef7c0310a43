"""A process is killed at each step of replacing one run with another."""

import subprocess
import sys
from pathlib import Path

import pytest

from outfold import UserError
from outfold.runs.folder import claimed, whole_run

OLD = {"metrics.json": "old", "run.json": "old", "model/0.bin": "old", "fold_models/0.bin": "old"}
NEW = {"metrics.json": "new", "run.json": "new", "model/1.bin": "new", "seeds.json": "new"}
USERS = {"notes.txt": "mine", "plots/a.png": "mine"}

# Folder N is written by a process that dies just before its Nth change to the disk, until one lives.
KILLED = f"""
import itertools, os, sys
from pathlib import Path
from outfold.runs.folder import claimed

def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

for last in itertools.count():
    write(Path(str(last)), {OLD | USERS})
    if not os.fork():
        steps = itertools.count()
        changes = ("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir")
        with claimed(Path(str(last)), overwrite=True) as staging:
            write(staging, {NEW})
            sys.addaudithook(lambda event, _: event in changes and next(steps) == last and os._exit(9))
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != 9:
        break
"""


def content(folder):
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".")}


def test_a_kill_at_any_moment_leaves_one_whole_run_and_the_users_files():
    subprocess.run([sys.executable, "-c", KILLED], check=True)
    folders = sorted(Path().iterdir(), key=lambda folder: int(folder.name))
    assert len(folders) > 20
    assert sorted(path.name for path in folders[-1].iterdir() if path.name.startswith(".")) == []
    for folder in folders:
        left = {name: text for name, text in content(whole_run(folder)).items() if name not in USERS}
        assert left in (OLD, NEW)
        with pytest.raises(UserError, match="holds a finished run"), claimed(folder):
            pass
        assert content(folder) == left | USERS
    assert left == NEW
