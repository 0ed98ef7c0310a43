import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import outfold
from outfold import UserError
from outfold.data.schema import Repairs
from outfold.models import lightgbm
from outfold.runs import storage, upgrades

PARTS = """
import threading

import numpy as np
import pandas as pd

from outfold.data.table import Column
from outfold.features.pipeline import Step
from outfold.models.model import Model


class Rates(Model):
    def fit(self, data, seed):
        self.rates_ = pd.Series(data.targets.y[:, 0]).groupby(data.features.values[:, 0] > 0).mean()

    def predict(self, features):
        return self.rates_.reindex(features.values[:, 0] > 0).to_numpy()[:, None]


class Torch(Model):
    def fit(self, data, seed):
        import torch

        self.module_ = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Sigmoid())
        self.centre_ = torch.tensor(data.features.values[:, :2]).mean(0)

    def predict(self, features):
        import torch

        return self.module_(torch.tensor(features.values[:, :2]) - self.centre_).detach().numpy()


class Hiding(Model):
    def fit(self, data, seed):
        self._rate = data.targets.y.mean()

    def predict(self, features):
        return np.full((len(features), 1), self._rate)


class Forgetting(Hiding):
    _rate = 0.5


class Locking(Rates):
    def fit(self, data, seed):
        super().fit(data, seed)
        self.lock_ = threading.Lock()


class Ranking(Rates):
    def predict(self, features):
        return pd.Series(features.values[:, 0]).rank(pct=True).to_numpy()[:, None]


class Centring(Step):
    _centre = 0

    def fit(self, table, targets):
        self._centre = 1 + table.features.values[:, 0].mean()

    def transform(self, table):
        features, room = table.features.widened((Column("new", "new"),))
        room[:, 0] = self.values(pd.Series(features.values[:, 0]))
        return features

    def values(self, column):
        return column - self._centre


class Rolling(Centring):
    def values(self, column):
        return column.rolling(5, min_periods=1).mean()


class DeclaredRolling(Rolling):
    row_wise = False
"""
SMALL = ["splitter.folds=2", "features=raw", "hydra.run.dir=run"]


@pytest.fixture(autouse=True)
def users_module(monkeypatch):
    Path("checked_parts.py").write_text(PARTS)
    monkeypatch.syspath_prepend(".")
    yield
    sys.modules.pop("checked_parts", None)


def garble(monkeypatch, tag, attribute):
    """Stands for a fault in saving or loading: from now on, this attribute loads as 0.3."""
    saved = upgrades.versions()
    monkeypatch.setattr(upgrades, "versions", lambda: saved)
    change = (tag, lambda state: state.update({attribute: 0.3}))
    monkeypatch.setattr(upgrades, "UPGRADES", [*upgrades.UPGRADES, change])


@pytest.mark.parametrize(
    "tag, attribute, words, named",
    [
        ("link", "scale", [], "model.lightgbm"),
        ("link", "scale", ["refit=true"], "model.lightgbm"),
        ("model.mlp", "rate_multiplier", ["model=mlp", "model.mlp.epochs=2"], "model.mlp"),
        ("step.ranks", "rank_gauss_", ["features=ranks"], "features.ranks"),
        ("blender", "scale", ["model=[lightgbm,linear]", "blender.weights=even"], "the blender"),
        ("calibrator.platt", "slope_", [], "the calibration"),
        ("decision.top_n", "n", ["decision=top_n"], "the decision rule"),
        ("schema", "vocabularies", [], "the reading of the table"),
    ],
)
def test_a_part_that_loads_wrong_fails_the_run_by_name(
    train, make_table, monkeypatch, tag, attribute, words, named
):
    train(make_table(200), *SMALL, *words, "hydra.run.dir=sound")  # that it once passed must not hide it
    garble(monkeypatch, tag, attribute)
    with pytest.raises(UserError, match=f"would not give the validated scores: {named} "):
        train(make_table(200), *SMALL, *words)
    assert not Path("run").exists()


@pytest.mark.parametrize("refit", ["false", "true"])
def test_a_model_saved_at_another_round_fails_the_run(train, make_table, monkeypatch, refit):
    saved = lightgbm._Growing.saved
    monkeypatch.setattr(lightgbm._Growing, "saved", lambda self, rounds: saved(self, rounds - 1))
    with pytest.raises(UserError, match=r"model\.lightgbm predicts other scores than it gave in training"):
        train(make_table(200), *SMALL, "model.lightgbm.rounds=12", f"refit={refit}")


def test_a_forecast_is_checked(monkeypatch):
    garble(monkeypatch, "soft_scaler", "gain")
    words = ["experiment=futures", "dataset.years=1", "dataset.horizon=2", "splitter.folds=2", "model=svr"]
    with pytest.raises(UserError, match=r"model\.svr gives other scores"):
        outfold.train(overrides=[*words, "model.svr.max_rows=50", "tracking=none", "engine.cores=1"])


def test_a_seed_search_is_checked(make_table, monkeypatch):
    garble(monkeypatch, "link", "scale")
    words = ["model=linear", "splitter=stratified", "screen=4", "keep=0.5", "tracking=none", "engine.cores=1"]
    with pytest.raises(UserError, match=r"model\.linear gives other scores"):
        outfold.seed_search(make_table(200), [*SMALL, *words], target="y")


def test_a_blend_is_checked(train, make_table, monkeypatch):
    run, load = train(make_table(200), *SMALL), storage.load

    def faulty(folder, trust=()):
        loaded = load(folder, trust)
        if folder.name == "model" and folder.parent.name != "run":
            loaded.ensembles[1].members[1].models["lightgbm_2"][0].link_.offset[:] = 1
        return loaded

    monkeypatch.setattr(storage, "load", faulty)
    with pytest.raises(UserError, match=r"model\.lightgbm_2 changed"):
        outfold.blend([run, run], ["tracking=none"])


@pytest.mark.parametrize("name", ["Rates", "Torch"])
def test_a_users_model_is_saved_whole(train, make_table, name):
    frame = make_table(200)
    run = train(frame, *SMALL, f"+model.mine._target_=checked_parts.{name}")
    (ensemble,) = outfold.load("run", storage.TRUST_ALL).predictor.ensembles
    rows = run.oof[run.oof["fold"] == 0]
    table = ensemble.schema.encode(run.predictor.read(frame).frame, Repairs.none())
    member = ensemble.members[0]
    found = member.outputs(member.pipeline.transform(table))["mine"][rows["row"], 0]
    np.testing.assert_allclose(found, rows["mine"], rtol=1e-5)


@pytest.mark.parametrize(
    "key, name, message",
    [
        ("model", "Hiding", r"model\.mine fails once it is saved and loaded \(AttributeError.*_rate"),
        ("model", "Forgetting", r"model\.mine gives other scores once it is saved"),
        ("model", "Locking", r"model\.mine cannot be saved.*lock"),
        ("model", "Ranking", r"model\.mine predicts other scores"),
        ("features", "Centring", r"features\.mine gives other features once it is saved"),
        ("features", "Rolling", r"features\.mine .*row_wise = False"),
    ],
)
def test_a_users_part_that_would_not_come_back_is_refused_at_its_first_fit(
    train, make_table, key, name, message
):
    for _ in range(2):  # the second time, that fit comes from the cache
        with pytest.raises(UserError, match=message):
            train(make_table(200), "features=raw", f"+{key}.mine._target_=checked_parts.{name}")
    assert len(list(Path("outputs/cache").glob("fit-*.entry"))) <= 1


def test_a_step_that_says_it_reads_other_rows_passes(train, make_table):
    run = train(make_table(200), *SMALL, "+features.mine._target_=checked_parts.DeclaredRolling")
    assert len(run.predict(make_table(5))) == 5


@pytest.mark.slow
def test_the_main_process_imports_no_model_library_to_check():
    script = """
import sys, outfold
words = ["dataset.rows=600", "dataset.features=4", "model=[lightgbm,mlp]", "model.mlp.epochs=1", "refit=true"]
words += ["features=raw", "splitter.folds=2", "tracking=none"]
outfold.train(None, [*words, "engine.cores=2"])
rerun = outfold.train(None, [*words, "engine.cores=1", "blender=mean"])  # it has no workers to ask
print(rerun.metrics["fits_trained"], sorted({"torch", "lightgbm"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "0 []\n", done.stderr
