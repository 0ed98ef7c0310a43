"""A cached fit is reused only while all that made it stays the same, and only while it is whole."""

import importlib
import sys
from pathlib import Path

import grimp
import numpy as np
import pytest

from outfold.engine.cache import Cache
from outfold.hashing import fingerprint

MODEL = """
import numpy as np
from outfold.models.model import Model
{top}

class Mine(Model):
    def fit(self, data, seed):
        {inside}
        self.alpha_ = {value}

    def predict(self, features):
        return np.full((len(features), 1), self.alpha_)
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file of the user's, and forgets their modules, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.startswith("my_")]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def write_file(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        forget()

    yield write_file
    forget()


@pytest.mark.parametrize(
    "file, top, inside, value",
    [
        ("my_settings.py", "from my_settings import alpha", "", "alpha"),
        ("my_settings.py", "from my_settings import *", "", "alpha"),
        ("my_settings.py", "from my_relay import alpha", "", "alpha"),
        ("my_settings.py", "", "from my_settings import alpha", "alpha"),
        ("my_project/settings.py", "from .settings import alpha", "", "alpha"),
        ("my_project/settings.py", "", "import my_project.settings", "my_project.settings.alpha"),
        ("alpha.txt", "ALPHA = float(open('alpha.txt').read()[7:])", "", "ALPHA"),
    ],
)
@pytest.mark.slow
def test_editing_a_setting_that_a_model_imports_gives_new_fits(
    train, make_table, write, file, top, inside, value
):
    write("my_relay.py", "from my_settings import alpha")
    write("my_project/parts.py", MODEL.format(top=top, inside=inside, value=value))
    words = ["model=last", "model.last._target_=my_project.parts.Mine", "splitter.folds=2"]
    frame = make_table(40, "regression")
    write(file, "alpha = 1.0")
    assert set(train(frame, *words).oof["last"]) == {1}
    assert train(frame, *words).metrics["fits_trained"] == 0
    write(file, "alpha = 2.0")
    assert set(train(frame, *words).oof["last"]) == {2}


def test_editing_the_metric_that_stops_a_model_gives_new_fits(train, make_table, write):
    def trained():
        words = ["model.lightgbm.stop_on=my_metrics.error", "model.lightgbm.rounds=5", "splitter.folds=2"]
        return train(make_table(60, "regression"), *words).metrics["fits_trained"]

    write("my_metrics.py", "def error(y, p): return abs(y - p).mean()")
    assert (trained(), trained()) == (2, 0)
    write("my_metrics.py", "def error(y, p): return abs(y - p).max()")
    assert trained() == 2


@pytest.mark.parametrize(
    "file, stale",
    [("report/charts.py", False), ("api.py", False), ("models/linear.py", True), ("new.py", True)],
)
def test_only_code_that_can_change_a_fit_makes_it_stale(tmp_path, monkeypatch, write, file, stale):
    def versions():
        return fingerprint.code_version.__wrapped__(), fingerprint.fit_code_version.__wrapped__()

    monkeypatch.setattr(fingerprint, "_PACKAGE", tmp_path)
    write(file, "WIDTH = 1")
    before = versions()
    write(file, "WIDTH = 2")
    assert (versions()[0] != before[0], versions()[1] != before[1]) == (True, stale)


def test_models_and_steps_use_no_code_that_is_taken_to_be_outside_fits():
    graph = grimp.build_graph("outfold", cache_dir=None)
    for name in fingerprint.OUTSIDE_FITS:
        for inside in ("outfold.models", "outfold.features"):
            assert not graph.direct_import_exists(
                importer=inside, imported=f"outfold.{name}", as_packages=True
            )


@pytest.mark.parametrize("mapped", [False, True])
def test_an_entry_with_a_zeroed_block_is_a_miss(mapped):
    cache, values = Cache("cache", 1), np.arange(1.0, 200_000)
    cache.put("key", values, mapped)
    assert np.array_equal(cache.get("key", mapped), values)
    (entry,) = Path("cache").iterdir()
    whole = entry.read_bytes()
    for start in (0, 8192, 1_200_000, len(whole) - 4096):
        entry.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        assert cache.get("key", mapped) is None
    assert np.array_equal(cache.get_or_make("key", lambda: values), values)
