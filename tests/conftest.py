"""Small tables, and quick ways to run outfold on them as a user would."""

import inspect

import numpy as np
import pandas as pd
import pytest

import outfold
from outfold.commands.console import note
from outfold.commands.main import main
from outfold.studies import recording

QUICK = ["tracking=none", "engine.cores=1"]
DRAWN = {"tests", "commands", "forecast", "report", "tracking"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("TRACKING_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID", "RUN_ID"):
        monkeypatch.delenv(f"MLFLOW_{name}", raising=False)


@pytest.fixture(autouse=True)
def charts_only_where_they_matter(request, monkeypatch):
    """Drawing a report is a third of a small run's time, and most folders test what comes before it."""
    if request.path.parent.name not in DRAWN and ".html" not in inspect.getsource(request.function):
        monkeypatch.setattr(recording, "write_report", lambda run: (run.folder / "report.html").touch())


@pytest.fixture(scope="session")
def make_table():
    """Numbers `a` to `d`, a category `colour`, and a target `y` of the given task that depends on them."""

    def make(rows=400, task="binary", seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(4), columns=list("abcd"))
        frame["colour"] = rng.choice(["red", "green", "blue"], rows)
        level = 1.5 * frame["a"] - frame["b"] + (frame["colour"] == "red") + rng.normal(0, 0.8, rows)
        frame.loc[rng.random(rows) < 0.1, "c"] = np.nan
        by_task = {
            "binary": (level > 0.8).astype(int),
            "multiclass": np.array(["low", "mid", "high"])[np.digitize(level, [-0.5, 1])],
            "regression": level + 10,
        }
        return frame.assign(y=by_task[task])

    return make


@pytest.fixture(scope="session")
def train():
    """`outfold.train` in this process, without MLflow, and with LightGBM alone unless a model is named."""

    def run(frame, *overrides, target="y", **dataset):
        chosen = any(word.startswith(("model=", "experiment=")) for word in overrides)
        words = [*QUICK, *([] if chosen else ["model=lightgbm"]), *overrides]
        return outfold.train(frame, words, target=target, **dataset)

    return run


@pytest.fixture
def cli(capsys):
    """The command line in this process. Gives all that it printed, after checking its exit code."""

    def run(*words, code=0):
        note.cache_clear()  # as in a new process
        returned = main([str(word) for word in words])
        printed = "".join(capsys.readouterr())
        assert returned == code, printed
        return printed

    return run
